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

    def put_back(self, positions: Array, values: Array, most: int) -> None:
        """Lets each first row be followed by its copies, `most` in all. The last ones drop out.

        The arrays have a line for each query, whose free places are at the end and hold -1.
        """
        sizes, width = self._sizes.take(positions), positions.shape[1]
        lines = np.flatnonzero(sizes.max(axis=1) > 1)
        ends = np.minimum(np.minimum(sizes[lines], most).cumsum(axis=1), width)
        counts = np.diff(ends, axis=1, prepend=0).ravel()
        filled = np.arange(width) < ends[:, -1:]
        rows, repeated = positions[lines], values[lines]
        rows[filled] = self._members.take(np.repeat(self._starts[rows], counts) + places(counts))
        repeated[filled] = np.repeat(repeated, counts)
        positions[lines], values[lines] = rows, repeated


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
