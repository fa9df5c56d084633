"""The two layouts of tags in a table. Each reads the labels and spells changed cells."""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from itertools import chain

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse
from tagmend.data import limits
from tagmend.data.formats.table import TRUE_LABELS, Cell, CellTable, cell_text
from tagmend.data.labels import Labels, from_indicators, from_tag_names, tag_key, tag_lists
from tagmend.data.tag_cells import NO_TAGS, find_style, mostly_empty, safe_separator, unsplit_tags
from tagmend.errors import InputError
from tagmend.wording import counted, listed, shortened

_OPPOSITES = {"1": "0", "true": "false", "yes": "no", "y": "n", "x": ""}
_PRESENT = set(_OPPOSITES)
_ABSENT = {*_OPPOSITES.values(), "-1"} - {""}
_UNKNOWN = {"?", "nan", "na", "n/a", "null"}
_MOST_SPELLINGS = 50
MINUS_ONE_AND_ZERO = (
    "the labels hold -1, 0 and 1. Say which value means 'not assessed', with --unassessed=-1 or "
    "--unassessed=0."
)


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

    def rewritten(self, Y: Sparse, *, with_original: bool) -> bytes:
        writable = self._table.roles.writable
        if writable is not None and not set(writable) >= set(self.columns):
            raise InputError(
                f"{self._table.file.path}: tags can be written only to {listed(writable)}, not to "
                f"{listed(self.columns)}. Change --labels."
            )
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
        self,
        table: CellTable,
        columns: list[str],
        separator: str | None,
        known: Sequence[Cell] = (),
    ) -> None:
        """`known` are tags that exist even if no cell has them. They help to split cells."""
        self.columns, self._table = columns, table
        cells = [cell for column in columns for cell in table.columns[column]]
        self._style = find_style(cells, separator, [_name(tag) for tag in known])
        self._parsed: dict[str, list[Cell]] = {}
        has_strings = any(isinstance(cell, str) and cell.strip() for cell in cells)
        self._as_lists = table.holds_lists and (
            any(isinstance(cell, list) for cell in cells) or not has_strings
        )
        by_column = [[self._tags(row, c) for row in range(len(table))] for c in columns]
        rows = by_column[0]
        if len(columns) > 1:
            rows = [list(chain(*parts)) for parts in zip(*by_column, strict=True)]
        self._refuse_indicator_vectors(rows)
        name_of = {tag: _name(tag) for tag in chain(known, set(chain.from_iterable(rows)))}
        self._as_typed = {name: tag for tag, name in sorted(name_of.items(), key=repr)}
        limits.check_count(table.file.path, len(name_of), "label", limits.MOST_LABELS)
        if any(tag != name for tag, name in name_of.items()):
            rows = [[name_of[tag] for tag in row] for row in rows]
        self.labels, self.notes = from_tag_names(rows, [name_of[tag] for tag in known])
        if unsplit := unsplit_tags(self.labels.names):
            self.notes.append(
                f"Read as single tags, though they look like lists: {listed(unsplit)}. "
                "Use one separator throughout the file."
            )

    def describe(self) -> str:
        return f"{listed(self.columns)}, {'as lists' if self._as_lists else self._style.describe()}"

    def with_label(self, name: str) -> Tags:
        if all(map(str.isdecimal, self.labels.names)) and not name.isdecimal():
            raise ValueError("its tags are numbers. Choose a number")
        is_quoted = self._as_lists or self._style.quote
        signs = "" if is_quoted else "|;,[]" + self._style.separator
        signs += " " * (self._table.format == "fastText")
        if (
            name != name.strip()
            or not name.isprintable()
            or re.search(f"[\n{re.escape(signs)}]", name)
        ):
            raise ValueError("it would be read back as other tags. Choose a plainer name")
        wider, are_numbers = copy(self), all(type(t) is int for t in self._as_typed.values())
        wider.labels = self.labels.in_columns([*self.labels.names, name])
        wider._as_typed = self._as_typed | {name: int(name) if are_numbers else name}
        return wider

    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        removed = {tag_key(name) for name in remove}
        before = {column: self._tags(row, column) for column in self.columns}
        after = {
            column: [tag for tag in tags if tag_key(_name(tag)) not in removed]
            for column, tags in before.items()
        }
        present = {tag_key(_name(tag)) for tags in after.values() for tag in tags}
        for name in (name for name in add if tag_key(name) not in present):
            free = next((column for column in self.columns if not after[column]), self.columns[-1])
            after[free].append(self._as_typed[name])
        return {
            column: self._spelled(tags) for column, tags in after.items() if tags != before[column]
        }

    def _as_cell(self, names: list[str]) -> Cell:
        return self._spelled([self._as_typed[name] for name in names])

    def _spelled(self, tags: list[Cell]) -> Cell:
        if self._style.choices and self._table.holds_lists and len(tags) > 1:
            return json.loads(self._style.spell(tags))
        return tags if self._as_lists else self._style.spell(tags)

    def _tags(self, row: int, column: str) -> list[Cell]:
        cell = self._table.columns[column][row]
        try:
            if type(cell) is not str:
                return self._style.parse(cell)
            if cell not in self._parsed:
                self._parsed[cell] = self._style.parse(cell)
            return self._parsed[cell]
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

    def __init__(self, table: CellTable, columns: list[str], unassessed: str | None) -> None:
        self.columns, self._table = columns, table
        limits.check_count(table.file.path, len(columns), "label", limits.MOST_LABELS)
        names = [table.roles.label_names.get(column, column) for column in columns]
        self._column_of = dict(zip(names, columns, strict=True))
        uses: Counter[Cell] = Counter()
        for column in columns:
            uses.update(_hashable(table.columns[column]))
        unknown = _UNKNOWN if unassessed is None else {*_UNKNOWN, _word(unassessed)}
        seen = set(map(_word, uses)) - unknown
        if seen >= {"-1", "0"}:
            raise InputError(f"{table.file.path}: {MINUS_ONE_AND_ZERO}")
        # Beside explicit zeros, an empty cell is how pandas writes NaN.
        self._meaning = {
            **dict.fromkeys(_PRESENT, 1.0),
            **dict.fromkeys(_ABSENT, 0.0),
            "": np.nan if seen & _ABSENT else 0.0,
            **dict.fromkeys(unknown, np.nan),
        }
        values = [sp.csr_matrix(self._values(column)) for column in columns]
        self.labels = from_indicators(sp.vstack(values).T, names)
        self.notes = unassessed_notes(self.labels)
        self._separator = safe_separator(names)
        self._spellings = self._commonest_spellings(uses)

    def describe(self) -> str:
        return f"one column a label: {listed(self.columns, 5)}"

    def _as_cell(self, names: list[str]) -> Cell:
        return names if self._table.holds_lists else self._separator.join(names)

    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        present, absent = self._spellings
        cells = {**dict.fromkeys(add, present), **dict.fromkeys(remove, absent)}
        return {self._column_of[name]: cell for name, cell in cells.items()}

    def _values(self, column: str) -> Array:
        cells = _hashable(self._table.columns[column])
        meaning = {cell: self._meaning.get(_word(cell)) for cell in dict.fromkeys(cells)}
        for cell in (cell for cell, value in meaning.items() if value is None):
            problem = (
                f"holds {shortened(cell_text(cell), 40)!r} where a label needs 1/0, true/false, "
                "yes/no or x/empty. Mend the cell, or name the label columns with --labels."
            )
            raise self._table.error(cells.index(cell), column, problem)
        return np.fromiter(map(meaning.__getitem__, cells), np.float32, len(cells))

    def _commonest_spellings(self, cells: Counter[Cell]) -> tuple[Cell, Cell]:
        spelling = {self._meaning[_word(cell)]: cell for cell, _ in reversed(cells.most_common())}
        present = spelling.get(1.0, "1")
        absent = (
            _OPPOSITES.get(_word(present), "0") if isinstance(present, str) else type(present)()
        )
        return present, spelling.get(0.0, absent)


def flag_share(cells: Sequence[Cell]) -> float:
    """The share of a column's filled cells that say yes or no; 0 if none does."""
    words: Counter[str] = Counter()
    for cell, count in Counter(_hashable(cells)).most_common(_MOST_SPELLINGS):
        words[_word(cell)] += count
    flags = sum(count for word, count in words.items() if word in _PRESENT or word in _ABSENT)
    unfilled = sum(count for word, count in words.items() if not word or word in _UNKNOWN)
    return flags / max(len(cells) - unfilled, 1)


def unassessed_notes(labels: Labels) -> list[str]:
    cells = counted(labels.unassessed.nnz, "label cell")
    return [f"Left out as not assessed (neither yes nor no): {cells}."] * bool(
        labels.unassessed.nnz
    )


def _hashable(cells: Sequence[Cell]) -> Sequence[Cell]:
    """The cells in a form that can be counted: lists and objects as text, and every NaN alike."""
    if not {list, dict, float} & set(map(type, cells)):
        return cells
    return [str(cell) if isinstance(cell, list | dict) or cell != cell else cell for cell in cells]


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
