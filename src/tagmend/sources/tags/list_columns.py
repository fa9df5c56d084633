"""Tags by name, in the cells of a table."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from itertools import chain, count

import numpy as np

from tagmend.arrays import Array, Sparse
from tagmend.data import limits
from tagmend.data.labels import UNKNOWN_TAG, from_tag_names, tag_key
from tagmend.data.misreading import misreading
from tagmend.data.tag_cells import ListStyle, find_style, name_of_separator
from tagmend.errors import InputError, warn
from tagmend.sources.column_names import REFERENCE, TAG_SLOT, named
from tagmend.sources.formats.table import Cell, CellTable, Rewritten, cell_text
from tagmend.sources.tags.base import TagColumns, Tags
from tagmend.sources.tags.objects import (
    TagObject,
    keys_of_names,
    name_in,
    name_key,
    named_object,
    overlaid,
    varying_keys,
    without_keys,
)
from tagmend.wording import counted, listed, shortened

# Where more rows than this share can't be understood, the column as a whole is misread.
_MOST_UNREAD = 0.1
_FEWEST_TELLING_ROWS = 5
_TELLING_ROWS = 200
_ID = re.compile(r"[!-~]+")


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
        self.columns = columns
        self._table = table
        # Few rows have tags like no other, so only the first of each kind is read.
        firsts, self._kinds = _kinds_of_rows([table.columns[column] for column in columns])
        uses = np.bincount(self._kinds).tolist()
        cells = [table.columns[column][row] for column in columns for row in firsts]
        self._style: ListStyle
        self._as_lists: bool
        if like is not None:
            self._style = like._style
            self._as_lists = like._as_lists
        else:
            self._style = find_style(cells, separator, list(map(_name, known)), uses * len(columns))
            usual = table.roles.usual_separator
            if usual and not (separator or self._style.separator) and usual not in repr(cells):
                self._style = find_style(cells, usual)
            self._as_lists = table.holds_lists and _are_lists(cells)

        problems: dict[int, tuple[str, str]] = {}  # By kind: a column, and what is wrong in it.
        typed = [self._tags_of_row(row, kind, problems) for kind, row in enumerate(firsts)]
        objects = [tag for row in typed for tag in row if isinstance(tag, dict)]
        if key and not objects and like is None:
            raise table.error(0, columns[0], f"holds no objects. Use --labels {columns[0]}.")
        self.key: str | None = None
        if objects:
            self.key = key or (name_key(objects) if like is None else like.key)
            problems |= self._nameless_objects(typed)
        typed = [[] if kind in problems else row for kind, row in enumerate(typed)]
        self.unread = self._unread_rows(problems, may_refuse=like is None)

        self._has_lists = any(len(row) > 1 for row in typed)
        objects = [tag for row in typed for tag in row if isinstance(tag, dict)]
        typed = [list(map(self._bare, row)) for row in typed]
        name_of = {tag: _name(tag) for tag in chain(known, set(chain.from_iterable(typed)))}
        limits.check_count(table.file.path, len(name_of), "label", limits.MOST_LABELS)
        self._as_typed = {name: tag for tag, name in sorted(name_of.items(), key=repr)}
        self._are_numbers = all(type(tag) is int for tag in name_of if tag != UNKNOWN_TAG)
        self._as_typed |= _model_objects(objects, self.key) if self.key else {}
        rows = [[name_of[tag] for tag in row] for row in typed]
        self._names_of_kinds = rows
        labels, self.notes = from_tag_names(rows, [name_of[tag] for tag in known], uses)
        self.labels = labels.in_rows(self._kinds)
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

    def as_typed(self) -> list[list[str]]:
        of_kinds = [
            [n for n in names if n not in ("", UNKNOWN_TAG)] for names in self._names_of_kinds
        ]
        has_tags = np.diff(self.labels.given.indptr) > 0
        return [
            of_kinds[kind] if has else [] for kind, has in zip(self._kinds, has_tags, strict=True)
        ]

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
            or (not is_quoted and name.startswith("{"))
            or re.search(f"[\n{re.escape(signs)}]", name)
        ):
            raise ValueError("it would be read back as other tags. Choose a plainer name")
        wider, tag = copy(self), int(name) if self._are_numbers else name
        wider.labels = self.labels.in_columns([*self.labels.names, name])
        wider._as_typed = self._as_typed | {name: named_object(self.key, tag) if self.key else tag}
        return wider

    def rewritten(self, Y: Sparse, *, with_original: bool) -> Rewritten:
        files = super().rewritten(Y, with_original=with_original)
        if files and (parallel := self._parallel_columns()):
            warn(
                f"{self._table.file.path}: {listed(parallel)} counts each row's tags, or has an "
                "entry for each, and isn't changed with them. Bring it up to date if it is used."
            )
        return files

    def _parallel_columns(self) -> list[str]:
        """Those such as `idLabels` and `totalCount`, whose size is always that of the tags."""
        sizes = np.diff(self.labels.given.indptr)
        rows = np.flatnonzero(sizes)[:_TELLING_ROWS].tolist()
        if len(rows) < _FEWEST_TELLING_ROWS or len(set(sizes[rows])) < 2:
            return []

        def has_size(cell: Cell, size: int) -> bool:
            with suppress(ValueError):
                parts = self._style.parse(cell)
                # A text may have a clause for each tag, but a clause is no id.
                are_ids = all(_ID.fullmatch(part) for part in parts if isinstance(part, str))
                return cell_text(cell) == str(size) or (are_ids and len(parts) == size)
            return False

        return [
            name
            for name, cells in self._table.columns.items()
            if name not in self.columns and not named(REFERENCE, [name])
            if all(has_size(cells[row], sizes[row]) for row in rows)
        ]

    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        # A ? stays until the row is given a tag.
        removed = {tag_key(name) for name in [*remove, *([UNKNOWN_TAG] if add else [])]}
        before = {column: self._tags(row, column) for column in self.columns}
        kept = {self._identity(tag) for tags in before.values() for tag in tags} - removed
        waiting = {name: self._as_typed[name] for name in add if tag_key(name) not in kept}

        after: dict[str, list[Cell]] = {column: [] for column in self.columns}
        for column, tags in before.items():
            for tag in tags:
                identity = self._identity(tag)
                if identity not in removed:
                    after[column].append(tag)
                elif self.renames.get(identity) in waiting:
                    new = waiting.pop(self.renames[identity])
                    are_objects = isinstance(tag, dict) and isinstance(new, dict)
                    after[column].append(overlaid(tag, new) if are_objects else new)
        for tag in waiting.values():
            after.setdefault(self._column_for(tag, after), []).append(tag)

        changed = {column: tags for column, tags in after.items() if tags != before.get(column)}
        for column, tags in changed.items():
            self._check_room(row, column, tags)
        return {column: self._spelled(tags) for column, tags in changed.items()}

    def _column_for(self, tag: Cell, cells: dict[str, list[Cell]]) -> str:
        """Where a tag is added, in a row that has these tags so far."""
        if len(self.columns) > 1 and self._as_lists and not named(TAG_SLOT, self.columns):
            return self._homes.get(self._identity(tag), self.columns[0])
        free = next((column for column, tags in cells.items() if not tags), None)
        return (
            free or self._table.further_column(self.columns[0], len(cells) + 1) or self.columns[-1]
        )

    @cached_property
    def _homes(self) -> dict[str, str]:
        """For each tag, the column of lists that has it most often."""
        rows = [row for row in range(len(self._table)) if row not in self.unread]
        uses = Counter(
            (self._identity(tag), column)
            for column in self.columns
            for row in rows
            for tag in self._tags(row, column)
        )
        return dict(pair for pair, _ in reversed(uses.most_common()))

    def _check_room(self, row: int, column: str, tags: list[Cell]) -> None:
        """Any separator that the file doesn't show could be one that its program misreads."""
        style = self._style
        if len(tags) < 2 or self._as_lists or style.separator or style.choices:
            return
        problem = (
            f"would get {len(tags)} tags ({listed(map(self._bare, tags))}), but no cell shows what "
            "stands between two. Name the sign that this file's program expects, as in "
            "--separator ',' or --separator space. Nothing was written."
        )
        raise self._table.error(row, column, problem)

    def _bare(self, tag: Cell) -> Cell:
        """The tag itself, or the name within an object."""
        return name_in(tag, self.key) if isinstance(tag, dict) and self.key else tag

    def _identity(self, tag: Cell) -> str:
        return tag_key(_name(self._bare(tag)))

    def _as_cell(self, names: list[str]) -> Cell:
        return self._spelled([self._as_typed[name] for name in names])

    def _spelled(self, tags: list[Cell]) -> Cell:
        if self._style.choices and self._table.holds_lists and len(tags) > 1:
            return json.loads(self._style.spell(tags))
        return tags if self._as_lists else self._style.spell(tags)

    def _tags(self, row: int, column: str) -> list[Cell]:
        return self._style.parse(self._table.columns[column][row])

    def _tags_of_row(self, row: int, kind: int, problems: dict[int, tuple[str, str]]) -> list[Cell]:
        """A row with a cell that isn't understood has none, and is entered in `problems`."""
        tags = []
        for column in self.columns:
            try:
                tags += self._tags(row, column)
            except ValueError as remedy:
                cell = shortened(str(self._table.columns[column][row]), 60)
                problems[kind] = column, f"holds {cell!r}, which is no list of tags. {remedy}"
                return []
        return tags

    def _nameless_objects(self, typed: list[list[Cell]]) -> dict[int, tuple[str, str]]:
        column = self.columns[0]
        problems = {}
        for kind, tags in enumerate(typed):
            for tag in tags:
                if not isinstance(tag, dict) or (self.key and name_in(tag, self.key) is not None):
                    continue
                keys = listed(list(keys_of_names(tag)) or tag)
                if self.key:
                    problem = f"holds an object without a name under {self.key!r}. Mend it, or "
                    problem += f"choose one of its keys ({keys}), as in --labels {column}.KEY."
                else:
                    problem = f"holds an object with the keys {keys}, which is no list of tags. "
                    problem += f"Name the key that holds the tag, as in --labels {column}.KEY."
                problems[kind] = column, problem
                break
        return problems

    def _unread_rows(
        self, problems: dict[int, tuple[str, str]], *, may_refuse: bool
    ) -> dict[int, str]:
        def error(row: int) -> InputError:
            return self._table.error(row, *problems[self._kinds[row]])

        rows = np.flatnonzero(np.isin(self._kinds, list(problems))).tolist() if problems else []
        if may_refuse and len(rows) > _MOST_UNREAD * len(self._kinds):
            raise error(rows[0])
        return {row: str(error(row)) for row in rows}


def _are_lists(cells: list[Cell]) -> bool:
    """Whether new tags are written as a list, in a format that can also spell one in a string."""
    has_strings = any(isinstance(cell, str) and cell.strip() for cell in cells)
    return any(isinstance(cell, list) for cell in cells) or not has_strings


def _model_objects(objects: list[TagObject], key: str) -> dict[str, Cell]:
    """The object with which each tag is added: what belongs to the tag, such as its colour.

    A key whose value differs between two uses of some tag, such as a date, is left out.
    """
    first: dict[str, TagObject] = {}
    varying: set[str] = set()
    for tag in objects:
        model = first.setdefault(_name(name_in(tag, key)), tag)
        varying.update(varying_keys(model, tag))
    varying.discard(key)
    return {name: without_keys(model, varying) for name, model in first.items()}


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
