"""The graph of mutual nearest neighbours, and its Laplacian."""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix, Sparse, column_sums, squared_lengths
from tagmend.neighbours import RowProducts, nearest


def neighbour_graph(rows: Matrix, k: int) -> Sparse:
    """S: exp(-squared distance / width) where two rows are among each other's `k` nearest.

    The width is the mean squared distance of a row to its `k` nearest.
    """
    n_rows = rows.shape[0]
    k, lengths = min(k, n_rows - 1), squared_lengths(rows)
    # With one more column, the largest dot product x.y - |y|^2 / 2 is the smallest distance.
    positions, products = nearest(
        _with_column(rows, np.ones_like(lengths)),
        RowProducts(_with_column(rows, -lengths / 2)),
        k,
        groups=np.arange(n_rows),
        description="Finding similar rows",
    )
    distances = np.maximum(lengths[:, None] - 2 * products, 0).astype(np.float64)
    # The floor serves rows that all have k duplicates, whose distances are rounding errors.
    width = max(distances.mean(), 1e-4 * lengths.mean(), 1e-30)
    parts = np.exp(-distances / width).ravel(), positions.ravel(), np.arange(n_rows + 1) * k
    directed = sp.csr_matrix(parts, shape=(n_rows, n_rows))
    return directed.minimum(directed.T)


def laplacian(graph: Sparse) -> Sparse:
    """L = I - D^-1/2 S D^-1/2, but with a zero row for a row that has no neighbour."""
    degrees = column_sums(graph)
    linked = degrees > 0
    scale = sp.diags(1 / np.sqrt(np.where(linked, degrees, np.inf)))
    return sp.csr_matrix(sp.diags(linked.astype(float)) - scale @ graph @ scale)


def _with_column(rows: Matrix, column: Array) -> Matrix:
    if isinstance(rows, np.ndarray):
        return np.column_stack([rows, column])
    return sp.hstack([rows, sp.csr_matrix(column[:, None])], format="csr")
