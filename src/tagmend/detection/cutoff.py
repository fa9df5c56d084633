"""Where to cut probabilities into tags."""

import numpy as np

from tagmend.arrays import Array


def best_cutoff(probabilities: Array, weights: Array | None = None) -> float:
    """The cut-off at which the micro-F1 that the probabilities themselves expect is largest.

    A cell raises the expected F1 exactly when its probability exceeds half of that F1, so
    repeating `cutoff = F1 / 2` climbs to the best cut in a few rounds, without a sort.
    In a sample of cells, `weights` say how many each stands for.
    """
    chosen = probabilities.ravel()
    counts = np.broadcast_to(np.float32(1), chosen.shape) if weights is None else weights
    true_tags = float((chosen * counts).sum(dtype=np.float64))
    cutoff = 0.0
    while true_tags > 0:
        hits, predicted = (float(part.sum(dtype=np.float64)) for part in (chosen * counts, counts))
        if (higher := hits / (true_tags + predicted)) <= cutoff:
            return cutoff
        above = chosen > higher
        cutoff = higher
        chosen = chosen[above]
        counts = counts[above]
    return 0.5


def best_threshold(scores: Array, tags: Array) -> float:
    """The score above which to predict, for the largest micro-F1 against `tags`.

    The arrays have one shape. A cell that is NaN in either is left out.
    """
    counted = ~(np.isnan(scores) | np.isnan(tags))
    values, of_cell = np.unique(scores[counted].astype(np.float64), return_inverse=True)
    # What a cut just below each value would predict, from the highest value down.
    hits = np.bincount(of_cell, tags[counted])[::-1].cumsum()
    predicted = np.bincount(of_cell)[::-1].cumsum()
    lowest_kept = len(values) - 1 - int(np.argmax(hits / (predicted + hits[-1])))
    below = values[lowest_kept - 1] if lowest_kept else values[0] - 1
    return float((values[lowest_kept] + below) / 2)
