"""Passes what a review has taught on to the predictions for new rows."""

import numpy as np
from scipy.special import expit

from tagmend.arrays import Array, column_sums
from tagmend.methods.cells import Cells
from tagmend.methods.findings import ENOUGH_ANSWERS, Findings
from tagmend.methods.review import clipped_logit

_NEWTON_STEPS = 8


def shifts_after_review(beliefs: Array, findings: Findings, cells: Cells) -> Array:
    """For each label, the shift of log odds that makes it as frequent as the review suggests."""
    trust = cells.verified.nnz / (cells.verified.nnz + ENOUGH_ANSWERS)
    unjudged = column_sums(cells.unknown.multiply(beliefs))
    reviewed = column_sums(cells.given) - findings.wrong + findings.missing + unjudged
    wanted = trust * reviewed + (1 - trust) * column_sums(beliefs)

    log_odds, shifts = clipped_logit(beliefs), np.zeros(beliefs.shape[1], np.float32)
    for _ in range(_NEWTON_STEPS):
        p = expit(log_odds + shifts)
        step = (wanted - column_sums(p)) / (column_sums(p * (1 - p)) + 1e-6)
        shifts += step.clip(-1, 1)
    return shifts
