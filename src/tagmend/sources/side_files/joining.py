"""Finds a table's rows in another file: by id where both have ids, or else by position."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tagmend.arrays import Array
from tagmend.data.features import Features
from tagmend.data.probabilities import as_probabilities, columns_for
from tagmend.errors import InputError
from tagmend.sources.columns.free_columns import FreeColumns
from tagmend.sources.columns.numbers import matrix_features, read_numbers
from tagmend.sources.columns.roles import guess_id, guess_numbers
from tagmend.sources.columns.survey import Survey
from tagmend.sources.folders.choosing import read_data
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.matrix_table import MatrixTable
from tagmend.sources.formats.table import Table, cell_text
from tagmend.wording import counted, listed

ABSENT = -1
ROW = "row"  # The column of positions in the files that tagmend writes.


class Join:
    """Another file, matched to the rows of a table.

    Attributes:
        other: the file's table.
        rows: for each row of the first table, its row in `other`. If the join is `partial`, a
            row that has none there is ABSENT.
    """

    def __init__(
        self, path: Path, table: Table, id_column: str | None, *, partial: bool = False
    ) -> None:
        self.other = read_data(path, Layout())
        self.notes: list[str] = []
        self._survey, self._free = Survey([self.other]), FreeColumns(self.other)
        self.rows = self._matched(table, id_column, partial)

    def features(self) -> Features:
        """All the numbers that the file has for the rows, but for ids and the like."""
        other, found = self.other, None
        if isinstance(other, MatrixTable):
            if block := other.feature_block(other.columns.keys() - set(self._free.names), None):
                found = matrix_features(other, block)
        elif numeric := guess_numbers(self._survey, self._free):
            found = Features(*read_numbers(other, numeric))
        if found is None or isinstance(found.values, list):
            raise InputError(
                f"{other.file.path}: found no numeric features among {listed(other.names(), 12)}. "
                "Give a file with a row of numbers for each row of the data."
            )
        return replace(found, values=found.values[self.rows])

    def probabilities(self, label_names: list[str]) -> Array:
        name = str(self.other.file.path)
        values: Any
        if isinstance(self.other, MatrixTable):
            found = self.features()
            values = found.values
            if found.names is not None:
                chosen = columns_for(label_names, found.names, name)
                values = values[:, [found.names.index(column) for column in chosen]]
        else:
            chosen = columns_for(label_names, self._free.names, name)
            values = read_numbers(self.other, chosen)[0][self.rows]
        return as_probabilities(values, label_names, len(self.rows), name=name)

    def _matched(self, table: Table, own_id: str | None, partial: bool) -> Array:
        other, free, n_rows = self.other, self._free, len(table)
        path, own_path = other.file.path, table.file.path
        ids = None if own_id is None else [cell_text(cell) for cell in table.columns[own_id]]
        shared = free.take_first(name for name in free.names if name == own_id)
        id_column = shared or guess_id(self._survey, free)
        if free.take(free.among([ROW])) and (ids is None or id_column is None):
            ids, id_column = [str(row) for row in range(n_rows)], ROW
        if ids is None or id_column is None:
            if len(other) != n_rows:
                raise InputError(
                    f"{path} has {counted(len(other), 'row')} and {own_path} has {n_rows:,}. "
                    "Give both files a column of ids, or the same rows in the same order."
                )
            self.notes.append(f"{path} is joined by position, as the two files share no ids.")
            return np.arange(n_rows)

        theirs = [cell_text(cell) for cell in other.columns[id_column]]
        if theirs == ids:
            return np.arange(n_rows)
        row_of: dict[str, int] = {}
        for row, name in enumerate(theirs):
            if row_of.setdefault(name, row) != row:
                raise other.error(row, id_column, f"repeats the id {name!r}. Keep it only once.")
        lacking = [name for name in ids if name not in row_of]
        if lacking and (not partial or len(lacking) == n_rows):
            raise InputError(
                f"{path}: column {id_column!r} lacks {counted(len(lacking), 'id')} of {own_path}: "
                f"{listed(lacking, 5)}. Add these rows, or name the right column with --id."
            )
        return np.array([row_of.get(name, ABSENT) for name in ids])
