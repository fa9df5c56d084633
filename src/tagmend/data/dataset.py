"""Rows with their features and tags, and a record of how they were read."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tagmend.arrays import Matrix, Sparse, column_sums
from tagmend.data.features import Features, as_features
from tagmend.data.formats.table import Table, cell_text
from tagmend.data.labels import Labels, as_labels
from tagmend.data.tag_columns import TagColumns
from tagmend.errors import InputError


@dataclass(frozen=True)
class Source:
    """The file behind a data set: what `fix` writes back to, and what `inspect` describes."""

    table: Table
    id_column: str | None
    feature_columns: list[str]
    tags: TagColumns | None
    unused: list[str]
    notes: list[str]

    @property
    def path(self) -> Path:
        return self.table.file.path

    def describe(self) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "format": self.table.format,
            "encoding": self.table.file.encoding,
            "gzipped": self.table.file.gzipped,
            "id_column": self.id_column,
            "feature_columns": self.feature_columns,
            "tag_columns": self.tags.columns if self.tags else [],
            "tag_layout": self.tags.describe() if self.tags else None,
            "unused_columns": self.unused,
            "notes": self.notes,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What `tagmend.read` returns. Pass it whole to `audit`, `fix`, `fit` or `predict`.

    Attributes:
        X: a list of texts, or a matrix of shape (rows, features).
        Y: the given tags; CSR, 0/1, of shape (rows, labels).
        unassessed: the cells that nobody judged; CSR, 0/1, of the same shape.
        label_names: the names of Y's columns.
        ids: each row's id as typed, or its position where the file has no ids.
    """

    _features: Features
    _labels: Labels
    _source: Source | None = None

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
        if self._source is None or self._source.id_column is None:
            return [str(row) for row in range(len(self))]
        return [cell_text(cell) for cell in self._source.table.columns[self._source.id_column]]

    def __len__(self) -> int:
        return len(self._features)

    def __repr__(self) -> str:
        return f"Dataset(rows={len(self)}, labels={len(self.label_names)}, tags={self.Y.nnz})"

    def summary(self) -> dict[str, Any]:
        """How the file was read, and the label statistics, as `inspect --json` prints them."""
        values = self.X
        counts = column_sums(self.Y).astype(int).tolist()
        return {
            "rows": len(self),
            "features": None if isinstance(values, list) else values.shape[1],
            "labels": len(self.label_names),
            "tags": self.Y.nnz,
            "unassessed": self.unassessed.nnz,
            "rows_without_tags": int((np.diff(self.Y.indptr) == 0).sum()),
            "rows_without_text": (
                sum(not text.strip() for text in values) if isinstance(values, list) else None
            ),
            "label_counts": dict(zip(self.label_names, counts, strict=True)),
            "file": self._source.describe() if self._source else None,
        }


def features_of(X: Any) -> Features:
    return X._features if isinstance(X, Dataset) else as_features(X)


def labels_of(y: Any) -> Labels:
    return y._labels if isinstance(y, Dataset) else as_labels(y)


def source_of(data: Dataset) -> Source | None:
    return data._source


def name_of(X: Any) -> str:
    """What to call the data in a message."""
    return str(X._source.path) if isinstance(X, Dataset) and X._source else "The data"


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
