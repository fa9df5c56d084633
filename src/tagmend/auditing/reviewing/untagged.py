"""The rows without tags, and the tags that each is asked about."""

import numpy as np

from tagmend.arrays import Array, Sparse
from tagmend.auditing.state import AuditState

SURE_ABOVE = 0.5  # Such a tag is ticked before the person has looked.
_FEWEST_LISTED = 5
_LISTED_FROM = 0.1


def cells_to_tag(state: AuditState, tags: Sparse, is_open: Array) -> Array:
    """Positions of the candidates to ask about: row by row, the surest row and tag first.

    A row is done once it has any of the `tags`, or once none of its listed cells `is_open`.
    """
    candidates = state.candidates
    has_tag = (state.scope.whole.Y.getnnz(axis=1) > 0) | (tags.getnnz(axis=1) > 0)
    cells = state.positions(_listed(state, has_tag))
    cells = cells[is_open[cells] & state.offered[cells]]

    rows = candidates.rows[cells]
    probabilities = state.probabilities[cells]
    surest = np.zeros(len(has_tag))
    np.maximum.at(surest, rows, probabilities)
    return cells[np.lexsort((-probabilities, rows, -surest[rows]))]


def _listed(state: AuditState, has_tag: Array) -> Array:
    """They are chosen without the answers, so that rejecting a row's tags brings up no others."""
    own = state.scores.candidates
    cells = np.flatnonzero(~has_tag[own.rows])
    cells = cells[np.lexsort((-own.p_error[cells], own.rows[cells]))]
    rows = own.rows[cells]
    ranks = np.arange(len(cells)) - np.searchsorted(rows, rows)
    return cells[(ranks < _FEWEST_LISTED) | (own.p_error[cells] >= _LISTED_FROM)]
