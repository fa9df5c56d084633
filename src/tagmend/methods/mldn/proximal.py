"""The proximal operators of the two norms."""

import numpy as np

from tagmend.arrays import Array


def row_norms(matrix: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", matrix, matrix))


def shrink_cells(matrix: Array, by: Array | float) -> Array:
    """Of the 1-norm: each cell moves `by` towards zero, and stops there."""
    return matrix - np.maximum(np.minimum(matrix, by), -by)


def shrink_rows(matrix: Array, by: Array | float) -> Array:
    """Of the 2,1-norm: each row's length falls by `by`, one value a row, and stops at zero."""
    lengths = row_norms(matrix)
    kept = np.divide(lengths - by, lengths, out=np.zeros_like(lengths), where=lengths > by)
    return matrix * kept[:, None]
