"""Evidence from ridge regression, out of fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from tagmend import parallel
from tagmend.arrays import Array, Matrix, Sparse, dense
from tagmend.data.training import TrainingLabels
from tagmend.evidence.base import Rows, Scores, TrainingData
from tagmend.evidence.least_squares import is_quicker_to_factor, solve_ridge
from tagmend.storage import State
from tagmend.storage.packing import rounded

_LABELS_PER_BLOCK = 48
_CELLS_PER_FACTORING = 4_000_000
_MAX_WEIGHTS = 5_000_000
_MIN_WEIGHTS_PER_LABEL = 2_000
_PRUNED_BITS = 7  # It halves a saved model, and moves a score less than the pruning does.
_LARGE_WEIGHTS = 500_000
_MAX_DUAL_ROWS = 4_000  # Its system is dense in rows x rows: 128 MB here.


def label_blocks(rows: Matrix, n_labels: int, at_least: int = 1) -> list[slice]:
    """The labels to solve together: few enough to stay in the cache, unless X'X serves them all."""
    wide = min(max(_CELLS_PER_FACTORING // rows.shape[0], _LABELS_PER_BLOCK), n_labels)
    most = wide if is_quicker_to_factor(rows.shape[1], wide) else _LABELS_PER_BLOCK
    width = -(-n_labels // max(-(-n_labels // most), at_least))
    return [slice(start, min(start + width, n_labels)) for start in range(0, n_labels, width)]


@dataclass(frozen=True)
class Ridge:
    """The mean of the fold models."""

    kind: ClassVar[str] = "ridge"
    per_view: ClassVar[bool] = True
    predicts: ClassVar[bool] = True

    weights: Matrix
    intercepts: Array

    @classmethod
    def fit(cls, data: TrainingData) -> tuple[Self, Scores] | None:
        if data.wants_sparse_scores or is_smaller_as_dual(data):
            return None
        model, scores = cls.fit_folds(data.view, data.labels, data.folds)
        return model, Scores(scores)

    @classmethod
    def fit_folds(cls, rows: Matrix, cells: TrainingLabels, folds: Array) -> tuple[Self, Array]:
        """The model, and each row's scores from the fold model that didn't see it."""
        kept = max(_MAX_WEIGHTS // cells.targets.shape[1], _MIN_WEIGHTS_PER_LABEL)
        prune = sp.issparse(rows) and rows.shape[1] > 2 * kept
        scores = np.empty(cells.targets.shape, np.float32)
        means = [
            (largest_weights(weights, kept) if prune else weights, intercepts)
            for weights, intercepts in fold_means(rows, cells, folds, scores)
        ]
        all_weights, all_intercepts = zip(*means, strict=True)
        if not prune:
            return cls(np.hstack(all_weights), np.concatenate(all_intercepts)), scores
        joined = sp.hstack(all_weights, format="csr")
        joined.data = rounded(joined.data, _PRUNED_BITS)
        return cls(joined, np.concatenate(all_intercepts)), scores

    def predict(self, rows: Rows) -> Scores:
        return Scores(self.scores(rows.view))

    def to_state(self) -> State:
        return {"weights": self.weights, "intercepts": self.intercepts}

    def scores(self, rows: Matrix) -> Array:
        return dense(rows @ self.weights) + self.intercepts


def is_smaller_as_dual(data: TrainingData) -> bool:
    """Whether `DualRidge` takes the place of `Ridge`."""
    n_rows, n_terms = data.view.shape
    is_large = n_terms * data.labels.targets.shape[1] > _LARGE_WEIGHTS
    is_possible = data.keep_rows and sp.issparse(data.view) and not data.wants_sparse_scores
    return is_large and is_possible and n_rows <= min(_MAX_DUAL_ROWS, n_terms // 2)


def fold_means(
    rows: Matrix, cells: TrainingLabels, folds: Array, scores: Array
) -> Iterator[tuple[Array, Array]]:
    """The fold models' mean weights and intercepts, for a few labels at a time.

    It fills `scores` with each row's scores from the fold model that didn't see it.
    """
    n_folds = int(folds.max()) + 1
    n_labels = cells.targets.shape[1]
    tasks = [(labels, f) for labels in label_blocks(rows, n_labels) for f in range(n_folds)]
    data = _Training(rows, cells.targets, cells.unknown, folds)
    fits = parallel.spread(_fit_fold, data, tasks, "Fitting linear models")
    fold_models = []
    for (labels, fold), (model, held_out) in zip(tasks, fits, strict=True):
        scores[folds == fold, labels] = held_out
        fold_models.append(model)
        if len(fold_models) == n_folds:
            weights, intercepts = (np.mean(part, 0) for part in zip(*fold_models, strict=True))
            yield weights, intercepts
            fold_models = []


class _Training(NamedTuple):
    rows: Matrix
    targets: Sparse
    unknown: Sparse
    folds: Array


def _fit_fold(data: _Training, task: tuple[slice, int]) -> tuple[tuple[Array, Array], Array]:
    """Weights and intercepts of some labels without one fold, and that fold's scores."""
    labels = task[0]
    held_out = data.folds == task[1]
    unknown = data.unknown[:, labels][~held_out]
    targets = dense(data.targets[:, labels][~held_out])
    known = 1 - dense(unknown) if unknown.nnz else None
    weights, intercepts = solve_ridge(data.rows[~held_out], targets, known)
    return (weights, intercepts), data.rows[held_out] @ weights + intercepts


def largest_weights(weights: Array, kept: int) -> sp.csr_matrix:
    sizes = np.abs(weights)
    floor = np.partition(sizes, -kept - 1, axis=0)[-kept - 1]
    return sp.csr_matrix(weights * (sizes > floor))
