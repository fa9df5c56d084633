import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

import tagmend
from tagmend import InputError
from tagmend.cli import main
from tests.samples import EXAMPLES, answered, blobs


@pytest.fixture(scope="module")
def consistent_mistake():
    """Rows with label 1 mostly get label 0 too, so the mistake looks like the truth."""
    X, _, true = blobs(1600)
    given = true.copy()
    given[:, 0] |= true[:, 1] & (np.random.default_rng(1).random(1600) < 0.8)
    return X[:1200], given[:1200], true[:1200], X[1200:], true[1200:]


def test_a_review_sample_corrects_the_ranking_the_estimates_and_the_model(consistent_mistake):
    X, given, true, new_X, new_true = consistent_mistake
    before = tagmend.audit(X, given)
    sample = before.review_sample(200)
    assert (sample.schema, sample["key", "label"].n_unique()) == (before.suggestions().schema, 200)
    after = tagmend.audit(X, given, decisions=answered(sample, given, true), refit=True)

    errors, others = given != true, np.ones(given.shape, bool)
    others[sample["row"], sample["label"].cast(int)] = False
    found = [
        average_precision_score(errors[others], a.scores.toarray()[others]) for a in (before, after)
    ]
    assert found[1] > found[0] + 0.03
    low, high = after.summary()["estimated_wrong_range"]
    assert before.summary()["estimated_wrong"] < low < errors.sum() < high
    assert after.model.score(new_X, new_true) > before.model.score(new_X, new_true)
    assert after.review_sample(200).join(sample, on=["key", "label"]).is_empty()


def test_decisions_teach_the_same_on_the_mended_data(consistent_mistake):
    X, given, true, _, _ = consistent_mistake
    decisions = answered(tagmend.audit(X, given).review_sample(200), given, true)
    mended = given.copy()
    cells = decisions["row"].to_numpy(), decisions["label"].cast(int).to_numpy()
    mended[cells] = true[cells]
    original, again = (tagmend.audit(X, y, decisions=decisions) for y in (given, mended))
    np.testing.assert_allclose(
        again.scores.toarray(), original.scores.toarray() * (mended == given)
    )
    assert (again.corrected() != original.corrected()).nnz == 0


def test_a_sample_larger_than_the_data_and_one_of_no_size(tickets_audit):
    assert 733 < len(tickets_audit.review_sample(10**6)) <= 5000
    with pytest.raises(InputError, match="can't have 0 cells"):
        tickets_audit.review_sample(0)


def test_rounds_of_review_on_the_command_line_lose_no_answer(tmp_path, capsys):
    arguments = ["audit", str(EXAMPLES / "tickets.csv"), "--out", str(tmp_path), "--review", "30"]
    review = tmp_path / "review.csv"
    for earlier in ([], ["--decisions", str(review)]):
        assert main([*arguments, *earlier, "--seed", "3"]) == 0
        assert f"--decisions {review} --seed=3" in capsys.readouterr().out
        pl.read_csv(review).with_columns(decision=pl.lit("reject")).write_csv(review)
    assert pl.read_csv(review)["key", "label"].n_unique() == 60
    assert len(pl.read_csv(tmp_path / "decisions-1.csv")) == 30
    assert (tmp_path / "review.html").exists()


def test_a_users_probabilities_are_evidence_for_the_audit_alone():
    X, given, true = blobs(600)
    rng = np.random.default_rng(1)
    X, mine = X + 4 * rng.normal(size=X.shape), 0.6 * true + 0.4 * rng.random(true.shape)
    without, aided = (tagmend.audit(X, given, probabilities=p) for p in (None, mine))
    left = [(audit.corrected().toarray() != true).sum() for audit in (without, aided)]
    assert left[1] < 0.2 * left[0]
    np.testing.assert_array_equal(aided.model.predict_proba(X), without.model.predict_proba(X))


def test_rows_of_one_group_do_not_vouch_for_each_other():
    """Each row comes five times, slightly changed, with the same mistakes."""
    X, given, true = (np.repeat(part, 5, axis=0) for part in blobs(200))
    X = X + 0.01 * np.random.default_rng(1).normal(size=X.shape)
    left = [
        (tagmend.audit(X, given, groups=groups).corrected().toarray() != true).sum()
        for groups in (None, np.arange(1000) // 5)
    ]
    assert left[1] < 0.5 * left[0]


def test_a_careless_annotator_stands_out():
    X, careless, true = blobs(900, missing=0.4, wrong=0.15)
    who = np.array(["first", "second", None] * 300)
    given = np.where((who == "second")[:, None], careless, true)
    audit = tagmend.audit(X, given, annotators=who)
    table = audit.annotators
    assert (table["annotator"][0], set(table["annotator"])) == ("second", {"first", "second", ""})
    review = audit.review()
    review.decide(answered(review.next(200, "estimate"), given, true))
    rates = review.audit.annotators["missing_rate"].to_list()
    assert rates == pytest.approx([0.4, 0, 0], abs=0.08)
    assert audit.summary()["annotators"][0]["rows"] == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [1, 2]}, "groups needs one value for each of the 400 rows"),
        ({"groups": ["a"] * 400}, "one group"),
        ({"annotators": "name"}, "annotators needs one value"),
        ({"probabilities": np.ones((400, 3))}, "shape"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        tagmend.audit(*blobs()[:2], **options)


@pytest.mark.parametrize("answers", ["top", "sample"])
def test_a_model_predicts_about_as_many_tags_as_its_reviewed_audit_believes_in(answers):
    X, given, true = blobs(800, missing=0.3)
    X = X + 2 * np.random.default_rng(1).normal(size=X.shape)
    first = tagmend.audit(X, given)
    table = first.suggestions()[:150] if answers == "top" else first.review_sample(150)
    audit = tagmend.audit(X, given, decisions=answered(table, given, true))
    believed = (audit.noise["given"] - audit.noise["wrong"] + audit.noise["missing"]).sum()
    assert audit.model.predict(X).sum() == pytest.approx(believed, rel=0.15)
