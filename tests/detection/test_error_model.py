from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression, Ridge

import tagmend
from tagmend import ChannelClassifier
from tagmend.detection.channel.context import LabelContext
from tagmend.detection.channel.error_model import channel_posterior, slip_posterior
from tagmend.logistic import ALPHA, fit_logistic
from tests.samples import audited, blobs, cells_of


@for_all(st.integers(0, 10**6))
def test_the_slip_posterior_is_bayes_rule_over_all_true_tags_within_one_slip(seed):
    """Slips are so rare here that a second one in the row doesn't matter."""
    rng, (add, drop, swap) = np.random.default_rng(seed), (1e-6, 3e-6, 2e-6)
    given, odds, frequencies = rng.random(5) < 0.5, np.exp(rng.normal(size=5)), rng.random(5)
    weights, errors = [], []
    for true in map(np.array, product([False, True], repeat=5)):
        wrong, missing = given & ~true, ~given & true
        slips = {
            (0, 0): 1,
            (1, 0): add * frequencies[wrong].sum(),
            (0, 1): drop,
            (1, 1): swap * frequencies[wrong].sum() / frequencies.sum(),
        }
        weights.append(odds[true].prod() * slips.get((wrong.sum(), missing.sum()), 0))
        errors.append(wrong | missing)
    arguments = (
        2 * given[None] - 1,
        odds[None],
        odds[None],
        frequencies,
        add,
        drop,
        swap / frequencies.sum(),
    )
    expected = np.average(errors, axis=0, weights=weights)
    np.testing.assert_allclose(slip_posterior(*arguments)[0], expected, rtol=1e-3)


def test_the_channel_posterior_worked_by_hand():
    # A given tag with p = 0.2 is wrong in 0.8 x 0.1 of 0.8 x 0.1 + 0.2 x 0.6.
    # An absent one with p = 0.9 is missing in 0.9 x 0.4 of 0.9 x 0.4 + 0.1 x 0.9.
    sign, odds = np.array([[1, -1]]), np.array([[0.25, 9.0]])
    assert channel_posterior(sign, odds, odds, 0.1, 0.4)[0] == pytest.approx([0.4, 0.8])
    assert channel_posterior(sign, odds, 1e9 * odds, 0.1, 0.4)[0] == pytest.approx([0.2, 0.9])


def test_the_logistic_fit_equals_scikit_learns_and_a_general_optimiser():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(3, 2000)), rng.uniform(0.5, 2, 2000)
    given = rng.random(2000) < 0.1 + 0.6 * expit([2, -1, 0] @ features)
    plain = LogisticRegression(C=1 / ALPHA, fit_intercept=False).fit(features.T, given, weights)
    np.testing.assert_allclose(
        fit_logistic(features, given, weights, 0, 0), plain.coef_[0], atol=0.01
    )

    def loss(b):
        q = 0.1 + 0.6 * expit(b @ features)
        return ALPHA * b @ b / 2 - weights @ np.log(np.where(given, q, 1 - q))

    found = fit_logistic(features, given, weights, 0.1, 0.3)
    np.testing.assert_allclose(found, minimize(loss, np.zeros(3)).x, atol=0.03)


def test_support_equals_one_regression_at_a_time():
    rng, folds = np.random.default_rng(0), np.arange(40) % 5
    tags, expected = rng.random((40, 4)) < 0.5, rng.uniform(0.3, 0.7, (40, 4))
    context = LabelContext.fit(lambda rows: expected[rows], cells_of(tags), folds)
    others, held_out = np.delete(tags - expected, 2, axis=1), folds == 1
    fitted = Ridge(10, fit_intercept=False).fit(others[~held_out], (tags - expected)[~held_out, 2])
    before = expected[held_out, 2]
    reference = logit(before + fitted.predict(others[held_out])) - logit(before)
    cooccurrence_logit = context.cooccurrence_logit(np.flatnonzero(held_out), np.array([2]))
    np.testing.assert_allclose(cooccurrence_logit, reference, atol=1e-5)


def test_tags_that_only_their_companions_explain_are_not_called_wrong():
    """Labels 4 to 7 go together in a few rows, for a reason that the features don't show."""
    X, _, true = blobs(1500)
    hidden = np.random.default_rng(1).random((1500, 1)) < 0.05
    given = np.hstack([true, np.repeat(hidden | (X[:, :1] > 2.5), 4, axis=1)])
    assert (audited(ChannelClassifier(), X, given).scores[:, 4:] > 0.5).nnz < 0.1 * 4 * 75


def test_a_weak_classifier_on_true_tags_asks_for_a_review():
    X, _, true = blobs(800)
    X = X + 3 * np.random.default_rng(1).normal(size=X.shape)
    audit = audited(ChannelClassifier(), X, true)
    assert audit.summary()["features_predict_tags"]
    assert audit.summary()["needs_review"]


def catalogue(n_rows=900, n_labels=30, seed=0):
    """Texts with one true tag each. A text holds two of its tag's six words, among others."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(
        n_labels, n_rows, p=(shares := 1 / np.arange(2, n_labels + 2)) / shares.sum()
    )
    texts = [
        " ".join([*(f"t{j}w{w}" for w in rng.choice(6, 2)), *(f"x{w}" for w in rng.choice(200, 4))])
        for j in labels
    ]
    return texts, np.eye(n_labels, dtype=int)[labels]


@pytest.mark.filterwarnings("ignore:Too rare")
def test_a_replaced_only_tag_is_found_and_listed_as_one_change():
    texts, true = catalogue()
    given, rows = true.copy(), np.arange(0, 400, 50)
    given[rows] = np.roll(true[rows], 7, axis=1)
    top = tagmend.audit(texts, given).suggestions()[:30].filter(pl.col("row").is_in(rows))
    assert set(top["row"]) == set(rows)
    top = top.filter(pl.col("reason").str.starts_with("replace"))
    assert top["action"].to_list() == ["remove", "add"] * (len(top) // 2)
    assert len(top) >= 2 * len(rows) - 4
    old, new = top["label"][:2]
    assert all(reason.startswith(f"replace '{old}' with '{new}';") for reason in top["reason"][:2])


@pytest.mark.filterwarnings("ignore:Too rare")
def test_a_rare_tag_is_not_suspect_for_being_rare():
    """Six rows have a second tag that no other row has, and four the commonest one by a slip."""
    texts, true = catalogue()
    others = np.flatnonzero(true[:, 0] == 0)
    given = np.c_[true, np.isin(np.arange(len(true)), others[:6])]
    given[others[6:10], 0] = 1
    audit = tagmend.audit(texts, given)
    scores = audit.scores.toarray()
    assert scores[others[6:10], 0].min() > scores[others[:6], -1].max()
    assert audit.corrected()[:, -1].nnz == 6
