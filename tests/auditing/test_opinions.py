import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import tagmend
from tagmend.auditing.opinions.gathering import carried_over
from tagmend.auditing.opinions.given import given_opinions
from tagmend.auditing.policy import Permission
from tagmend.auditing.reviewing.review import session_of
from tagmend.cli.arriving import ArrivingOpinions
from tagmend.cli.options.llm import SecondReader
from tagmend.curating.scope import Scope
from tagmend.errors import InputError, TagmendWarning
from tests.llm.conftest import server  # noqa: F401
from tests.llm.readers import refund_reader
from tests.samples import answered, blobs

N_ROWS = 1500


@pytest.fixture(scope="module")
def data():
    """Features that say little, so that a reader has something to add."""
    X, given, true = blobs(N_ROWS, 6, missing=0.08, wrong=0.03)
    return X + 2.5 * np.random.default_rng(1).normal(size=X.shape), given, true


@pytest.fixture(scope="module")
def unread(data):
    return tagmend.audit(*data[:2], cache=False)


def table_of(given, suggested, confidence=9):
    rows, labels = np.nonzero(suggested)
    actions = np.where(given[rows, labels], "remove", "add")
    changes = pl.DataFrame({"row": rows, "label": labels.astype(str), "action": actions})
    changes = changes.with_columns(confidence=confidence)
    return pl.concat([changes, pl.DataFrame({"row": np.arange(len(given))})], how="diagonal")


def with_table(audit, table):
    state = audit._state
    opinions = given_opinions(table, state.scope).weighed(state.scores.candidates)
    return tagmend.Audit(Permission.of(replace(state, opinions=opinions)), audit._fit)


def found(audit, data, n=200):
    top = audit.suggestions(min_probability=0).head(n)
    return (data[1] != data[2])[top["row"], top["label"].cast(int)].sum()


def mixed(data, share):
    """So many of the errors, and as many random cells in place of the rest."""
    errors = data[1] != data[2]
    rng = np.random.default_rng(3)
    kept = errors & (rng.random(errors.shape) < share)
    for is_given in (0, 1):
        kind = data[1] == is_given
        kept |= kind & (rng.random(errors.shape) < (1 - share) * errors[kind].mean())
    return table_of(data[1], kept)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_the_agreement_is_the_share_of_the_suggestions_that_are_real(data, unread, share):
    audit = with_table(unread, mixed(data, share))
    assert audit.summary()["reader"]["agreement"] == pytest.approx(share, abs=0.2)
    if share:
        assert found(audit, data) > found(unread, data) + 20 * share
    else:
        assert (audit.scores != unread.scores).nnz == 0


def test_a_reader_who_suggests_nothing_changes_nothing(data, unread):
    audit = with_table(unread, table_of(data[1], 0 * data[1]))
    assert (audit.scores != unread.scores).nnz == 0


def test_opinions_decide_nothing_until_a_spot_check_allows_them(data, unread):
    audit = with_table(unread, mixed(data, 1))
    assert (audit.corrected().toarray() == data[1]).all()
    assert audit.review_sample(30)["key"].equals(unread.review_sample(30)["key"])
    review = audit.review()
    while len(cells := review.next(20, goal="auto")):
        review.decide(answered(cells, *data[1:]))
    changed = review.audit.corrected().toarray() != data[1]
    assert changed.sum() > review.progress["found"] + 100
    assert (data[1] != data[2])[changed].mean() > 0.8


def test_answers_take_back_the_trust_in_a_reader_who_only_repeats_the_statistics(data, unread):
    suggested = (unread.scores.toarray() > 0.05) & (data[1] == data[2])
    audit = with_table(unread, table_of(data[1], suggested))
    review = audit.review()
    review.decide(answered(review.next(40), *data[1:]))
    before, after = (one.scores.toarray()[suggested].mean() for one in (audit, review.audit))
    assert after < before / 4


def test_a_suggested_cell_becomes_a_candidate(tickets, tickets_audit, write):
    row, label = np.argwhere((tickets_audit.scores + tickets.Y).toarray() == 0)[0]
    name = tickets.label_names[label]
    text = f"ID;Label;Action;Confidence;Reason\n{tickets.ids[row]};{name.upper()};Add;9;plain\n"
    audit = tagmend.audit(tickets, opinions=write("opinions.csv", text))
    (line,) = audit.suggestions().filter(row=row, label=name).to_dicts()
    assert line["reason"].endswith("a model says that the tag fits: plain")
    assert line["probability"] == pytest.approx(audit.scores[row, label], abs=1e-4)
    assert not line["auto"]
    assert row not in audit.rows_to_read(len(tickets))


