"""The cells that the channel is fitted to.

Most cells are absent tags that nothing speaks for, and say little. So an absent cell is drawn
about as often as its tag would be given there, and weighs as much as the cells that it stands for.
"""

from typing import NamedTuple

import numpy as np

from tagmend import parallel
from tagmend.arrays import BLOCK_CELLS, Array, column_sums, row_blocks
from tagmend.data.training import TrainingLabels
from tagmend.detection.channel.likelihood import Block
from tagmend.detection.channel.oof_scores import OutOfFoldScores

_DEPTH = 32


class SampleSize(NamedTuple):
    all_up_to: int = 60_000  # With so few cells, all are taken.
    absent_per_tag: int = 8
    tags_per_label: int = 2_000  # A label with more is thinned to so many.


_DEFAULT_SIZE = SampleSize()


class _Drawn(NamedTuple):
    """As a `Block`, but flat."""

    rows: Array
    labels: Array
    features: Array
    related_label_rate: Array
    sign: Array
    verified: Array
    weights: Array


def draw_cells(
    scores: OutOfFoldScores, rng: np.random.RandomState, size: SampleSize = _DEFAULT_SIZE
) -> list[Block]:
    """Every verified cell is drawn, and no unknown one."""
    cells = scores.cells
    seed = rng.randint(2**31)
    known = (cells.given.shape[0] - column_sums(cells.unknown)).astype(np.float32)
    tags = np.maximum(known, 1) * cells.frequencies

    def draw(rows: slice) -> _Drawn:
        block, stacked = scores.block(rows)
        chances = _chances(block, stacked, cells, tags, size)
        lots = np.random.default_rng([seed, rows.start]).random(chances.shape, np.float32)
        drawn = np.flatnonzero(lots < chances)
        within, columns = np.divmod(drawn.astype(np.int32), chances.shape[1])
        labels = np.broadcast_to(block.labels, chances.shape)[within, columns].astype(np.int32)
        features = block.features.reshape(len(block.features), -1)[:, drawn]
        related_label_rate, sign, verified, chances = (
            part.take(drawn)
            for part in (block.related_label_rate, block.sign, block.verified, chances)
        )
        weights = block.weights[within, columns] / chances
        return _Drawn(
            within + rows.start, labels, features, related_label_rate, sign, verified, weights
        )

    parts = parallel.each(draw, cells.blocks(), "Sampling cells")
    flat = _Drawn(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))
    return _in_columns(flat, cells.frequencies)


def _chances(
    block: Block, stacked: Array, cells: TrainingLabels, tags: Array, size: SampleSize
) -> Array:
    """`tags` is about how many each label has."""
    n_rows, n_labels = cells.given.shape
    if n_rows * n_labels <= size.all_up_to:
        chances = np.ones(block.sign.shape, np.float32)
    else:
        # Any of these can be why a tag is given: the scores, chance, or a related tag.
        guess = (
            2 * stacked + block.frequencies + block.related_label_rate * cells.frequencies.sum()
        ) / 4
        factor = max(size.absent_per_tag, size.all_up_to / cells.targets.nnz)
        chances = np.where(block.sign > 0, 1, np.minimum(factor * guess * block.weights, 1))
        chances *= np.minimum(size.tags_per_label / tags[block.labels], 1)
    return np.where(block.verified, 1, chances * (block.sign != 0))


def _in_columns(drawn: _Drawn, frequencies: Array) -> list[Block]:
    """Each label fills some columns of one depth, whose last is padded with cells of no weight.

    A label's own parameters then broadcast along a column, as they do in the training set.
    """
    counts = np.bincount(drawn.labels, minlength=len(frequencies))
    widths = -(-counts // _DEPTH)
    labels = np.repeat(np.arange(len(counts)), widths)
    order = np.argsort(drawn.labels, kind="stable")
    padding_before = np.cumsum(widths * _DEPTH - counts) - (widths * _DEPTH - counts)
    places = np.full((len(labels), _DEPTH), -1)
    places.put(np.arange(len(order)) + np.repeat(padding_before, counts), order)

    def block(columns: slice) -> Block:
        chosen = np.ascontiguousarray(places[columns].T)
        rows, _, *parts = (part.take(chosen, axis=-1) * (chosen >= 0) for part in drawn)
        return Block(rows, labels[columns], frequencies[labels[columns]], *parts)

    # An even number of like blocks keeps two threads busy.
    n_blocks = 2 * -(-places.size // (2 * BLOCK_CELLS)) if places.size > BLOCK_CELLS else 1
    return list(map(block, row_blocks(places.shape, -(-len(labels) // n_blocks) * _DEPTH)))
