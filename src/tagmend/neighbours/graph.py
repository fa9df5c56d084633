"""Likely neighbours of dense rows, from usearch's navigable graph (HNSW)."""

from threading import Lock

import numpy as np

from tagmend import progress
from tagmend.arrays import Array, Matrix, dense, row_blocks

_LINKS = 16
_SEARCH_WIDTH = 64
# With so many columns, rounding to a byte a value hardly changes which rows are near.
_FEWEST_COLUMNS_FOR_BYTES = 128
_BLOCK_CELLS = 1_000_000


class GraphIndex:
    def __init__(self, rows: Matrix, *, by_distance: bool) -> None:
        from usearch.index import Index

        self._largest = max(float(rows.max()), -float(rows.min())) or 1.0
        self._in_bytes = rows.shape[1] >= _FEWEST_COLUMNS_FOR_BYTES
        self._graph = Index(
            ndim=rows.shape[1],
            metric="l2sq" if by_distance else "ip",
            dtype="i8" if self._in_bytes else "f32",
            connectivity=_LINKS,
            expansion_add=_SEARCH_WIDTH,
            expansion_search=_SEARCH_WIDTH,
        )
        self._in_use = Lock()  # Searches that are started apart would share their scratch space.
        blocks = row_blocks(rows.shape, _BLOCK_CELLS)
        with progress.step("Indexing the rows", len(blocks)) as advance:
            for block in blocks:
                # With more threads, the graph would depend on their timing.
                keys = np.arange(block.start, block.stop)
                self._graph.add(keys, self._stored(rows[block]), threads=1)
                advance()

    def candidates(self, queries: Matrix, n: int) -> Array:
        """Shape (queries, n). Where there are fewer, the rest is -1."""
        vectors = self._stored(queries)
        with self._in_use:
            matches = self._graph.search(vectors, n, threads=1)
        # The answer to a single query has another type, and only the keys that were found.
        keys = np.atleast_2d(matches.keys).astype(np.int64)
        counts = np.array(getattr(matches, "counts", [keys.shape[1]]))
        keys = np.pad(keys, ((0, 0), (0, n - keys.shape[1])))
        return np.where(np.arange(n) < counts[:, None], keys, -1)

    def _stored(self, rows: Matrix) -> Array:
        values = np.ascontiguousarray(dense(rows) / self._largest, dtype=np.float32)
        return np.rint(127 * values.clip(-1, 1)).astype(np.int8) if self._in_bytes else values
