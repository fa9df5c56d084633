"""Tables that show another table in a plainer form, and hand their changes back to it."""

import json
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import Cell, CellTable, Changes, Rewritten
from tagmend.wording import listed


@dataclass(kw_only=True)
class ExportView(CellTable):
    """A table whose cells of tags are lists of names, however `stored` spells them."""

    holds_lists = True

    stored: CellTable

    @classmethod
    def over(cls, stored: CellTable, rows: Sequence[int] | None = None, **fields: Any) -> Self:
        """A view of all of `stored`, or of the given rows of it, which may repeat."""
        view = cls(stored.file, stored.format, stored=stored, notes=stored.notes, **fields)
        if rows is None:
            view.columns, view.lines = dict(stored.columns), stored.lines
        else:
            view.columns = {c: [cells[row] for row in rows] for c, cells in stored.columns.items()}
            view.lines = numbers(stored.lines[row] for row in rows)
        view.rows_at = stored.rows_at
        view.roles, view.has_room = replace(stored.roles), stored.has_room and rows is None
        return view

    def place(self, row: int) -> str:
        if self.lines is self.stored.lines:  # The rows are the same, and may be in several files.
            return self.stored.place(row)
        return f"{self.file.path}, {self.stored.row_word} {self.lines[row]}"


@dataclass(kw_only=True)
class ColumnView(ExportView):
    """A view that translates one column, cell by cell."""

    column: str

    @abstractmethod
    def _stored_cell(self, row: int, tags: list[str]) -> Cell: ...

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        translated: dict[int, dict[str, Cell]] = defaultdict(dict)
        for row, cells in changes.items():
            for name, tags in cells.items():
                cell = self._stored_cell(row, tags) if name == self.column else tags
                if not self.stored.holds_lists:
                    cell = "" if cell is None else json.dumps(cell, ensure_ascii=False)
                translated[row][name] = cell
        return self.stored.rewritten(translated, new_column)


def tag_questions(table: CellTable, is_multi_label: Mapping[str, bool], noun: str) -> list[str]:
    """Of the questions that an export asks about each row, those that are likely to be the tags.

    If there is a choice, the table gets a note that lists them all.
    """
    names = list(is_multi_label)
    if len(names) > 1:
        table.notes.append(f"The export has the {noun}s {listed(names)}. --labels chooses one.")
    return [name for name in names if is_multi_label[name]] or names
