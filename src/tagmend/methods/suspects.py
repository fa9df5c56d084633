"""The cells that may be errors, as flat arrays, so that later steps stay sparse."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from tagmend.arrays import Array, column_sums, dense
from tagmend.methods.cells import Cells

FLOOR = 0.001
MOST_ABSENT_A_ROW = 100


@dataclass(frozen=True)
class Suspects:
    """Every given or verified cell, and the absent ones that a method finds at all likely.

    Attributes:
        rows, labels, given: where each cell is, in row order, and whether its tag is given.
        probabilities: that it is an error, as the method has it.
        answers: 1 where a person found an error, 0 where they found none, and NaN elsewhere.
        left_out: for each label, the expected missing tags among all other cells.
    """

    rows: Array
    labels: Array
    given: Array
    probabilities: Array
    answers: Array
    left_out: Array

    @classmethod
    def of(cls, errors: Iterable[tuple[slice, Array]], cells: Cells, beliefs: Array) -> Self:
        """`errors` are a method's error probabilities, in consecutive blocks of rows."""
        parts, left_out, start = [], np.zeros(cells.given.shape[1]), 0
        for block, probabilities in errors:
            given, verified = dense(cells.given[block]) > 0, dense(cells.verified[block])
            assessed = dense(cells.unassessed[block]) == 0
            probabilities = probabilities * assessed
            always = given | (verified != 0)
            # A likely tag stays a suspect where the method sees no missing tags: it may be wrong.
            suspicion = np.maximum(probabilities, 0.1 * beliefs[block] * assessed) * ~always
            kept = always | (suspicion > _floor(suspicion))
            left_out += column_sums(probabilities * ~kept)
            answers = np.where(verified[kept], (verified[kept] > 0) != given[kept], np.nan)
            rows, labels = np.nonzero(kept)
            parts.append((rows + start, labels, given[kept], probabilities[kept], answers))
            start += len(given)
        rows, labels, given, probabilities, answers = map(np.concatenate, zip(*parts, strict=True))
        return cls(rows, labels, given, probabilities.astype(np.float64), answers, left_out)

    @property
    def answered(self) -> Array:
        return ~np.isnan(self.answers)

    def by_label(self, values: Array) -> tuple[Array, Array]:
        """The sums of `values` over each label's given cells, and over its absent ones."""
        size = len(self.left_out)
        given = np.bincount(self.labels, values * self.given, size)
        return given, np.bincount(self.labels, values * ~self.given, size)


def _floor(suspicion: Array) -> Array | float:
    if suspicion.shape[1] <= MOST_ABSENT_A_ROW:
        return FLOOR
    last = -MOST_ABSENT_A_ROW - 1
    return np.maximum(np.partition(suspicion, last, axis=1)[:, last, None], FLOOR)
