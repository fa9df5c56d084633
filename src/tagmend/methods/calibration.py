"""Corrects a model's probabilities with trusted rows: Platt's scaling, for each label.

A label has few trusted tags, so its line is drawn towards one that all labels share.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from tagmend.arrays import Array

# How far a label's slope and intercept are expected to lie from the shared ones, and those from
# leaving the probabilities as they are. They are standard deviations of normal priors.
LABEL_SPREAD = (0.2, 0.7)
_SHARED_SPREAD = (0.5, 2.0)
_LEAST_SLOPE = 0.05  # A label's rows must keep their order.
_MOST_LOG_ODDS = 30.0
_MOST_STEPS = 100
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Calibration:
    """The calibrated log odds are `slopes * log_odds + intercepts`. Both have shape (labels,)."""

    slopes: Array
    intercepts: Array

    @classmethod
    def fit(cls, log_odds: Array, truth: Array, spread: tuple[float, float] = LABEL_SPREAD) -> Self:
        """The most probable lines. Both arrays are (rows, labels); NaN is not assessed."""
        is_known = ~np.isnan(truth)
        targets = np.nan_to_num(truth)
        scores = np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        unchanged = np.array([1.0, 0.0])
        # With the shared line integrated out, the labels' lines have one joint normal prior, whose
        # precision is `own` for each, less `coupling` between any two.
        n_labels = truth.shape[1]
        own = 1 / np.square(spread)
        coupling = own**2 / (n_labels * own + 1 / np.square(_SHARED_SPREAD))

        def prior_gradient(lines: Array) -> Array:
            offsets = lines - unchanged
            return own * offsets - coupling * offsets.sum(axis=0)

        def loss(lines: Array) -> float:
            calibrated = scores * lines[:, 0] + lines[:, 1]
            misfit = (np.logaddexp(0, calibrated) - targets * calibrated)[is_known].sum()
            return misfit + ((lines - unchanged) * prior_gradient(lines)).sum() / 2

        lines = np.tile(unchanged, (n_labels, 1))
        for _ in range(_MOST_STEPS):
            p_true = expit(scores * lines[:, 0] + lines[:, 1])
            residuals = (p_true - targets) * is_known
            weights = p_true * (1 - p_true) * is_known
            gradient = np.stack([(residuals * scores).sum(axis=0), residuals.sum(axis=0)], axis=1)
            gradient += prior_gradient(lines)
            moments = [(weights * scores**power).sum(axis=0) for power in (2, 1, 1, 0)]
            inverses = np.linalg.inv(np.stack(moments, axis=1).reshape(-1, 2, 2) + np.diag(own))

            # Newton's step. Woodbury's identity adds the coupling to the labels' separate steps.
            step = np.einsum("lij,lj->li", inverses, gradient)
            shared = np.linalg.solve(np.diag(1 / coupling) - inverses.sum(axis=0), step.sum(axis=0))
            step += inverses @ shared
            before = loss(lines)
            while np.abs(step).max() > _TOLERANCE and loss(lines - step) > before:
                step /= 2
            lines -= step
            if np.abs(step).max() <= _TOLERANCE:
                break
        return cls(np.maximum(lines[:, 0], _LEAST_SLOPE), lines[:, 1].copy())

    def applied(self, log_odds: Array) -> Array:
        return log_odds * self.slopes + self.intercepts

    def undone(self, log_odds: Array) -> Array:
        return (log_odds - self.intercepts) / self.slopes
