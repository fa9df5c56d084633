"""A file's tags, whatever their layout, and how they are written back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Sparse
from tagmend.data import limits
from tagmend.data.features import float_matrix
from tagmend.data.labels import Labels, from_indicators, tag_lists
from tagmend.data.tag_cells import NO_TAGS
from tagmend.errors import InputError
from tagmend.sources.column_names import Selection
from tagmend.sources.formats.matrix_table import MatrixTable
from tagmend.sources.formats.table import TRUE_LABELS, Cell, CellTable, Rewritten
from tagmend.wording import counted, listed

MINUS_ONE_AND_ZERO = (
    "the labels hold -1, 0 and 1. Say which value means 'not assessed', with --unassessed=-1 or "
    "--unassessed=0."
)


class Tags(ABC):
    """A file's tags, which can write the file again with others."""

    columns: list[str]
    labels: Labels
    notes: list[str]
    # The rows whose tags aren't understood, each with a message that has the place and remedy.
    unread: Mapping[int, str] = {}
    # New names by the `tag_key` of the old. Where a row swaps the two, the tag keeps its place.
    renames: Mapping[str, str] = {}

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def rewritten(self, Y: Sparse, *, with_original: bool) -> Rewritten:
        """The files that change for the tags `Y`, and if wanted the old ones as `true_labels`."""

    def changes(self, Y: Sparse) -> Iterator[tuple[int, list[str], list[str]]]:
        """Each row that `Y` changes, with the tags to add and to remove. Every writer asks here."""
        for row, add, remove in self.labels.differences(Y):
            if row in self.unread:
                raise InputError(
                    f"{self.unread[row]} Tags that aren't understood are never written over, so "
                    "nothing was written."
                )
            yield row, add, remove

    def as_typed(self) -> list[list[str]]:
        """Each row's tags as the file spells them, which tells 'Pests' from 'pests'."""
        return tag_lists(self.labels.given, self.labels.names)

    def separator(self) -> str | None:
        """The value of --separator that splits the cells as they were split, if there is one."""
        return None

    def doubt(self) -> str | None:
        """Why the tags look misread, and the option that would help; None if they look right."""
        return None

    def with_label(self, name: str) -> "Tags":
        """These tags with one more label. Raises ValueError, with the remedy, if none fits."""
        raise ValueError("it has a column for each label. Add or rename that column first")


class TagColumns(Tags):
    _table: CellTable

    @abstractmethod
    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        """New values, by column, for the cells of one row that the changes touch."""

    @abstractmethod
    def _as_cell(self, names: list[str]) -> Cell:
        """A list of tags as one cell of this file."""

    def rewritten(self, Y: Sparse, *, with_original: bool) -> Rewritten:
        writable = self._table.roles.writable
        if writable is not None and not set(writable) >= set(self.columns):
            raise InputError(
                f"{self._table.file.path}: tags can be written only to {listed(writable)}, not to "
                f"{listed(self.columns)}. Change --labels."
            )
        changes = {
            row: self._changed_cells(row, add, remove) for row, add, remove in self.changes(Y)
        }
        if not with_original:
            return self._table.rewritten(changes) if changes else {}
        for row, names in enumerate(tag_lists(self.labels.given, self.labels.names)):
            cell = self._as_cell(names)
            # An empty cell of a reference could also mean "not checked".
            changes.setdefault(row, {})[TRUE_LABELS] = NO_TAGS if cell == "" else cell
        return self._table.rewritten(changes, TRUE_LABELS)


class MatrixTags(Tags):
    def __init__(
        self, table: MatrixTable, selection: Selection, option: str, unassessed: str | None = None
    ) -> None:
        self._table, self._block = table, table.label_block(selection, option)
        self.columns = self._block.parts
        values = float_matrix(self._block.values)
        limits.check_count(table.file.path, values.shape[1], "label", limits.MOST_LABELS)
        if unassessed is not None:
            limits.check_memory(f"Reading {table.file.path}", 8 * len(table) * values.shape[1])
            values = sp.csr_matrix(values).toarray()
            values[values == _number(unassessed)] = np.nan
        cells = sp.coo_matrix(values)
        for k in np.flatnonzero(~(np.isin(cells.data, (-1, 1)) | np.isnan(cells.data)))[:1]:
            raise InputError(
                f"{table.place(cells.row[k])}: {listed(self.columns, 3)} holds {cells.data[k]:g} "
                "where a label needs 0 or 1, so this isn't multi-label data. "
                f"Name a 0/1 matrix with {option}."
            )
        if (cells.data == -1).any() and cells.nnz < cells.shape[0] * cells.shape[1]:
            raise InputError(f"{table.file.path}: {MINUS_ONE_AND_ZERO}")
        self._absent = -1 if (cells.data == -1).any() else 0
        self.labels = from_indicators(values, self._block.names)
        self.notes = unassessed_notes(self.labels)

    def describe(self) -> str:
        return f"a matrix from {listed(self.columns, 5)}"

    def rewritten(self, Y: Sparse, *, with_original: bool) -> Rewritten:
        changes = sp.csr_matrix(Y - self.labels.given)
        changes.eliminate_zeros()
        if not (changes.nnz or with_original):
            return {}
        table = self._table
        content = table.retagged(self._block, changes, self._absent, with_original=with_original)
        return {table.file.path: [content]}


def unassessed_notes(labels: Labels) -> list[str]:
    if not labels.unassessed.nnz:
        return []
    cells = counted(labels.unassessed.nnz, "cell")
    return [f"Label cells that say neither yes nor no are left out as not assessed ({cells})."]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"--unassessed must be a number for this file, not {text!r}.") from None
