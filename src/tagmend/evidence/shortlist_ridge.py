"""Ridge regression for thousands of labels, at a cost that hardly grows with their number.

As in extreme classification, a cheap model first picks a few labels for each row: those that
most often go with its terms. A label's regression then learns only from its own rows and from
those that picked it, and has weights only for the terms of its own rows.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from tagmend import parallel
from tagmend.arrays import Array, Sparse, column_sums, largest_in_rows, row_blocks
from tagmend.evidence.base import Rows, Scores, TrainingData
from tagmend.evidence.least_squares import ALPHA
from tagmend.settings import EVIDENCE
from tagmend.storage import State

_STEPS = 8
_SMALLEST_WEIGHT = 0.005
_ENTRIES_AT_ONCE = 1_000_000
_PAIRS_AT_ONCE = 8_000_000


@dataclass(frozen=True)
class ShortlistRidge:
    """`picker` is (terms, labels), and `weights` (labels, terms). An unpicked cell scores 0."""

    kind: ClassVar[str] = "shortlist_ridge"
    per_view: ClassVar[bool] = True
    predicts: ClassVar[bool] = True

    picker: Sparse
    weights: Sparse

    @classmethod
    def fit(cls, data: TrainingData) -> tuple[Self, Scores] | None:
        if not data.wants_sparse_scores:
            return None
        rows = data.view
        tags = data.labels.targets
        folds = data.folds

        def picked_in(fold: int) -> Sparse:
            own = folds == fold
            return _picked(sp.diags(own, dtype="f4") @ rows, _picker(rows[~own], tags[~own]))

        picked = sum(parallel.each(picked_in, np.unique(folds).tolist(), "Picking labels"))
        fitted = _without(picked, data.labels.unknown)
        weights, scores = _solve(rows, tags, picked, fitted, folds)
        return cls(_picker(rows, tags), weights), Scores(scores)

    def predict(self, rows: Rows) -> Scores:
        scores = _picked(rows.view, self.picker)
        cells, labels = scores.tocoo().coords
        entries = rows.view[cells].tocoo()
        wanted = labels[entries.row].astype(np.int64) * self.weights.shape[1] + entries.col
        places = np.searchsorted(self._pairs, wanted)
        known = self._pairs[places] == wanted
        parts = entries.data[known] * self.weights.data[places[known]]
        scores.data = np.bincount(entries.row[known], parts, len(cells))
        return Scores(scores)

    def to_state(self) -> State:
        return {"picker": self.picker, "weights": self.weights}

    @cached_property
    def _pairs(self) -> Array:
        """The weights' places in the flat matrix, and a last one beyond it."""
        self.weights.sort_indices()
        (n_labels, n_terms) = self.weights.shape
        (labels, terms) = self.weights.tocoo().coords
        return np.append(labels.astype(np.int64) * n_terms + terms, n_labels * n_terms)


def shortlist_weights(rows: Sparse, targets: Sparse) -> Sparse:
    """The (labels, terms) weights of one fit to all rows."""
    picked = _picked(rows, _picker(rows, targets))
    return _solve(rows, targets, picked, picked, None)[0]


def _picker(rows: Sparse, targets: Sparse) -> Sparse:
    """For each term, the share of its mass that lies in each of its likeliest labels."""
    sizes = abs(rows)
    shares = sp.diags(1 / (column_sums(sizes) + 1), dtype="f4") @ (sizes.T.tocsr() @ targets)
    return largest_in_rows(shares, EVIDENCE.labels_per_term)


def _picked(rows: Sparse, picker: Sparse) -> Sparse:
    """0/1, (rows, labels)."""
    width = rows.nnz // rows.shape[0] * EVIDENCE.labels_per_term
    blocks = row_blocks((rows.shape[0], width), _ENTRIES_AT_ONCE)
    parts = [largest_in_rows(abs(rows[b]) @ picker, EVIDENCE.shortlist_per_source) for b in blocks]
    return sp.vstack(parts, "csr").sign()


def _without(cells: Sparse, others: Sparse) -> Sparse:
    return cells - cells.multiply(others) if others.nnz else cells


