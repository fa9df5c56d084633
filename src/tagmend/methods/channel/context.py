"""What a row's other tags say about each of its cells."""

import numpy as np

from tagmend.arrays import Array, column_sums, dense
from tagmend.methods.cells import Cells
from tagmend.methods.review import clipped_logit

_STRENGTH = 10.0
_MOST_LABELS = 500  # The work grows with their cube, and rare labels have little to tell.
_LARGEST_FACTOR = 5


def support(expected: Array, cells: Cells, folds: Array) -> Array:
    """How far the surprises among a row's other tags move each tag's log odds of being given.

    `expected` is each tag's probability of being given, from the features alone.
    """
    labels = np.argsort(-column_sums(cells.targets), kind="stable")[:_MOST_LABELS]
    before = expected[:, labels]
    surprises = (dense(cells.targets[:, labels]) - before) * (1 - dense(cells.unknown[:, labels]))
    after = before + _predicted_by_the_others(surprises, folds)
    after = after.clip(before / _LARGEST_FACTOR, 1 - (1 - before) / _LARGEST_FACTOR)
    shifts = np.zeros_like(expected)
    shifts[:, labels] = clipped_logit(after) - clipped_logit(before)
    return shifts


def crowding(expected: Array, cells: Cells) -> Array:
    """The logarithm of how many other tags the row has, over how many it is expected to have."""

    def log_others(tags: Array) -> Array:
        return np.log1p(np.maximum(tags.sum(axis=1, keepdims=True) - tags, 0))

    return log_others(dense(cells.targets) + expected * dense(cells.unknown)) - log_others(expected)


def _predicted_by_the_others(columns: Array, folds: Array) -> Array:
    """Out-of-fold ridge regression of each column on all the others."""
    parts = [folds == fold for fold in np.unique(folds)]
    products = [(columns[part].T @ columns[part]).astype(np.float64) for part in parts]
    whole = np.sum(products, axis=0) + _STRENGTH * np.eye(columns.shape[1])
    predictions = np.empty_like(columns)
    for part, product in zip(parts, products, strict=True):
        # One inverse holds all these regressions: column j's weights are -P[:, j] / P[j, j].
        precision = np.linalg.inv(whole - product)
        weights = np.eye(len(precision)) - precision / np.diag(precision)
        predictions[part] = columns[part] @ weights.astype(columns.dtype)
    return predictions
