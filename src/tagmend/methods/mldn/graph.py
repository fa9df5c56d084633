"""The graph of mutual nearest neighbours, and its Laplacian."""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Matrix, Sparse, column_sums, squared_lengths
from tagmend.neighbours import Index


def neighbour_graph(rows: Matrix, k: int) -> Sparse:
    """S: exp(-squared distance / width) where two rows are among each other's `k` nearest.

    The width is the mean squared distance of a row to its `k` nearest.
    """
    n_rows = rows.shape[0]
    k, lengths = min(k, n_rows - 1), squared_lengths(rows)
    positions, products = Index(rows, by_distance=True).nearest(
        rows, k, groups=np.arange(n_rows), description="Finding similar rows"
    )
    # A large set's index may find fewer than k, and the others are infinitely far.
    distances = np.maximum(lengths[:, None] - 2 * products, 0).astype(np.float64)
    found = np.isfinite(distances)
    # The floor serves rows that all have k duplicates, whose distances are rounding errors.
    width = max(distances[found].sum() / max(found.sum(), 1), 1e-4 * lengths.mean(), 1e-30)
    starts = np.r_[0, np.cumsum(found.sum(axis=1))]
    parts = np.exp(-distances[found] / width), positions[found], starts
    directed = sp.csr_matrix(parts, shape=(n_rows, n_rows))
    return directed.minimum(directed.T)


def laplacian(graph: Sparse) -> Sparse:
    """L = I - D^-1/2 S D^-1/2, but with a zero row for a row that has no neighbour."""
    degrees = column_sums(graph)
    linked = degrees > 0
    scale = sp.diags(1 / np.sqrt(np.where(linked, degrees, np.inf)))
    return sp.csr_matrix(sp.diags(linked.astype(float)) - scale @ graph @ scale)
