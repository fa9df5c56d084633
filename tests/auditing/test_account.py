"""What a review says of itself."""

import numpy as np
import polars as pl
import pytest

import tagmend
from tagmend.auditing.reviewing.review import session_of
from tagmend.cli.auto import say_what_auto_may_do
from tests.samples import tags_of


def account(review):
    return session_of(review).standing().account


def answer(review, goal, decision, n=1000):
    """Returns how many cells were asked about."""
    asked = 0
    while asked < n and len(table := review.next(min(25, n - asked), goal)):
        review.decide(table.with_columns(decision=decision))
        asked += len(table)
    return asked


def test_a_spot_check_speaks_only_for_the_kind_that_passed(tickets_audit, capsys):
    review = tickets_audit.review()
    only_additions = pl.when(action="add").then(pl.lit("accept")).otherwise(pl.lit("reject"))
    asked = answer(review, "auto", only_additions)
    kinds = account(review)["kinds"]
    removals, additions = kinds["remove"], kinds["add"]
    assert removals["asked"] + additions["asked"] == asked
    assert (removals["check"], removals["right"], removals["allowed"]) == ("failed", 0, 0)
    assert (additions["check"], additions["right"]) == ("passed", additions["asked"])
    allowed = review.audit.suggestions().filter("auto")
    assert allowed["action"].to_list() == ["add"] * additions["allowed_by_check"]

    say_what_auto_may_do(kinds, 0.8)
    said = " ".join(capsys.readouterr().out.split())
    assert "no removals: 0 of the 12" in said
    assert f"allows --auto {len(allowed)} additions" in said


def test_a_hunt_for_errors_is_no_spot_check(tickets_audit):
    review = tickets_audit.review()
    answer(review, "errors", pl.lit("accept"), 25)
    assert [kind["allowed_by_check"] for kind in account(review)["kinds"].values()] == [0, 0]
    assert review.audit.summary()["spot_check"] is None


@pytest.mark.parametrize("precision", [0.3, 1, 80, "0.8", float("nan")])
def test_a_precision_must_be_a_share_that_a_check_can_show(tickets, precision):
    with pytest.raises(tagmend.InputError, match="Give a share from"):
        tagmend.audit(tickets, precision=precision)


@pytest.fixture(scope="module")
def half_tagged(tickets):
    tags = [[] if row % 2 else own for row, own in enumerate(tags_of(tickets))]
    return tagmend.audit(tickets.X, tags, untagged="unknown", cache=False)


def test_the_forecast_agrees_with_the_count_and_leaves_untagged_rows_out(half_tagged):
    review = half_tagged.review()
    answer(review, "estimate", pl.lit("reject"))
    counted = account(review)
    assert counted["count"]["done"]
    assert counted["untagged"]["rows"] == 260  # Ten of the others had no tags.
    assert "" not in review.next(50)["tags"]
    for _ in range(3):
        now = account(review)
        ahead = review.next(50)["probability"].sum()
        assert now["next_50"] == pytest.approx(ahead)
        assert ahead <= now["errors_left"]["estimate"] <= now["errors_left"]["high"]
        answer(review, "errors", pl.lit("accept"), 25)


@pytest.mark.parametrize("decision", ["accept", "reject"])
def test_an_untagged_row_is_asked_about_once(half_tagged, decision):
    review = half_tagged.review()
    table = review.next(30, "untagged")
    assert set(table["tags"]) == {""}
    first = table.filter(row=table["row"][0])
    assert first.equals(table.head(len(first)))
    assert (np.diff(first["probability"]) <= 0).all()

    decided = first.head(1) if decision == "accept" else first
    review.decide(decided.with_columns(decision=pl.lit(decision)))
    assert first["row"][0] not in review.next(5000, "untagged")["row"]
    assert account(review)["untagged"]["rows"] == 259
