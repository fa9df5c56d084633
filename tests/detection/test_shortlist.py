"""Data with so many labels that only a shortlist of each row's cells is scored."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given as for_all
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import tagmend
from benchmarks.generated import generate
from tagmend.arrays import dense, largest_in_rows
from tagmend.detection.channel.shortlist import shortlisted
from tagmend.evidence.base import Scores
from tagmend.evidence.shortlist_ridge import _solve
from tests.samples import audited, cells_of

N_ROWS, N_LABELS = 5100, 2000


@for_all(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([np.asarray, sp.csr_matrix]))
def test_the_largest_entries_equal_those_of_a_full_sort(seed, k, container):
    rng = np.random.default_rng(seed)
    values = (rng.integers(-3, 9, (6, 7)) * (rng.random((6, 7)) < 0.7)).astype(np.float32)
    floors = np.sort(np.c_[values.clip(0), np.zeros((6, 2))])[:, -k - 1, None]
    expected = values * (values > floors)
    np.testing.assert_array_equal(dense(largest_in_rows(container(values), k)), expected)


@for_all(st.integers(0, 10**6), st.sampled_from([np.asarray, sp.csr_matrix]))
def test_a_window_holds_just_the_shortlisted_cells(seed, container):
    rng = np.random.default_rng(seed)
    values, chosen = (
        rng.integers(3, size=(7, 9)),
        (rng.random((7, 9)) < 0.4) | np.eye(7, 9, 1, bool),
    )
    cells = replace(cells_of(values), shortlist=sp.csr_matrix(2.0 * chosen))
    window, expected = cells.window(slice(2, 6)), (values * chosen)[2:6]
    narrow = window.cut(container(values))
    np.testing.assert_array_equal(dense(window.widen(narrow)), expected)
    np.testing.assert_array_equal(window.by_label(narrow), 2 * expected.sum(axis=0))


def test_the_shortlist_has_the_tags_and_the_best_labels_and_stands_for_all_cells():
    rng = np.random.RandomState(0)
    scores, given = rng.rand(4000, 100).astype(np.float32), rng.rand(4000, 100) < 0.02
    (narrowed,), cells = shortlisted([Scores(scores)], cells_of(given), rng)
    weights = dense(cells.shortlist)
    assert (weights[given] == 1).all()
    assert (weights[np.arange(4000), scores.argmax(axis=1)] == 1).all()
    assert (weights > 0).mean() < 0.4
    sums = cells.window(slice(0, 4000)).by_label(narrowed.values[0:4000])
    np.testing.assert_allclose(sums, scores.sum(axis=0), rtol=0.15)
    assert sums.sum() == pytest.approx(scores.sum(), rel=0.01)


def test_the_scores_equal_a_ridge_regression_for_each_label_and_fold():
    rng = np.random.default_rng(0)
    X = (rng.random((80, 30)) * (rng.random((80, 30)) < 0.15)).astype(np.float32)
    tags, picked, folds = rng.random((80, 4)) < 0.1, rng.random((80, 4)) < 0.5, np.arange(80) % 5
    matrices = [sp.csr_matrix(m, dtype=np.float32) for m in (X, tags, picked, picked)]
    scores = dense(_solve(*matrices, folds)[1])
    for label, fold in np.ndindex(4, 5):
        y, held_out = tags[:, label], folds == fold
        rows, terms = (picked[:, label] | y) & ~held_out, X[y & ~held_out].any(axis=0)
        reference = Ridge(alpha=3, fit_intercept=False).fit(X[rows][:, terms], y[rows])
        expected = reference.predict(X[held_out][:, terms]) * picked[held_out, label]
        np.testing.assert_allclose(scores[held_out, label], expected, atol=1e-3)


@pytest.fixture(scope="module")
def many():
    """The last 50 rows of the training are waiting for their tags."""
    data = generate(N_ROWS + 200, N_LABELS)
    given = data.given[:N_ROWS].tolil()
    given[-50:] = 0
    model = tagmend.ChannelClassifier()
    return data, audited(model, data.texts[:N_ROWS], given.tocsr(), untagged="unknown")


def test_errors_are_found_and_explained(many):
    data, audit = many
    top = audit.suggestions()[:200]
    rows, labels = top["row"].to_numpy(), top["label"].cast(int).to_numpy()
    assert (dense(data.true[rows, labels])[0] == (top["action"] == "add").to_numpy()).mean() > 0.8
    assert (rows >= N_ROWS - 50).sum() > 5
    assert top["reason"].str.contains("for the tag: nothing").mean() < 0.2


def test_the_model_is_saved_and_predicts_and_checks_new_rows(many, tmp_path):
    data, audit = many
    audit.model.save(tmp_path / "model")
    texts, true = data.texts[N_ROWS:], dense(data.true[N_ROWS:])
    margins = tagmend.load(tmp_path / "model").decision_function(texts)
    np.testing.assert_array_equal(margins, audit.model.decision_function(texts))
    assert true[np.arange(200), margins.argmax(axis=1)].mean() > 0.5
    given = dense(data.given[N_ROWS:])
    scores = dense(tagmend.check(tmp_path / "model", texts, given).scores)
    assert (given != true).ravel()[np.argsort(-scores, None)[:10]].mean() >= 0.5
