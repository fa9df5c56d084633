import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.mixture import GaussianMixture

from tagmend import parallel
from tagmend.methods.led import mixtures
from tagmend.methods.led.mixtures import VARIANCE_FLOOR, Mixtures, fit_mixtures


def sample(n_rows=600, n_labels=12):
    rng = np.random.default_rng(0)
    shape = (n_rows, n_labels)
    noisy = rng.random(shape) < rng.uniform(0.05, 0.6, n_labels)
    metric = np.where(noisy, rng.beta(6, 3, shape), rng.beta(2, 9, shape))
    return metric, rng.random(shape) < rng.uniform(0.05, 1, n_labels)


def best_split(values):
    """The two parts with the least squared distance from their means, by trying every cut."""
    values = np.sort(values)
    splits = [np.split(values, [cut]) for cut in range(1, len(values))]
    return min(splits, key=lambda parts: sum(len(part) * part.var() for part in parts))


def test_two_clusters_by_hand():
    fitted = fit_mixtures(np.c_[[0.9, 0.1, 0.0, 0.5, 1.0, 0.2]], np.c_[[1, 1, 1, 0, 1, 1]])
    assert_allclose(fitted.weights[:, 0], [0.6, 0.4], atol=1e-5)
    assert_allclose(fitted.means[:, 0], [0.1, 0.95], atol=1e-5)
    assert_allclose(fitted.variances[:, 0] - VARIANCE_FLOOR, [0.02 / 3, 0.0025], atol=1e-5)


def test_from_the_same_start_it_is_scikit_learns_mixture():
    metric, members = sample()
    fitted = fit_mixtures(metric, members)
    clean = fitted.clean_probabilities(metric)
    for label in range(metric.shape[1]):
        values = metric[members[:, label], label]
        parts = best_split(values)
        reference = GaussianMixture(
            2,
            reg_covar=VARIANCE_FLOOR,
            weights_init=[len(part) / len(values) for part in parts],
            means_init=[[part.mean()] for part in parts],
            precisions_init=[[[1 / (part.var() + VARIANCE_FLOOR)]] for part in parts],
        ).fit(values[:, None])
        assert_allclose(fitted.weights[:, label], reference.weights_, atol=1e-4)
        assert_allclose(fitted.means[:, label], reference.means_.ravel(), atol=1e-4)
        assert_allclose(fitted.variances[:, label], reference.covariances_.ravel(), atol=1e-5)
        posterior = reference.predict_proba(values[:, None])[:, 0]
        assert_allclose(clean[members[:, label], label], posterior, atol=5e-3)


def test_blocks_and_threads_make_no_difference(monkeypatch):
    metric, members = sample()
    whole = fit_mixtures(metric, members)
    monkeypatch.setattr(mixtures, "_BLOCK_CELLS", 700)
    with parallel.threads(2):
        assert_allclose(fit_mixtures(metric, members).means, whole.means, atol=1e-5)


@pytest.mark.parametrize("variances", [(0.001, 0.1), (0.1, 0.001), (0.01, 0.01)])
def test_the_clean_probability_never_rises(variances):
    mixture = Mixtures(np.c_[[0.5, 0.5]], np.c_[[0.3, 0.7]], np.c_[list(variances)])
    clean = mixture.clean_probabilities(np.linspace(0, 1, 101)[:, None])[:, 0]
    assert (np.diff(clean) <= 0).all()
    assert clean[0] > 0.9 > 0.1 > clean[-1]


def test_what_cannot_be_split_is_clean():
    metric = np.array([[0.4, 0.9, 0.2], [0.4, 0.1, 0.8]])
    members = np.array([[1, 1, 0], [1, 0, 0]])
    assert (fit_mixtures(metric, members).clean_probabilities(metric) == 1).all()
