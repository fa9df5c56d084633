import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import tagmend
from tagmend import ChannelClassifier
from tagmend.detection.answers.recalibration import posterior_mode
from tests.samples import audited, blobs, state_for


def test_the_posterior_mode_equals_scikit_learns_fit():
    rng = np.random.default_rng(0)
    design = np.c_[rng.normal(size=(60, 3)), np.zeros(60)]
    errors = rng.random(60) < 0.3
    weights = posterior_mode(sp.csr_matrix(design), np.zeros(60), errors)
    reference = LogisticRegression(fit_intercept=False, tol=1e-8).fit(design, errors)
    np.testing.assert_allclose(weights, reference.coef_[0], atol=1e-3)


def test_answers_on_one_kind_and_label_move_that_label_most_and_leave_the_other_kind():
    rng = np.random.default_rng(0)
    given, p_error = rng.random((300, 3)) < 0.5, expit(rng.normal(-1, 0.3, (300, 3)))
    verified = np.zeros(given.shape, int)
    verified[np.flatnonzero(given[:100, 0]), 0] = -1
    verified[np.flatnonzero(given[:100, 1]), 1] = 1
    cells = state_for(given, p_error, verified=verified).candidates
    after = cells.as_matrix(cells.p_error, cells.rows >= 0, 300).toarray()[100:]
    means = [after[given[100:, label], label].mean() for label in range(3)]
    assert means[1] < 0.15 < means[2] < 0.85 < means[0]
    np.testing.assert_allclose(after[~given[100:]], p_error[100:][~given[100:]], atol=1e-5)


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
def test_an_answer_carries_over_to_rows_with_the_same_words():
    """The rows about crabs and those about ferns all have tag a. The crabs shouldn't."""
    topics = ["crab claw shell", "fern frond moss", "comet orbit star"] * 40
    texts = [f"{topic} note{n}" for n, topic in enumerate(topics)]
    tags = [["b"] if "comet" in text else ["a"] for text in texts]
    review = tagmend.audit(texts, tags).review()
    for row in range(12):
        if row % 3 < 2:
            line = {"row": [row], "label": ["a"], "action": ["remove"]}
            review.decide(pl.DataFrame(line | {"decision": ["reject" if row % 3 else "accept"]}))
    scores = review.audit.scores.toarray()[12:, 0]
    assert scores[0::3].min() > 3 * scores[1::3].max()


def test_answers_to_unassessed_cells_say_nothing_of_how_often_tags_are_missed():
    X, given, true = blobs()
    unassessed = np.random.default_rng(0).random(given.shape) < 0.1
    y, verified = np.where(unassessed, np.nan, given), unassessed * (2 * true - 1)
    plain, filled_in = (audited(ChannelClassifier(), X, y, v).noise for v in (None, verified))
    found = (unassessed & (true == 1)).sum()
    assert filled_in["missing"].sum() - found == pytest.approx(plain["missing"].sum(), rel=0.3)
