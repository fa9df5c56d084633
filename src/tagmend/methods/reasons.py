"""Why a fitted method judges a cell of its training set as it does."""

from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import normalize

from tagmend.arrays import Array, Matrix, dense
from tagmend.data.features import Features
from tagmend.methods.cells import Cells
from tagmend.neighbours import RowProducts, nearest

_ROWS_IN_A_REASON = 10
_EXAMPLES_IN_A_REASON = 3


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
        if not len(rows):
            return []
        neighbours = self._closest(rows)
        places = np.maximum(neighbours, 0).ravel(), np.repeat(labels, neighbours.shape[1])
        counted = (neighbours >= 0) & (dense(self.cells.unknown[places]) == 0).reshape(
            len(rows), -1
        )
        tagged = counted & (dense(self.cells.targets[places]) > 0).reshape(len(rows), -1)
        given = dense(self.cells.given[rows, labels]).ravel() > 0
        # The examples are rows that speak for the change.
        examples = np.where(given[:, None], counted & ~tagged, tagged)
        return [
            _sentence(with_tag, total, row[speaks][:_EXAMPLES_IN_A_REASON].tolist())
            for with_tag, total, row, speaks in zip(
                tagged.sum(axis=1), counted.sum(axis=1), neighbours, examples, strict=True
            )
        ]

    def _closest(self, rows: Array) -> Array:
        if self.closest is not None:
            return self.closest[rows, :_ROWS_IN_A_REASON]
        distinct, of_cell = np.unique(rows, return_inverse=True)
        unit = normalize(self.rows) if self.rows.shape[1] else self.rows
        found, cosines = nearest(unit[distinct], RowProducts(unit), _ROWS_IN_A_REASON + 1)
        found = np.where((cosines > 0) & (found != distinct[:, None]), found, -1)
        return found[of_cell]


def _sentence(with_tag: int, total: int, examples: list[int]) -> str:
    if not total:
        return "no similar rows"
    see = f" (see row{'s' * (len(examples) > 1)} {', '.join(map(str, examples))})"
    return f"given to {with_tag} of the {total} most similar rows{see if examples else ''}"
