"""Finds the copies and near-copies of some rows, from 72 bytes a row that hold none of its words.

A row is a set of pieces: a text's words and pairs of words, or its cells that aren't 0. Its sketch
is their one-permutation MinHash (Li, Owen and Zhang, 2012). The pieces are hashed into bins, and
each bin keeps a byte of its smallest hash. The share of bins in which two rows agree estimates the
share of pieces that they have in common.
"""

import zlib
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix, row_blocks
from tagmend.data.features import Features, has_pictures, pictures_in

# Models store sketches, so neither the pieces nor their hashes may change.
_BINS = 64
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w--\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+"
_TEXTS_AT_ONCE = 5_000
_CELLS_AT_ONCE = 2_000_000

_NEAR_TEXT = 0.7  # A text of twelve words keeps 0.77 of its pieces if one word is replaced.
_NEAR_NUMBERS = 0.9  # Unrelated rows already share the cells of any column that seldom varies.
_TRIED_PER_BAND = 2


class Copies(NamedTuple):
    """For each row, the known row that it copies, or -1, and whether it is the very same."""

    of: Array
    is_exact: Array

    @property
    def rows(self) -> Array:
        return np.flatnonzero(self.of >= 0)


@dataclass(frozen=True)
class Fingerprints:
    """
    Attributes:
        hashes: one of each whole row; 0 for an empty row, which is a copy of nothing.
        sketches: bytes of shape (rows, bins); 0 for an empty bin. Pictures have only those.
    """

    hashes: Array
    sketches: Array

    @classmethod
    def of(cls, features: Features) -> Self:
        values = features.values
        hashes = np.frombuffer(b"".join(features.digests()), "<i8")[::2].copy()
        if has_pictures(values):
            is_filled = np.array([bool(picture.name) for picture in pictures_in(values)])
            return cls(hashes * is_filled, np.zeros((len(hashes), _BINS), np.uint8))
        if isinstance(values, list):
            starts = range(0, len(values), _TEXTS_AT_ONCE)
            parts = [_of_texts(values[start : start + _TEXTS_AT_ONCE]) for start in starts]
        else:
            blocks = row_blocks((len(hashes), values.size // len(hashes) + 1), _CELLS_AT_ONCE)
            parts = [_of_numbers(values[block]) for block in blocks]
        sketches = np.vstack(parts)
        return cls(hashes * sketches.any(axis=1), sketches)

    def copies_among(self, features: Features) -> Copies:
        """Which of these rows each row of `features` copies."""
        new = self.of(features)
        (same,) = _equal(self.hashes, new.hashes, 1)
        closest = np.full(len(same), -1)
        best = np.zeros(len(same))
        # Only the rows that agree in all bins of some band are compared.
        for band_type in (np.uint32, np.uint64):
            bands = zip(
                self.sketches.view(band_type).T, new.sketches.view(band_type).T, strict=True
            )
            for known, wanted in bands:
                for tried in _equal(known, wanted, _TRIED_PER_BAND):
                    rows = np.flatnonzero((tried >= 0) & (tried != closest))
                    shares = _agreement(self.sketches[tried[rows]], new.sketches[rows])
                    better = rows[shares > best[rows]]
                    best[rows] = np.maximum(best[rows], shares)
                    closest[better] = tried[better]
        least = _NEAR_TEXT if isinstance(features.values, list) else _NEAR_NUMBERS
        near = np.where(best >= least, closest, -1)
        return Copies(np.where(same >= 0, same, near), same >= 0)


def _equal(known: Array, wanted: Array, most: int) -> list[Array]:
    """For each wanted value but 0, the first, second, ... known place that has it, or -1."""
    order = np.argsort(known, kind="stable")
    first = np.searchsorted(known[order], wanted)
    tried = (order[np.minimum(first + step, len(order) - 1)] for step in range(most))
    return [np.where((known[places] == wanted) & (wanted != 0), places, -1) for places in tried]


def _agreement(one: Array, other: Array) -> Array:
    is_used = (one > 0) | (other > 0)
    return ((one == other) & is_used).sum(axis=1) / is_used.sum(axis=1)


def _of_texts(texts: list[str]) -> Array:
    encodable = [text.encode(errors="replace").decode() for text in texts]
    lists = pl.Series(encodable).str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
    rows = np.repeat(np.arange(len(texts)), lists.list.len().to_numpy())
    words = lists.filter(lists.list.len() > 0).explode()
    distinct = words.unique()
    checksums = pl.Series([zlib.crc32(word.encode()) for word in distinct], dtype=pl.UInt64)
    singles = words.replace_strict(distinct, checksums).to_numpy().astype(np.uint64)
    follows = rows[1:] == rows[:-1]
    pairs = (singles[:-1] << 32 | singles[1:])[follows]
    return _sketches(np.append(rows, rows[1:][follows]), np.append(singles, pairs), len(texts))


def _of_numbers(values: Matrix) -> Array:
    cells = sp.coo_matrix(values)
    cells.eliminate_zeros()
    # Three digits of each number are kept, so that saving it with fewer changes little.
    rounded = (cells.data.astype(np.float32).view(np.uint32) + 2**13) >> 14
    return _sketches(cells.row, cells.col.astype(np.uint64) << 32 | rounded, values.shape[0])


def _sketches(rows: Array, pieces: Array, n_rows: int) -> Array:
    hashes = pieces + np.uint64(1)
    for shift, factor in (
        (30, 0xBF58476D1CE4E5B9),
        (27, 0x94D049BB133111EB),
        (31, 1),
    ):  # SplitMix64
        hashes = (hashes ^ hashes >> shift) * np.uint64(factor)
    empty = np.iinfo(np.uint64).max
    smallest = np.full(n_rows * _BINS, empty, np.uint64)
    np.minimum.at(smallest, rows.astype(np.int64) * _BINS + (hashes % _BINS).astype(int), hashes)
    kept = np.where(smallest == empty, 0, (smallest >> 8) % 255 + 1)
    return kept.astype(np.uint8).reshape(n_rows, _BINS)
