"""Exact nearest rows by dot product, in blocks, so that nothing is dense in rows x rows."""

import numpy as np
import scipy.sparse as sp

from tagmend import parallel
from tagmend.arrays import Array, Matrix, dense, row_blocks

_BLOCK_CELLS = 4_000_000
# Above this share of rows, a column is cheaper in a dense product than in a sparse one.
_DENSE_SHARE = 1 / 16
_MOST_DENSE_COLUMNS = 1024
_STRIPES = 32


class RowProducts:
    """Dot products of any rows with a fixed set of rows."""

    def __init__(self, rows: Matrix) -> None:
        self.n_rows = rows.shape[0]
        self._common: Array | None = None
        if not sp.issparse(rows):
            self._head = np.asarray(rows).T
            return
        uses = np.bincount(sp.csr_matrix(rows).indices, minlength=rows.shape[1])
        common = np.argsort(-uses, kind="stable")[:_MOST_DENSE_COLUMNS]
        self._common = np.sort(common[uses[common] > _DENSE_SHARE * self.n_rows])
        self._rare = np.setdiff1d(np.arange(rows.shape[1]), self._common)
        self._head = dense(rows[:, self._common]).T
        self._tail = sp.csr_matrix(rows[:, self._rare].T)

    def __call__(self, queries: Matrix) -> Array:
        """Shape (queries, rows)."""
        if self._common is None:
            return queries @ self._head
        products = dense(queries[:, self._rare] @ self._tail)
        products += dense(queries[:, self._common]) @ self._head
        return products


def nearest(
    queries: Matrix,
    products: RowProducts,
    k: int,
    *,
    groups: Array | None = None,
    description: str | None = None,
) -> tuple[Array, Array]:
    """The `k` rows with the largest dot product for each query, largest first.

    With `groups`, the queries are the rows themselves, and a row's own group is left out: where
    too few others remain, the product is -inf. Ties go to the earlier row.

    Returns the rows' positions and the products, both of shape (queries, min(k, rows)).
    """
    k = min(k, products.n_rows)
    members = None if groups is None else group_members(groups)

    def search(block: slice) -> tuple[Array, Array]:
        similarities = products(queries[block])
        if members is not None and groups is not None:
            similarities[members[groups[block]].nonzero()] = -np.inf
        return _largest(similarities, k)

    blocks = row_blocks((queries.shape[0], products.n_rows), _BLOCK_CELLS)
    positions, values = zip(*parallel.each(search, blocks, description), strict=True)
    return np.concatenate(positions), np.concatenate(values)


def group_members(groups: Array) -> sp.csr_matrix:
    """The 0/1 matrix of shape (groups, rows)."""
    rows = np.arange(len(groups))
    return sp.csr_matrix((np.ones(len(rows), np.float32), (groups, rows)))


def _largest(values: Array, k: int) -> tuple[Array, Array]:
    n_queries, n_rows = values.shape
    # The k-th largest of the stripes' maxima is a cheap floor under the k-th largest value.
    depth = max(1, min(_STRIPES, n_rows // (4 * k)))
    width = n_rows // depth
    maxima = values[:, : depth * width].reshape(n_queries, depth, width).max(axis=1)
    floor = np.partition(maxima, width - k, axis=1)[:, width - k]
    queries, rows = np.divmod(np.flatnonzero(values >= floor[:, None]), n_rows)
    found = values[queries, rows]
    order = np.lexsort((-found, queries))
    best = order[np.searchsorted(queries, np.arange(n_queries))[:, None] + np.arange(k)]
    return rows[best], found[best]
