"""The cells that may be errors, as flat arrays, so that later steps stay sparse."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse
from tagmend.data.training import TrainingLabels
from tagmend.settings import SETTINGS

FLOOR = 0.001  # An absent cell that is less likely to be an error is no candidate.
_MAX_ABSENT_PER_ROW = 100
_MIN_ABSENT_PER_ROW = 10
_MAX_ABSENT = 10_000_000


class BlockScores(NamedTuple):
    """What a method says of a block of rows. Each array has the shape (rows, labels)."""

    p_error: Array  # That the cell is an error.
    p_true: Array  # That the tag is true, from the features alone.
    oof_scores: Array  # From models that didn't see the row's tags.
    context_logit: Array | None = None  # What the row's other tags add to the tag's log odds.


@dataclass(frozen=True)
class CandidateCells:
    """Every given or verified cell, and the absent ones that a method finds at all likely.

    Attributes:
        rows, labels, given: where each cell is, in row order, and whether its tag is given.
        p_error, p_true, context_logit: as in `BlockScores`.
        assessed: False for a cell that nobody had judged. In a row that is waiting for
            its tags, its `p_error` is the probability of the tag.
        answers: 1 where a person found an error, 0 where they found none, and NaN elsewhere.
        left_out: for each label, the expected number of missing tags among all other cells.
    """

    rows: Array
    labels: Array
    given: Array
    assessed: Array
    p_error: Array
    p_true: Array
    context_logit: Array
    answers: Array
    left_out: Array

    @classmethod
    def select(
        cls, block: slice, scores: BlockScores, cells: TrainingLabels, max_absent: int = _MAX_ABSENT
    ) -> Self:
        """The candidates of a block of rows. All blocks together keep about `max_absent`."""
        window = cells.window(block)
        given = window.cut(cells.given) > 0
        is_cell = window.weights > 0
        assessed = (window.cut(cells.unassessed) == 0) & is_cell
        untagged = ~assessed.any(axis=1, keepdims=True) & cells.suggest_for_untagged
        p_error = np.where(untagged & is_cell, scores.p_true, scores.p_error * assessed)
        # A likely tag stays a candidate where the method sees no missing tags: it may be wrong.
        suspicion = (
            np.maximum(p_error, SETTINGS.likely_tag_suspicion * scores.p_true * assessed) * ~given
        )
        kept = given | (suspicion > _floor(suspicion, max_absent // cells.given.shape[0]))
        places = np.flatnonzero(kept)
        rows, columns = np.divmod(places.astype(np.int32), kept.shape[1])
        labels = np.broadcast_to(window.labels, kept.shape)[rows, columns].astype(np.int32)
        context = np.zeros_like(p_error) if scores.context_logit is None else scores.context_logit
        return cls(
            rows=rows + block.start,
            labels=labels,
            given=given.take(places),
            assessed=assessed.take(places),
            p_error=p_error.take(places).astype(np.float32),
            p_true=scores.p_true.take(places).astype(np.float32),
            context_logit=context.take(places).astype(np.float32),
            answers=np.full(len(places), np.nan, np.float32),
            left_out=window.by_label(p_error * (assessed & ~kept)),
        )

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """Each part is let go once it is added, so that the cells are never held twice."""
        first = next(parts := iter(parts))
        fields = first.fields()
        left_out = fields.pop("left_out")
        buffers = {name: bytearray(values.tobytes()) for name, values in fields.items()}
        for part in parts:
            left_out = left_out + part.left_out
            for name, buffer in buffers.items():
                buffer += getattr(part, name).astype(fields[name].dtype, copy=False).tobytes()
        joined = {name: np.frombuffer(buffers[name], fields[name].dtype) for name in fields}
        return cls(**joined, left_out=left_out)

    def including(self, rows: Array, labels: Array) -> Self:
        """With those of some absent cells that aren't here yet, as the least likely errors."""
        numbers = np.unique(rows.astype(np.int64) * len(self.left_out) + labels)
        rows, labels = np.divmod(numbers, len(self.left_out))
        places, found = self.find(rows, labels)
        if found.all():
            return self
        new: dict[str, Array | float] = {
            "rows": rows[~found],
            "labels": labels[~found],
            "given": False,
            "assessed": True,
            "p_error": FLOOR / 2,
            "p_true": FLOOR / 2,
            "context_logit": 0,
            "answers": np.nan,
        }
        fields = self.fields()
        fields |= {name: np.insert(fields[name], places[~found], new[name]) for name in new}
        return type(self)(**fields)

    def with_answers(self, verified: Sparse) -> Self:
        """Fills in `answers`, and sets `p_error` to them. Cells that aren't here are added."""
        entries = verified.tocoo()
        is_answer = entries.data != 0
        rows = entries.row[is_answer]
        labels = entries.col[is_answer]
        cells = self.including(rows, labels)
        places, _ = cells.find(rows, labels)
        is_error = (entries.data[is_answer] > 0) != cells.given[places]

        answers = np.full(len(cells.rows), np.nan, np.float32)
        answers[places] = is_error
        p_error = cells.p_error.astype(np.float64)
        p_error[places] = is_error
        return replace(cells, answers=answers, p_error=p_error)

    def flipped(self, cells: Array) -> Self:
        """These candidates, for data in which the tags of some answered `cells` have changed."""
        given = self.given.copy()
        p_error = self.p_error.copy()
        answers = self.answers.copy()
        given[cells] = ~given[cells]
        p_error[cells] = 1 - answers[cells]
        answers[cells] = 1 - answers[cells]
        return replace(self, given=given, p_error=p_error, answers=answers)

    def find(self, rows: Array, labels: Array) -> tuple[Array, Array]:
        """Where some cells stand among the candidates, or would stand, and whether they do."""
        wanted = rows.astype(np.int64) * len(self.left_out) + labels
        places = np.searchsorted(self.numbers, wanted)
        return places, self.numbers[np.minimum(places, len(self.rows) - 1)] == wanted

    def fields(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def answered(self) -> Array:
        return ~np.isnan(self.answers)

    def by_label(self, values: Array) -> tuple[Array, Array]:
        """The sums of `values` over each label's given cells, and over its absent ones."""
        size = len(self.left_out)
        sums = np.bincount(self.labels + np.int32(size) * self.given, values, 2 * size)
        return sums[size:], sums[:size]

    def as_matrix(self, values: Array, kept: Array, n_rows: int) -> Sparse:
        """(rows, labels), with the `values` of the `kept` candidates."""
        starts = np.searchsorted(self.rows[kept], np.arange(n_rows + 1, dtype=self.rows.dtype))
        return sp.csr_matrix(
            (values[kept], self.labels[kept], starts), (n_rows, len(self.left_out))
        )

    @cached_property
    def numbers(self) -> Array:
        """Each cell's position in the flattened matrix, in ascending order."""
        return self.rows.astype(np.int64) * len(self.left_out) + self.labels


def _floor(suspicion: Array, per_row: int) -> Array | float:
    most = min(max(per_row, _MIN_ABSENT_PER_ROW), _MAX_ABSENT_PER_ROW)
    if suspicion.shape[1] <= most:
        return FLOOR
    return np.maximum(np.partition(suspicion, -most - 1, axis=1)[:, -most - 1, None], FLOOR)
