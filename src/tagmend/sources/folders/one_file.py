"""One YAML or TOML file that holds many rows, wherever in it they stand."""

from bisect import bisect_right
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tagmend.data.tag_cells import Unreadable
from tagmend.errors import InputError, error_at
from tagmend.sources.column_names import TAG_LIKE, named
from tagmend.sources.folders.sniffing import sample_of
from tagmend.sources.folders.syntax.editing import Unchangeable, hides_tags, with_values
from tagmend.sources.folders.syntax.entries import LINE_END, Entry, Syntax, SyntaxFault
from tagmend.sources.folders.syntax.toml_json import JSON, TOML
from tagmend.sources.folders.syntax.yaml_text import YAML
from tagmend.sources.formats.file import format_suffix
from tagmend.sources.formats.json_table import JsonTable, shape_of
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.table import Cell, Changes, Rewritten
from tagmend.sources.formats.text_file import CONFLICT, CONFLICT_MARK, TextFile, read_text_file
from tagmend.sources.formats.tree_places import NAMED_TAGS, Place, Route, sign_of_tags
from tagmend.sources.formats.trees import find_rows, holds_rows, refuse_without_rows
from tagmend.sources.tags.flag_columns import flag_share

_SYNTAX_OF_SUFFIX = {".yaml": YAML, ".yml": YAML, ".toml": TOML}
_BROKEN = object()
_HIDDEN = "YAML takes all after a # for a comment. Put such a tag in quotes."


@dataclass(kw_only=True)
class TreeTable(JsonTable):
    """Its columns are made as those of JSON are."""

    syntax: Syntax
    row_routes: list[Route] = field(default_factory=list)

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        values: dict[Route, Cell] = {}
        cell_at: dict[Route, tuple[int, str]] = {}
        for row, cells in changes.items():
            for column, value in cells.items():
                if value is None or (flag_share([value]) and flag_share(self.columns[column])):
                    problem = f"says yes or no. In {self.format}, only listed tags are written."
                    raise self.error(row, column, problem)
                route = (*self.row_routes[row], *self.route_of(column))
                values[route] = value
                cell_at[route] = row, column
        text = self.file.text
        try:
            new = with_values(text, self.syntax, values)
        except Unchangeable as refusal:
            problem = (
                "can't be changed here without changing something else, such as a row that refers "
                "to it. Nothing was written. Make this change by hand."
            )
            raise self.error(*cell_at[refusal.route], problem) from None
        return {self.file.path: [self.file.edited({(0, len(text)): new})]}


def read_one_file(path: Path, layout: Layout) -> TreeTable | None:
    """None unless `path` is a YAML or TOML file of many rows. It may be one row itself."""
    syntax = _SYNTAX_OF_SUFFIX.get(format_suffix(path))
    if syntax is None or layout.format is not None or not path.is_file():
        return None
    file = read_text_file(path, layout.encoding)
    try:
        root = _loaded(syntax, file.text)
    except SyntaxFault as fault:
        raise _syntax_error(file, syntax, fault) from None
    is_row = type(root) is dict and not holds_rows(path, root)
    if is_row and layout.rows is None:
        return None
    layout.check_applies(path, "tree", syntax.name, is_text=True)
    found = find_rows(path, root, layout.rows, layout.usual_rows)
    if found is None:
        refuse_without_rows(path, root)

    table = TreeTable(file, syntax.name, has_room=False, syntax=syntax)
    entries = syntax.entries(file.text)
    line_starts = [0, *(end.end() for end in LINE_END.finditer(file.text))]
    for route, _ in found.place.rows:
        table.row_routes.append(route)
        table.lines.append(bisect_right(line_starts, _start_of(route, entries)))
    table.add_records([record for _, record in found.records()])
    table.flatten(shape_of(table.columns))
    table.show_place(found)
    table.is_one_list = False  # Rows can't be copied or deleted here.
    _mark_hidden_tags(table, entries)
    return table


