"""Tags by name, in the cells of a table."""

import json
import re
import shlex
from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from itertools import chain, count

import numpy as np

from tagmend.arrays import Array
from tagmend.data import limits
from tagmend.data.labels import UNKNOWN_TAG, from_tag_names, tag_key
from tagmend.data.misreading import misreading
from tagmend.data.tag_cells import ListStyle, find_style, name_of_separator
from tagmend.sources.formats.table import Cell, CellTable, cell_text
from tagmend.sources.tags.base import TagColumns, Tags
from tagmend.wording import counted, listed, shortened

# Where a tag is an object, its name is under the first of these keys that every object has.
_NAME_KEYS = (
    *("name", "label", "tag", "label_name", "tag_name", "display_name", "title", "term", "text"),
    *("value", "category", "topic", "slug", "code", "uri", "id"),
)
_SPAN_KEYS = {"start", "start_offset", "begin", "span", "bbox"}


class ListColumns(TagColumns):
    """Tags by name, in one column or spread over several (tag1, tag2, ...)."""

    def __init__(
        self,
        table: CellTable,
        columns: list[str],
        separator: str | None,
        known: Sequence[Cell] = (),
        key: str | None = None,
        like: "ListColumns | None" = None,
    ) -> None:
        """`known` are tags that exist even if no cell has them. They help to split cells.

        Where the tags are objects, `key` is that of their names. With `like`, nothing is guessed.
        """
        self._style: ListStyle
        self._as_lists: bool
        self.key: str | None
        self.columns, self._table = columns, table
        # Few rows have tags like no other, so only the first of each kind is read.
        firsts, kinds = _kinds_of_rows([table.columns[column] for column in columns])
        uses = np.bincount(kinds).tolist()
        cells = [table.columns[column][row] for column in columns for row in firsts]
        if like is not None:
            self._style, self._as_lists = like._style, like._as_lists
        else:
            self._style = find_style(cells, separator, list(map(_name, known)), uses * len(columns))
            has_strings = any(isinstance(cell, str) and cell.strip() for cell in cells)
            self._as_lists = table.holds_lists and (
                any(isinstance(cell, list) for cell in cells) or not has_strings
            )
        typed = [[tag for column in columns for tag in self._tags(row, column)] for row in firsts]
        self._has_lists = any(len(row) > 1 for row in typed)
        objects = [tag for row in typed for tag in row if isinstance(tag, dict)]
        key = like.key if like is not None and objects else key
        self.key = self._checked_key(key, objects, firsts, typed) if objects or key else None
        if self.key:
            typed = [[t[self.key] if isinstance(t, dict) else t for t in row] for row in typed]
        name_of = {tag: _name(tag) for tag in chain(known, set(chain.from_iterable(typed)))}
        limits.check_count(table.file.path, len(name_of), "label", limits.MOST_LABELS)
        self._as_typed = {name: tag for tag, name in sorted(name_of.items(), key=repr)}
        self._are_numbers = all(type(tag) is int for tag in name_of if tag != UNKNOWN_TAG)
        self._as_typed |= _model_objects(objects, self.key) if self.key else {}
        rows = [[name_of[tag] for tag in row] for row in typed]
        labels, self.notes = from_tag_names(rows, [name_of[tag] for tag in known], uses)
        self.labels = labels.in_rows(kinds)
        if n_unsure := sum(n for row, n in zip(rows, uses, strict=True) if UNKNOWN_TAG in row):
            self.notes.append(
                f"A ? is no tag. In the {counted(n_unsure, 'row')} with one, the tags that aren't "
                "given are left out as not assessed."
            )
        if self._style.strays:
            self.notes.append(
                f"Some cells use a second separator, and were split at it too: "
                f"{listed(self._style.strays, 3)}."
            )

    def describe(self) -> str:
        syntax = "as lists" if self._as_lists else self._style.describe()
        named_by = f" of objects, named by their {self.key!r}" if self.key else ""
        return f"{listed(self.columns)}, {syntax}{named_by}"

    def separator(self) -> str | None:
        style = self._style
        is_plain = style.separator and not (style.brackets or style.strays or self._as_lists)
        return name_of_separator(style.separator) if is_plain else None

    def doubt(self) -> str | None:
        used = [self.labels.names[j] for j in np.unique(self.labels.given.indices)]
        if found := misreading(used, self.labels.given.nnz):
            problem, separator = found
            if separator and not self._has_lists:
                typed = "space" if separator == " " else shlex.quote(separator)
                return f"{problem} To split them, add --separator {typed}."
            return (
                f"{problem} If they were misread, say what stands between two tags with "
                "--separator, or name another column with --labels."
            )
        return None

    def is_single(self, table: CellTable) -> bool:
        """Whether the tags stand in one column of `table`, as they are, and one to a cell."""
        cells = table.columns[self.columns[0]]
        is_plain = not (self._has_lists or self._style.brackets or self._style.choices)
        is_own = len(self.columns) == 1 and self._table.columns[self.columns[0]] is cells
        return (
            is_own and is_plain and not self.labels.unassessed.nnz and list not in map(type, cells)
        )

    def with_label(self, name: str) -> Tags:
        if all(map(str.isdecimal, self.labels.names)) and not name.isdecimal():
            raise ValueError("its tags are numbers. Choose a number")
        is_quoted, brackets = self._as_lists or self._style.quote, self._style.brackets
        signs = (
            "" if is_quoted else '|;,[]"' + (self._style.separator.strip() or self._style.separator)
        )
        signs += "" if is_quoted or not brackets else brackets.opening[-1] + brackets.closing[0]
        signs += " " * (self._table.format == "fastText")
        if (
            name != name.strip()
            or name == UNKNOWN_TAG
            or not name.isprintable()
            or re.search(f"[\n{re.escape(signs)}]", name)
        ):
            raise ValueError("it would be read back as other tags. Choose a plainer name")
        wider, tag = copy(self), int(name) if self._are_numbers else name
        wider.labels = self.labels.in_columns([*self.labels.names, name])
        wider._as_typed = self._as_typed | {name: {self.key: tag} if self.key else tag}
        return wider

    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        # A ? stays until the row is given a tag.
        removed = {tag_key(name) for name in [*remove, *([UNKNOWN_TAG] if add else [])]}
        before = {column: self._tags(row, column) for column in self.columns}
        after = {
            column: [tag for tag in tags if self._identity(tag) not in removed]
            for column, tags in before.items()
        }
        present = {self._identity(tag) for tags in after.values() for tag in tags}
        for name in (name for name in add if tag_key(name) not in present):
            free = next((column for column in self.columns if not after[column]), self.columns[-1])
            after[free].append(self._as_typed[name])
        return {
            column: self._spelled(tags) for column, tags in after.items() if tags != before[column]
        }

    def _identity(self, tag: Cell) -> str:
        return tag_key(_name(tag[self.key] if isinstance(tag, dict) else tag))

    def _as_cell(self, names: list[str]) -> Cell:
        return self._spelled([self._as_typed[name] for name in names])

    def _spelled(self, tags: list[Cell]) -> Cell:
        if self._style.choices and self._table.holds_lists and len(tags) > 1:
            return json.loads(self._style.spell(tags))
        return tags if self._as_lists else self._style.spell(tags)

    def _tags(self, row: int, column: str) -> list[Cell]:
        cell = self._table.columns[column][row]
        try:
            return self._style.parse(cell)
        except ValueError as remedy:
            problem = f"holds {shortened(str(cell), 60)!r}, which is no list of tags. {remedy}"
            raise self._table.error(row, column, problem) from None

    def _checked_key(
        self, key: str | None, objects: list[Cell], rows: list[int], typed: list[list[Cell]]
    ) -> str:
        column, key = self.columns[0], key or name_key(objects)
        if key and not objects:
            raise self._table.error(0, column, f"holds no objects. Use --labels {column}.")
        for row, tags in zip(rows, typed, strict=True):
            for tag in (tag for tag in tags if isinstance(tag, dict) and not _has_name(tag, key)):
                problem = (
                    f"holds an object with the keys {listed(tag)}, which is no list of tags. "
                    f"Name the key that holds the tag, as in --labels {column}.KEY."
                )
                if key:
                    problem = f"holds an object without a name under {key!r}. Mend it, or choose "
                    problem += f"one of its keys ({listed(tag)}), as in --labels {column}.KEY."
                raise self._table.error(row, column, problem)
        assert key is not None
        return key


