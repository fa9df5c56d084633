"""From the selection metric to corrected tags (Section 3.3)."""

import numpy as np

from tagmend.arrays import Array, row_blocks
from tagmend.methods.led.arguments import check_arrays
from tagmend.methods.led.mixtures import fit_mixtures

_BLOCK_CELLS = 65_536


def clean_probabilities(metric: Array, tags: Array) -> Array:
    """That each cell is right, by one mixture for a label's given tags and one for the absent."""
    check_arrays(tags, metric=metric)
    clean = np.ones(metric.shape, np.float32)
    for members in (tags == 1, tags == 0):
        mixtures = fit_mixtures(metric, members)
        for rows in row_blocks(metric.shape, _BLOCK_CELLS):
            np.copyto(clean[rows], mixtures.clean_probabilities(metric[rows]), where=members[rows])
    return clean


def corrected_tags(clean: Array, tags: Array, epsilon: float = 0.05) -> Array:
    """Keep a cell, flip it, or within `epsilon` of one half give it a soft value (Eq. 12)."""
    check_arrays(tags, clean=clean)
    kept = np.where(clean > 0.5 + epsilon, 1, np.where(clean > 0.5 - epsilon, clean, 0))
    return tags * kept + (1 - tags) * (1 - kept)
