"""All that is known about the cells of a training set."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, column_sums
from tagmend.data.labels import Labels
from tagmend.errors import InputError


@dataclass(frozen=True)
class Cells:
    """Matrices of shape (rows, labels).

    `given` and `unassessed` are 0/1. `verified` is +1 where a person found the tag true, and -1
    where they found it untrue.
    """

    given: Sparse
    unassessed: Sparse
    verified: Sparse

    @classmethod
    def of(cls, labels: Labels, verified: Any = None) -> Self:
        shape = labels.given.shape
        answers = sp.csr_matrix(shape, dtype=np.int8) if verified is None else _answers(verified)
        if answers.shape != shape:
            raise InputError(
                f"verified has the shape {answers.shape}. It needs that of y, {shape}."
            )
        return cls(labels.given, labels.unassessed, answers)

    @cached_property
    def targets(self) -> Sparse:
        """The best knowledge of the tags: as given, but for the verified cells."""
        return sp.csr_matrix((self.given + 2 * self.verified) > 0, dtype=np.float32)

    @cached_property
    def unknown(self) -> Sparse:
        """The cells that are neither assessed nor verified."""
        return sp.csr_matrix((self.unassessed - abs(self.verified)) > 0, dtype=np.float32)

    @cached_property
    def frequencies(self) -> Array:
        """Each label's share of its known cells, smoothed so that it is never 0 or 1."""
        known = self.given.shape[0] - column_sums(self.unknown)
        return ((column_sums(self.targets) + 0.5) / (known + 1)).astype(np.float32)


def _answers(verified: Any) -> Sparse:
    refusal = InputError("verified must be a matrix of +1 (true), -1 (not true) and 0 (unchecked).")
    try:
        matrix = verified if sp.issparse(verified) else np.asarray(verified, dtype=np.float64)
        answers = sp.csr_matrix(matrix, dtype=np.float64, copy=True)
    except (TypeError, ValueError):
        raise refusal from None
    answers.sum_duplicates()
    answers.eliminate_zeros()
    if not np.isin(answers.data, (-1, 1)).all():
        raise refusal
    return answers.astype(np.int8)
