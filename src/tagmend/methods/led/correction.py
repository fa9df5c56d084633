"""From the selection metric to corrected tags (Section 3.3)."""

import numpy as np

from tagmend.arrays import Array, row_blocks
from tagmend.methods.led.arguments import check_arrays
from tagmend.methods.led.mixtures import LEAST_FLOOR, VARIANCE_FLOOR, fit_mixtures

_BLOCK_CELLS = 65_536


def clean_probabilities(metric: Array, tags: Array, *, as_published: bool = False) -> Array:
    """That each cell is right, by one mixture for a label's given tags and one for the absent.

    With `as_published`, it is the plain posterior of a plain mixture.
    """
    check_arrays(tags, metric=metric)
    clean = np.ones(metric.shape, np.float32)
    for members in (tags == 1, tags == 0):
        mixtures = fit_mixtures(metric, members, LEAST_FLOOR if as_published else VARIANCE_FLOOR)
        for rows in row_blocks(metric.shape, _BLOCK_CELLS):
            posterior = mixtures.clean_probabilities(metric[rows], hold_level=not as_published)
            np.copyto(clean[rows], posterior, where=members[rows])
    return clean


def corrected_tags(
    clean: Array, tags: Array, epsilon: float = 0.05, *, as_published: bool = False
) -> Array:
    """Keep a cell, flip it, or within `epsilon` of one half give it a soft value (Eq. 12).

    An absent tag's soft value is 1 - `clean`, or with `as_published` it is `clean` too.
    """
    check_arrays(tags, clean=clean)
    is_soft = (clean > 0.5 - epsilon) & (clean <= 0.5 + epsilon)
    kept = np.where(is_soft, clean, clean > 0.5)
    targets = tags * kept + (1 - tags) * (1 - kept)
    return np.where(is_soft & (tags == 0), clean, targets) if as_published else targets
