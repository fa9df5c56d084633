"""The solver against the plain Algorithm 1, and its time and memory on large problems."""

import resource
import sys
from itertools import islice
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.datasets import BenchmarkSet
from benchmarks.mldn.fits import DEFAULTS, Scaled, measured, penalties_of, timed
from tagmend import MLDNClassifier, noise
from tagmend.arrays import dense
from tagmend.methods.mldn.objective import Penalties
from tests.methods.mldn import plain

_TYPICAL = Penalties(alpha=0.5, beta=0.8, gamma=0.7, lambda_=DEFAULTS.lam)
_WORDS_A_ROW, _WORDS_A_LABEL, _TOPICAL_SHARE, _SECOND_TAGS = 200, 30, 0.1, 0.3


def race(data: BenchmarkSet, most_rounds: int) -> dict[str, Any]:
    """Both start from the encoded rows, and build their own graph.

    The plain version runs until it reaches the objective at which the solver stopped.
    """
    scaled, penalties = Scaled.of(data), penalties_of(MLDNClassifier().fit(data.X, data.given))
    solution, fast = timed(lambda: scaled.mldn(penalties))
    goal = solution.history[-1]

    def run_plain() -> list[float]:
        X, Y = (dense(part).astype(np.float64) for part in (scaled.rows, scaled.signs))
        X, Y, values = X - X.mean(axis=0), Y - Y.mean(axis=0), []
        L = plain.dense_laplacian(X, DEFAULTS.n_neighbours)
        for value, _ in islice(plain.rounds(X, Y, L, *penalties), most_rounds):
            values.append(float(value))
            if value <= goal:
                break
        return values

    values, slow = timed(run_plain)
    return {
        "solver": {**fast, "objective": goal},
        "plain": {**slow, "objective": min(values), "rounds": len(values)},
    }


def at_scale(data: BenchmarkSet, *, with_defaults: bool) -> dict[str, Any]:
    """`fit` with defaults, or one fit at set penalties. The peak memory is the whole process's."""
    if with_defaults:
        model, seconds = timed(lambda: MLDNClassifier().fit(data.X, data.given))
        scores = model.decision_function(data.test_X)
    else:
        scaled = Scaled.of(data)
        solution, seconds = timed(lambda: scaled.mldn(_TYPICAL, relative=True))
        scores = scaled.scores(solution.blocks.W)
    unit = 1 if sys.platform == "darwin" else 1024
    return {
        "shape": [*data.X.shape, data.given.shape[1]],
        "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9,
        **seconds,
        **measured(data, scores),
    }


def generated(shape: tuple[int, int], n_labels: int) -> BenchmarkSet:
    """Bags of words with 20% extra tags, and a tenth as many test rows again.

    Words and labels have Zipf's frequencies, and a share of a row's words are its labels' own.
    """
    rng, (n_train, n_words) = np.random.default_rng(0), shape
    n_rows = n_train + n_train // 10

    def zipf(n: int, size: tuple[int, int]) -> np.ndarray:
        weights = 1 / (np.arange(n) + 10)
        return rng.choice(n, size, p=weights / weights.sum())

    def marked(columns: np.ndarray, width: int) -> sp.csr_matrix:
        cells = np.repeat(np.arange(n_rows), columns.shape[1]), columns.ravel()
        return sp.csr_matrix((np.ones(columns.size), cells), shape=(n_rows, width)).sign()

    tags = zipf(n_labels, (n_rows, 2))
    tags[:, 1] = np.where(rng.random(n_rows) < _SECOND_TAGS, tags[:, 1], tags[:, 0])
    size = (n_rows, _WORDS_A_ROW)
    own_words = rng.integers(n_words, size=(n_labels, _WORDS_A_LABEL))
    topics = np.take_along_axis(tags, rng.integers(2, size=size), axis=1)
    topical = own_words[topics, rng.integers(_WORDS_A_LABEL, size=size)]
    X = marked(np.where(rng.random(size) < _TOPICAL_SHARE, topical, zipf(n_words, size)), n_words)
    true = marked(tags, n_labels).toarray().astype(np.int8)
    given = noise.instance_dependent(X[:n_train], true[:n_train], 0.2).Y.toarray()
    return BenchmarkSet(X[:n_train], given, true[:n_train], X[n_train:], true[n_train:])
