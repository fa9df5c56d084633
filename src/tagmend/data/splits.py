"""Which rows of a data set with splits are learnt from, and which are scored on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from tagmend.arrays import Array
from tagmend.data.dataset import Dataset, Origin, origin_of, positions_of
from tagmend.data.labels import Labels
from tagmend.data.training import TrainingLabels

SPLITS = ("train", "validation", "test")


def rows_of(data: Dataset, split: str) -> Array:
    return np.flatnonzero([one == split for one in data.splits or []])


def training_rows(data: Dataset) -> Array:
    """Those of the earliest split that the data has, or all if it has none."""
    return _first_present(data, SPLITS)


def scored_rows(data: Dataset) -> Array:
    """Those of the latest split that the data has, or all if it has none."""
    return _first_present(data, SPLITS[::-1])


def training_part(data: Dataset, cells: TrainingLabels) -> tuple[Dataset, TrainingLabels]:
    rows = training_rows(data)
    if len(rows) == len(data):
        return data, cells
    by_row = {
        name: values[rows]
        for name in ("given", "unassessed", "verified", "probabilities")
        if (values := getattr(cells, name)) is not None
    }
    for name in ("groups", "annotators"):  # They are numbered from 0, without gaps.
        if (numbers := getattr(cells, name)) is not None:
            by_row[name] = np.unique(numbers[rows], return_inverse=True)[1]
    return take(data, rows), replace(cells, **by_row)


def take(data: Dataset, rows: Array) -> Dataset:
    """Some rows, which keep their ids and places in the file, but can't be written back."""
    if np.array_equal(rows, np.arange(len(data))):
        return data
    origin = origin_of(data)
    part = origin and _Part(origin, rows, positions_of(data, rows))
    return replace(
        data,
        _features=data._features.take(rows),
        _labels=Labels(data.Y[rows], data.unassessed[rows], data.label_names),
        _source=cast(Origin | None, part),
        probabilities=None if data.probabilities is None else data.probabilities[rows],
    )


def _first_present(data: Dataset, splits: tuple[str, ...]) -> Array:
    parts = (rows_of(data, split) for split in splits)
    return next((rows for rows in parts if len(rows)), np.arange(len(data)))


@dataclass(frozen=True)
class _Part:
    """The origin of some rows. What it says of the file as a whole stays as it is."""

    whole: Origin
    rows: Array
    positions: Array

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "whole":  # Unpickling asks before there is a whole.
            raise AttributeError(name)
        return getattr(self.whole, name)

    @property
    def splits(self) -> list[str] | None:
        return self._picked(self.whole.splits)

    @property
    def unread(self) -> Mapping[int, str]:
        unread = self.whole.unread
        return {new: unread[old] for new, old in enumerate(self.rows.tolist()) if old in unread}

    def place(self, row: int) -> str:
        return self.whole.place(int(self.rows[row]))

    def values_of(self, role: Any) -> list[str] | None:
        return self._picked(self.whole.values_of(role))

    def _picked(self, values: list[str] | None) -> list[str] | None:
        return values and [values[row] for row in self.rows]