def is_tree_file(path: Path) -> bool:
    return format_suffix(path) in _SYNTAX_OF_SUFFIX


def files_of_rows(root: Path, names: list[str], layout: Layout) -> list[str]:
    """Those of a folder's data files that each list many rows, if most of them do.

    Otherwise each file is one row, and there are none.
    """
    sample = sample_of(names)
    found = [_rows_in(root / name, layout) for name in sample]
    tagged = [rows for rows in found if rows and (layout.rows or rows.sign_of_tags == NAMED_TAGS)]
    # A list within a record may be only a part of it, but a file that is a list is no record.
    tagged = tagged or [rows for rows in found if rows and rows.is_in_a_list]
    if 2 * len(tagged) < len(sample) or not tagged:
        return []
    keys = {key for rows in tagged for record in rows.sample for key in record}

    def has_such_rows(name: str) -> bool:
        rows = _rows_in(root / name, layout)
        if rows is None:
            return False
        shared = {key: value for key, value in rows.sample[0].items() if key in keys}
        is_one_entry = len(rows.rows) == 1 and sign_of_tags(shared, 1) == NAMED_TAGS
        return is_one_entry or 2 * len(shared) >= len(rows.sample[0])

    # A broken file is among them, so that it is reported.
    return [
        name for name in names if has_such_rows(name) or _root_of(root / name, layout) is _BROKEN
    ]


def are_entries_under_names(root: Path, names: list[str], layout: Layout) -> bool:
    """Whether each file has one tagged entry, under a key that is its name and so its own."""
    sample = sample_of(names)
    contents = [_root_of(root / name, layout) for name in sample]
    entries = [next(iter(one.items())) for one in contents if type(one) is dict and len(one) == 1]
    keys = {
        key
        for key, entry in entries
        if type(entry) is dict and sign_of_tags(entry, 1) == NAMED_TAGS
    }
    return len(keys) > 1 and 2 * len(keys) > len(sample)


def _rows_in(path: Path, layout: Layout) -> Place | None:
    root = _root_of(path, layout)
    with suppress(InputError):
        if type(root) is list or (type(root) is dict and sign_of_tags(root, 1) < NAMED_TAGS):
            found = find_rows(path, root, layout.rows)
            return found.place if found else None
    return None


def _root_of(path: Path, layout: Layout) -> Any:
    syntax = _SYNTAX_OF_SUFFIX.get(format_suffix(path), JSON)
    try:
        return _loaded(syntax, read_text_file(path, layout.encoding).text)
    except SyntaxFault:
        return _BROKEN
    except InputError:  # It is empty, say.
        return None


def _loaded(syntax: Syntax, text: str) -> Any:
    root = syntax.load(text)
    return list(root) if isinstance(root, list) else root  # Also for several YAML documents.


def _syntax_error(file: TextFile, syntax: Syntax, fault: SyntaxFault) -> InputError:
    for text, line, _ in file.lines():
        if text.startswith(CONFLICT_MARK):
            return error_at(file.path, line, CONFLICT)
    return error_at(file.path, fault.line, f"this isn't valid {syntax.name}: {fault.problem}.")


def _start_of(route: Route, entries: Mapping[Route, Entry]) -> int:
    """A row within an alias stands where the alias does."""
    while route and route not in entries:
        route = route[:-1]
    entry = entries.get(route)
    if entry is None:
        return 0
    return entry.key[0] if route and isinstance(route[-1], str) else entry.start


def _mark_hidden_tags(table: TreeTable, entries: Mapping[Route, Entry]) -> None:
    """`tags: #a` reads as no tags, though its author meant one."""
    text = table.file.text
    for column in named(TAG_LIKE, list(table.columns)):
        for row, route in enumerate(table.row_routes):
            entry = entries.get((*route, *table.route_of(column)))
            if entry and hides_tags(text, entry):
                typed = text[entry.key[1] : entry.end + 60].partition("#")[2].split(None, 1)[0]
                table.columns[column][row] = Unreadable(f"#{typed}", _HIDDEN)
