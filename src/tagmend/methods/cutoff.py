"""Where to cut probabilities into tags."""

import numpy as np

from tagmend.arrays import Array


def best_cutoff(probabilities: Array) -> float:
    """The cut-off at which the micro-F1 that the probabilities themselves expect is largest.

    A cell raises the expected F1 exactly when its probability exceeds half of that F1, so
    repeating `cutoff = F1 / 2` climbs to the best cut in a few rounds, without a sort.
    """
    true_tags = float(probabilities.sum(dtype=np.float64))
    cutoff, chosen = 0.0, probabilities.ravel()
    while true_tags > 0:
        higher = float(chosen.sum(dtype=np.float64)) / (true_tags + len(chosen))
        if higher <= cutoff:
            return cutoff
        cutoff, chosen = higher, chosen[chosen > higher]
    return 0.5
