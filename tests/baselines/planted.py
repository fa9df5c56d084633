"""A small regression whose weights have a known rank, and plain dense versions of its parts."""

from itertools import islice

import numpy as np
import scipy.sparse as sp

from tagmend.baselines.regression import Regression


def planted(*, masked=False, sparse=False, n_rows=80, n_features=12, n_labels=6, rank=2):
    """The problem, then its centred X, its centred Y and its mask J, all dense."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.4)
    scores = X @ rng.normal(size=(n_features, rank)) @ rng.normal(size=(rank, n_labels))
    tags = (scores > np.quantile(scores, 0.6, axis=0)).astype(float)
    J = rng.random(tags.shape) < (0.7 if masked else 1)
    tags[~J] = np.nan
    problem = Regression.of(sp.csr_matrix(X) if sparse else X, tags)
    return problem, X - X.mean(axis=0), np.nan_to_num(tags - np.nanmean(tags, axis=0)), J


def after(rounds, count):
    """The last state, and each round's figure."""
    states, figures = zip(*islice(rounds, count), strict=True)
    return states[-1], np.array(figures)


def seeded():
    return np.random.RandomState(0)


def slope(function, at, direction):
    return (function(at + 1e-6 * direction) - function(at - 1e-6 * direction)) / 2e-6


def assert_nuclear_optimum(Z, gradient, weight):
    """Minus the gradient is a subgradient of weight |Z|_nuclear, and the penalty has work to do."""
    values = np.linalg.svd(Z, compute_uv=False)
    assert 0 < (values > 1e-6).sum() < len(values)
    assert np.linalg.norm(gradient, 2) <= weight * (1 + 1e-5)
    np.testing.assert_allclose(-np.vdot(gradient, Z), weight * values.sum(), rtol=1e-5)
