"""Passes what a review has taught on to the predictions for new rows."""

from dataclasses import replace

import numpy as np

from tagmend.arrays import Array, column_sums
from tagmend.detection.answers.recalibration import Recalibrator
from tagmend.detection.channel.noise_model import NoiseModel
from tagmend.odds import sigmoid
from tagmend.settings import SETTINGS

_NEWTON_STEPS = 8


def shift_label_priors(channel: NoiseModel, recalibrator: Recalibrator) -> NoiseModel:
    """Each label's log odds are shifted, to make it as frequent as the review suggests."""
    cells = channel.scores.cells
    fitted = channel.parameters
    log_odds = np.hstack([block.log_odds(fitted) for block in channel.sample])
    weights = np.hstack([block.weights for block in channel.sample])
    labels = np.hstack([block.labels for block in channel.sample])

    def by_label(values: Array) -> Array:
        return np.bincount(labels, column_sums(values * weights), len(fitted.label_bias))

    trust = cells.verified.nnz / (cells.verified.nnz + SETTINGS.trusted_answers)
    candidates = recalibrator.apply(cells.verified)
    wrong, missing = candidates.by_label(candidates.p_error)
    reviewed = column_sums(cells.given) - wrong + missing + candidates.left_out
    wanted = trust * reviewed + (1 - trust) * by_label(sigmoid(log_odds))
    shifts = np.zeros_like(fitted.label_bias)
    for _ in range(_NEWTON_STEPS):
        p = sigmoid(log_odds + shifts[labels])
        step = (wanted - by_label(p)) / (by_label(p * (1 - p)) + 1e-6)
        shifts += step.clip(-1, 1) * (by_label(p) > 0)  # A label may have no cell in the sample.
    return replace(channel, parameters=replace(fitted, label_bias=fitted.label_bias + shifts))