def _solve(
    rows: Sparse, targets: Sparse, picked: Sparse, fitted: Sparse, folds: Array | None
) -> tuple[Sparse, Sparse]:
    """The mean weights of the fold models, and the `picked` cells' out-of-fold scores.

    Each label is fitted to its `fitted` cells and its own rows. Labels share no weights, so a
    block of them is one regression on a matrix with a column for each pair of label and term.
    """
    cells = sp.csr_matrix((picked + targets).T)
    work = np.cumsum(cells.sign() @ np.diff(rows.indptr)) // _ENTRIES_AT_ONCE
    work += np.arange(len(work)) // max(_PAIRS_AT_ONCE // max(rows.shape[1], 1), 1)
    ends = [0, *(np.flatnonzero(np.diff(work)) + 1).tolist(), len(work)]
    by_label = [sp.csr_matrix(m.T) for m in (targets, picked, fitted)]

    def of_labels(some: slice) -> tuple[Sparse, Sparse]:
        own = cells[some]
        labels, members = own.tocoo().coords
        if not len(labels):
            return sp.csr_matrix((own.shape[0], rows.shape[1]), dtype=np.float32), own
        y, is_picked, is_fitted = (np.asarray(m[some][labels, members]).ravel() for m in by_label)
        design, pairs = _crossed(rows[members], labels, y > 0)
        held_out = np.zeros((len(y), 1), bool)
        if folds is not None:
            held_out = folds[members, None] == np.arange(folds.max() + 1)
        counted = ((is_fitted > 0) | (y > 0))[:, None] & ~held_out
        of_folds = _conjugate_gradients(design, y, counted.astype(np.float32))
        own.data = ((design @ of_folds) * held_out).sum(axis=1) * is_picked
        mean = of_folds.mean(axis=1)
        kept = abs(mean) >= _SMALLEST_WEIGHT
        places = np.divmod(pairs[kept], rows.shape[1])
        return sp.csr_matrix((mean[kept], places), (own.shape[0], rows.shape[1])), own

    blocks = [slice(*pair) for pair in pairwise(ends)]
    weights, scores = zip(*parallel.each(of_labels, blocks, "Fitting linear models"), strict=True)
    return sp.vstack(weights, "csr"), sp.csr_matrix(sp.vstack(scores).T)


def _crossed(rows: Sparse, labels: Array, is_tagged: Array) -> tuple[Sparse, Array]:
    """A column for each pair of a label and a term of its tagged rows, and the pairs' numbers."""
    sizes = np.diff(rows.indptr)
    numbers = (labels * rows.shape[1]).repeat(sizes) + rows.indices
    pairs = np.unique(numbers[is_tagged.repeat(sizes)])
    columns = np.zeros((labels.max() + 1) * rows.shape[1], np.int32)
    columns[pairs] = np.arange(1, len(pairs) + 1)
    of_entries = columns[numbers]
    kept = of_entries > 0
    starts = np.append(0, np.cumsum(kept))[rows.indptr]
    design = sp.csr_matrix(
        (rows.data[kept], of_entries[kept] - 1, starts), (len(sizes), len(pairs))
    )
    return design, pairs


def _conjugate_gradients(design: Sparse, y: Array, counted: Array) -> Array:
    """A column of weights for each column of the 0/1 mask `counted`, without an intercept."""
    tags = counted * y[:, None]
    # A pair that only held-out tagged rows have must not exist for that fold.
    scale = (abs(design).T @ tags > 0) / (design.power(2).T @ counted + np.float32(ALPHA))
    residual = design.T @ tags
    weights = np.zeros_like(residual)
    direction = scale * residual
    size = np.einsum("ij,ij->j", residual, direction)
    for _ in range(_STEPS):
        product = design.T @ (counted * (design @ direction)) + ALPHA * direction
        length = size / np.maximum(np.einsum("ij,ij->j", direction, product), 1e-20)
        weights += length * direction
        residual -= length * product
        scaled = scale * residual
        size, earlier = np.einsum("ij,ij->j", residual, scaled), size
        direction = scaled + size / np.maximum(earlier, 1e-20) * direction
    return weights
