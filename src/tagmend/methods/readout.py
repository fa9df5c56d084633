"""The words or features behind a model's beliefs, from a linear model that imitates them.

Ridge regression of the beliefs on TF-IDF words, or on scaled features, gives each term a weight
for each label. A term's part in a cell is that weight times its value in the row.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer

from tagmend import parallel
from tagmend.arrays import Array, Matrix, row_blocks
from tagmend.data.features import Features
from tagmend.encoders.scaling import Scaling
from tagmend.encoders.tokens import words
from tagmend.methods.least_squares import solve_ridge

_LABELS_A_BLOCK = 16
_BLOCK_CELLS = 2_000_000
_MOST_TERMS = 4
# A term is named if it moves the probability by this much, and by this share of the largest move.
_LEAST_PART = 0.01
_LEAST_SHARE = 0.25


# Not lists: with a few for every cell, the garbage collector would double the time.
Names: TypeAlias = tuple[str, ...]


class Terms(NamedTuple):
    """Names of words or features, strongest first."""

    towards: Names  # Those of the row that speak for the tag.
    away: Names  # Those of the row that speak against it.
    usual: Names  # Those that speak most for the tag in any row.


@dataclass(frozen=True)
class Readout:
    """`values` is (rows, terms). It is dense only for standard scores, which have a sign."""

    values: Matrix
    names: list[str]

    @classmethod
    def of(cls, features: Features) -> Self:
        if not isinstance(features.values, list):
            _, values = Scaling.fit_transform(features.values)
            return cls(values, features.names or [f"feature {n}" for n in range(values.shape[1])])
        counter = TfidfVectorizer(analyzer=words, min_df=2, sublinear_tf=True, dtype=np.float32)
        try:
            values = counter.fit_transform(features.values)
        except ValueError:  # No word occurs in two rows.
            return cls(sp.csr_matrix((len(features), 0), dtype=np.float32), [])
        return cls(sp.csr_matrix(values), counter.get_feature_names_out().tolist())

    def terms(self, beliefs: Array, rows: Array, labels: Array) -> list[Terms]:
        """The terms behind each of the cells (rows[i], labels[i])."""
        found = [Terms((), (), ())] * len(rows)
        if not self.names:
            return found
        width = self.values.size // self.values.shape[0]  # A sparse size counts what is stored.

        def read(block: Array) -> None:
            targets = np.ascontiguousarray(beliefs[:, block], dtype=np.float32)
            all_weights, _ = solve_ridge(self.values, targets, None)
            for label, weights in zip(block, np.ascontiguousarray(all_weights.T), strict=True):
                all_cells, usual = np.flatnonzero(labels == label), self._usual(weights)
                for some in row_blocks((len(all_cells), width), _BLOCK_CELLS):
                    cells = all_cells[some]
                    sides = self._strongest(rows[cells], weights, beliefs[rows[cells], label])
                    for cell, towards, away in zip(cells.tolist(), *sides, strict=True):
                        found[cell] = Terms(towards, away, usual)

        distinct = np.unique(labels)
        blocks = np.array_split(distinct, -(-len(distinct) // _LABELS_A_BLOCK))
        list(parallel.each(read, blocks, "Finding reasons"))
        return found

    def _strongest(self, rows: Array, weights: Array, beliefs: Array) -> list[list[Names]]:
        """For each row, the terms that raise the belief most; then those that lower it most."""
        entries = sp.coo_matrix(self.values[rows])
        parts = entries.data * weights[entries.col]
        largest = np.zeros(len(rows), parts.dtype)
        np.maximum.at(largest, entries.row, np.abs(parts))
        least = np.maximum(_LEAST_SHARE * largest, _LEAST_PART)[entries.row]
        sides = []
        # A term can't have raised a belief that is next to 0, or lowered one that is next to 1.
        for moves, room in ((parts, beliefs), (-parts, 1 - beliefs)):
            named = np.flatnonzero((moves >= least) & (room[entries.row] >= _LEAST_PART))
            named = named[np.lexsort((-moves[named], entries.row[named]))]
            owners = entries.row[named]
            named = named[np.arange(len(named)) - np.searchsorted(owners, owners) < _MOST_TERMS]
            names = self._named(entries.col[named], entries.data[named])
            ends = np.searchsorted(entries.row[named], np.arange(len(rows) + 1)).tolist()
            sides.append([_without_parts(names[start:end]) for start, end in pairwise(ends)])
        return sides

    def _usual(self, weights: Array) -> Names:
        sizes = weights if sp.issparse(self.values) else np.abs(weights)
        strong = np.flatnonzero(sizes > max(_LEAST_SHARE * sizes.max(), _LEAST_PART))
        best = strong[np.argsort(-sizes[strong], kind="stable")[:_MOST_TERMS]]
        return _without_parts(self._named(best, weights[best]))

    def _named(self, columns: Array, values: Array) -> Names:
        names = tuple(map(self.names.__getitem__, columns.tolist()))
        if sp.issparse(self.values):
            return names
        sides = np.where(values > 0, "high", "low").tolist()
        return tuple(f"{side} {name}" for side, name in zip(sides, names, strict=True))


def _without_parts(names: Names) -> Names:
    """Unspaced scripts are cut into overlapping runs, of which the longest says it all."""
    if len(names) < 2 or "".join(names).isascii():
        return names
    pieces = {piece for name in names for piece in words(name) if piece != name}
    return tuple(name for name in names if name not in pieces)
