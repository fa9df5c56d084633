"""The sources' out-of-fold scores, made into blocks of cells as these are needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tagmend.arrays import Array, Matrix, Sparse, dense, largest_in_rows
from tagmend.data.training import TrainingLabels
from tagmend.data.window import Window
from tagmend.detection.channel.likelihood import Block, score_features
from tagmend.detection.skill import Skill, moments
from tagmend.evidence.base import Scores
from tagmend.noise.cooccurrence import cooccurrence
from tagmend.odds import clipped_logit
from tagmend.storage import State

_MAX_BLOCKS = 32
_MAX_LABELS_FOR_A_DENSE_PRODUCT = 1000
_MAX_RELATED = 32
_MIN_SHARE = 0.002  # With more labels, those under this share of a row draw no others.


class DenseScores(NamedTuple):
    """One source's scores for a block of rows."""

    values: Array
    covered: Array | None

    @classmethod
    def cut(cls, scores: Scores, rows: slice) -> "DenseScores":
        covered = None if scores.covered is None else dense(scores.covered[rows]) > 0
        values = dense(scores.values[rows])
        return cls(values if covered is None else np.where(covered, values, 0), covered)


def informative(scores: Sequence[Scores], cells: TrainingLabels) -> list[int]:
    """The positions of the sources that predict the tags better than chance, or else the first.

    The others are left out, so that a useless source changes nothing at all.
    """

    def beats_chance(source: Scores) -> bool:
        blocks = ((rows, DenseScores.cut(source, rows)) for rows in some_blocks(cells))
        sums = [moments(block.values, cells, rows, block.covered) for rows, block in blocks]
        return Skill(np.sum(sums, axis=0)).beats_chance

    return [position for position, source in enumerate(scores) if beats_chance(source)] or [0]


@dataclass(frozen=True)
class Stacking:
    """Weighs the sources, by a non-negative least-squares fit to the tags.

    The stacked score is a rough probability that a tag is given, whatever the sources' own
    scales are. It says which cells to sample, which tags a row is likely to have, and how well
    the tags can be predicted.
    """

    weights: Array
    intercept: np.float32
    frequencies: Array
    cooccurrence: Sparse

    @classmethod
    def fit(cls, scores: Sequence[Scores], cells: TrainingLabels) -> Self:
        from scipy.optimize import nnls  # Slow to import, and only a fit needs it.

        products = np.zeros(())
        for rows in some_blocks(cells):
            window = cells.window(rows)
            known = window.cut(cells.unknown) == 0
            values = [DenseScores.cut(source, rows).values for source in scores]
            parts = [known, *values, window.cut(cells.targets)]
            columns = np.array([part[known] for part in parts], np.float64)
            products = products + (columns * window.weights[known]) @ columns.T
        means = products[0, 1:] / max(products[0, 0], 1)
        covariance = products[1:, 1:] - np.outer(products[0, 1:], means)
        # Least squares from the normal equations: with C = LL', minimise |L'w - inv(L)c|.
        root = np.linalg.cholesky(covariance[:-1, :-1] + 1e-3 * np.eye(len(means) - 1))
        weights = nnls(root.T, np.linalg.solve(root, covariance[:-1, -1]))[0]
        intercept = np.float32(means[-1] - weights @ means[:-1])
        related = cooccurrence(cells.targets)
        if cells.shortlist is not None:  # A common label has met nearly all the others.
            related = largest_in_rows(related, _MAX_RELATED)
        return cls(weights.astype(np.float32), intercept, cells.frequencies, related)

    def stack(self, scores: Sequence[DenseScores]) -> Array:
        weighted = (w * source.values for w, source in zip(self.weights, scores, strict=True))
        return np.asarray(sum(weighted) + self.intercept).clip(0, 1)

    @cached_property
    def related(self) -> Matrix:
        """`cooccurrence`, in the form that is quicker to multiply by."""
        is_small = len(self.frequencies) <= _MAX_LABELS_FOR_A_DENSE_PRODUCT
        return dense(self.cooccurrence) if is_small else self.cooccurrence

    def to_state(self) -> State:
        return {
            "weights": self.weights,
            "intercept": self.intercept,
            "frequencies": self.frequencies,
            "cooccurrence": self.cooccurrence,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        intercept = np.float32(state["intercept"])
        return cls(state["weights"], intercept, state["frequencies"], state["cooccurrence"])


class OutOfFoldScores:
    """The scores of rows that the sources didn't see. New rows bring the training's `stacking`."""

    def __init__(
        self, scores: Sequence[Scores], cells: TrainingLabels, stacking: Stacking | None = None
    ) -> None:
        self.cells = cells
        self.sources = scores
        self.stacking = stacking or Stacking.fit(scores, cells)

    def block(self, rows: slice) -> tuple[Block, Array]:
        """The cells of some rows, and their stacked scores."""
        cells = self.cells
        scores = [DenseScores.cut(source, rows) for source in self.sources]
        window = cells.window(rows)
        stacked = self.stacking.stack(scores)
        frequencies = self.stacking.frequencies[window.labels]
        features = score_features(scores, frequencies)
        sign = 2 * window.cut(cells.given) + window.cut(cells.unassessed) - (window.weights > 0)
        block = Block(
            rows=np.arange(rows.start, rows.stop)[:, None],
            labels=window.labels,
            frequencies=frequencies,
            features=features,
            related_label_rate=related_label_rate(stacked, self.stacking.related, window),
            sign=sign.astype(features.dtype),
            verified=window.cut(cells.verified),
            weights=window.weights,
        )
        return block, stacked

    def zero_shot_odds(self, rows: slice) -> Array | None:
        """That each tag is true, by its meaning in the last view that has any."""
        sources = [source for source in self.sources if source.is_zero_shot]
        if not sources:
            return None
        return np.exp(clipped_logit(dense(sources[-1].values[rows])))


def related_label_rate(stacked: Array, related: Matrix, window: Window) -> Array:
    """How strongly each row's likely tags draw each label, by the labels' co-occurrence."""
    likely = np.square(stacked) * (window.weights > 0)
    likely /= np.maximum(likely.sum(axis=1, keepdims=True), 1e-12)
    if window.shortlist is None and isinstance(related, np.ndarray):
        return likely @ related
    return window.narrow(window.widen(likely * (likely >= _MIN_SHARE)) @ related)


def some_blocks(cells: TrainingLabels) -> list[slice]:
    """All rows, or evenly spaced blocks of them, which are enough for a handful of numbers."""
    blocks = cells.blocks()
    return blocks[:: -(-len(blocks) // _MAX_BLOCKS)]
