"""What a row's other tags say about each of its cells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tagmend import parallel
from tagmend.arrays import Array, Sparse, column_sums, dense, row_blocks
from tagmend.data.training import TrainingLabels
from tagmend.odds import clipped_logit
from tagmend.settings import SETTINGS

_MAX_LABELS = 500  # The work grows with their cube, and rare labels have little to tell.
_CELLS_PER_PRODUCT = 500_000


class ContextWeights(NamedTuple):
    """Ridge regressions of each label's residual on all the others', for the commonest labels.

    `of_folds` has a matrix for each fold, fitted without it, and a last one fitted to all rows.
    """

    labels: Array
    of_folds: Array


@dataclass(frozen=True)
class LabelContext:
    shifts: Array  # The cooccurrence_logit of the commonest labels, and a last column of zeros.
    columns: Array  # Each label's column among them.
    tags: Array  # How many each row has, with the expected ones in its unassessed cells.
    weights: ContextWeights

    @classmethod
    def fit(
        cls,
        expected_in: Callable[[slice], Array],
        cells: TrainingLabels,
        folds: Array,
        weights: ContextWeights | None = None,
    ) -> Self:
        """`expected_in` gives each tag's probability of being given, from the features alone.

        New rows bring the `weights` of the training, and are in the fold -1.
        """
        n_rows, n_labels = cells.given.shape
        common = _commonest(cells) if weights is None else weights.labels
        columns = np.full(n_labels, len(common))
        columns[common] = np.arange(len(common))
        values = np.zeros((n_rows, len(common) + 1), np.float32)
        tags = np.diff(cells.targets.indptr).astype(np.float32)

        def note(rows: slice) -> None:
            block = expected_in(rows)
            window = cells.window(rows)
            is_whole = cells.shortlist is None
            values[rows, :-1] = dense((block if is_whole else window.widen(block))[:, common])
            tags[rows] += (block * window.cut(cells.unknown)).sum(axis=1)

        list(parallel.each(note, cells.blocks(), "Weighing the rows' other tags"))
        residuals = _Residuals(
            values[:, :-1], cells.targets[:, common], cells.unknown[:, common], folds
        )
        weights = weights or ContextWeights(common, residuals.regressions())
        residuals.turn_into_shifts(weights.of_folds)
        return cls(values, columns, tags, weights)

    def cooccurrence_logit(self, rows: Array, labels: Array) -> Array:
        """How far the residuals among the row's other tags move the log odds of being given."""
        return self.shifts.take(rows.astype(np.int64) * self.shifts.shape[1] + self.columns[labels])

    def other_tags(self, rows: Array, own: Array) -> Array:
        """How many tags each cell's row has, beside the cell's `own`."""
        return np.maximum(self.tags[rows] - own, 0)


def _commonest(cells: TrainingLabels) -> Array:
    return np.sort(np.argsort(-column_sums(cells.targets), kind="stable")[:_MAX_LABELS])


@dataclass(frozen=True)
class _Residuals:
    """The tags less their `expected` values, worked out for a few rows at a time."""

    expected: Array
    targets: Sparse
    unknown: Sparse
    folds: Array

    def regressions(self) -> Array:
        def product(fold: int) -> Array:
            total = np.zeros((self.expected.shape[1],) * 2)
            for part in map(self._of_rows, self._pieces(fold)):
                total += part.T @ part
            return total

        products = list(parallel.each(product, range(self.folds.max() + 1)))
        whole = np.sum(products, axis=0)
        systems = [*(whole - own for own in products), whole]
        return np.array(list(parallel.each(_each_on_the_others, systems)), np.float32)

    def turn_into_shifts(self, regressions: Array) -> None:
        """Overwrites `expected` with how far the regressions move its log odds."""
        factor = SETTINGS.context_factor

        def predict(fold: int) -> None:
            for rows in self._pieces(fold):
                before = self.expected[rows]
                after = before + self._of_rows(rows) @ regressions[fold]
                after = after.clip(before / factor, 1 - (1 - before) / factor)
                self.expected[rows] = clipped_logit(after) - clipped_logit(before)

        list(parallel.each(predict, np.unique(self.folds).tolist()))

    def _pieces(self, fold: int) -> list[Array]:
        rows = np.flatnonzero(self.folds == fold)
        shape = len(rows), self.expected.shape[1]
        return [rows[some] for some in row_blocks(shape, _CELLS_PER_PRODUCT)]

    def _of_rows(self, rows: Array) -> Array:
        return (dense(self.targets[rows]) - self.expected[rows]) * (1 - dense(self.unknown[rows]))


def _each_on_the_others(products: Array) -> Array:
    """One inverse holds all these regressions: column j's weights are -P[:, j] / P[j, j]."""
    identity = np.eye(len(products))
    precision = np.linalg.inv(products + SETTINGS.context_alpha * identity)
    return identity - precision / np.diag(precision)
