"""Names for the array types in use, and the few operations that dense and sparse share."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = sp.csr_matrix
Matrix: TypeAlias = Array | Sparse

BLOCK_CELLS = 65_536  # The working arrays of so many cells stay in the processor's cache.


def without_nan(matrix: Matrix) -> Matrix:
    """`matrix` with 0 for each NaN. It is copied only if it has one."""
    if isinstance(matrix, np.ndarray):
        return np.where(np.isnan(matrix), 0, matrix) if np.isnan(matrix).any() else matrix
    if np.isnan(matrix.data).any():
        matrix = matrix.copy()
        matrix.data = without_nan(matrix.data)
    return matrix


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if isinstance(matrix, sp.spmatrix) else matrix)


def column_sums(matrix: Matrix) -> Array:
    return np.asarray(matrix.sum(axis=0, dtype=np.float64)).ravel()


def squared_lengths(rows: Matrix) -> Array:
    squares = rows.multiply(rows) if isinstance(rows, sp.spmatrix) else rows * rows
    return np.asarray(squares.sum(axis=1)).ravel()


def normalize(rows: Any, *, copy: bool = True) -> Any:
    """Rows of unit length, bit for bit as scikit-learn gives them, which is slow to import."""
    dtype = np.float32 if rows.dtype == np.float32 else np.float64
    if not sp.issparse(rows):
        rows = rows.astype(dtype, copy=copy)
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        rows /= np.where(lengths < 10 * np.finfo(dtype).eps, 1, lengths)[:, None]
        return rows
    rows = rows.tocsr(copy=copy)
    rows.data = rows.data.astype(dtype, copy=False)
    for some in row_blocks((rows.shape[0], rows.nnz // max(rows.shape[0], 1)), BLOCK_CELLS):
        ends = rows.indptr[some.start : some.stop + 1]
        values = rows.data[ends[0] : ends[-1]]
        row_of = np.arange(len(ends) - 1).repeat(np.diff(ends))
        lengths = np.sqrt(np.bincount(row_of, values * values))
        values /= np.where(lengths > 0, lengths, 1)[row_of]
    return rows


def cells_to_matrix(rows: Any, columns: Any, shape: tuple[int, int], values: Any = 1) -> Sparse:
    """An int8 matrix that holds `values` at the given cells, which must be distinct."""
    data = np.full(len(rows), values, dtype=np.int8)
    return sp.csr_matrix((data, (np.asarray(rows, int), np.asarray(columns, int))), shape=shape)


def row_entries(matrix: Sparse, row: int) -> Array:
    """The columns in which one row has an entry."""
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def largest_in_rows(matrix: Matrix, k: int) -> Sparse:
    """The k largest positive entries of each row, less any that tie with the next one."""
    if isinstance(matrix, np.ndarray):
        floor = np.partition(matrix, -k - 1)[:, -k - 1, None] if matrix.shape[1] > k else 0
        return sp.csr_matrix(matrix * (matrix > np.maximum(floor, 0)), dtype=np.float32)
    sizes = np.diff(matrix.indptr)
    values = matrix.data.astype(np.float32).clip(0) + np.float32(0)
    # The bits of positive floats sort as they do, so one sort orders every row.
    keys = np.sort(np.arange(len(sizes)).repeat(sizes) << 32 | values.view(np.int32))
    floors = np.zeros(len(sizes), np.int32)
    floors[sizes > k] = keys[matrix.indptr[1:][sizes > k] - k - 1] & 0x7FFFFFFF
    kept = values.view(np.int32) > floors.repeat(sizes)
    starts = np.append(0, np.cumsum(kept))[matrix.indptr]
    return sp.csr_matrix((values[kept], matrix.indices[kept], starts), matrix.shape)


def row_blocks(shape: tuple[int, ...], cells: int) -> list[slice]:
    """Consecutive slices of a matrix's rows, each of about `cells` cells."""
    n_rows, width = shape
    step = max(1, cells // max(width, 1))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def values_at(matrix: Sparse, rows: Array, columns: Array) -> Array:
    """One value for each of some cells."""
    if not len(rows):  # SciPy would give a sparse matrix.
        return np.zeros(0, matrix.dtype)
    return np.asarray(matrix[rows, columns]).ravel()
