"""The tags after an audit's answers and the changes that it allows unchecked."""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Sparse, cells_to_matrix
from tagmend.auditing.output.suggestions import Copies
from tagmend.auditing.policy import Permission
from tagmend.mending.changes import AutoFixOptions, apply_changes


def auto_fixed(
    permission: Permission, options: AutoFixOptions, copies: Copies | None = None
) -> Sparse:
    """As `apply_changes`, with the answers and the proposals of an audit.

    A row's `copies` get its proposals, as they do from the list of suggestions.
    """
    state = permission.state
    scope = state.scope
    candidates = state.candidates
    shape = scope.whole.Y.shape
    rows = candidates.rows
    labels = scope.columns.astype(np.int32)[candidates.labels]
    signs = 1 - 2 * candidates.given.astype(np.int8)
    accepted, verified = (
        cells_to_matrix(rows[some], labels[some], shape, signs[some])
        for some in (candidates.answers == 1, candidates.answered)
    )
    taken = state.offered & options.selects(state.probabilities, permission.allowed)
    signed = signs[taken] * state.probabilities[taken]
    proposals = sp.csr_matrix((signed, (rows[taken], labels[taken])), shape)
    if copies:
        listed = np.arange(shape[0])
        for row, others in copies.items():
            listed[others] = row
        proposals = proposals[listed]
    return apply_changes(scope, accepted, verified, proposals, options).Y
