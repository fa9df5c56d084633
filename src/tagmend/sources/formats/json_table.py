"""JSON Lines, and JSON lists of objects."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypeAlias

from tagmend.data import limits
from tagmend.errors import InputError
from tagmend.sources.formats.json_editing import ListLayout, Style, list_layouts, with_value
from tagmend.sources.formats.json_text import Found
from tagmend.sources.formats.pieces import in_batches
from tagmend.sources.formats.table import Cell, Changes, TextTable
from tagmend.sources.formats.text_file import TextFile
from tagmend.sources.formats.tree_places import Route
from tagmend.sources.formats.trees import FoundRows

# For each key, the shape of the objects under it; None if it holds anything else.
Shape: TypeAlias = dict[str, "Shape | None"]

_MOST_SHARED_LISTS = 50_000
_MODEL_ROWS = 200  # Whose lists show how a new one is laid out.


@dataclass
class JsonTable(TextTable):
    """The keys are the columns; those of an inner object are named like `meta.source`."""

    holds_lists = True

    routes: dict[str, Route] = field(default_factory=dict)
    rows_are_lists: bool = False  # Whether a row is nothing but its list of tags.
    is_one_list: bool = True  # Whether the rows follow each other, with nothing between them.
    _lists: dict[tuple[str, ...], list[str]] = field(default_factory=dict, repr=False)
    _layouts: dict[Route, list[ListLayout]] = field(default_factory=dict, repr=False)

    def _patched(self, record: str, cells: Mapping[str, Cell]) -> str:
        for column, value in cells.items():
            route = self.route_of(column)
            if value is None and column in self.roles.label_names:
                # This file denies a label by leaving its key out, and spaCy can't read a null.
                route, flags = route[:1], json.loads(record)[route[0]]
                value = {key: flags[key] for key in flags if key != self.routes[column][1]}
            record = self._with_value(record, route, value)
        return record

    def show_place(self, found: FoundRows) -> None:
        """For rows that were found within a tree."""
        place = found.place
        self.rows_at = place.path if place.steps or found.key_column else None
        self.notes += found.notes()
        self.is_one_list = found.key_column is None and len({r[:-1] for r, _ in place.rows}) == 1
        self.roles.key = found.key_column
        if place.is_of_lists:
            self.rows_are_lists = True
            self.has_room = False
        if found.key_column is not None:
            self.roles.refusals[found.key_column] = (
                f"{self.file.path}: {found.key_column!r} holds the rows' keys, which aren't tags."
            )

    def can_replace_rows(self) -> bool:
        return self.is_one_list and super().can_replace_rows()

    def route_of(self, column: str) -> Route:
        """A key that this file lacks, but another shard has, goes into its object here too."""
        if self.rows_are_lists:
            return ()
        outer, dot, key = column.partition(".")
        if column not in self.routes and dot and any(r[0] == outer for r in self.routes.values()):
            return outer, key
        return self.routes.get(column, (column,))

    def _with_value(self, record: str, route: Route, value: Any) -> str:
        others = self._list_layouts(route) if isinstance(value, list) else []
        return with_value(record, route, value, self._style(record, others))

    def _style(self, record: str, others: Sequence[ListLayout] = ()) -> Style:
        ascii_only = not self.file.encoding.startswith("utf")
        return Style.of(record, ascii_only=ascii_only, others=others)

    def _list_layouts(self, route: Route) -> list[ListLayout]:
        if self.format.startswith("JSON Lines"):  # It has no layout, and may be huge.
            return []
        if route not in self._layouts:
            cells = self.columns.get(".".join(map(str, route)))
            rows = (row for row in range(len(self)) if cells is None or cells[row])
            records = (self.file.text[slice(*self.spans[row])] for row in islice(rows, _MODEL_ROWS))
            self._layouts[route] = list_layouts(records, route)
        return self._layouts[route]

    def record(self, row: int) -> dict[str, Any]:
        return json.loads(self.file.text[slice(*self.spans[row])])

    def with_records(self, changes: Changes, added: Mapping[int, list[dict[str, Any]]]) -> bytes:
        """Like `rewritten`, but also puts further objects after some rows."""
        text, edits = self.file.text, self._edits(changes)
        between = "\r\n" if "\r\n" in text else self.file.line_end
        between = between if self.format == "JSON Lines" else f",{between}"
        for row, records in added.items():
            start, end = self.spans[row]
            spelled = map(self._style(text[start:end]).on_one_line, records)
            edits[end, end] = "".join(between + record for record in spelled)
        return self.file.edited(edits)

    def add_records(self, records: Sequence[dict[str, Any]]) -> None:
        """Give the columns the values of the last rows, which `lines` has already."""
        keys = dict.fromkeys(chain(self.columns, chain.from_iterable(records)))
        self._check_size(len(keys))
        for key in keys:
            if key not in self.columns:
                self.columns[key] = [None] * (len(self) - len(records))
            self.columns[key] += _sharing_lists(
                [record.get(key) for record in records], self._lists
            )

    def flatten(self, shape: Shape) -> None:
        """Replace the columns of whole objects with those of their keys."""
        outer, routes, self.columns = self.columns, list(_routes(shape)), {}
        self._check_size(len(routes))
        for route in routes:
            name = ".".join(route)
            if len(route) == 1 or name not in self.columns:
                cells = outer.get(route[0]) or [None] * len(self)
                for key in route[1:]:
                    cells = [cell.get(key) if cell else None for cell in cells]
                self.columns[name], self.routes[name] = cells, route

    def _check_size(self, n_columns: int) -> None:
        # Objects that each have keys of their own would fill a table that is square in the rows.
        limits.check_expansion(self.file.path, self.file.length, 8 * len(self) * n_columns)


def shape_of(columns: Mapping[str, Sequence[Cell]], earlier: Shape | None = None) -> Shape:
    """The shape of `columns`. An `earlier` one, of the rows before them, is extended."""
    shape = {} if earlier is None else earlier
    for key, cells in columns.items():
        inner = shape.setdefault(key, {})
        if inner is None or not set(map(type, cells)) <= {dict, type(None)}:
            shape[key] = None
            continue
        values = defaultdict(list)
        for name, value in chain.from_iterable(cell.items() for cell in cells if cell):
            values[name].append(value)
        shape_of(values, inner)
    return shape


def read_json_tables(file: TextFile, name: str, objects: Iterable[Found]) -> Iterable[JsonTable]:
    """Every table has the columns of the whole file."""
    nested = file.tables(lambda: (_gathered(file, name, rows) for rows in file.pieces(objects)))
    shape: Shape = {}
    n_rows = 0
    for table in nested:
        shape_of(table.columns, shape)
        n_rows += len(table)
    if n_rows == 1 and all(isinstance(cell, list | dict) for (cell,) in table.columns.values()):
        raise InputError(
            f"{file.path}: this is a single object that holds whole columns. Save one "
            "object for each row, as pandas does with orient='records'."
        )

    def finished(table: JsonTable) -> JsonTable:
        table.flatten(shape)
        return table

    return file.tables(lambda: map(finished, nested))


def _gathered(file: TextFile, name: str, objects: Iterable[Found]) -> JsonTable:
    table = JsonTable(file, name)
    for records, lines, spans in in_batches(objects):
        table.lines.extend(lines)
        table.spans.extend(spans)
        table.add_records(records)
    return table


def _sharing_lists(cells: list[Cell], known: dict[tuple[str, ...], list[str]]) -> Iterable[Cell]:
    """Equal lists of tags as one object, since each would take more room than a short text."""
    if set(map(type, cells)) == {list} and set(map(type, chain.from_iterable(cells))) == {str}:
        if len(known) > _MOST_SHARED_LISTS:
            known.clear()
        return map(known.setdefault, map(tuple, cells), cells)
    return cells


def _routes(shape: Shape) -> Iterator[tuple[str, ...]]:
    for key, inner in shape.items():
        yield from ((key, *route) for route in _routes(inner)) if inner else [(key,)]
