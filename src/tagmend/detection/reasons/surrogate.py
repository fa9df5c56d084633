"""The words or features behind a model's probabilities, from a linear model that imitates them.

Ridge regression of the probabilities on TF-IDF words, or on scaled features, gives each term a
weight for each label. A term's part in a cell is that weight times its value in the row.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from tagmend import parallel
from tagmend.arrays import Array, Matrix, Sparse, column_sums, dense, row_blocks
from tagmend.data.features import Features
from tagmend.data.training import has_many_labels
from tagmend.detection.reasons.function_words import FUNCTION_WORDS
from tagmend.encoders.counting import Counts, count_words
from tagmend.encoders.protocol import View
from tagmend.encoders.scaling import Scaling
from tagmend.encoders.tfidf import weighted_words
from tagmend.encoders.tokens import words
from tagmend.evidence.least_squares import solve_ridge
from tagmend.evidence.ridge import label_blocks
from tagmend.evidence.shortlist_ridge import shortlist_weights

_TOLERANCE = 0.05  # The largest weights settle long before the rest.
_BLOCK_CELLS = 500_000
_MOST_ROWS = 250_000  # So many show the terms that matter, and more only take memory.
_MIN_TARGET = 0.1  # With many labels, smaller probabilities are imitated as 0.
_MAX_TERMS = 4
# A term is named if it moves the probability by this much, and by this share of the largest move.
_MIN_PART = 0.01
_MIN_SHARE = 0.25

# A word is named only if it makes some tag this many times as likely, in any language.
_MIN_LIFT = 1.5
_PRIOR_ROWS = 2
_PART_OF_A_DATE = re.compile(r"(19|20)?\d\d")

Names: TypeAlias = tuple[str, ...]


def fit_terms(features: Features, counts: Counts | None = None) -> tuple[View, Matrix, list[str]]:
    """The view that gives the terms, its (rows, terms), and the terms' names.

    The matrix is dense only for standard scores, which have a sign.
    """
    if isinstance(features.values, list):
        view, rows = weighted_words(counts or count_words(features.values))
        return view, rows, view.words.terms
    scaling, values = Scaling.fit_transform(features.values)
    return scaling, values, features.names or [f"feature {n}" for n in range(values.shape[1])]


def named_values(features: Features, counts: Counts | None = None) -> tuple[Matrix, list[str]]:
    return fit_terms(features, counts)[1:]


def _telling_terms(values: Sparse, names: list[str], p_true: Sparse) -> Array:
    """Whether each term says something of the tags. Words such as "as" and "was" don't."""
    present = values.sign()
    rates = column_sums(p_true) / p_true.shape[0]
    together = (abs(present).T @ p_true).tocoo()
    usual = rates[together.col]
    with_term = (together.data + _PRIOR_ROWS * usual) / (
        present.getnnz(0)[together.row] + _PRIOR_ROWS
    )
    # In odds, since a tag that most rows have can't become much likelier.
    lifts = with_term * (1 - usual) >= _MIN_LIFT * usual * (1 - with_term)
    telling = np.bincount(together.row[lifts], minlength=len(names)) > 0
    return telling & np.array([_can_be_a_reason(name) for name in names], bool)


def _can_be_a_reason(word: str) -> bool:
    return word not in FUNCTION_WORDS and not _PART_OF_A_DATE.fullmatch(word)