def test_unknown_rows_and_tags_are_named_and_new_tags_are_counted(tickets_audit):
    rows = [0, 1, 2, 9999]
    labels = ["gifts", "Gifts", "odd", "refund"]
    table = pl.DataFrame({"row": rows, "label": labels, "action": "add"})
    with pytest.warns(TagmendWarning) as caught:
        audit = with_table(tickets_audit, table)
    assert "1 line whose row is that of no row, or of several: '9999'" in str(caught[0].message)
    assert "3 suggestions of a tag that the data doesn't have: 'gifts'" in str(caught[1].message)
    assert audit.summary()["reader"]["new_tags"] == {"gifts": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,tag\nT-1001,refund\n", "lacks the columns 'label', 'action'"),
        ("row,label,action\n0,refund,keep\n", "line 2.*add or remove"),
        ("row,label,action,confidence\n0,refund,add,85\n", "line 2.*from 1"),
        ("id,label,action\n0,refund,add\n", "no id names one row"),
    ],
)
def test_an_unusable_table_is_refused(tickets, write, text, message):
    with pytest.raises(InputError, match=message):
        tagmend.audit(tickets, opinions=write("opinions.csv", text))


def test_the_rows_to_read_hold_more_than_their_share_of_the_errors(data, unread):
    rows = unread.rows_to_read(N_ROWS // 5)
    errors = (data[1] != data[2]).sum(axis=1)
    assert errors[rows].mean() > 1.5 * errors.mean()
    assert unread.rows_to_read(10) == rows[:10]


def test_a_function_and_a_table_end_in_one_ranking(data, unread):
    X, given, true = data
    table = mixed(data, 1).filter(pl.col("row") < 500)
    audit = tagmend.audit(
        X, given, opinions=table, reader=lambda q: true[q["row"], q["label"].cast(int)]
    )
    assert found(audit, data) > found(with_table(unread, table), data)
    assert audit.summary()["reader"].keys() >= {"rows_read", "controls_right"}


def test_a_merged_tag_stands_for_what_it_has_become(tickets, write):
    scope = Scope.of(tickets, write("rules.txt", "refund becomes billing\n"))
    table = pl.DataFrame({"row": [0], "label": "refund", "action": "add"})
    said = given_opinions(table, scope)._said(scope.columns.tolist())
    assert scope.audited().label_names[said.labels[0]] == "billing"


def test_opinions_follow_their_labels_through_a_merge(tickets, tickets_audit, write):
    labels = [name for name in tickets.label_names if name != "account"]
    table = pl.DataFrame({"row": 0, "label": labels, "action": "add", "reason": labels})
    state = with_table(tickets_audit, table)._state
    merged = Scope.of(tickets, write("rules.txt", f"{labels[0]} becomes {labels[1]}\n"))
    said = carried_over(state.opinions, state.scope, merged).said
    names = [merged.audited().label_names[label] for label in said.labels]
    assert names == list(said.reasons) == labels[2:]


def test_a_review_starts_at_once_and_takes_opinions_in(tickets_audit, server):  # noqa: F811
    may_reply = []

    def respond(request):
        while not may_reply:
            time.sleep(0.01)
        return refund_reader(request)

    server.respond = respond
    review = tickets_audit.review()
    app = SimpleNamespace(between_requests=lambda work: work(), note=None)
    arriving = ArrivingOpinions(SecondReader(llm="tiny", llm_url=server.url, llm_limit=80))
    with arriving.into(app, session_of(review)):
        first = review.next(1)
        assert "a model" not in first["reason"][0]
        may_reply.append(True)
        wait_for(lambda: app.note == "A model has read 80 rows.")
    review.decide(first.with_columns(decision=pl.lit("accept")))
    assert review.progress["answered"] == 1
    assert review.next(10)["reason"].str.contains("It is <b>plain").any()


def test_a_review_takes_in_the_replies_that_are_saved_meanwhile(
    tickets_audit, tmp_path, monkeypatch
):
    from tagmend.auditing.opinions.choosing import collection_of
    from tagmend.llm.folder import write_batches
    from tagmend.storage import PRIVATE

    monkeypatch.setattr("tagmend.cli.arriving._SECONDS_BETWEEN_LOOKS", 0.01)
    rows = collection_of(tickets_audit._state.scope)
    (batch,) = write_batches(tmp_path, rows, range(30), [], PRIVATE).files
    app = SimpleNamespace(between_requests=lambda work: work(), note=None)
    with ArrivingOpinions(SecondReader(opinions=tmp_path)).into(
        app, session_of(tickets_audit.review())
    ):
        assert "Waiting for replies" in app.note
        Path(tmp_path, "reply.txt").write_text(refund_reader(batch.read_text("utf-8")))
        wait_for(lambda: app.note == "A model has read 30 rows.")


def wait_for(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")
