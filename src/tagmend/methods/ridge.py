"""Evidence from ridge regression, out of fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from tagmend import parallel
from tagmend.arrays import Array, Matrix, dense
from tagmend.methods.cells import Cells

_FOLDS = 5
_STRENGTH = 3.0
_STEPS = 15
_LABELS_A_BLOCK = 48
_MOST_WEIGHTS = 5_000_000
_FEWEST_WEIGHTS_A_LABEL = 2_000


def assign_folds(groups: Array, rng: np.random.RandomState) -> Array:
    """A fold for each row. `groups` are numbered from 0, and each stays in one fold."""
    return rng.permutation(groups.max() + 1)[groups] % _FOLDS


def solve_ridge(
    X: Matrix, Y: Array, known: Array | None, strength: float = _STRENGTH, steps: int = _STEPS
) -> tuple[Array, Array]:
    """Conjugate gradients on |known * (XW + b - Y)|^2 + strength |W|^2, all columns at once.

    X is (rows, features); Y and the 0/1 mask `known` are (rows, labels). Returns W and b.
    """
    counts = np.float32(len(Y)) if known is None else np.maximum(known.sum(axis=0), 1)

    def mean(columns: Array) -> Array:
        return (columns if known is None else columns * known).sum(axis=0) / counts

    def centred(columns: Array) -> Array:
        # Centring the products leaves X itself sparse.
        columns = columns - mean(columns)
        return columns if known is None else columns * known

    def dots(left: Array, right: Array) -> Array:
        return np.einsum("ij,ij->j", left, right)

    residual = X.T @ centred(Y)
    weights, direction, size = np.zeros_like(residual), residual.copy(), dots(residual, residual)
    solved_below = 1e-12 * size + 1e-20
    for _ in range(steps):
        active = size > solved_below
        product = X.T @ centred(X @ direction) + strength * direction
        length = np.divide(size, dots(direction, product), out=np.zeros_like(size), where=active)
        weights += length * direction
        residual -= length * product
        size, earlier = dots(residual, residual), size
        direction *= np.divide(size, earlier, out=np.zeros_like(size), where=active)
        direction += residual
    return weights, mean(Y - X @ weights)


@dataclass(frozen=True)
class Ridge:
    """The mean of the fold models."""

    weights: Matrix
    intercepts: Array

    @classmethod
    def fit(cls, rows: Matrix, cells: Cells, folds: Array) -> tuple[Self, Array]:
        """The model, and each row's scores from the fold model that didn't see it."""
        n_folds, n_labels = folds.max() + 1, cells.targets.shape[1]
        blocks = np.array_split(np.arange(n_labels), -(-n_labels // _LABELS_A_BLOCK))
        tasks = [(labels, fold) for labels in blocks for fold in range(n_folds)]
        scores = np.empty(cells.targets.shape, np.float32)

        def fit_fold(task: tuple[Array, int]) -> tuple[Array, Array]:
            labels, held_out = task[0], folds == task[1]
            unknown = cells.unknown[~held_out][:, labels]
            targets = np.ascontiguousarray(dense(cells.targets[~held_out][:, labels]))
            known = 1 - dense(unknown) if unknown.nnz else None
            weights, intercepts = solve_ridge(rows[~held_out], targets, known)
            scores[np.ix_(held_out, labels)] = rows[held_out] @ weights + intercepts
            return weights / np.float32(n_folds), intercepts / np.float32(n_folds)

        kept = max(_MOST_WEIGHTS // n_labels, _FEWEST_WEIGHTS_A_LABEL)
        prune = sp.issparse(rows) and rows.shape[1] > 2 * kept
        means, fold_models = [], []
        for model in parallel.each(fit_fold, tasks, "Fitting linear models"):
            fold_models.append(model)
            if len(fold_models) == n_folds:
                weights, intercepts = (np.sum(part, 0) for part in zip(*fold_models, strict=True))
                means.append((_largest_of(weights, kept) if prune else weights, intercepts))
                fold_models = []
        all_weights, all_intercepts = zip(*means, strict=True)
        joined = sp.hstack(all_weights, format="csr") if prune else np.hstack(all_weights)
        return cls(joined, np.concatenate(all_intercepts)), scores

    def scores(self, rows: Matrix) -> Array:
        return dense(rows @ self.weights) + self.intercepts


def _largest_of(weights: Array, kept: int) -> sp.csr_matrix:
    sizes = np.abs(weights)
    floor = np.partition(sizes, -kept - 1, axis=0)[-kept - 1]
    return sp.csr_matrix(weights * (sizes > floor))