@dataclass(frozen=True)
class LinearSurrogate:
    """`values` is (rows, terms), and `weights` (labels, terms); both are dense or both sparse."""

    values: Matrix
    names: list[str]
    weights: Matrix

    @classmethod
    def fit(cls, values: Matrix, names: list[str], p_true: Sparse) -> Self:
        if values.shape[0] > _MOST_ROWS and not has_many_labels(p_true.shape):
            drawn = np.sort(np.random.default_rng(0).choice(values.shape[0], _MOST_ROWS, False))
            return replace(cls.fit(values[drawn], names, p_true[drawn]), values=values)
        by_label = p_true.tocsc()
        is_sparse = sp.issparse(values)
        telling = _telling_terms(values, names, p_true) if is_sparse else None

        if is_sparse and has_many_labels(p_true.shape):
            likely = p_true.multiply(p_true > _MIN_TARGET).tocsr()
            return cls(values, names, shortlist_weights(values, likely).multiply(telling).tocsr())

        def fit_block(labels: slice) -> Matrix:
            targets = by_label[:, labels].toarray(order="C").astype(np.float32, copy=False)
            weights = solve_ridge(values, targets, None, _TOLERANCE)[0].T
            # A sparse row has unit length, so a smaller weight could never be named.
            return (
                sp.csr_matrix(weights * (abs(weights) >= _MIN_PART) * telling)
                if is_sparse
                else weights
            )

        blocks = label_blocks(values, p_true.shape[1], at_least=2)
        parts = list(parallel.each(fit_block, blocks, "Finding reasons"))
        return cls(values, names, sp.vstack(parts, "csr") if is_sparse else np.vstack(parts))

    @cached_property
    def phrases(self) -> list[str]:
        """What the numbers that `strongest` gives stand for."""
        if sp.issparse(self.values):
            return self.names
        return [f"{side} {name}" for side in ("high", "low") for name in self.names]

    def strongest(self, rows: Array, labels: Array, p_true: Array) -> Array:
        """The phrases that raise each cell's belief most, and those that lower it most.

        The shape is (2, cells, 4), strongest first, and -1 stands for none.
        """
        found = np.full((2, len(rows), _MAX_TERMS), -1, np.int32)

        def read(some: slice) -> None:
            self._fill(found[:, some], rows[some], labels[some], p_true[some])

        width = self.values.size // self.values.shape[0]  # A sparse size counts what is stored.
        list(parallel.each(read, row_blocks((len(rows), width), _BLOCK_CELLS)))
        self._drop_parts(found.reshape(-1, _MAX_TERMS))
        return found

    def usual(self, label: int) -> Names:
        """The phrases that speak most for the tag in any row."""
        weights = dense(self.weights[label]).ravel()
        sizes = weights if sp.issparse(self.values) else np.concatenate([weights, -weights])
        strong = np.flatnonzero(sizes > max(_MIN_SHARE * sizes.max(initial=0), _MIN_PART))
        best = strong[np.argsort(-sizes[strong], kind="stable")[:_MAX_TERMS]]
        self._drop_parts(best[None])
        return self.named(best.tolist())

    def named(self, numbers: Iterable[int]) -> Names:
        return tuple(self.phrases[number] for number in numbers if number >= 0)

    def _fill(self, found: Array, rows: Array, labels: Array, p_true: Array) -> None:
        entries = sp.coo_matrix(self.values[rows])
        if not entries.nnz:
            return
        cells = entries.row
        phrases = entries.col
        parts = entries.data * dense(self.weights[labels[cells], phrases]).ravel()
        if not sp.issparse(self.values):
            phrases = phrases + len(self.names) * (entries.data < 0)
        largest = np.zeros(len(rows), parts.dtype)
        np.maximum.at(largest, cells, np.abs(parts))
        least = np.maximum(_MIN_SHARE * largest, _MIN_PART)[cells]
        # A term can't have raised a belief that is next to 0, or lowered one that is next to 1.
        for side, moves, room in zip(found, (parts, -parts), (p_true, 1 - p_true), strict=True):
            named = np.flatnonzero((moves >= least) & (room >= _MIN_PART)[cells])
            named = named[np.lexsort((-moves[named], cells[named]))]
            ranks = np.arange(len(named)) - np.searchsorted(cells[named], cells[named])
            named = named[ranks < _MAX_TERMS]
            ranks = ranks[ranks < _MAX_TERMS]
            side[cells[named], ranks] = phrases[named]

    def _drop_parts(self, lists: Array) -> None:
        """Unspaced scripts are cut into overlapping runs, of which the longest says it all."""
        for line in np.flatnonzero(self._beyond_ascii[lists].sum(axis=1) > 1).tolist():
            names = self.named(lists[line])
            pieces = {piece for name in names for piece in words(name) if piece != name}
            lists[line, [n for n, name in enumerate(names) if name in pieces]] = -1

    @cached_property
    def _beyond_ascii(self) -> Array:
        return np.array([not phrase.isascii() for phrase in self.phrases] + [False])
