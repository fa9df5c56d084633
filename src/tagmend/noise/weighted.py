"""Draws cells by weight, a block of rows at a time, so that no step holds rows x labels."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from tagmend.arrays import Array


class WeightedCells(NamedTuple):
    """Weights are logarithms, because a softmax over large features rounds most cells to 0."""

    positions: Array  # row * labels + label
    log_weights: Array


def balancing_log_factor(blocks: Iterable[WeightedCells], target: float) -> float:
    """log c, such that min(1, c * weight) sums to `target`; infinite if there are too few cells.

    With the weights in falling order, that sum is the least, over k, of k + c * (the weights
    from k on). So c is the greatest (target - k) / (the weights from k on), and as k stays under
    the target, only that many weights need to be kept apart.
    """
    most_clipped = int(np.ceil(target))
    if most_clipped == 0:
        return -np.inf
    largest, log_rest = np.empty(0), -np.inf
    for block in blocks:
        largest = np.concatenate([largest, block.log_weights])
        if (surplus := len(largest) - most_clipped) > 0:
            largest.partition(surplus)
            log_rest = np.logaddexp(log_rest, logsumexp(largest[:surplus]))
            largest = largest[surplus:]
    if len(largest) < most_clipped:
        return np.inf
    log_tails = np.logaddexp.accumulate(np.append(log_rest, np.sort(largest)))[:0:-1]
    return float(np.max(np.log(target - np.arange(most_clipped)) - log_tails))


def draw(blocks: Iterable[WeightedCells], log_factor: float, rng: np.random.Generator) -> Array:
    """The positions of the cells that come up, each with the chance min(1, factor * weight)."""
    drawn = [np.empty(0, dtype=np.int64)]
    for positions, log_weights in blocks:
        chances = np.exp(np.minimum(log_weights + log_factor, 0))
        drawn.append(positions[rng.random(len(chances)) < chances])
    return np.concatenate(drawn)
