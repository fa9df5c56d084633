"""Why a fitted method judges a cell of its training set as it does."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from tagmend.arrays import Array, Matrix, Sparse, dense
from tagmend.data.features import Features
from tagmend.methods.cells import Cells
from tagmend.methods.readout import Readout, Terms
from tagmend.neighbours import Index

_ROWS_IN_A_REASON = 10
_EXAMPLES_IN_A_REASON = 3


class Reason(NamedTuple):
    terms: Terms
    similar: tuple[int, ...]  # The most similar rows.
    examples: tuple[int, ...]  # The most similar rows that speak for the change.
    with_tag: int  # Of the `compared` most similar rows, how many have the tag.
    compared: int

    def short(self) -> str:
        """One line, for the `reason` column."""
        parts = [f"for the tag: {', '.join(self.terms.towards) or 'nothing'}"]
        if self.terms.away:
            parts.append(f"against: {', '.join(self.terms.away)}")
        if not self.compared:
            return "; ".join([*parts, "no similar rows"])
        votes = f"given to {self.with_tag} of the {self.compared} most similar rows"
        if examples := self.examples:
            votes += f" (see row{'s' * (len(examples) > 1)} {', '.join(map(str, examples))})"
        return "; ".join([*parts, votes])


@dataclass(frozen=True)
class Reasons:
    """Gives reasons for chosen cells.

    Attributes:
        features, cells: the training set.
        beliefs: the model's probability that each tag is true, from the features alone.
        rows: the training rows as the model sees them.
        closest: each row's most similar others (-1 for none), if the method has found them.
    """

    features: Features
    cells: Cells
    beliefs: Array
    rows: Matrix
    closest: Array | None = None

    def __call__(self, rows: Array, labels: Array) -> list[str]:
        return [reason.short() for reason in self.in_full(rows, labels)]

    def in_full(self, rows: Array, labels: Array) -> list[Reason]:
        """A reason for each of the cells (rows[i], labels[i])."""
        if not len(rows):
            return []
        neighbours = self._closest(rows)
        places = np.maximum(neighbours, 0).ravel(), np.repeat(labels, neighbours.shape[1])

        def among_neighbours(matrix: Sparse) -> Array:
            return dense(matrix[places]).reshape(neighbours.shape) > 0

        counted = (neighbours >= 0) & ~among_neighbours(self.cells.unknown)
        tagged = counted & among_neighbours(self.cells.targets)
        given = dense(self.cells.given[rows, labels]).ravel() > 0
        for_the_change = np.where(given[:, None], counted & ~tagged, tagged)
        return list(
            map(
                Reason,
                Readout.of(self.features).terms(self.beliefs, rows, labels),
                _first(neighbours, neighbours >= 0),
                _first(neighbours, for_the_change),
                tagged.sum(axis=1).tolist(),
                counted.sum(axis=1).tolist(),
            )
        )

    def _closest(self, rows: Array) -> Array:
        if self.closest is not None:
            return self.closest[rows, :_ROWS_IN_A_REASON]
        distinct, of_cell = np.unique(rows, return_inverse=True)
        unit = normalize(self.rows) if self.rows.shape[1] else self.rows
        found, cosines = Index(unit).nearest(unit[distinct], _ROWS_IN_A_REASON + 1)
        found = np.where((cosines > 0) & (found != distinct[:, None]), found, -1)
        return found[of_cell]


def _first(neighbours: Array, chosen: Array) -> list[tuple[int, ...]]:
    chosen = chosen & (np.cumsum(chosen, axis=1) <= _EXAMPLES_IN_A_REASON)
    flat, ends = tuple(neighbours[chosen].tolist()), np.cumsum(chosen.sum(axis=1)).tolist()
    return [flat[start:end] for start, end in pairwise([0, *ends])]
