"""D2ML: scores of low rank among the rows of each label, and of high rank over all rows."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

import numpy as np

from tagmend.arrays import Array, Matrix
from tagmend.baselines.graphs import squared_distances
from tagmend.baselines.linear import LinearBaseline
from tagmend.baselines.regression import Regression, squared_norm
from tagmend.baselines.shallow import ABOVE_ZERO
from tagmend.baselines.solvers import towards_minimum
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.settings import Rules

_SMOOTHING = 0.005
_STEPS_A_ROUND = 3


def nuclear_norm(matrix: Array) -> tuple[float, Array]:
    """Its value and its gradient, with the corner at a singular value of zero rounded off."""
    if matrix.shape[0] < matrix.shape[1]:
        value, gradient = nuclear_norm(matrix.T)
        return value, gradient.T
    matrix = matrix.astype(np.float64)
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    values = np.sqrt(np.maximum(squares, 0) + _SMOOTHING**2)
    return float((values - _SMOOTHING).sum()), matrix @ ((vectors / values) @ vectors.T)


def rounds(problem: Regression, lam: float) -> Iterator[tuple[Array, float]]:
    """The concave-convex procedure. Yields each round's W, with the objective."""
    members = [np.flatnonzero(column) for column in problem.given.T if column.any()]

    def upper_bound(W: Array, tangent: Array) -> tuple[float, Array]:
        scores = problem.scores(W)
        residuals = problem.residuals(scores)
        penalty, slopes = -float(np.vdot(tangent, scores)), -tangent
        for rows in members:
            value, gradient = nuclear_norm(scores[rows])
            penalty += value
            slopes[rows] += gradient
        slopes = (residuals + lam * slopes).astype(W.dtype)
        return squared_norm(residuals) / 2 + lam * penalty, problem.pulled_back(slopes)

    W, tangent = problem.zeros(), np.zeros(problem.targets.shape)
    while True:
        W = towards_minimum(partial(upper_bound, tangent=tangent), W, _STEPS_A_ROUND)
        scores = problem.scores(W)
        overall, tangent = nuclear_norm(scores)
        penalty = sum(nuclear_norm(scores[rows])[0] for rows in members) - overall
        yield W, squared_norm(problem.residuals(scores)) / 2 + lam * penalty


class D2ML(LinearBaseline):
    """D2ML, for data with unassessed cells, gives the scores of each label's rows a low rank.

    It minimises |J * (XW - Y)|^2 / 2 + lam (sum of |X_j W|_nuclear - |XW|_nuclear), where X_j has
    the rows that are tagged with label j, and J marks the assessed cells.

    It follows "Expand Globally, Shrink Locally: Discriminant Multi-label Learning with Missing
    Labels", by Ma and Chen (2021), who call it DM2L. Here the nuclear norms are smoothed near
    zero and taken of centred scores, and each round takes three L-BFGS steps. Nothing penalises
    the size of W, so stopping early is what keeps it from fitting the noise. Tune `tol` first,
    which is a share of the objective at W = 0. `LinearBaseline` gives the other departures,
    parameters and attributes.

    Args:
        lam: the weight of the nuclear norms.
    """

    lam: float

    def _rounds(
        self, problem: Regression, rng: np.random.RandomState
    ) -> Iterator[tuple[tuple[Array, ...], float]]:
        before = first = max(squared_norm(problem.targets) / 2, 1e-12)
        for W, objective in rounds(problem, self.lam):
            yield (W,), (before - objective) / first
            before = objective


class D2MLL(D2ML):
    """D2ML-L, by Ma and Chen (2021), which is D2ML on the features themselves."""

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        lam: float = 0.1,
        tol: float = 0.05,
        max_iter: int = 100,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.lam = lam
        self.tol = tol
        self.max_iter = max_iter
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state


class D2MLNL(D2ML):
    """D2ML-NL, by Ma and Chen (2021), in which a Gaussian kernel takes the place of X.

    It holds a dense matrix of rows x rows, and `weights_` has one row for each training row.

    Args:
        sigma: the width of the kernel exp(-|x - x'|^2 / (2 sigma^2)).
    """

    _parameter_rules: ClassVar[Rules] = {"sigma": ABOVE_ZERO}

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        lam: float = 0.1,
        sigma: float = 1.0,
        tol: float = 0.005,
        max_iter: int = 100,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.lam = lam
        self.sigma = sigma
        self.tol = tol
        self.max_iter = max_iter
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_rows(self, rows: Matrix, tags: Array, seed: int) -> None:
        self._training_rows = rows
        super()._fit_rows(self._kernel(rows), tags, seed)

    def _scores(self, rows: Matrix) -> Array:
        return super()._scores(self._kernel(rows))

    def _kernel(self, rows: Matrix) -> Array:
        return np.exp(-squared_distances(rows, self._training_rows) / (2 * self.sigma**2))
