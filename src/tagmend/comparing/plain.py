"""The plain model: ridge regression that takes its training tags to be true."""

import numpy as np

from tagmend.arrays import Array, Matrix, dense
from tagmend.data.training import TrainingLabels
from tagmend.detection.cutoff import best_threshold
from tagmend.evidence.ridge import Ridge


def plain_margins(
    views: list[tuple[Matrix, Matrix]], cells: TrainingLabels, folds: Array
) -> tuple[Array, Array]:
    """Scores for the test rows, and out of fold for the training rows; positive for a tag.

    Each view is a pair of training and test rows. The cut-off is tuned out of fold.
    """
    test_scores = []
    own_scores = []
    for rows, test_rows in views:
        model, held_out = Ridge.fit_folds(rows, cells, folds)
        test_scores.append(model.scores(test_rows))
        own_scores.append(held_out)
    own = np.mean(own_scores, axis=0)
    known = dense(cells.unknown) == 0
    cutoff = best_threshold(own[known], dense(cells.targets)[known])
    return np.mean(test_scores, axis=0) - cutoff, own - cutoff
