"""The top of a ranking, without the time and memory that sorting all of it takes."""

import numpy as np

from tagmend.arrays import Array


def highest(cells: Array, scores: Array, n: int) -> Array:
    """The `n` of `cells` with the highest scores, best first. Ties keep their order."""
    own = scores[cells]
    if 0 < n < len(cells):
        is_in_reach = own >= np.partition(own, -n)[-n]
        cells = cells[is_in_reach]
        own = own[is_in_reach]
    return cells[np.argsort(-own, kind="stable")[:n]]
