import numpy as np
import polars as pl
import pytest
from scipy.special import logit

import tagmend
from tagmend.errors import InputError
from tests.samples import answered, blobs, tags_of


@pytest.fixture(scope="module")
def data():
    """Features that say little, so that a reader has something to add."""
    X, given, true = blobs(600, 6, missing=0.06, wrong=0.02)
    return X + 3 * np.random.default_rng(1).normal(size=X.shape), given, true


@pytest.fixture(scope="module")
def unread(data):
    return tagmend.audit(*data[:2], cache=False)


def cells_in(table):
    return table["row"].to_numpy(), table["label"].cast(int).to_numpy()


def reader_of(true, accuracy, asked=None):
    errs = np.random.default_rng(2).random(true.shape) > accuracy

    def reader(questions):
        if asked is not None:
            asked.append(questions)
        return (true != errs)[cells_in(questions)]

    return reader


def found(audit, data, n=50):
    return (data[1] != data[2])[cells_in(audit.suggestions().filter(decision="").head(n))].sum()


def test_a_good_reader_brings_errors_to_the_top_and_decides_nothing(data, unread):
    audit = tagmend.audit(*data[:2], reader=reader_of(data[2], 0.85))
    assert found(audit, data) >= found(unread, data) + 8
    assert set(audit.suggestions()["decision"]) == {""}
    assert audit.review().progress["answered"] == 0
    summary = audit.summary()
    assert summary["reader"]["beats_chance"]
    assert summary["reader"]["asked"] == 500
    for name in ("verified_cells", "needs_review"):
        assert summary[name] == unread.summary()[name]
    assert audit.review_sample(30)["key"].equals(unread.review_sample(30)["key"])


@pytest.mark.parametrize("kind", ["guesses", "always wrong", "always yes", "silent", "by label"])
def test_a_reader_without_skill_changes_no_score(data, unread, kind):
    reader = {
        "guesses": reader_of(data[2], 0.5),
        "always wrong": reader_of(data[2], 0),
        "always yes": lambda questions: [1] * len(questions),
        "silent": lambda questions: [None] * len(questions),
        "by label": lambda questions: cells_in(questions)[1] / 6,
    }[kind]
    audit = tagmend.audit(*data[:2], reader=reader)
    assert not audit.summary()["reader"]["beats_chance"]
    assert (audit.scores != unread.scores).nnz == 0


def test_a_reader_may_hold_unchecked_changes_back_but_never_adds_one():
    X, given, true = blobs(1000, missing=0.25, wrong=0.08)
    alone = tagmend.audit(X, given).corrected().toarray() != given
    read = tagmend.audit(X, given, reader=reader_of(true, 0.9), reader_limit=2000)
    changed = read.corrected().toarray() != given
    assert 0 < changed.sum() < alone.sum()
    assert not (changed & ~alone).any()


def test_a_persons_answers_correct_the_readers_weight(data, unread):
    X, given, true = data
    top = unread.suggestions(min_probability=0).head(300)
    is_doubtful = np.zeros(true.shape, bool)
    is_doubtful[cells_in(top)] = True
    # It is right on the easy cells, and guesses on the doubtful ones.
    said = np.where(is_doubtful, np.random.default_rng(5).random(true.shape) < 0.5, true)
    decisions, rest = answered(top.head(150), given, true), top.tail(150)

    def lead_of_the_confirmed(**options):
        audit = tagmend.audit(X, given, reader=lambda q: said[cells_in(q)], **options)
        log_odds, confirmed = (
            logit(audit.scores.toarray()[cells_in(rest)]),
            (said != given)[cells_in(rest)],
        )
        return log_odds[confirmed].mean() - log_odds[~confirmed].mean()

    assert lead_of_the_confirmed(decisions=decisions) < 0.5 * lead_of_the_confirmed()


def test_the_questions_hide_whether_the_tag_is_given(tickets):
    asked = []

    def reader(questions):
        asked.append(questions)
        return np.full(len(questions), np.nan)

    for limit in (1, 7, 120, 300):
        tagmend.audit(tickets, reader=reader, reader_limit=limit)
        assert len(asked[-1]) == len(asked[-1].unique(["row", "label"])) == limit
    assert asked[-1].columns == ["row", "text", "label", "definition", "other_tags"]
    tags = tags_of(tickets)
    for row, text, label, _, others in asked[-1].iter_rows():
        assert (text, others) == (tickets.X[row], [tag for tag in tags[row] if tag != label])
    # A higher limit asks the same questions, and more.
    assert asked[-2].join(asked[-1], on=["row", "label"], how="anti").is_empty()


def test_the_reader_gets_the_right_labels_and_definitions_when_only_some_are_audited(tickets):
    chosen, asked, meanings = tickets.label_names[-3:], [], []
    defined = {chosen[1]: "What it means."}

    def reader(questions):
        asked.extend(questions["label"])
        meanings.extend(questions["definition"])
        return questions.select(probability=0.1, reason=pl.format("not\n{}", "label"))

    audit = tagmend.audit(tickets, tags=chosen, definitions=defined, reader=reader)
    top = audit.suggestions().head(10)
    assert set(asked) == set(chosen)
    for label, reason in top["label", "reason"].iter_rows():
        assert reason.endswith(f"; a model says that the tag doesn't fit: not {label}")
    assert dict(zip(asked, meanings, strict=True)) == dict.fromkeys(chosen, "") | defined


def test_a_review_keeps_the_opinions_after_the_data_is_mended(data, tmp_path):
    X, given, true = data
    review = tagmend.audit(X, given).review(tmp_path)
    table = answered(review.next(20), given, true)
    review.decide(table)
    mended = given.copy()
    mended[cells_in(table)] = true[cells_in(table)]
    assert (mended != given).any()
    later = tagmend.audit(X, mended, reader=reader_of(true, 0.9)).review(tmp_path)
    assert later.next(5)["reason"].str.contains("a model says").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reader": "gpt"}, "Pass a function"),
        ({"reader": len, "reader_limit": 0}, "reader_limit can't be 0"),
        ({"reader": lambda q: None}, "returned None"),
        ({"reader": lambda q: ["yes"] * len(q)}, "must return a probability"),
        ({"reader": lambda q: [0.5]}, r"shape \(1,\) for 500 questions"),
        ({"reader": lambda q: [85] * len(q)}, "returned 85"),
    ],
)
def test_an_unusable_reader_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        tagmend.audit(*data[:2], **options)


def test_the_trust_is_what_the_controls_show(data):
    """A reader who is right with the probability a has the correlation 2a - 1 with the truth."""
    for accuracy in (0.75, 0.95):
        audit = tagmend.audit(*data[:2], reader=reader_of(data[2], accuracy), reader_limit=1500)
        assert audit.summary()["reader"]["trust"] == pytest.approx(2 * accuracy - 1, abs=0.15)
