"""Reads what each tag means from a table, a mapping or a folder."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

import yaml

from tagmend.data.dataset import Dataset
from tagmend.data.definitions import Definition, LabelFinder, defined_by, of_dict
from tagmend.errors import InputError, error_at, warn
from tagmend.sources.column_names import plain
from tagmend.sources.folders.documents import KIND_OF_SUFFIX, MARKDOWN, Document
from tagmend.sources.folders.listing import list_files
from tagmend.sources.folders.markup import without_markup
from tagmend.sources.formats import read_table
from tagmend.sources.formats.file import format_suffix, read_file
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.table import Table, cell_text
from tagmend.wording import counted, listed

Definitions: TypeAlias = Mapping[str, str] | str | os.PathLike[str] | None

# The usual names of keys and columns, in order of preference.
_NAMES = ("tag", "label", "tag_name", "label_name", "name", "title", "term", "category", "class")
_MEANINGS = ("definition", "description", "meaning", "summary", "excerpt", "desc", "about", "text")
_ALIASES = ("aliases", "alias", "synonyms", "synonym", "alt_labels", "alt_label", "altlabel")
_PARENTS = ("parents", "parent", "broader", "parent_tag")
_WRAPPERS = ("tags", "labels", "definitions", "categories")
_MOST_WORDS_IN_A_HEADER = 2
_MOST_ROWS_OF_A_HEADER = 3
_FORMS = (
    "Give a table with the columns tag and definition, a YAML or JSON mapping from each tag to "
    "its definition, a list of tags, or a folder with a file for each tag."
)


def with_definitions(data: Dataset, definitions: Definitions, *, warns: bool = True) -> Dataset:
    """`data` with the definitions, and with an empty label for each tag that it doesn't use."""
    if definitions is None:
        return data
    if isinstance(definitions, Mapping):
        return defined_by(data, of_dict(definitions), warns=warns)
    if not isinstance(definitions, str | os.PathLike):
        raise InputError("definitions must be a dict from each tag to its definition, or a path.")
    path, labels = Path(definitions), LabelFinder(data.label_names)
    found = list(_of_folder(path) if path.is_dir() else _of_file(path, labels))
    if not found:
        raise InputError(f"{path} holds no definitions. {_FORMS}")
    return defined_by(data, found, str(path), warns=warns)


def _of_file(path: Path, labels: LabelFinder) -> Iterator[Definition]:
    kind = KIND_OF_SUFFIX.get(format_suffix(path))
    if kind is None:
        yield from _of_table(path, labels)
        return
    if kind == MARKDOWN:
        raise InputError(f"{path}: one Markdown file can't define several tags. {_FORMS}")
    document = Document(path.parent, path.name, kind, read_file(path)[1], None)
    parts = document.parts()
    values = document.values(parts)
    _refuse_repeated_keys(path, parts.fields)
    if isinstance(values, dict) and len(values) == 1:
        ((key, inner),) = values.items()
        is_wrapped = isinstance(inner, dict | list) and _field(inner, _MEANINGS) is None
        values = inner if is_wrapped and str(key).lower() in _WRAPPERS else values
    if isinstance(values, dict):
        yield from _of_mapping(values, str(path))
        return
    for number, record in enumerate(values if isinstance(values, list) else [], 1):
        place = f"{path}, entry {number}"
        name = _field(record, _NAMES) if isinstance(record, Mapping) else record
        yield _entry([name], _field(record, _MEANINGS), place, record)


def _refuse_repeated_keys(path: Path, text: str) -> None:
    """A parser would keep the last of two definitions without a word."""
    with suppress(yaml.YAMLError):  # TOML's own parser refuses them.
        root = yaml.compose(text, yaml.CBaseLoader)
        inner = [value for _, value in root.value] if isinstance(root, yaml.MappingNode) else []
        for node in (root, *inner):
            seen = set()
            for key, _ in node.value if isinstance(node, yaml.MappingNode) else []:
                if (name := str(key.value)) in seen:
                    line = key.start_mark.line + 1
                    raise error_at(path, line, f"{name!r} stands twice. Keep one.")
                seen.add(name)


def _of_mapping(mapping: Mapping[Any, Any], source: str) -> Iterator[Definition]:
    for key, value in mapping.items():
        place = f"{source}, under {listed([key])}"
        if not isinstance(value, Mapping):
            yield _entry([key], value, place)
        elif value and _field(value, (*_MEANINGS, *_NAMES, *_ALIASES, *_PARENTS)) is None:
            raise InputError(f"{place}: there is no key 'definition' or 'description'. Add one.")
        else:
            yield _entry([key, _field(value, _NAMES)], _field(value, _MEANINGS), place, value)


