"""Rows with their features and tags, and a record of how they were read."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from tagmend.arrays import Array, Matrix, Sparse, column_sums
from tagmend.data.features import Features, as_features, has_pictures
from tagmend.data.labels import Labels, Untagged, as_labels, tag_key
from tagmend.data.reading_record import ReadingRecord
from tagmend.errors import InputError
from tagmend.wording import listed

Reference: TypeAlias = str | os.PathLike[str] | Sequence[str]


class Origin(Protocol):
    """What a data set asks of the file that it was read from. `sources.source` provides it."""

    @property
    def path(self) -> Path: ...

    @property
    def has_features(self) -> bool: ...

    @property
    def positions(self) -> Array | None: ...

    @property
    def reading(self) -> ReadingRecord: ...

    @property
    def unread(self) -> Mapping[int, str]: ...

    def paths(self) -> list[Path]: ...

    @property
    def splits(self) -> list[str] | None: ...

    def place(self, row: int) -> str: ...

    def column_names(self) -> list[str]: ...

    def values_of(self, role: Literal["id", "group", "annotator"]) -> list[str] | None: ...

    def class_names(self) -> dict[int, str]: ...

    def describe(self) -> dict[str, Any]: ...

    def reference(self, reference: Reference, label_names: list[str]) -> Labels: ...


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What `tagmend.read` returns. Pass it whole to `audit`, `fix`, `fit` or `predict`.

    Attributes:
        X: a list of texts, or a matrix of shape (rows, features). With `images`, each text also
            carries its row's picture, and may be empty.
        Y: the given tags; CSR, 0/1, of shape (rows, labels).
        unassessed: the cells that nobody judged; CSR, 0/1, of the same shape.
        label_names: the names of Y's columns.
        ids: each row's id as typed, or its position where the file has no ids.
        groups, annotators: each row's group and annotator as typed, or None.
        splits: for each row "train", "validation" or "test", or None if the data has no splits.
        probabilities: those of the user's own model, of shape (rows, labels), or None.
    """

    _features: Features
    _labels: Labels
    _source: Origin | None = None
    probabilities: Array | None = None
    _untagged: Untagged = "empty"
    _definitions: Mapping[str, str] = field(default_factory=dict)  # By `tag_key`.

    @property
    def X(self) -> list[str] | Matrix:
        return self._features.values

    @property
    def Y(self) -> Sparse:
        return self._labels.given

    @property
    def unassessed(self) -> Sparse:
        return self._labels.unassessed

    @property
    def label_names(self) -> list[str]:
        return self._labels.names

    @cached_property
    def ids(self) -> list[str]:
        ids = self._source.values_of("id") if self._source else None
        return ids or list(map(str, positions_of(self, np.arange(len(self))).tolist()))

    @cached_property
    def groups(self) -> list[str] | None:
        return self._source.values_of("group") if self._source else None

    @cached_property
    def annotators(self) -> list[str] | None:
        return self._source.values_of("annotator") if self._source else None

    @property
    def splits(self) -> list[str] | None:
        return self._source.splits if self._source else None

    def __len__(self) -> int:
        return len(self._features)

    def __repr__(self) -> str:
        return f"Dataset(rows={len(self)}, labels={len(self.label_names)}, tags={self.Y.nnz})"

    def summary(self) -> dict[str, Any]:
        """How the file was read, and the label statistics, as `inspect --json` prints them."""
        values = self.X
        has_texts = isinstance(values, list) and (not self._source or self._source.has_features)
        has_texts &= not has_pictures(values) or bool(self._features.names)
        n_unread = len(unread_rows(self))
        counts = column_sums(self.Y).astype(int).tolist()
        return {
            "rows": len(self),
            "features": None if isinstance(values, list) else values.shape[1],
            "labels": len(self.label_names),
            "tags": self.Y.nnz,
            "unassessed": self.unassessed.nnz,
            "rows_without_tags": int((np.diff(self.Y.indptr) == 0).sum()) - n_unread,
            "rows_not_understood": n_unread,
            "rows_without_text": (sum(not text.strip() for text in values) if has_texts else None),
            "label_counts": dict(zip(self.label_names, counts, strict=True)),
            "file": self._source.describe() if self._source else None,
        }