def name_key(objects: list[dict[str, Cell]]) -> str | None:
    """The key of the tags' names. None for objects that mark a part of a text or an image."""
    if any(_SPAN_KEYS & tag.keys() for tag in objects):
        return None
    return next((key for key in _NAME_KEYS if all(_has_name(tag, key) for tag in objects)), None)


def _has_name(tag: dict[str, Cell], key: str | None) -> bool:
    return key is not None and type(tag.get(key)) in (str, int, float)


def _model_objects(objects: list[dict[str, Cell]], key: str) -> dict[str, Cell]:
    """The object with which each tag is added: what belongs to the tag, such as its colour.

    A key whose value differs between two uses of some tag, such as a date, is left out.
    """
    first: dict[str, Cell] = {}
    varying: set[str] = set()
    for tag in objects:
        model = first.setdefault(_name(tag[key]), tag)
        varying.update(name for name in model if name != key and tag.get(name) != model[name])
    return {
        name: {k: value for k, value in model.items() if k not in varying}
        for name, model in first.items()
    }


def _kinds_of_rows(columns: list[list[Cell]]) -> tuple[list[int], Array]:
    """The first row of each kind, and each row's kind. Rows of a kind have equal cells."""
    keys = map(_keys, columns)
    first_with: dict[Hashable, int] = {}
    firsts = map(
        first_with.setdefault, next(keys) if len(columns) == 1 else zip(*keys, strict=True), count()
    )
    distinct, kinds = np.unique(np.fromiter(firsts, np.int64), return_inverse=True)
    return distinct.tolist(), kinds


def _keys(cells: list[Cell]) -> Iterable[Hashable]:
    types = set(map(type, cells))
    if types <= {str, type(None)}:
        return cells
    if types == {list} and set(map(type, chain.from_iterable(cells))) <= {str, int}:
        return map(tuple, cells)
    return map(repr, cells)  # Python takes 1, 1.0 and True to be equal.


def _name(tag: Cell) -> str:
    return str(int(tag)) if isinstance(tag, float) and tag.is_integer() else cell_text(tag)
