"""With thousands of labels, only a shortlist of each row's cells is scored.

It holds the row's own tags, and the labels that any source rates highest. A few labels are also
drawn at random, with importance weights, so that the fits still see how common the rest are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from tagmend import parallel
from tagmend.arrays import Array, Matrix, Sparse, largest_in_rows, row_blocks
from tagmend.data.training import TrainingLabels
from tagmend.data.window import padded
from tagmend.evidence.base import Scores, Sliceable
from tagmend.settings import EVIDENCE

_CELLS_AT_ONCE = 4_000_000


def shortlisted(
    sources: Sequence[Scores], cells: TrainingLabels, rng: np.random.RandomState
) -> tuple[list[Scores], TrainingLabels]:
    """The cells with a shortlist, and the scores in the shape of its windows."""
    chances = np.sqrt(cells.frequencies, dtype=np.float64)
    chances /= chances.sum()
    n_rows = cells.given.shape[0]
    n_random = EVIDENCE.shortlist_random
    draws = rng.choice(len(chances), n_rows * n_random, p=chances)
    parts = 1 / (n_random * chances[draws]), (np.arange(n_rows).repeat(n_random), draws)
    drawn = sp.csr_matrix(parts, cells.given.shape, np.float32)

    def choose(rows: slice) -> Sparse:
        best = (largest_in_rows(s.values[rows], EVIDENCE.shortlist_per_source) for s in sources)
        sure = (sum(best) + cells.given[rows] + abs(cells.verified[rows])) > 0
        return sp.csr_matrix(sure + drawn[rows] - drawn[rows].multiply(sure), dtype=np.float32)

    is_sparse = all(sp.issparse(source.values[:1]) for source in sources)
    width = EVIDENCE.shortlist_per_source * len(sources) if is_sparse else len(chances)
    blocks = row_blocks((n_rows, width), _CELLS_AT_ONCE // (16 if is_sparse else 1))
    shortlist = sp.vstack(list(parallel.each(choose, blocks, "Choosing likely labels")), "csr")
    shortlist.sort_indices()
    cells = replace(cells, shortlist=shortlist)

    def narrowed(values: Sliceable) -> _Narrowed:
        def of_block(rows: slice) -> Array:
            window = cells.window(rows)
            return window.narrow(values[rows])[window.weights > 0].astype(np.float32)

        return _Narrowed(np.concatenate(list(parallel.each(of_block, blocks))), shortlist.indptr)

    return [
        source._replace(
            values=narrowed(source.values),
            covered=None if source.covered is None else narrowed(source.covered),
        )
        for source in sources
    ], cells


@dataclass(frozen=True)
class _Narrowed:
    values: Array
    indptr: Array

    def __getitem__(self, rows: slice) -> Matrix:
        return padded(self.values, self.indptr[rows.start : rows.stop + 1])
