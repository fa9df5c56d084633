"""The tutorial's claims. tests/test_docs.py runs its commands."""

import polars as pl

import tagmend
from tests.samples import EXAMPLES

DECISIONS = EXAMPLES / "review" / "decisions.csv"


def test_the_bundled_review_accepts_just_the_planted_errors():
    planted = set(pl.read_csv(EXAMPLES / "tickets_planted.csv")["id", "label"].rows())
    for *cell, decision in pl.read_csv(DECISIONS)["id", "label", "decision"].rows():
        assert (decision == "accept") == (tuple(cell) in planted)


def test_the_review_gives_a_better_model(tickets, tickets_audit, tmp_path):
    tagmend.fix(tickets, DECISIONS, out=tmp_path / "mended.csv")
    after = tagmend.audit(tmp_path / "mended.csv", decisions=DECISIONS).model
    test = tagmend.read(EXAMPLES / "tickets_test.csv")
    assert after.score(test) > max(0.99, tickets_audit.model.score(test))
