"""The rows without tags, and the tags that each is asked about."""

import numpy as np

from tagmend.arrays import Array, Sparse
from tagmend.auditing.state import AuditState

SURE_ABOVE = 0.5  # Such a tag is ticked before the person has looked.


def cells_to_tag(state: AuditState, tags: Sparse, is_open: Array) -> Array:
    """Positions of the candidates to ask about: row by row, the surest row and tag first.

    A row is done once it has any of the `tags`, or once none of its listed cells `is_open`.
    """
    candidates = state.candidates
    has_tag = (state.scope.whole.Y.getnnz(axis=1) > 0) | (tags.getnnz(axis=1) > 0)
    if state.copies.are_items:  # The item is tagged, even if one annotator gave it nothing.
        has_tag = (state.copies.members @ has_tag)[state.copies.first] > 0
    cells = state.for_untagged
    cells = cells[is_open[cells] & state.offered[cells] & ~has_tag[candidates.rows[cells]]]
    cells = state.each_item_once(cells)

    rows = candidates.rows[cells]
    probabilities = state.probabilities[cells]
    surest = np.zeros(len(has_tag))
    np.maximum.at(surest, rows, probabilities)
    return cells[np.lexsort((-probabilities, rows, -surest[rows]))]
