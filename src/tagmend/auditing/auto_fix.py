"""The tags after an audit's answers and the changes that it allows unchecked."""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Sparse, cells_to_matrix
from tagmend.auditing.policy import Permission
from tagmend.mending.changes import AutoFixOptions, apply_changes


def auto_fixed(permission: Permission, options: AutoFixOptions) -> Sparse:
    """As `apply_changes`, with the answers and the proposals of an audit."""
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
    # Copies change as the line does that stands for them in the list.
    taken = state.offered & options.selects(state.probabilities, permission.allowed)
    taken = taken[state.leaders] & (candidates.given == candidates.given[state.leaders])
    signed = signs[taken] * state.probabilities[taken]
    proposals = sp.csr_matrix((signed, (rows[taken], labels[taken])), shape)
    return apply_changes(scope, accepted, verified, proposals, options).Y
