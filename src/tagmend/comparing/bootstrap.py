"""Measures of one model on resamples of the scored rows."""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array

MEASURES = ("micro_f1", "ranking")
RESAMPLES = 1000
_A_BATCH = 50


def resampled(truth: Array, margins: Array, seed: int, resamples: int = RESAMPLES) -> Array:
    """`MEASURES` for the rows as they are, and then for each resample; (1 + resamples, 2).

    One seed gives every model the same resamples, so their differences are paired. `ranking` is
    the average precision of all cells in one list, which no cut-off can change.
    """
    n_rows = len(truth)
    true = truth == 1
    assessed = ~np.isnan(truth)
    predicted = (margins > 0) & assessed
    hits = (true & predicted).sum(axis=1)
    sizes = true.sum(axis=1) + predicted.sum(axis=1)

    # Precision matters only at the scores of true cells, so each row's cells are counted by step.
    steps = np.unique(-margins[true])

    def by_step(cells: Array) -> sp.csr_matrix:
        places = np.searchsorted(steps, -margins[cells]), np.nonzero(cells)[0]
        return sp.csr_matrix((np.ones(cells.sum()), places), (len(steps) + 1, n_rows))[:-1]

    true_at = by_step(true)
    cells_at = by_step(assessed)

    def measures(weights: Array) -> Array:
        found = true_at @ weights
        precisions = found.cumsum(axis=0) / np.maximum((cells_at @ weights).cumsum(axis=0), 1)
        ranking = (found * precisions).sum(axis=0) / np.maximum(found.sum(axis=0), 1)
        return np.column_stack([2 * hits @ weights / np.maximum(sizes @ weights, 1), ranking])

    rng = np.random.default_rng(seed)
    chances = np.full(n_rows, 1 / n_rows)
    batches = (rng.multinomial(n_rows, chances, _A_BATCH).T for _ in range(resamples // _A_BATCH))
    return np.concatenate([measures(np.ones((n_rows, 1))), *map(measures, batches)])
