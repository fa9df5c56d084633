"""Compares a block of queries with every row."""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix, Sparse, dense
from tagmend.neighbours.groups import places

_BLOCK_CELLS = 750_000
_FEWEST_QUERIES = 16
# Above this share of rows, a column is cheaper in a dense product than in a sparse one.
_DENSE_SHARE = 1 / 12
_MOST_DENSE_COLUMNS = 1024
_STRIPES = 32


class ExactSearch:
    def __init__(self, rows: Matrix, offsets: Array | None) -> None:
        n_rows, self._offsets = rows.shape[0], offsets
        self.block_size = max(_BLOCK_CELLS // n_rows, _FEWEST_QUERIES)
        self._common: Array | None = None
        if isinstance(rows, np.ndarray):
            self._head = rows.T
            return
        uses = np.bincount(rows.indices, minlength=rows.shape[1])
        common = np.argsort(-uses, kind="stable")[:_MOST_DENSE_COLUMNS]
        self._common = np.sort(common[uses[common] > _DENSE_SHARE * n_rows])
        self._head = np.ascontiguousarray(dense(rows[:, self._common]).T)
        rare = rows.copy()
        rare.data[np.isin(rare.indices, self._common)] = 0
        rare.eliminate_zeros()
        self._tail = sp.csr_matrix(rare.T)

    def __call__(self, queries: Matrix, k: int, left_out: Sparse | None) -> tuple[Array, Array]:
        """`left_out` marks pairs of a query and a row. Ties go to the earlier row."""
        products = self._products(queries)
        if self._offsets is not None:
            products += self._offsets
        if left_out is not None:
            products[left_out.nonzero()] = -np.inf
        return _largest(products, k)

    def _products(self, queries: Matrix) -> Array:
        if self._common is None:
            return dense(queries) @ self._head
        queries = sp.csr_matrix(queries)
        # `toarray` adds up entries in one place, several times faster than a sparse product does.
        lists = self._tail[queries.indices]
        lists.data *= np.repeat(queries.data, np.diff(lists.indptr))
        parts = lists.data, lists.indices, lists.indptr[queries.indptr]
        products = sp.csr_matrix(parts, shape=(queries.shape[0], lists.shape[1])).toarray()
        products += dense(queries[:, self._common]) @ self._head
        return products


def _largest(values: Array, k: int) -> tuple[Array, Array]:
    n_queries, n_rows = values.shape
    # The k-th largest of the stripes' maxima is a cheap floor under the k-th largest value.
    depth = max(1, min(_STRIPES, n_rows // (8 * k)))
    width = n_rows // depth
    maxima = values[:, : depth * width].reshape(n_queries, depth, width).max(axis=1)
    floor = np.partition(maxima, width - k, axis=1)[:, width - k]
    queries, rows = np.divmod(np.flatnonzero(values >= floor[:, None]), n_rows)
    found = values[queries, rows]
    # An empty query ties with every row, and sorting them all would be slow.
    tied = found == floor[queries]
    kept = ~tied
    kept[tied] = places(np.bincount(queries[tied])) < k
    queries, rows, found = queries[kept], rows[kept], found[kept]
    order = np.lexsort((-found, queries))
    best = order[np.searchsorted(queries, np.arange(n_queries))[:, None] + np.arange(k)]
    return rows[best], found[best]
