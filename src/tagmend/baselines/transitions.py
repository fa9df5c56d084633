"""Each label's noise as a matrix: `transitions[label, a, b]` = P(given b | true a)."""

import numpy as np

from tagmend.arrays import Array


def from_rates(wrong: Array, missing: Array) -> Array:
    """From the rates at which 0 becomes 1 and 1 becomes 0.

    Rates that add up to 1 or more would make a tag speak against itself. They count as no noise.
    """
    wrong, missing = np.where(wrong + missing < 1, [wrong, missing], 0)
    return np.stack([1 - wrong, wrong, missing, 1 - missing], axis=-1).reshape(-1, 2, 2)


def from_anchors(probabilities: Array, tags: Array, percentile: float) -> Array:
    """Takes the surest rows to be true or untrue for certain, so their doubt is all noise.

    The upper percentile is over a label's given tags: over all rows it would miss a rare label.
    """
    wrong, missing = np.zeros((2, tags.shape[1]))
    for label in np.flatnonzero((tags == 1).any(axis=0) & (tags == 0).any(axis=0)):
        beliefs, given = probabilities[:, label], tags[:, label]
        wrong[label] = np.percentile(beliefs[~np.isnan(given)], 100 - percentile)
        missing[label] = 1 - np.percentile(beliefs[given == 1], percentile)
    return from_rates(wrong, missing)
