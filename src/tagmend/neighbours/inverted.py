"""Likely neighbours of sparse rows, from an inverted index of which a query reads a fixed amount.

Each term (a column, with a sign) lists its rows from the heaviest down, in chunks of equal size. A
query reads the chunks that add most to its products, whichever of its terms they belong to, and
the rows with the largest sums are its candidates. Fixed sizes let NumPy do all of that on whole
blocks of queries.
"""

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse
from tagmend.neighbours.groups import places

_CHUNK = 16
# A query reads so many chunks times the root of the rows' mean number of terms, within limits.
_CHUNKS_A_ROOT = 18
_FEWEST_CHUNKS, _MOST_CHUNKS = 64, 255  # Counts of chunks are kept in bytes.
# Weights are compared by their grade: how many steps they lie below the largest.
_GRADES, _GRADES_A_HALVING = 96, 8
# A posting is one integer, with the row in its high bits and its share of the product in these.
_SHARE_BITS = 8


class InvertedIndex:
    def __init__(self, rows: Sparse) -> None:
        self._n_rows = rows.shape[0]
        wanted = round(_CHUNKS_A_ROOT * (rows.nnz / self._n_rows) ** 0.5)
        self._budget = min(max(wanted, _FEWEST_CHUNKS), _MOST_CHUNKS)
        lists = _by_sign(rows).tocsc()
        used = np.diff(lists.indptr) > 0
        # One more term, without postings, stands for all those that no row has.
        self._terms = np.where(used, np.cumsum(used) - 1, used.sum()).astype(np.int32)
        sizes = np.r_[np.diff(lists.indptr)[used], 0]
        order, terms, depths = _heaviest_first(lists.data, sizes, self._budget * _CHUNK)

        n_chunks = np.minimum(-(-sizes // _CHUNK), self._budget)
        self._first_chunk = np.cumsum(n_chunks) - n_chunks
        slots = self._first_chunk[terms] * _CHUNK + depths
        # Free slots, and the last chunk, name a row past the end.
        dtype = np.uint32 if self._n_rows < 2 ** (32 - _SHARE_BITS) else np.uint64
        self._chunks = np.full((n_chunks.sum() + 1, _CHUNK), self._n_rows, dtype)
        self._chunks.ravel()[slots] = lists.indices[order]
        self._chunks <<= _SHARE_BITS
        weights = np.bincount(slots // _CHUNK, lists.data[order]) / np.bincount(slots // _CHUNK)
        self._weights = (weights / weights.max(initial=0)).astype(np.float32)
        self._chunks_to_grade = _count_by_grade(self._weights, n_chunks)

    def candidates(self, queries: Sparse, n: int) -> Array:
        """Shape (queries, n), in no order. Where there are fewer, the rest is -1."""
        postings = self._read(_by_sign(queries))
        postings.sort(axis=1)
        rows = postings >> _SHARE_BITS
        sums = _run_sums(rows, postings.astype(np.uint8), rows < self._n_rows)

        width = rows.shape[1]
        # With its place in the low bits, a sum needs no argpartition, which is much slower.
        ranked = sums.astype(np.uint32) << 16
        ranked |= np.arange(width, dtype=np.uint32)[::-1].copy()
        first = max(width - n, 0)
        ranked.partition(first, axis=1)
        best = np.zeros((len(rows), n), np.uint32)
        best[:, : width - first] = ranked[:, first:]
        found = rows.take(width * np.arange(1, len(rows) + 1)[:, None] - 1 - (best & 0xFFFF))
        return np.where(best >> 16, found.astype(np.int64), -1)

    def _read(self, queries: Sparse) -> Array:
        """Each query's postings, with their shares."""
        n_queries = queries.shape[0]
        owners = np.repeat(np.arange(n_queries), np.diff(queries.indptr))
        terms = self._terms[queries.indices]
        weights = _over_largest(queries.data * (terms < len(self._first_chunk) - 1), owners)
        counts = self._allot(terms, _grades(weights), owners, n_queries)

        chunks = np.repeat(self._first_chunk[terms], counts) + places(counts)
        read = np.arange(self._budget) < np.bincount(owners, counts, n_queries)[:, None]
        chosen, shares = np.full(read.shape, -1), np.zeros(read.shape, np.float32)
        chosen[read], shares[read] = chunks, np.repeat(weights, counts) * self._weights[chunks]
        shares /= np.maximum(shares.max(axis=1, keepdims=True), np.finfo(np.float32).tiny)
        shares = 1 + shares * (2**_SHARE_BITS - 2)
        postings = self._chunks.take(chosen, axis=0)
        postings |= shares.astype(postings.dtype)[:, :, None]
        return postings.reshape(n_queries, -1)

    def _allot(self, terms: Array, grades: Array, owners: Array, n_queries: int) -> Array:
        """How many chunks to read for each term of each query."""
        table, starts = self._chunks_to_grade.ravel(), terms.astype(np.int64) * (_GRADES + 1)

        def counts_before(limits: Array) -> Array:
            return table.take(starts + (limits.take(owners) - grades).clip(0, _GRADES))

        # Bisection finds each query's last grade of products that it can read in full.
        limits = np.zeros(n_queries, np.int64)
        for bit in reversed(range((2 * _GRADES).bit_length())):
            totals = np.bincount(owners, counts_before(limits + 2**bit), n_queries)
            limits += (totals <= self._budget) << bit
        counts = counts_before(limits).astype(np.int64)
        wanted = counts_before(limits + 1) - counts
        spare = self._budget - np.bincount(owners, counts, n_queries).astype(np.int64)
        earlier = np.cumsum(wanted) - wanted
        earlier -= earlier[np.searchsorted(owners, owners)]
        return counts + np.clip(spare[owners] - earlier, 0, wanted)


def _by_sign(rows: Sparse) -> Sparse:
    """Two columns for each: only values of the same sign make a product larger."""
    columns = 2 * rows.indices.astype(np.int64) + (rows.data < 0)
    parts = np.abs(rows.data, dtype=np.float32), columns, rows.indptr.copy()
    signed = sp.csr_matrix(parts, shape=(rows.shape[0], 2 * rows.shape[1]))
    signed.eliminate_zeros()
    return signed


def _heaviest_first(weights: Array, sizes: Array, most: int) -> tuple[Array, Array, Array]:
    """Of consecutive lists, the `most` heaviest entries of each: positions, lists and depths."""
    terms = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    # The bits of positive floats sort as their values do.
    order = np.argsort((terms.astype(np.int64) << 32) - weights.view(np.int32), kind="stable")
    kept = np.minimum(sizes, most)
    terms, depths = np.repeat(np.arange(len(sizes)), kept), places(kept)
    return order[(np.cumsum(sizes) - sizes)[terms] + depths], terms, depths


def _count_by_grade(weights: Array, n_chunks: Array) -> Array:
    """For each term and each g, the number of its chunks with a grade under g."""
    # Depth counts a little against a chunk, so that terms of equal weights share the reading.
    grades = _grades(weights / (1 + places(n_chunks)) ** 0.25)
    counts = np.zeros((len(n_chunks), _GRADES + 1), np.uint8)
    np.add.at(counts, (np.repeat(np.arange(len(n_chunks)), n_chunks), grades + 1), np.uint8(1))
    return np.cumsum(counts, axis=1, out=counts)


def _grades(weights: Array) -> Array:
    steps = -_GRADES_A_HALVING * np.log2(np.maximum(weights, 1e-30))
    return np.minimum(steps, _GRADES - 1).astype(np.int64)


def _over_largest(values: Array, owners: Array) -> Array:
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    largest = np.maximum(np.maximum.reduceat(values, starts), np.finfo(np.float32).tiny)
    return values / np.repeat(largest, np.diff(starts, append=len(values)))


def _run_sums(keys: Array, values: Array, valid: Array) -> Array:
    """Along each row, the sum of a run of equal keys at its first place, and zero elsewhere."""
    shape, keys, valid = keys.shape, keys.ravel(), valid.ravel()
    goes_on = (keys[:-1] == keys[1:]) & valid[1:]
    goes_on[shape[1] - 1 :: shape[1]] = False
    sums, reaches, span = values.ravel().astype(np.uint16), goes_on, 1
    # Doubling the span takes a few quick passes, where np.add.reduceat would take a call a run.
    while reaches.any():
        sums[:-span] += sums[span:] * reaches
        reaches, span = reaches[:-span] & reaches[span:], 2 * span
    sums[1:] *= ~goes_on
    sums *= valid
    return sums.reshape(shape)
