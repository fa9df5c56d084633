"""All that is known about the cells of a training set."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import BLOCK_CELLS, Array, Sparse, column_sums, dense, row_blocks
from tagmend.data import limits
from tagmend.data.dataset import Dataset, definitions_of, labels_of, origin_of
from tagmend.data.features import Features
from tagmend.data.labels import Labels
from tagmend.data.missing import is_missing
from tagmend.data.probabilities import as_probabilities
from tagmend.data.window import Window
from tagmend.errors import InputError
from tagmend.neighbours import group_members
from tagmend.settings import EVIDENCE


@dataclass(frozen=True)
class TrainingLabels:
    """Matrices of shape (rows, labels).

    `given` and `unassessed` are 0/1. `verified` is +1 where a person found the tag true, and -1
    where they found it untrue. `groups` and `annotators` number the rows from 0, and
    `probabilities` are those of the user's own model.
    """

    given: Sparse
    unassessed: Sparse
    verified: Sparse
    names: list[str] = field(default_factory=list)
    groups: Array | None = None
    annotators: Array | None = None
    probabilities: Array | None = None
    suggest_for_untagged: bool = False  # Whether wholly unassessed rows are waiting for tags.
    left_out: Mapping[str, int] = field(default_factory=dict)  # The data's other labels, and uses.
    definitions: list[str] = field(default_factory=list)  # As from `definitions_of`, if known.
    shortlist: Sparse | None = None  # The weights of the cells that are scored, unless all are.

    @classmethod
    def from_labels(
        cls,
        labels: Labels,
        verified: Any = None,
        *,
        groups: Any = None,
        annotators: Any = None,
        probabilities: Any = None,
    ) -> Self:
        limits.check_pairs(labels.given)
        shape = labels.given.shape
        answers = sp.csr_matrix(shape, dtype=np.int8) if verified is None else _answers(verified)
        if answers.shape != shape:
            raise InputError(
                f"verified has the shape {answers.shape}. It needs that of y, {shape}."
            )
        if probabilities is not None:
            probabilities = as_probabilities(probabilities, labels.names, shape[0])
        return cls(
            labels.given,
            labels.unassessed,
            answers,
            labels.names,
            None if groups is None else _group_numbers(groups, shape[0]),
            None if annotators is None else numbered(annotators, shape[0], "annotators")[1],
            probabilities,
        )

    @classmethod
    def from_dataset(
        cls,
        data: Dataset,
        verified: Any = None,
        *,
        groups: Any = None,
        annotators: Any = None,
        probabilities: Any = None,
    ) -> Self:
        """What isn't given here is taken from the data."""
        if (origin := origin_of(data)) is not None:
            limits.check_pairs(data.Y, origin.place)
        cells = cls.from_labels(
            labels_of(data),
            verified,
            groups=data.groups if groups is None else groups,
            annotators=data.annotators if annotators is None else annotators,
            probabilities=data.probabilities if probabilities is None else probabilities,
        )
        is_waiting = data._untagged == "unknown"
        return replace(cells, suggest_for_untagged=is_waiting, definitions=definitions_of(data))

    @property
    def has_many_labels(self) -> bool:
        """Whether scoring every cell would take too long."""
        return has_many_labels(self.given.shape)

    def blocks(self) -> list[slice]:
        """Slices of the rows, whose windows fit in the processor's cache."""
        n_rows, width = self.given.shape
        width = width if self.shortlist is None else self.shortlist.nnz // n_rows
        return row_blocks((n_rows, width), BLOCK_CELLS)

    def window(self, rows: slice) -> Window:
        return Window.of(rows, self.given.shape, self.shortlist)

    def dense_tags(self) -> Array:
        """`targets` as float32, with NaN in the unknown cells."""
        return np.where(dense(self.unknown) > 0, np.float32(np.nan), dense(self.targets))

    def held_out_together(self, features: Features) -> Array:
        """A number for each row, from 0, shared by duplicates and by the rows of one group."""
        from scipy.sparse.csgraph import connected_components  # Slow to import.

        duplicates = features.duplicate_groups()
        if self.groups is None:
            return duplicates
        links = group_members(duplicates) @ group_members(self.groups).T
        n_parts, parts = connected_components(sp.bmat([[None, links], [links.T, None]]))
        if n_parts < 2:
            raise InputError("All rows are in one group, so none can judge another. Leave it out.")
        return parts[duplicates]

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


def has_many_labels(shape: tuple[int, int]) -> bool:
    labels, cells = EVIDENCE.shortlist_from
    return shape[1] > labels and shape[0] * shape[1] > cells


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


def numbered(values: Any, n_rows: int, name: str) -> tuple[list[str], Array]:
    """The distinct values as text, with "" for a missing one, and each row's number among them."""
    values = values.to_list() if hasattr(values, "to_list") else values
    if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != n_rows:
        raise InputError(f"{name} needs one value for each of the {n_rows:,} rows.")
    texts = ["" if is_missing(value) else str(value) for value in values]
    distinct, numbers = np.unique(np.array(texts, dtype=object), return_inverse=True)
    return distinct.tolist(), numbers


def _group_numbers(groups: Any, n_rows: int) -> Array:
    """A row with no group is a group of its own."""
    names, numbers = numbered(groups, n_rows, "groups")
    if names[0] == "":
        numbers = np.where(numbers == 0, len(names) + np.arange(n_rows), numbers)
    return np.unique(numbers, return_inverse=True)[1]
