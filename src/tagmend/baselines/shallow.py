"""The estimator around each method that needs no network."""

from abc import abstractmethod
from functools import partial
from numbers import Integral, Real
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.utils import check_random_state

from tagmend.arrays import Array, Matrix
from tagmend.baselines.base import Baseline, fit_and_score, rows_to_hold_out
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.encoders.views import fit_view
from tagmend.errors import InputError
from tagmend.methods.led.settings import Rules, between

ABOVE_ZERO = (between(1e-30, 1e30), "a number above 0")
SHARE = (between(0, 1), "a number from 0 to 1")
_COUNTS = ("rank", "n_groups", "n_neighbours", "max_iter")
_CHECKED_ELSEWHERE = ("encoder", "n_jobs", "random_state")
_MOST_CELLS_FOR_THE_CURVE = 200_000


class ShallowBaseline(Baseline):
    """A comparison method without a network gives each cell a score on a scale of its own.

    One logistic curve, shared by all labels, turns the scores into the probability that a tag is
    given. Unlike in the papers, X is scaled to rows of about unit length, as for tagmend's own
    methods. The default penalties suit that scale.

    Args:
        encoder: how the features are encoded, as for `MLDNClassifier`.
        hold_out: whether to fit the curve and the cut-off on a fifth of the rows, which a first
            fit leaves out. With False, the training rows' own scores are used, which takes about
            half the time.
        n_jobs: accepted for consistency with the other estimators. These solvers use one thread.
        random_state: the seed for the starting point and for the choice of held-out rows.
    """

    _parameter_rules: ClassVar[Rules] = {}  # For parameters that can't be any number from 0 up.
    hold_out: bool
    random_state: int | np.random.RandomState | None

    @abstractmethod
    def _fit_rows(self, rows: Matrix, tags: Array, seed: int) -> None: ...

    @abstractmethod
    def _scores(self, rows: Matrix) -> Array: ...

    def _learn(self, features: Features, cells: TrainingLabels, tags: Array) -> Array:
        self._check_parameters()
        rng = check_random_state(self.random_state)
        fit = partial(self._fit_rows, seed=rng.randint(2**31 - 1))
        view, rows = fit_view(features, self.encoder)
        self.views_ = [view]
        held = rows_to_hold_out(features, cells, tags, rng) if self.hold_out else None
        scores = fit_and_score(fit, self._scores, rows, tags, held)
        self._slope, self._offset = logistic_curve(scores, tags, rng)
        return self._slope * scores + self._offset

    def _log_odds(self, features: Features) -> Array:
        return self._slope * self._scores(self._views_of(features)[0]) + self._offset

    def _check_parameters(self) -> None:
        for name, value in self.get_params(deep=False).items():
            if name in self._parameter_rules:
                valid, wanted = (
                    self._parameter_rules[name][0](value),
                    self._parameter_rules[name][1],
                )
            elif name in _COUNTS:
                valid, wanted = (
                    isinstance(value, Integral) and int(value) > 0,
                    "a whole number above 0",
                )
            elif name == "hold_out":
                valid, wanted = value in (True, False), "True or False"
            else:
                valid = isinstance(value, Real) and 0 <= float(value) < np.inf
                wanted = "a finite number, 0 or more"
            if not valid and name not in _CHECKED_ELSEWHERE:
                raise InputError(f"{name} can't be {value!r}. Use {wanted}.")


def logistic_curve(scores: Array, tags: Array, rng: np.random.RandomState) -> tuple[float, float]:
    """The slope, above 0, and the offset that fit the tags best. NaN cells are left out."""
    cells = np.flatnonzero(~(np.isnan(scores) | np.isnan(tags)))
    if len(cells) > _MOST_CELLS_FOR_THE_CURVE:
        cells = rng.choice(cells, _MOST_CELLS_FOR_THE_CURVE)
    values, given = scores.ravel()[cells], tags.ravel()[cells] == 1
    # Platt's softened targets keep the slope finite where the scores part the tags perfectly.
    targets = np.where(given, 1 - 1 / (given.sum() + 2), 1 / ((~given).sum() + 2))

    def loss(curve: Array) -> tuple[float, Array]:
        odds = curve[0] * values + curve[1]
        errors = expit(odds) - targets
        gradient = np.array([errors @ values, errors.sum()]) / len(values)
        return float(np.mean(np.logaddexp(0, odds) - targets * odds)), gradient

    slope, offset = minimize(loss, [8, -4], jac=True, bounds=[(0.01, None), (None, None)]).x
    return float(slope), float(offset)
