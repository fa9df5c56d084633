"""A seeded sample of rows that keeps the rare labels, however the data is cut up."""

import numpy as np

from tagmend.arrays import Array
from tagmend.sources.excerpt import RowCells
from tagmend.sources.pieces.large_data import LargeData

_TAGS_A_LABEL = 30  # A label gets about so many rows, or all that it has.
# Their share of the sample. Rows that are drawn for their tags make wrong tags seem commoner, and
# missing ones rarer, than they are. Beyond this share, that costs more than the rare labels gain.
_MOST_FOR_RARE_LABELS = 0.05


def draw_sample(data: LargeData, size: int, seed: int) -> RowCells:
    """About `size` rows, among which every label occurs."""
    rates = _rates(data.uses, data.files.n_rows, size)
    return RowCells.joined([data.census.examples, data.select(_drawn, (*rates, seed), "Sampling")])


def _rates(uses: Array, n_rows: int, size: int) -> tuple[float, Array]:
    """The chance of any row to be drawn, and that of a row with each label."""
    rate = min(size / n_rows, 1)
    for quota in range(_TAGS_A_LABEL, -1, -1):
        n_further = (np.minimum(uses, quota) - rate * uses).clip(0).sum()
        if n_further <= _MOST_FOR_RARE_LABELS * size:
            break
    return 1.0 if rate == 1 else (size - n_further) / n_rows, quota / np.maximum(uses, 1)


def _drawn(data: LargeData, job: tuple[float, Array, int], rows: RowCells) -> Array:
    rate, of_labels, seed = job
    # The generator skips ahead, so a row's lot depends only on its position.
    bits = np.random.PCG64(seed).advance(int(rows.positions[0]))
    lots = np.random.Generator(bits).random(len(rows.lines))
    chances = np.full(len(rows.lines), rate)
    if (of_labels > rate).any():
        tags = data.labels(rows).given.tocoo()
        np.maximum.at(chances, tags.row, of_labels[tags.col])
    return lots < chances
