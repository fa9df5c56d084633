"""Which labels go together."""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Sparse


def cooccurrence(tags: Sparse) -> Sparse:
    """C[k, j]: of the tags that appear beside label k, the share that are label j.

    This is Eq. 1 of the LeD paper. A label that never has company gets a row of zeros.
    """
    indicators = sp.csr_matrix(tags, dtype=np.float64)
    counts = indicators.T @ indicators
    counts = counts - sp.diags(counts.diagonal())
    totals = np.asarray(counts.sum(axis=1)).ravel()
    return sp.csr_matrix(sp.diags(1 / np.maximum(totals, 1)) @ counts, dtype=np.float32)
