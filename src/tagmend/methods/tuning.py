"""Sets each label's cut-off on rows whose tags are trusted.

A cut-off that is best for a label's handful of trusted tags would fit their accidents. So the
probabilities are calibrated first, and the cut-off is the best one by what they expect.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.special import betaincinv, expit, logit

from tagmend.arrays import Array
from tagmend.detection.cutoff import best_cutoff
from tagmend.errors import InputError
from tagmend.methods.calibration import Calibration
from tagmend.storage import State

# A label's cut-off lies halfway to the common one if it is expected in this many trusted rows.
HALFWAY_TAGS = 0.1
_EDGE = 1e-6  # Keeps the log odds of a cut-off finite.


@dataclass(frozen=True)
class Tuning:
    """
    Attributes:
        fitted_cutoff: the one cut-off that the model had before.
        report: as `TagClassifier.tuning_` describes it.
    """

    calibration: Calibration
    fitted_cutoff: float | Array
    report: dict[str, Any]

    def to_state(self) -> State:
        return {
            "slopes": self.calibration.slopes,
            "intercepts": self.calibration.intercepts,
            "fitted_cutoff": self.fitted_cutoff,
            "report": self.report,
        }

    @classmethod
    def from_state(cls, state: State, n_labels: int) -> Self:
        lines = np.array([state["slopes"], state["intercepts"]], float)
        if lines.shape != (2, n_labels) or not (np.isfinite(lines).all() and lines[0].min() > 0):
            raise ValueError("the calibration doesn't fit the labels")
        cutoff = checked_cutoff(state["fitted_cutoff"], n_labels)
        return cls(Calibration(*lines), cutoff, dict(state["report"]))


def checked_cutoff(cutoff: Any, n_labels: int) -> float | Array:
    values = np.array(cutoff, float)
    if values.shape not in ((), (n_labels,)) or not ((values >= 0) & (values <= 1)).all():
        raise InputError(
            f"cutoff_ must be a probability, or an array with one for each of {n_labels:,} labels."
        )
    return values if values.ndim else float(values)


def check_precision(precision: float | None) -> None:
    if precision is not None and not (isinstance(precision, Real) and 0 < precision < 1):
        raise InputError(f"The precision can't be {precision!r}. Give a share such as 0.8.")


def tuned(
    log_odds: Array,
    truth: Array,
    names: list[str],
    fitted_cutoff: float | Array,
    precision: float | None = None,
) -> tuple[Tuning, Array]:
    """The tuning, and a cut-off for each label's calibrated probabilities.

    Args:
        log_odds: the model's, for the trusted rows; shape (rows, labels).
        truth: 0 and 1 in that shape, and NaN where nobody assessed a cell.
        precision: what to reach with the most recall. Without it, each label's F1 counts.
    """
    calibration = Calibration.fit(log_odds, truth)
    p_true = np.where(np.isnan(truth), np.nan, expit(calibration.applied(log_odds)))
    for_f1 = cutoffs_for_f1(p_true)
    cutoffs = for_f1 if precision is None else cutoffs_for_precision(p_true, precision)

    is_predicted = p_true > cutoffs
    report = {
        "rows": int((~np.isnan(truth)).any(axis=1).sum()),
        "tags": int(np.nansum(truth)),
        "target_precision": precision,
        **_measures(is_predicted, truth),
        "recall_for_best_f1": _measures(p_true > for_f1, truth)["recall"],
        "labels_out_of_reach": [],
    }
    if precision is not None:
        # Even such a label's likeliest row is less likely than the target.
        is_short = np.nan_to_num(p_true).max(axis=0) < precision
        report["labels_out_of_reach"] = [names[label] for label in np.flatnonzero(is_short)]
    return Tuning(calibration, fitted_cutoff, report), cutoffs


def cutoffs_for_f1(p_true: Array, halfway: float = HALFWAY_TAGS) -> Array:
    """`p_true` is calibrated, with NaN for the cells that don't count."""
    own = np.array([best_cutoff(_known(column)) for column in p_true.T])
    return _shrunk(own, best_cutoff(_known(p_true)), p_true, halfway)


def cutoffs_for_precision(p_true: Array, precision: float) -> Array:
    """Each label aims at the precision. Then all move alike, until together they reach it."""
    own = np.array([_lowest_cutoff(_known(column), precision) for column in p_true.T])
    common = _lowest_cutoff(_known(p_true), precision)
    cutoffs = _shrunk(own, common, p_true, HALFWAY_TAGS)

    is_known = ~np.isnan(p_true)
    margins = (logit(p_true.clip(_EDGE, 1 - _EDGE)) - logit(cutoffs))[is_known]
    shift = _lowest_score(margins, p_true[is_known], precision)
    if shift is None:
        return np.full(len(own), precision)
    return expit(logit(cutoffs) + shift).clip(_EDGE, 1 - _EDGE)


def _lowest_cutoff(p_true: Array, precision: float) -> float:
    """Where no row is likely enough, a new one must be as likely as the precision by itself."""
    cutoff = _lowest_score(p_true, p_true, precision)
    return precision if cutoff is None else cutoff


def _lowest_score(scores: Array, hits: Array, precision: float) -> float | None:
    """The lowest cut above which the mean of `hits` reaches the precision, if there is one."""
    values, of_cell = np.unique(-scores, return_inverse=True)
    means = np.bincount(of_cell, hits).cumsum() / np.bincount(of_cell).cumsum()
    reaching = np.flatnonzero(means >= precision)
    if not len(reaching):
        return None
    last = reaching[-1]
    return -float(values[last : last + 2].mean()) - (_EDGE if last + 1 == len(values) else 0)


def _shrunk(own: Array, common: float, p_true: Array, halfway: float) -> Array:
    expected_tags = np.nansum(p_true, axis=0)
    weights = expected_tags / (expected_tags + halfway)
    return (weights * own + (1 - weights) * common).clip(_EDGE, 1 - _EDGE)


def _known(values: Array) -> Array:
    return values[~np.isnan(values)]


def _measures(is_predicted: Array, truth: Array) -> dict[str, Any]:
    hits = int((is_predicted & (truth == 1)).sum())
    misses = int(is_predicted.sum()) - hits
    interval = betaincinv(hits + 0.5, misses + 0.5, [0.025, 0.975])  # Jeffreys' interval.
    return {
        "precision": hits / (hits + misses) if hits + misses else None,
        "precision_range": interval.tolist(),
        "recall": hits / float(np.nansum(truth)),
    }