def features_of(X: Any) -> Features:
    if not isinstance(X, Dataset):
        return as_features(X)
    if X._source is not None and not X._source.has_features:
        raise InputError(
            f"{X._source.path}: found no text and no numeric features among "
            f"{listed(X._source.column_names(), 12)}. Name the text column with --text or a column "
            "of pictures with --images, or join another file with --features or --probabilities."
        )
    return X._features


def labels_of(y: Any) -> Labels:
    return y._labels if isinstance(y, Dataset) else as_labels(y)


def origin_of(data: Dataset) -> Origin | None:
    return data._source


def reading_of(data: Dataset) -> ReadingRecord:
    """How the data was read, to be stored with whatever is made from it."""
    record = ReadingRecord() if data._source is None else data._source.reading
    return replace(record, untagged=data._untagged)


def unread_rows(data: Dataset) -> Mapping[int, str]:
    """The rows whose tags aren't understood, each with a message that has the place and remedy.

    All their cells are not assessed, and they are never written to.
    """
    return {} if data._source is None else data._source.unread


def positions_of(data: Dataset, rows: Any) -> Array:
    """Where some rows stand in their file. Only in an excerpt does that differ from `rows`.

    Arrays count the rows of a `Dataset`, and whatever people see or keep counts those of the file.
    """
    positions, rows = _positions(data), np.asarray(rows, np.int64)
    return rows if positions is None else np.where(rows < 0, rows, positions[rows])


def rows_at(data: Dataset, positions: Any) -> Array:
    """The reverse of `positions_of`. A position that an excerpt lacks gives a row beyond it."""
    own, positions = _positions(data), np.asarray(positions, np.int64)
    if own is None:
        return positions
    rows = np.searchsorted(own, positions)
    return np.where(own[rows % len(own)] == positions, rows, len(own) + positions)


def _positions(data: Dataset) -> Array | None:
    return None if data._source is None else data._source.positions


def labels_by_number(data: Any) -> dict[str, str]:
    """The label that each number stands for, in a file that stores its tags as named numbers.

    Decisions, rules and models of the first release know such labels by their numbers only.
    """
    if not isinstance(data, Dataset) or data._source is None:
        return {}
    labels, named = set(data.label_names), data._source.class_names().items()
    return {str(n): name for n, name in named if name in labels and str(n) not in labels}


def read_reference(data: Dataset, reference: Reference) -> Labels:
    """The reference tags in a column or columns of the file behind `data`, or in another file.

    The result's labels are those of `data`, in order, and then any that only the reference has.
    """
    if data._source is None:
        raise InputError("A reference by name needs a file from tagmend.read. Pass its tags.")
    labels = data._source.reference(reference, data.label_names)
    return labels.in_columns([*data.label_names, *labels.outside(data.label_names)])


def name_of(X: Any) -> str:
    """What to call the data in a message."""
    return str(X._source.path) if isinstance(X, Dataset) and X._source else "The data"


def with_untagged(data: Dataset, untagged: Untagged) -> Dataset:
    """With "unknown", the rows without tags count as not yet tagged."""
    labels = data._labels.with_untagged(untagged)
    return data if untagged == "empty" else replace(data, _labels=labels, _untagged=untagged)


def definitions_of(data: Dataset) -> list[str]:
    """What each label means, or "" where nobody has said."""
    return [data._definitions.get(tag_key(name), "") for name in data.label_names]


def defined_labels(data: Dataset) -> dict[str, str]:
    """The labels that have a definition, each with its own."""
    pairs = zip(data.label_names, definitions_of(data), strict=True)
    return {name: text for name, text in pairs if text}


def with_tags(data: Dataset, Y: Sparse) -> Dataset:
    return replace(data, _labels=replace(data._labels, given=Y.astype(np.int8)))


def as_dataset(X: Any, y: Any = None) -> Dataset:
    """A `Dataset` as it is, or one made of any accepted `X` and `y`."""
    if isinstance(X, Dataset) and y is None:
        return X
    features, labels = features_of(X), labels_of(y)
    if len(features) != labels.given.shape[0]:
        raise InputError(
            f"X has {len(features):,} rows and y has {labels.given.shape[0]:,}. "
            "They must describe the same rows."
        )
    return Dataset(features, labels)
