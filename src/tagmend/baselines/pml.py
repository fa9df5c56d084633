"""PML-LC and PML-FP: a ranking SVM that also learns a confidence for each tag."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

from tagmend.arrays import Array
from tagmend.baselines.graphs import squared_distances
from tagmend.baselines.linear import LinearBaseline
from tagmend.baselines.ranking import Ranking
from tagmend.baselines.regression import Regression, squared_norm
from tagmend.baselines.shallow import ABOVE_ZERO
from tagmend.baselines.solvers import towards_minimum
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.settings import Rules

_STEPS_A_ROUND = 30


def rounds(
    problem: Regression, C1: float, prices: Callable[[Array], Array]
) -> Iterator[tuple[tuple[Array, Array], float]]:
    """Yields W with b below it, the confidences, and the share by which these just changed.

    `prices` is the gradient of the penalty on the confidences.
    """
    ranking, confidences = Ranking(problem), problem.given.astype(problem.rows.dtype)
    W = np.vstack([problem.zeros(), np.zeros_like(problem.frequencies)])

    def objective(W: Array, confidences: Array) -> tuple[float, Array]:
        loss, slopes = ranking.loss(problem.affine(W), confidences)
        gradient = C1 * problem.affine_pulled_back(slopes)
        gradient[:-1] += 2 * W[:-1]
        return squared_norm(W[:-1]) + C1 * loss, gradient

    while True:
        before = confidences
        W = towards_minimum(partial(objective, confidences=before), W, _STEPS_A_ROUND)
        confidences = ranking.best_confidences(problem.affine(W), prices(before) / C1)
        yield (W, confidences), float(np.abs(confidences - before).sum() / before.sum())


class PartialRanking(LinearBaseline):
    """PML, for data with extra tags, alternates between a ranking SVM and the tags' confidences.

    It minimises |W|^2 + C1 (sum of the rows' ranking losses) + a penalty on the confidences P. A
    row's loss is the mean of max(0, P_j - P_l) max(0, 1 - f_j + f_l) over its tags j and its other
    assessed labels l, where f are its scores. Confidences lie in [0, 1], are 0 where there is no
    tag, and add up to at least 1 in each row that has tags.

    It follows "Partial Multi-Label Learning", by Xie and Huang (2018), but couldn't be checked
    against that paper or its program. The hinge is smoothed, so that L-BFGS can solve for W, and a
    single cut-off decides which labels are predicted. It stops when the confidences change by no
    more than the share `tol`. `LinearBaseline` gives the other departures and attributes.

    Args:
        C1: the weight of the ranking loss. Tune this first.
    """

    _parameter_rules: ClassVar[Rules] = {"C1": ABOVE_ZERO}
    _solves_for_intercept = True
    C1: float

    @abstractmethod
    def _prices(self, problem: Regression, confidences: Array) -> Array:
        """The gradient of the penalty on the confidences."""

    def _rounds(
        self, problem: Regression, rng: np.random.RandomState
    ) -> Iterator[tuple[tuple[Array, ...], float]]:
        for (W, _), change in rounds(problem, self.C1, partial(self._prices, problem)):
            yield (W,), change


class PMLLC(PartialRanking):
    """PML-LC, by Xie and Huang (2018), which trusts tags that often occur together.

    The penalty is -C2 tr(P S P'). Here S holds the cosines between the labels' columns of tags.
    That makes the penalty concave, so each round can replace it by its tangent.

    Args:
        C2: the weight of the labels' correlations. The higher it is, the more tags are trusted.
    """

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        C1: float = 10.0,
        C2: float = 0.5,
        tol: float = 0.01,
        max_iter: int = 20,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.C1 = C1
        self.C2 = C2
        self.tol = tol
        self.max_iter = max_iter
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _prices(self, problem: Regression, confidences: Array) -> Array:
        return -2 * self.C2 * confidences @ cosine_similarity(problem.given.T)


class PMLFP(PartialRanking):
    """PML-FP, by Xie and Huang (2018), which trusts a tag if its row is typical of the label.

    The penalty is C3 times the sum of P_ij |x_i - u_j|. The prototype u_j is the mean of the
    label's rows, weighted by the last round's confidences.

    Args:
        C3: the weight of the distances to the prototypes.
    """

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        C1: float = 10.0,
        C3: float = 1.0,
        tol: float = 0.01,
        max_iter: int = 20,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.C1 = C1
        self.C3 = C3
        self.tol = tol
        self.max_iter = max_iter
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _prices(self, problem: Regression, confidences: Array) -> Array:
        # A label that has lost all confidence keeps the mean of its rows.
        weights = np.where(confidences.any(axis=0), confidences, problem.given)
        prototypes = problem.rows.T @ (weights / np.maximum(weights.sum(axis=0), 1e-12))
        return self.C3 * np.sqrt(squared_distances(problem.rows, prototypes.T))
