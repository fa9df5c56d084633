"""Compares each query with a few candidates only. Their products are exact."""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix, Sparse, dense
from tagmend.neighbours.graph import GraphIndex
from tagmend.neighbours.groups import Copies
from tagmend.neighbours.inverted import InvertedIndex

_SPARE_CANDIDATES = 34
_MOST_QUERIES, _BLOCK_VALUES = 512, 16_000
# With fewer columns, each lists too many rows of like weight for an inverted index to be cut short.
_FEWEST_COLUMNS_TO_INVERT = 2_000


def suits_inverting(rows: Matrix) -> bool:
    return sp.issparse(rows) and rows.shape[1] >= _FEWEST_COLUMNS_TO_INVERT


class ApproximateSearch:
    def __init__(self, rows: Matrix, offsets: Array | None) -> None:
        self._rows, self._offsets, self._copies = rows, offsets, Copies(rows)
        row_size = max(rows.size // rows.shape[0], 1)
        self.block_size = min(max(_BLOCK_VALUES // row_size, 8), _MOST_QUERIES)
        firsts = self._copies.firsts
        distinct = rows if len(firsts) == rows.shape[0] else rows[firsts]
        self._index = (
            InvertedIndex(distinct)
            if suits_inverting(rows)
            else GraphIndex(distinct, by_distance=offsets is not None)
        )

    def __call__(self, queries: Matrix, k: int) -> tuple[Array, Array]:
        """More than `k` places a query, largest product first. Free ones hold -1 and -inf."""
        queries = sp.csr_matrix(queries) if sp.issparse(self._rows) else dense(queries)
        found = self._index.candidates(queries, k + max(k, _SPARE_CANDIDATES))
        positions = np.where(found < 0, -1, self._copies.firsts.take(found))
        multiply = _sparse_products if sp.issparse(queries) else _dense_products
        products = multiply(queries, self._rows, np.maximum(positions, 0))
        if self._offsets is not None:
            products += self._offsets[positions]
        products[positions < 0] = -np.inf
        positions, products = largest_first(positions, products)
        # One copy more than k, since the query may be one of them.
        self._copies.put_back(positions, products, k + 1)
        return positions, products


def largest_first(positions: Array, products: Array) -> tuple[Array, Array]:
    """Each query's pairs in order, and the products in float32. Ties go to the earlier row."""
    # One sort of integers that hold both is several times faster than a stable argsort.
    keys = _ordered((0 - products.astype(np.float32)).view(np.int32)).astype(np.int64) << 32
    keys |= positions + 1
    keys.sort(axis=1)
    return (keys & 0xFFFFFFFF) - 1, 0 - _ordered((keys >> 32).astype(np.int32)).view(np.float32)


def _ordered(bits: Array) -> Array:
    """From the bits of floats to integers that sort alike, and back."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


def _dense_products(queries: Array, rows: Array, positions: Array) -> Array:
    return np.einsum("qd,qcd->qc", queries, rows[positions])


def _sparse_products(queries: Sparse, rows: Sparse, positions: Array) -> Array:
    """The queries are made dense in the columns that they use, and laid end to end."""
    n_queries, width = positions.shape
    used, columns = np.unique(queries.indices, return_inverse=True)
    stride = len(used) + 1  # Column 0 stays zero, for all the others.
    table = sp.csr_matrix((queries.data, columns + 1, queries.indptr), shape=(n_queries, stride))
    column_of = np.zeros(rows.shape[1], np.int32)
    column_of[used] = np.arange(1, stride)

    chosen = rows[positions.ravel()]
    cells = column_of.take(chosen.indices)
    starts = np.arange(n_queries, dtype=np.int32) * stride
    cells += np.repeat(starts, np.diff(chosen.indptr[::width]))
    shifted = sp.csr_matrix(
        (chosen.data, cells, chosen.indptr), shape=(positions.size, n_queries * stride)
    )
    return (shifted @ table.toarray().ravel()).reshape(positions.shape)
