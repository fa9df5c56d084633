"""The two levels at which a check speaks up, set by how suspect the training rows were."""

from typing import NamedTuple, Self

import numpy as np

from tagmend.arrays import Array
from tagmend.detection.candidates import CandidateCells
from tagmend.settings import CHECKS

_Bounds = tuple[float, float]
_UNLIKELY = 0.05


class Thresholds(NamedTuple):
    failure: float
    warning: float

    @classmethod
    def at(
        cls, worst: Array, quantiles: tuple[float, float], bounds: tuple[_Bounds, _Bounds]
    ) -> Self:
        """`worst` has the highest score of each training row.

        The scale of a score differs from one data set to the next. The training rows were scored
        out of fold, so new rows exceed a quantile of theirs about as rarely as they do. The lower
        bound spares data that is nearly perfect, and the upper one keeps the errors of noisy data
        from raising the threshold out of reach.
        """
        # A new row is one more among them, which matters where the rows are few.
        ranks = np.ceil(np.multiply(quantiles, len(worst) + 1)).astype(int).clip(max=len(worst))
        levels = np.sort(worst)[ranks - 1].astype(float)
        lower, upper = np.transpose(bounds)
        return cls(*(np.ceil(100 * levels) / 100).clip(lower, upper).tolist())


def floors_of_labels(candidates: CandidateCells, uses: Array) -> Array:
    """For each label, the probability that is far below that of any of its training tags.

    The other thresholds serve all labels at once, so noisy or vague ones raise them for the rest.
    This one is a label's own, and is 0 for a label with too few `uses` to tell.
    """
    lowest = np.ones(len(uses))
    np.minimum.at(lowest, candidates.labels[candidates.given], candidates.p_true[candidates.given])
    # Where every use so far was obvious, the next one may still be merely doubtful.
    return np.where(
        uses >= CHECKS.record_uses, lowest.clip(max=_UNLIKELY) / CHECKS.record_factor, 0
    )


def highest_in_rows(rows: Array, values: Array, n_rows: int) -> Array:
    """The highest of each row's `values`, or 0."""
    highest = np.zeros(n_rows, values.dtype)
    np.maximum.at(highest, rows, values)
    return highest