def _of_folder(folder: Path) -> Iterator[Definition]:
    for name in list_files(folder, with_ignored=True).names:
        file = PurePosixPath(name)
        kind = {**KIND_OF_SUFFIX, ".txt": MARKDOWN}.get(file.suffix.lower())
        # A site generator keeps the page of a tag in TAG/_index.md.
        stem = file.parent.name if file.stem in ("index", "_index") else file.stem
        if kind is None or stem.lower() in ("", "readme", "license"):
            continue
        document = Document(folder, name, kind, read_file(folder / name)[1], None)
        parts = document.parts()
        values = document.values(parts)
        text = _field(values, _MEANINGS) if isinstance(values, dict) else values
        if kind == MARKDOWN and not text:
            text = parts.tail[parts.body_start :]
        text = without_markup(text) if isinstance(text, str) else text
        yield _entry([_field(values, _NAMES), stem], text, str(document.path), values)


def _of_table(path: Path, labels: LabelFinder) -> Iterator[Definition]:
    table = _table_in(path)
    header = list(table.columns)
    columns = list(table.columns.values())
    first = 0
    if not _is_header(header):
        columns = [cells for cells in columns if any(map(cell_text, cells))]
        heights = range(min(len(table), _MOST_ROWS_OF_A_HEADER))
        rows = [[cell_text(cells[row]) for cells in columns] for row in heights]
        if first := next((n for n, row in enumerate(rows, 1) if _is_header(row)), 0):
            header = rows[first - 1]
        else:
            header, first = _guessed_header(path, columns, labels)
    for row in range(first, len(table)):
        record = {name: cells[row] for name, cells in zip(header, columns, strict=True)}
        tag, text = _named_columns(header)
        meaning = None if text is None else columns[text][row]
        yield _entry([columns[tag][row]], meaning, table.place(row), record)


def _table_in(path: Path) -> Table:
    """With its header if that has the usual names. Otherwise the first row may be a definition."""
    suffix = format_suffix(path)
    if suffix in (".jsonl", ".ndjson", ".parquet"):
        return read_table(path, Layout())
    kind = None if suffix in (".xlsx", ".xlsm") else "csv"
    with suppress(InputError):
        table = read_table(path, Layout(header=True, format=kind))
        if _is_header(list(table.columns)):
            return table
    table = read_table(path, Layout(header=False, format=kind))
    table.columns = {str(n): cells for n, cells in enumerate(table.columns.values())}
    return table


def _is_header(row: list[str]) -> bool:
    tag, text = _named_columns(row)
    has_relations = not {*map(plain, row)}.isdisjoint(_ALIASES + _PARENTS)
    return tag is not None and (text is not None or has_relations)


def _named_columns(header: list[str]) -> tuple[Any, Any]:
    position = {name: number for number, name in enumerate(header)}
    return _field(position, _NAMES), _field(position, _MEANINGS)


def _guessed_header(
    path: Path, columns: list[list[Any]], labels: LabelFinder
) -> tuple[list[str], int]:
    """Names for the columns, and the first row to read."""
    if len(columns) == 1:
        corner = cell_text(columns[0][0])
        has_header = plain(corner) in _NAMES + _WRAPPERS and labels.find([corner]) is None
        return ["tag"], int(has_header)
    if len(columns) != 2:
        raise InputError(
            f"{path} has {counted(len(columns), 'column')}, and none are called tag and "
            f"definition. {_FORMS}"
        )
    hits = [sum(labels.find([cell_text(c)]) is not None for c in cells) for cells in columns]
    tags, texts = (0, 1) if hits[0] >= hits[1] else (1, 0)
    top = [cell_text(cells[0]) for cells in columns]
    is_short = len(top[texts].split()) <= _MOST_WORDS_IN_A_HEADER
    is_named = bool({*map(plain, top)} & {*_NAMES, *_MEANINGS})
    has_header = (is_short or is_named) and labels.find([top[tags]]) is None
    if has_header and not is_named:
        warn(
            f"{path}: {listed(top)} is taken for the header, and not for a definition. To leave "
            "no doubt, start the file with a header of tag and definition."
        )
    return (["tag", "definition"] if tags == 0 else ["definition", "tag"]), int(has_header)


def _field(record: Any, keys: Sequence[str]) -> Any:
    """The value under the first of the `keys` that the record has, in any spelling."""
    if not isinstance(record, Mapping):
        return None
    values = {plain(str(key)): value for key, value in record.items()}
    return next((values[key] for key in keys if values.get(key) is not None), None)


def _entry(names: list[Any], text: Any, place: str, record: Any = None) -> Definition:
    spelled = (cell_text(name) for name in names if not isinstance(name, list | dict))
    aliases = _several(_field(record, _ALIASES), "[,;|\n]")
    parents = _several(_field(record, _PARENTS), "[;|\n]")
    return Definition.of(spelled, text, place)._replace(aliases=aliases, parents=parents)


def _several(value: Any, separator: str) -> tuple[str, ...]:
    """The names in a list, or in a text that holds one or more."""
    if isinstance(value, str):
        value = re.split(separator, value)
    items = value if isinstance(value, list) else [value]
    names = (cell_text(item).strip() for item in items if type(item) in (str, int))
    return tuple(filter(None, names))
