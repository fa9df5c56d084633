"""Rows that belong together: given groups, and copies of one row."""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix, Sparse, row_blocks

_BLOCK_CELLS = 1_000_000


def group_members(groups: Array) -> Sparse:
    """The 0/1 matrix of shape (groups, rows)."""
    rows = np.arange(len(groups))
    return sp.csr_matrix((np.ones(len(rows), np.float32), (groups, rows)))


def places(sizes: Array) -> Array:
    """0, 1, 2, ... within each of consecutive runs of these sizes."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


class Copies:
    """Equal rows. An index holds the first of each kind, which the others would only crowd."""

    def __init__(self, rows: Matrix) -> None:
        hashes = _hashes(rows)
        self._members = np.argsort(hashes, kind="stable")
        _, starts, sizes = np.unique(hashes[self._members], return_index=True, return_counts=True)
        firsts = self._members[starts]
        self.firsts = np.sort(firsts)
        # By the first row of a kind. The last place serves the position -1.
        self._starts, self._sizes = np.zeros((2, len(hashes) + 1), np.int32)
        self._starts[firsts], self._sizes[firsts] = starts, sizes

    def put_back(self, firsts: Array, values: Array, most: int) -> tuple[Array, Array]:
        """Each first row followed by its copies, `most` in all, for as long as the shape has room.

        Free places have the position -1 and the value -inf.
        """
        width = firsts.shape[1]
        ends = np.minimum(np.minimum(self._sizes[firsts], most).cumsum(axis=1), width)
        counts = np.diff(ends, axis=1, prepend=0).ravel()
        filled = np.arange(width) < ends[:, -1:]
        rows, repeated = np.full_like(firsts, -1), np.full_like(values, -np.inf)
        rows[filled] = self._members[np.repeat(self._starts[firsts], counts) + places(counts)]
        repeated[filled] = np.repeat(values, counts)
        return rows, repeated


def _hashes(rows: Matrix) -> Array:
    """In whole numbers, since rounding could part equal rows."""
    factors = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)

    def whole(values: Array) -> Array:
        bits = values.astype(np.float32).view(np.uint32).astype(np.uint64)
        return bits ^ (bits >> 23)  # Round values end in many zero bits.

    def of_block(block: Matrix) -> Array:
        if isinstance(block, np.ndarray):
            return whole(block) @ factors
        parts = whole(block.data), block.indices, block.indptr
        return sp.csr_matrix(parts, shape=block.shape) @ factors

    blocks = row_blocks((rows.shape[0], rows.size // rows.shape[0]), _BLOCK_CELLS)
    return np.concatenate([of_block(rows[block]) for block in blocks])
