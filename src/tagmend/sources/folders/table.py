"""A folder of documents as a table: a row for each file, and a column for each key."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from tagmend import progress
from tagmend.data import limits
from tagmend.errors import InputError
from tagmend.sources.column_names import plain
from tagmend.sources.folders import keys
from tagmend.sources.folders.documents import KIND_OF_SUFFIX, MARKDOWN, Document, Parts
from tagmend.sources.folders.many_files import ManyFiles
from tagmend.sources.folders.markup import without_markup
from tagmend.sources.folders.syntax.entries import Route
from tagmend.sources.formats.file import File
from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import Cell, Changes, Rewritten
from tagmend.wording import counted, listed

ABOUT_THE_FOLDER = re.compile(
    r"(?i)(.*/)?(readme|licen[sc]e|changelog|contributing|code_of_conduct)\.\w+"
)

_FILE, _TITLE, _BODY = "file", "title", "body"
_MOST_FAULTS_SHOWN = 10
_PROSE_WORDS = 3
_SEEMS_TAGGED = re.compile(rb"""(?im)^[\s{]*["']?tags["']?\s*[:=]\s*[-\[]""")
_HEADING = re.compile(r"\s*# ")


@dataclass
class FolderTable(ManyFiles):
    holds_lists = True

    documents: list[Document] = field(default_factory=list, repr=False)
    routes: dict[str, Route] = field(default_factory=dict)  # Of the columns that are keys.

    def as_read(self) -> dict[Path, bytes]:
        return {document.path: document.stored for document in self.documents}

    def place(self, row: int) -> str:
        return str(self.documents[row].path)

    def error(self, row: int, column: str, problem: str) -> InputError:
        line = self.documents[row].line_of(self.routes.get(column, ()))
        return InputError(f"{self.place(row)}, line {line}: the key {column!r} {problem}")

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        raise InputError(
            f"{self.file.path}: in a folder, only tags that are listed by name can be written. "
            "Name the key of that list with --labels."
        )


@dataclass(slots=True)
class _Row:
    document: Document
    cells: dict[Route, Cell]
    body: str


def read_documents(
    path: Path, root: Path, names: list[str], encoding: str | None
) -> tuple[FolderTable, list[str]]:
    """The table, and those of `names` that turn out to be of another kind than the rows."""
    rows, broken = _read_all(root, names, encoding)
    rows_with = defaultdict(set)
    for k, row in enumerate(rows):
        for route, cell in row.cells.items():
            if keys.rank_as_tags(route) is not None and keys.holds_tags(cell):
                rows_with[route].add(k)
    tag_keys = keys.tag_keys(rows_with)
    tagged = set[int]().union(*(rows_with[route] for route in tag_keys))

    # A site has settings and data beside its pages. Files of those kinds count only with tags.
    kinds = Counter(rows[k].document.kind for k in sorted(tagged)) or Counter(map(_kind, names))
    kind = kinds.most_common(1)[0][0]
    _refuse([e for d, e in broken if d.kind == kind or _SEEMS_TAGGED.search(d.stored)])
    ours = [(k, row) for k, row in enumerate(rows) if row.document.kind == kind or k in tagged]
    has_text = any(_has_text(row) for _, row in ours)
    kept, empty = [], []
    for k, row in ours:
        if k in tagged or (_has_text(row) if has_text else row.cells):
            kept.append(row)
        else:
            empty.append(row.document.name)

    table = _table(path, root, kept, tag_keys)
    table.format = " and ".join(dict.fromkeys([kind, *kinds])) + " files"
    if empty:
        files = f"{counted(len(empty), 'file')} without text or tags"
        table.notes.append(f"Left out {files}: {listed(empty, 3)}.")
    return table, sorted(set(names) - {row.document.name for _, row in ours})


def _read_all(
    root: Path, names: list[str], encoding: str | None
) -> tuple[list[_Row], list[tuple[Document, InputError]]]:
    rows, broken, size = [], [], 0
    with progress.step(f"Reading {counted(len(names), 'file')}", len(names)) as advance:
        for name in names:
            with open(os.path.join(root, name), "rb") as file:  # noqa: PTH118, PTH123 (quicker)
                size += os.fstat(file.fileno()).st_size
                limits.check_memory(f"Reading {root}", 4 * size)
                document = Document(root, name, _kind(name), file.read(), encoding)
            try:
                parts = document.parts()
                values = document.values(parts)
            except InputError as error:
                broken.append((document, error))
            else:
                is_page = parts.syntax is not None or not ABOUT_THE_FOLDER.fullmatch(name)
                if isinstance(values, dict) and is_page:
                    rows.append(_row(document, parts, values))
            advance()
    return rows, broken


def _row(document: Document, parts: Parts, values: dict[str, Any]) -> _Row:
    cells, body = dict(keys.flattened(values)), parts.tail[parts.body_start :]
    for key, value in values.items():
        if type(value) is str and keys.PROSE.fullmatch(plain(key)):
            cells[key,] = without_markup(value)
    text = body and without_markup(body)
    if text and not _HEADING.match(body) and not any(map(keys.TITLE.fullmatch, map(plain, values))):
        # As in Obsidian, a note without a title is known by the name of its file.
        stem = PurePosixPath(_id(document.name)).stem
        cells[_TITLE,] = None if stem in ("index", "_index") else re.sub("[-_]", " ", stem)
    return _Row(document, cells, text)


def _has_text(row: _Row) -> bool:
    return bool(row.body) or any(
        cell.strip() and (_is_text(route) or len(cell.split(None, _PROSE_WORDS)) >= _PROSE_WORDS)
        for route, cell in row.cells.items()
        if type(cell) is str
    )


def _is_text(route: Route) -> bool:
    name = plain(route[0])
    return len(route) == 1 and bool(keys.TITLE.fullmatch(name) or keys.PROSE.fullmatch(name))


def _table(path: Path, root: Path, rows: list[_Row], tag_keys: list[Route]) -> FolderTable:
    documents = [row.document for row in rows]
    file = File(path, None, b"", sum(len(document.stored) for document in documents))
    table = FolderTable(file, "", root=root, documents=documents, has_room=False)
    table.lines = numbers([1] * len(rows))
    routes = dict.fromkeys(route for row in rows for route in row.cells)
    limits.check_expansion(path, file.size, 8 * len(rows) * len(routes))
    cells: dict[Route, list[Cell]] = {route: [None] * len(rows) for route in routes}
    for k, row in enumerate(rows):
        for route, cell in row.cells.items():
            cells[route][k] = cell

    table.columns[_FILE] = [_id(document.name) for document in documents]
    if has_bodies := any(document.kind == MARKDOWN for document in documents):
        table.columns[_BODY] = [row.body for row in rows]
    name_of = {}
    for route in routes:
        name = ".".join(route)
        while name in table.columns:
            name = f"meta.{name}"
        table.columns[name], table.routes[name], name_of[route] = cells[route], route, name

    # The order must not depend on which files there are, since a row's key hashes its text.
    texts = sorted(
        (r for r in routes if _is_text(r) and not any(type(c) in (list, dict) for c in cells[r])),
        key=lambda route: (not keys.TITLE.fullmatch(plain(route[0])), _is_long(route), route),
    )
    table.roles.id = _FILE
    table.roles.text = [name_of[route] for route in texts] + [_BODY] * has_bodies or None
    table.roles.labels = [name_of[route] for route in tag_keys] or None
    return table


def _is_long(route: Route) -> bool:
    return plain(route[0]) in ("body", "content", "text", "answer")


def _refuse(errors: list[InputError]) -> None:
    """All at once, so that nobody has to find a dozen broken files one run at a time."""
    messages = list(dict.fromkeys(map(str, errors)))
    if len(messages) == 1:
        raise errors[0]
    if messages:
        head = f"{len(messages):,} files are broken. Mend them, or leave them out with a pattern:"
        raise InputError("\n  ".join([head, *messages[:_MOST_FAULTS_SHOWN]]))


def _kind(name: str) -> str:
    return KIND_OF_SUFFIX[name[name.rfind(".") :].lower()]


def _id(name: str) -> str:
    """The same on every system: macOS may split the accents off a name's letters."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
