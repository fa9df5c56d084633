"""The two layouts of tags in a table. Each reads the labels and spells changed cells."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tagmend.arrays import Sparse
from tagmend.data.formats.table import TRUE_LABELS, Cell, Table, cell_text
from tagmend.data.labels import Labels, from_indicators, from_tag_names, tag_key, tag_lists
from tagmend.data.tag_cells import NO_TAGS, find_style, mostly_empty, safe_separator, unsplit_tags
from tagmend.errors import InputError
from tagmend.wording import counted, listed, shortened

_OPPOSITES = {"1": "0", "true": "false", "yes": "no", "y": "n", "x": ""}
_PRESENT = set(_OPPOSITES)
_ABSENT = {*_OPPOSITES.values(), "-1"} - {""}
_UNKNOWN = {"?", "nan", "na", "n/a", "null"}


class Tags(ABC):
    """A file's tags, which can write the file again with others."""

    columns: list[str]
    labels: Labels
    notes: list[str]

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def rewritten(self, Y: Sparse, *, with_original: bool) -> bytes:
        """The file with the tags `Y`, and if wanted the present ones as `true_labels`."""


class TagColumns(Tags):
    _table: Table

    @abstractmethod
    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        """New values, by column, for the cells of one row that the changes touch."""

    @abstractmethod
    def _as_cell(self, names: list[str]) -> Cell:
        """A list of tags as one cell of this file."""

    def rewritten(self, Y: Sparse, *, with_original: bool) -> bytes:
        changes = {
            row: self._changed_cells(row, add, remove)
            for row, add, remove in self.labels.differences(Y)
        }
        if not with_original:
            return self._table.rewritten(changes)
        rows = tag_lists(self.labels.given, self.labels.names)
        spell_out = not self._table.holds_lists and mostly_empty(rows)
        for row, names in enumerate(rows):
            cell = NO_TAGS if spell_out and not names else self._as_cell(names)
            changes.setdefault(row, {})[TRUE_LABELS] = cell
        return self._table.rewritten(changes, TRUE_LABELS)


class ListColumns(TagColumns):
    """Tags by name, in one column or spread over several (tag1, tag2, ...)."""

    def __init__(
        self, table: Table, columns: list[str], separator: str | None, known: Sequence[str] = ()
    ) -> None:
        """`known` are names of tags, which help to find the separator."""
        self.columns, self._table = columns, table
        cells = [cell for column in columns for cell in table.columns[column]]
        self._style = find_style(cells, separator, known)
        has_strings = any(isinstance(cell, str) and cell.strip() for cell in cells)
        self._as_lists = table.holds_lists and (
            any(isinstance(cell, list) for cell in cells) or not has_strings
        )
        rows = [[t for c in columns for t in self._tags(row, c)] for row in range(len(table))]
        self._refuse_indicator_vectors(rows)
        self._as_typed = {_name(tag): tag for row in rows for tag in row}
        self.labels, self.notes = from_tag_names([[_name(tag) for tag in row] for row in rows])
        if unsplit := unsplit_tags(self.labels.names):
            self.notes.append(
                f"Read as single tags, though they look like lists: {listed(unsplit)}. "
                "Use one separator throughout the file."
            )

    def describe(self) -> str:
        return f"{listed(self.columns)}, {'as lists' if self._as_lists else self._style.describe()}"

    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        removed = {tag_key(name) for name in remove}
        before = {column: self._tags(row, column) for column in self.columns}
        after = {
            column: [tag for tag in tags if tag_key(_name(tag)) not in removed]
            for column, tags in before.items()
        }
        for name in add:
            free = next((column for column in self.columns if not after[column]), self.columns[-1])
            after[free].append(self._as_typed[name])
        return {
            column: self._spelled(tags) for column, tags in after.items() if tags != before[column]
        }

    def _as_cell(self, names: list[str]) -> Cell:
        return self._spelled([self._as_typed[name] for name in names])

    def _spelled(self, tags: list[Cell]) -> Cell:
        return tags if self._as_lists else self._style.spell(tags)

    def _tags(self, row: int, column: str) -> list[Cell]:
        cell = self._table.columns[column][row]
        try:
            return self._style.parse(cell)
        except ValueError as remedy:
            problem = f"holds {shortened(str(cell), 60)!r}, which is no list of tags. {remedy}"
            raise self._table.error(row, column, problem) from None

    def _refuse_indicator_vectors(self, rows: list[list[Cell]]) -> None:
        """Read as tag numbers, [0, 1, 0] would silently become the tags 0 and 1."""
        if len({len(row) for row in rows}) == 1 and len(rows[0]) > 2:
            spellings = {_word(tag) for row in rows for tag in row}
            if spellings <= _PRESENT | _ABSENT:
                remedy = "Write the names of the tags instead, or one column a label."
                raise self._table.error(0, self.columns[0], f"holds a 0/1 vector. {remedy}")


