"""What a person's answers teach about the cells that nobody has looked at.

The given tags can't show a mistake that is made consistently, so a method's error probabilities
may be off as a whole. Here their log odds get a correction, linear in a few cues, with a normal
prior around zero. Answers narrow it, and what is left open gives the estimates their ranges.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit, logit

from tagmend.arrays import Array, Sparse, column_sums, dense
from tagmend.methods.cells import Cells
from tagmend.methods.suspects import Suspects

# Prior deviations, in log odds: of the level of all cells, of one label's, of one annotator's.
# Given and absent cells each have a correction of their own.
_LEVEL, _LABEL, _ANNOTATOR = 2.5, 0.7, 0.5
# And of the slopes on the cues: own log odds, belief, other tags, label frequency, support.
_SLOPES = (0.3, 0.2, 0.4, 0.2, 0.3)
# And of a slope above even odds alone, so that answers to the top suggestions, which are the
# commonest, don't speak for all other cells.
_TOP = 0.7
_NINETY_PERCENT = 1.645


@dataclass(frozen=True)
class Review:
    """`log_odds` are the suspects' corrected ones; the rest is the correction's posterior."""

    suspects: Suspects
    log_odds: Array
    design: Sparse
    learnt: Array  # The design's columns that some answer touches.
    covariance: Array  # Of their weights. The other weights keep their standard normal prior.

    @classmethod
    def fit(
        cls,
        suspects: Suspects,
        prior: Array,
        cells: Cells,
        beliefs: Array,
        support: Array | None,
        *,
        learn: bool,
    ) -> Self:
        """`prior` is each suspect's log odds of being an error. Without `learn` it stays so."""
        design = _design(suspects, prior, cells, beliefs, support)
        asked = np.flatnonzero(suspects.answered & learn)
        learnt = np.unique(design[asked].indices)
        weights, covariance = _posterior(
            design[asked][:, learnt], prior[asked], suspects.answers[asked]
        )
        return cls(suspects, prior + design[:, learnt] @ weights, design, learnt, covariance)

    def ranges(self, groups: Array, n_groups: int) -> Array:
        """90% ranges for the errors in each group of suspects (-1 for none); (groups, 2)."""
        answered, grouped = self.suspects.answered, groups >= 0
        found = np.bincount(
            groups[grouped], np.nan_to_num(self.suspects.answers[grouped]), n_groups
        )
        open_cells = np.flatnonzero(grouped & ~answered)
        groups, log_odds = groups[open_cells], self.log_odds[open_cells]

        def total(values: Array) -> Array:
            return np.bincount(groups, values, n_groups)

        # To first order, a group's count moves with the correction of its typical cell.
        variances = expit(log_odds) * expit(-log_odds)
        shares = variances / np.maximum(total(variances), 1e-12)[groups]
        shape = (n_groups, self.design.shape[0])
        typical = sp.csr_matrix((shares, (groups, open_cells)), shape=shape) @ self.design
        part = dense(typical[:, self.learnt])
        unlearnt = column_sums(typical.multiply(typical).T) - (part * part).sum(axis=1)
        spread = np.sqrt(np.maximum(unlearnt + (part @ self.covariance * part).sum(axis=1), 0))

        expected, chance = total(expit(log_odds)), _NINETY_PERCENT * np.sqrt(total(variances))
        ends = []
        for sign in (-1, 1):
            shifted = total(expit(log_odds + sign * _NINETY_PERCENT * spread[groups]))
            end = expected + sign * np.hypot(shifted - expected, chance)
            ends.append(found + end.clip(0, total(np.ones(len(groups)))))
        return np.column_stack(ends)


def clipped_logit(probabilities: Array) -> Array:
    return logit(np.clip(probabilities, 1e-5, 1 - 1e-5))


def _design(
    suspects: Suspects, prior: Array, cells: Cells, beliefs: Array, support: Array | None
) -> Sparse:
    """Scaled so that every weight's prior is a standard normal. Cues point towards an error."""
    rows, labels, given = suspects.rows, suspects.labels, suspects.given
    belief, towards_error = beliefs[rows, labels], np.where(given, -1, 1)
    cues = [
        prior,
        towards_error * clipped_logit(belief),
        np.log1p(np.diff(cells.given.indptr)[rows] - given),
        np.log(cells.frequencies)[labels],
        np.zeros(len(rows)) if support is None else towards_error * support[rows, labels],
    ]
    for side, weights in ((given, given), (~given, belief * ~given)):
        for number, cue in enumerate(cues):
            centre = (cue * weights).sum() / max(weights.sum(), 1e-12)
            cues[number] = cue - centre * side

    # Each entry is (its column on either side, how many such columns there are, its value).
    first, n_labels = np.zeros(len(rows), int), cells.given.shape[1]
    entries: list[tuple[Array, int, Array | float]] = [
        (first, 1, _LEVEL),
        (labels, n_labels, _LABEL),
    ]
    entries += [(first, 1, slope * cue) for slope, cue in zip(_SLOPES, cues, strict=True)]
    entries.append((first, 1, _TOP * np.maximum(prior, 0)))
    if cells.annotators is not None:
        entries.append((cells.annotators[rows], cells.annotators.max() + 1, _ANNOTATOR))
    columns, values, width = [], [], 0
    for column, size, value in entries:
        columns.append(width + column + size * given)
        values.append(np.broadcast_to(value, len(rows)))
        width += 2 * size
    starts = np.arange(len(rows) + 1) * len(columns)
    data = np.stack(values, axis=1, dtype=np.float32).ravel()
    return sp.csr_matrix((data, np.stack(columns, axis=1).ravel(), starts), (len(rows), width))


def _posterior(design: Sparse, offsets: Array, errors: Array) -> tuple[Array, Array]:
    """Laplace's approximation for logistic regression with a standard normal prior."""
    if not len(errors):
        return np.zeros(0), np.zeros((0, 0))

    def objective(weights: Array) -> tuple[float, Array]:
        log_odds = offsets + design @ weights
        loss = np.sum(np.logaddexp(0, log_odds) - errors * log_odds) + weights @ weights / 2
        return float(loss), design.T @ (expit(log_odds) - errors) + weights

    weights = minimize(objective, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    p = expit(offsets + design @ weights)
    curvature = dense(design.T @ sp.diags(p * (1 - p)) @ design) + np.eye(len(weights))
    return weights, np.linalg.inv(curvature)
