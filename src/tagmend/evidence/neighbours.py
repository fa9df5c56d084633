"""Evidence from the tags of the most similar rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix, Sparse, dense, normalize
from tagmend.evidence.base import Rows, Scores, TrainingData
from tagmend.neighbours import Index
from tagmend.settings import EVIDENCE
from tagmend.storage import State


@dataclass(frozen=True)
class VoteCounts:
    """The weighted votes for some rows, kept sparse. A slice of rows gives their scores."""

    positive: Sparse
    unknown: Sparse
    total: Array
    frequencies: Array

    def __getitem__(self, rows: slice) -> Array:
        total = self.total[rows]
        if self.unknown.nnz:
            total = np.maximum(total - dense(self.unknown[rows]), 0)
        # One vote for the label's frequency serves the rows that resemble no other.
        return (dense(self.positive[rows]) + self.frequencies) / (total + 1)


@dataclass(frozen=True)
class KNeighbors:
    """Holds the training rows, at unit length, and their tags."""

    kind: ClassVar[str] = "votes"
    per_view: ClassVar[bool] = True
    predicts: ClassVar[bool] = True

    rows: Matrix
    targets: Sparse
    unknown: Sparse
    frequencies: Array
    is_sparse: bool = False  # Whether a label without a vote scores 0.

    @classmethod
    def fit(cls, data: TrainingData) -> tuple[Self, Scores] | None:
        if not (data.keep_rows and data.view.shape[1]):
            return None
        labels = data.labels
        parts = labels.targets, labels.unknown, labels.frequencies
        model = cls(data.unit_rows, *parts, labels.has_many_labels)
        vars(model)["_index"] = data.index  # A large index is slow to build again.
        return model, model._votes(*data.neighbours)

    def predict(self, rows: Rows) -> Scores:
        return self._votes(*(rows.neighbours or self.nearest(rows.view)))

    def nearest(self, view: Matrix) -> tuple[Array, Array]:
        """The positions of the training rows that are most like these, and their cosines."""
        queries = normalize(view)
        k = EVIDENCE.n_neighbours
        return self._index.nearest(queries, k, description="Finding similar rows")

    def to_state(self) -> State:
        return {
            "rows": self.rows,
            "targets": self.targets,
            "unknown": self.unknown,
            "frequencies": self.frequencies,
            "is_sparse": self.is_sparse,
        }

    @cached_property
    def _index(self) -> Index:
        return Index(self.rows)

    def _votes(self, positions: Array, cosines: Array) -> Scores:
        weights = np.where(cosines > 0, np.exp(EVIDENCE.vote_sharpness * cosines), 0)
        starts = np.arange(len(positions) + 1) * positions.shape[1]
        shape = (len(positions), self.rows.shape[0])
        voters = sp.csr_matrix((weights.ravel(), positions.ravel(), starts), shape=shape)
        total = weights.sum(axis=1, keepdims=True)
        positive = voters @ self.targets
        unknown = voters @ self.unknown
        if self.is_sparse:
            rows, labels = positive.tocoo().coords
            unsure = dense(unknown[rows, labels]).ravel() if unknown.nnz and positive.nnz else 0
            positive.data /= np.maximum(total[rows, 0] - unsure, 0) + 1
            return Scores(positive)
        return Scores(VoteCounts(positive, unknown, total, self.frequencies))