class FlagColumns(TagColumns):
    """One column a label, holding 1/0, true/false, yes/no or x/empty."""

    def __init__(self, table: Table, columns: list[str], unassessed: str | None) -> None:
        self.columns, self._table = columns, table
        self.notes: list[str] = []
        words = {column: [_word(cell) for cell in table.columns[column]] for column in columns}
        unknown = _UNKNOWN if unassessed is None else {*_UNKNOWN, _word(unassessed)}
        seen = set().union(*words.values()) - unknown
        if seen >= {"-1", "0"}:
            raise InputError(
                f"{table.file.path}: the label columns hold -1, 0 and 1. Say which value means "
                "'not assessed', with --unassessed=-1 or --unassessed=0."
            )
        # Beside explicit zeros, an empty cell is how pandas writes NaN.
        self._meaning = {
            **dict.fromkeys(_PRESENT, 1.0),
            **dict.fromkeys(_ABSENT, 0.0),
            "": np.nan if seen & _ABSENT else 0.0,
            **dict.fromkeys(unknown, np.nan),
        }
        values = np.column_stack([self._values(column, words[column]) for column in columns])
        self.labels = from_indicators(values, columns)
        if self.labels.unassessed.nnz:
            cells = counted(self.labels.unassessed.nnz, "label cell")
            self.notes.append(f"Left out as not assessed (neither yes nor no): {cells}.")
        self._separator = safe_separator(columns)
        self._spellings = self._commonest_spellings()

    def describe(self) -> str:
        return f"one column a label: {listed(self.columns, 5)}"

    def _as_cell(self, names: list[str]) -> Cell:
        return names if self._table.holds_lists else self._separator.join(names)

    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        present, absent = self._spellings
        return {**dict.fromkeys(add, present), **dict.fromkeys(remove, absent)}

    def _values(self, column: str, words: list[str]) -> list[float]:
        try:
            return [self._meaning[word] for word in words]
        except KeyError as error:
            row = words.index(error.args[0])
            problem = (
                f"holds {shortened(error.args[0], 40)!r} where a label needs 1/0, true/false, "
                "yes/no or x/empty. Mend the cell, or name the label columns with --labels."
            )
            raise self._table.error(row, column, problem) from None

    def _commonest_spellings(self) -> tuple[Cell, Cell]:
        cells = Counter(cell for column in self.columns for cell in self._table.columns[column])
        spelling = {self._meaning[_word(cell)]: cell for cell, _ in reversed(cells.most_common())}
        present = spelling.get(1.0, "1")
        absent = (
            _OPPOSITES.get(_word(present), "0") if isinstance(present, str) else type(present)()
        )
        return present, spelling.get(0.0, absent)


def flag_share(cells: Sequence[Cell]) -> float:
    """The share of a column's filled cells that say yes or no; 0 if none does."""
    words = Counter(_word(cell) for cell in cells)
    flags = sum(count for word, count in words.items() if word in _PRESENT or word in _ABSENT)
    filled = sum(count for word, count in words.items() if word and word not in _UNKNOWN)
    return flags / max(filled, 1)


def _word(cell: Cell) -> str:
    """A flag's spelling, with all ways to write -1, 0 and 1 made one."""
    return _plain_word(cell_text(cell))


@lru_cache(maxsize=1024)
def _plain_word(text: str) -> str:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return text.casefold()
    return str(int(number)) if number in (-1, 0, 1) else text.casefold()


def _name(tag: Cell) -> str:
    return str(int(tag)) if isinstance(tag, float) and tag.is_integer() else cell_text(tag)
