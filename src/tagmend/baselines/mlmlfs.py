"""MLMLFS: a robust regression that selects features, and fills in the unassessed cells."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import laplacian

from tagmend.arrays import Array, Matrix, Sparse
from tagmend.baselines.graphs import nearest, undirected
from tagmend.baselines.linear import LinearBaseline
from tagmend.baselines.regression import Regression
from tagmend.baselines.solvers import towards_solution, with_gains
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.settings import Rules, between

_NEIGHBOURS = 5
_STEPS_A_ROUND = 15
_SMOOTHING = 1e-8


def heat_laplacian(rows: Matrix) -> Sparse:
    found, distances = nearest(rows, _NEIGHBOURS)
    return sp.csr_matrix(
        laplacian(undirected(found, np.exp(-(distances**2) / 2))), dtype=rows.dtype
    )


def rounds(
    problem: Regression, L: Sparse, alpha: float, lam: float, power: float
) -> Iterator[tuple[Array, float]]:
    """Reweighted least squares. Yields each round's W, with b below it, and the objective."""
    tags = problem.masked(2 * problem.given.astype(problem.rows.dtype) - 1)
    W, Y = np.vstack([problem.zeros(), tags.mean(axis=0)]), tags
    penalised = (np.arange(len(W)) < len(W) - 1)[:, None]
    # Solving for W / scale turns the reweighted penalty into a ridge, which is well conditioned.
    trust, scale = np.ones_like(Y[:, :1]), np.ones_like(W[:, :1])

    def normal_equations(V: Array, trust: Array, scale: Array) -> Array:
        F = problem.affine(scale * V)
        return scale * problem.affine_pulled_back(trust * F + alpha * (L @ F)) + lam * (
            penalised * V
        )

    while True:
        operator = partial(normal_equations, trust=trust, scale=scale)
        right = scale * problem.affine_pulled_back(trust * Y)
        W = scale * towards_solution(operator, right, W / scale, _STEPS_A_ROUND)
        F = problem.affine(W)
        Y = np.where(tags == 0, F.clip(-1, 1), tags)
        misfits, lengths = _lengths(F - Y), _lengths(W)
        trust = 0.5 / misfits
        scale = np.where(penalised, np.sqrt(2 / power * lengths ** (2 - power)), 1)
        roughness = np.vdot(F, L @ F)
        yield W, float(misfits.sum() + alpha * roughness + lam * (lengths[:-1] ** power).sum())


def _lengths(matrix: Array) -> Array:
    return np.sqrt(np.square(matrix).sum(axis=1, keepdims=True) + _SMOOTHING)


class MLMLFS(LinearBaseline):
    """A linear method for unassessed cells, which uses few features and scores near rows alike.

    With F = XW + b, it minimises |F - Y|_2,1 + alpha tr(F'LF) + lam (sum of |row of W|^power). Y
    is +1 or -1, and its unassessed cells are unknowns between the two. L is the Laplacian of a
    graph that links each row to its five nearest.

    It follows "Multi-label Feature Selection with Missing Labels", by Zhu, Xu, Hu, Zhang and Zhao
    (2018). The authors pass the selected features to another classifier, while here F is the
    score. Conjugate gradients replace the inverse of a matrix of features x features.
    `LinearBaseline` gives the other departures, parameters and attributes.

    Args:
        alpha: the weight of smoothness along the graph.
        lam: the weight of the penalty that drops features. Tune this first.
        power: its exponent. Below 1, it drops more of them, and the problem isn't convex.
    """

    _parameter_rules: ClassVar[Rules] = {"power": (between(0.01, 1), "a number from 0.01 to 1")}
    _solves_for_intercept = True

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        alpha: float = 0.01,
        lam: float = 1.0,
        power: float = 1.0,
        tol: float = 1e-3,
        max_iter: int = 100,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.alpha = alpha
        self.lam = lam
        self.power = power
        self.tol = tol
        self.max_iter = max_iter
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _rounds(
        self, problem: Regression, rng: np.random.RandomState
    ) -> Iterator[tuple[tuple[Array, ...], float]]:
        descent = rounds(problem, heat_laplacian(problem.rows), self.alpha, self.lam, self.power)
        return (((W,), gain) for W, gain in with_gains(descent))
