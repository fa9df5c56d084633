"""Keeps a row that a model was trained on from vouching for its own tags.

Every source of evidence has learnt the tags of the training rows, right or wrong. So a model keeps
their out-of-fold scores, and these take the place of its predictions when such a row comes again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from tagmend import parallel
from tagmend.arrays import Array, Sparse, dense
from tagmend.data.features import Features
from tagmend.detection.channel.oof_scores import DenseScores, OutOfFoldScores
from tagmend.evidence.base import Scores, TrainingData
from tagmend.neighbours.groups import places
from tagmend.storage import State

# A row's own tags hardly move the scores of its unlikely labels, so large data keeps only the best.
_MAX_CELLS = 500_000
_MIN_CELLS_PER_ROW = 4
_MAX_CELLS_PER_ROW = 100


@dataclass(frozen=True)
class OwnCopies:
    """What a model remembers of its training rows.

    Attributes:
        hashes, groups, folds: a number for each row.
        cells: the cells whose scores are kept; +1 for a tag, and -1 for a likely absent one.
        scores: those cells' out-of-fold scores; shape (sources, cells).
    """

    hashes: Array
    groups: Array
    folds: Array
    cells: Sparse
    scores: Array

    @classmethod
    def remember(cls, oof: OutOfFoldScores, data: TrainingData) -> Self:
        targets = data.labels.targets
        per_row = min(max(_MAX_CELLS // targets.shape[0], _MIN_CELLS_PER_ROW), _MAX_CELLS_PER_ROW)

        def of_block(rows: slice) -> tuple[Sparse, Array]:
            sources = [DenseScores.cut(source, rows) for source in oof.sources]
            window = oof.cells.window(rows)
            most = min(per_row, window.weights.shape[1])
            best = np.argpartition(-oof.stacking.stack(sources), most - 1)[:, :most]
            signs = np.zeros(sources[0].values.shape, np.int8)
            np.put_along_axis(signs, best, -1, axis=1)
            signs = np.where(window.cut(targets) > 0, 1, signs * (window.weights > 0))
            kept = np.array([source.values[signs != 0] for source in sources], np.float32)
            return window.widen(signs), kept

        blocks = parallel.each(of_block, oof.cells.blocks())
        cells, scores = zip(*blocks, strict=True)
        groups = data.groups.astype(np.int32)
        folds = data.folds.astype(np.int8)
        return cls(
            _hashes(data.features), groups, folds, sp.vstack(cells, "csr"), np.hstack(scores)
        )

    def find(self, features: Features) -> Array:
        """For each row, a training row with the very same features, or -1."""
        wanted = _hashes(features)
        order = self._order
        found = order[np.searchsorted(self.hashes, wanted, sorter=order) % len(order)]
        return np.where(self.hashes[found] == wanted, found, -1)

    def tags_of(self, copies: Array) -> Sparse:
        """The tags that the rows' copies had; none where `copies` is -1."""
        tags = self.cells[np.maximum(copies, 0)] > 0
        return sp.csr_matrix(sp.diags(copies >= 0, dtype=np.float32) @ tags)

    def held_out(
        self, predicted: Sequence[Scores], given: Sparse, same: Array, edited: Array
    ) -> list[Scores]:
        """The sources' scores, as if they hadn't been fitted to the rows' copies.

        `same` and `edited` give each row's copy, or -1. A copy raises the scores of its tags and
        lowers the others. What looks like an edit may be another row of a series, and the copy is
        then fair evidence. So an edit loses only the support for the cells in which the two agree.
        """
        copies = np.maximum(same, edited)
        rows = np.flatnonzero(copies >= 0)
        if not len(rows):
            return list(predicted)
        starts = self.cells.indptr[copies[rows]]
        sizes = np.diff(self.cells.indptr)[copies[rows]]
        kept = np.repeat(starts, sizes) + places(sizes)
        at = np.repeat(rows, sizes), self.cells.indices[kept]
        signs = self.cells.data[kept]
        corrected = []
        agrees = (dense(given)[at] > 0) == (signs > 0)
        for source, out_of_fold in zip(predicted, self.scores[:, kept], strict=True):
            values = dense(source.values[: len(copies)]).copy()
            is_flattered = agrees & (signs * (values[at] - out_of_fold) > 0)
            values[at] = np.where((same[at[0]] >= 0) | is_flattered, out_of_fold, values[at])
            corrected.append(source._replace(values=values))
        return corrected

    def to_state(self) -> State:
        return {
            "hashes": self.hashes,
            "groups": self.groups,
            "folds": self.folds,
            "cells": self.cells,
            "scores": self.scores,
        }

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.hashes, kind="stable")


def _hashes(features: Features) -> Array:
    return np.frombuffer(b"".join(features.digests()), "<i8")[::2].copy()
