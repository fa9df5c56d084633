"""A folder of documents as a table: a row for each file, and a column for each key."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from tagmend.data import limits
from tagmend.errors import InputError
from tagmend.sources.column_names import plain
from tagmend.sources.folders import keys
from tagmend.sources.folders.documents import MARKDOWN, Document, PastLimitError
from tagmend.sources.folders.front_matter import HEADERS_OF_SUFFIX, SYNTAXES
from tagmend.sources.folders.inheritance import Inheritance
from tagmend.sources.folders.many_files import ManyFiles
from tagmend.sources.folders.records import Record, bodies_with_hashtags, file_id, read_records
from tagmend.sources.folders.sites import VAULT, Site, is_draft, takes_no_tags
from tagmend.sources.folders.sniffing import SEEMS_TAGGED
from tagmend.sources.folders.syntax.entries import Keys, Syntax, value_at
from tagmend.sources.formats.file import File
from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import Cell, Changes, Rewritten
from tagmend.wording import counted, listed

ABOUT_THE_FOLDER = re.compile(
    r"(?i)(.*/)?(readme|licen[sc]e|changelog|contributing|code_of_conduct)\.\w+"
)

_FILE = "file"
_BODY = "body"
_MOST_FAULTS_SHOWN = 10
_PROSE_WORDS = 3
# Why a file gives no row.
_OTHER_KIND = "of another kind"
_NO_PAGE = "without tags that a site doesn't build as a page, or only as a section's index"
_DRAFT = "in draft, without tags"
_EMPTY = "without text or tags"


@dataclass
class FolderTable(ManyFiles):
    holds_lists = True

    records: list[Record] = field(default_factory=list, repr=False)
    routes: dict[str, Keys] = field(default_factory=dict)  # Of the columns that are keys.
    site: Site = field(default_factory=Site)
    tagged_strays: list[str] = field(default_factory=list)  # They seem tagged, but give no row.

    def as_read(self) -> dict[Path, bytes]:
        documents = (record.document for record in self.records if record.was_opened)
        return {document.path: document.stored for document in documents}

    def paths(self) -> list[Path]:
        return [record.document.path for record in self.records]

    @cached_property
    def documents(self) -> list[Document]:
        return [record.document for record in self.records]

    def is_blank(self, column: str) -> bool:
        """Whether no file has anything that may be tags under a key, or in its stead."""
        route = self.routes.get(column, (column,))
        return not any(
            record.fault
            or value_at(record.values, route)
            or (record.inline and keys.family(route) == keys.TAG)
            or any(defaults.cells.get(keys.family(route)) for defaults in record.defaults)
            for record in self.records
        )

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


def read_documents(
    path: Path, root: Path, names: list[str], encoding: str | None
) -> tuple[FolderTable, list[str]]:
    """The table, and those of `names` that turn out to be of another kind than the rows."""
    records, site = read_records(root, names, encoding)
    givers = _inherit(root, site, records)
    records = [r for r in records if r.document.is_page or r.document.path not in givers]
    rows_with = _rows_with_tags(records)
    tag_keys = keys.tag_keys(rows_with)
    tagged = set[int]().union(*(rows_with[route] for route in tag_keys))
    # A site has settings and data beside its pages. Files of those kinds count only with tags.
    kinds = Counter(records[row].document.kind for row in sorted(tagged) or range(len(records)))
    kind = kinds.most_common(1)[0][0]

    reasons = _reasons_to_leave_out(records, kind, site, tagged, rows_with)
    kept = [record for record, reason in zip(records, reasons, strict=True) if reason is None]
    faults = [record.fault for record in kept if record.fault]
    _refuse([fault for fault in faults if not tagged or isinstance(fault, PastLimitError)])
    left_out = defaultdict(list)
    for record, reason in zip(records, reasons, strict=True):
        if reason is not None:
            left_out[reason].append(record.document.name)
    strays = left_out.pop(_OTHER_KIND, [])
    notes = [
        f"Left out {counted(len(files), 'file')} {reason}: {listed(files, 3)}."
        for reason, files in left_out.items()
    ]
    if not kept:
        if strays:
            notes.append(f"A record with a text and tags is in none of {listed(strays, 3)}.")
        raise InputError(f"{path}: no file here is a row. {' '.join(notes)}")

    table = _table(path, root, kept, tag_keys)
    table.site = site
    table.format = " and ".join(dict.fromkeys([kind, *kinds] if tagged else [kind])) + " files"
    table.notes += notes + _hashtags_passed_over(kept, site)
    return table, strays


def _inherit(root: Path, site: Site, records: list[Record]) -> set[Path]:
    """Gives the pages their defaults, and returns the files that those are from."""
    inheritance = Inheritance(root, site)
    for record in records:
        is_own_page = record.document.is_page and record.syntax is not None
        if is_own_page and not PurePosixPath(record.document.name).name.startswith("_"):
            record.defaults = inheritance.of_page(record.document.name)
    return {defaults.path for record in records for defaults in record.defaults}


def _rows_with_tags(records: list[Record]) -> dict[Keys, set[int]]:
    """For each key that is named like tags, the rows in which it is filled."""
    rows_with: dict[Keys, set[int]] = defaultdict(set)
    for row, record in enumerate(records):
        for route, cell in record.cells.items():
            if keys.rank_as_tags(route) is not None and keys.holds_tags(cell):
                rows_with[route].add(row)
    # The tags in a body or from another file count under the commonest spelling of their key.
    spelling = dict(keys.TAXONOMIES)
    for route in sorted(rows_with, key=lambda route: len(rows_with[route])):
        spelling[keys.family(route)] = route
    for row, record in enumerate(records):
        if record.inline:
            rows_with[spelling[keys.TAG]].add(row)
        for defaults in record.defaults:
            for family in keys.TAXONOMIES:
                if keys.holds_tags(defaults.cells.get(family)):
                    rows_with[spelling[family]].add(row)
    return rows_with


def _reasons_to_leave_out(
    records: list[Record],
    kind: str,
    site: Site,
    tagged: set[int],
    rows_with: dict[Keys, set[int]],
) -> list[str | None]:
    """For each file, why it gives no row, or None if it does."""
    # The user may yet name another key than the likeliest.
    any_tags = set[int]().union(*rows_with.values())
    has_text = any(_has_text(record) for record in records if record.document.kind == kind)
    paths = (PurePosixPath(record.document.name) for record in records if record.syntax)
    bundles = {path.parent for path in paths if path.name.startswith("index.")}
    has_pages = kind not in SYNTAXES
    documents = (records[row].document for row in tagged)
    tagged_places = {_place(document) for document in documents if document.is_page}

    def reason(row: int, record: Record) -> str | None:
        document = record.document
        is_ours = document.kind == kind or _place(document) in tagged_places
        if has_pages and record.syntax and document.kind in (MARKDOWN, *HEADERS_OF_SUFFIX):
            is_ours = True
        if row in tagged or (document.is_page and row in any_tags):
            return None
        if not isinstance(record.syntax, Syntax) and ABOUT_THE_FOLDER.fullmatch(document.name):
            return None if record.fault and document.stored.startswith(b"---") else _OTHER_KIND
        if record.fault:
            return None if is_ours or SEEMS_TAGGED.search(document.stored) else _OTHER_KIND
        if record.values is None or not (is_ours or document.is_page):
            return _OTHER_KIND
        if any(keys.family((key,)) == keys.TAG and value for key, value in record.values.items()):
            return None  # Its tags aren't understood, which must be said.
        if not is_ours:
            return _OTHER_KIND
        if not document.is_page:
            is_filled = _has_text(record) if has_text else bool(record.cells)
            return None if is_filled or row in any_tags else _EMPTY
        if site.generator == VAULT:
            return None
        if takes_no_tags(document.name, record.syntax is not None, bundles, site):
            return _NO_PAGE
        if is_draft(document.name, record.values):
            return _DRAFT
        is_redirect = any(plain(key).startswith("redirect") for key in record.values)
        return _EMPTY if is_redirect and not _has_text(record) else None

    reasons = [reason(row, record) for row, record in enumerate(records)]
    if None in reasons:
        return reasons
    # Whoever names nothing but drafts wants them read.
    return [None if reason == _DRAFT else reason for reason in reasons]


def _place(document: Document) -> tuple[str, str]:
    return document.name.rpartition("/")[0], document.kind


def _has_text(record: Record) -> bool:
    for key, value in (record.values or {}).items():
        if _is_text((key,)) and isinstance(value, str) and value.strip():
            return True
    strings = (cell for route, cell in record.cells.items() if not _is_text(route))
    return record.has_own_text or any(
        type(cell) is str and len(cell.split(None, _PROSE_WORDS)) >= _PROSE_WORDS
        for cell in strings
    )


def _is_text(route: Keys) -> bool:
    name = plain(route[0])
    return len(route) == 1 and bool(keys.TITLE.fullmatch(name) or keys.PROSE.fullmatch(name))


def _table(path: Path, root: Path, records: list[Record], tag_keys: list[Keys]) -> FolderTable:
    file = File(path, None, b"", sum(len(record.document.stored) for record in records))
    table = FolderTable(file, "", root=root, records=records, has_room=False)
    table.lines = numbers([1] * len(records))
    routes = dict.fromkeys([*(route for record in records for route in record.cells), *tag_keys])
    limits.check_expansion(path, file.size, 8 * len(records) * len(routes))
    cells: dict[Keys, list[Cell]] = {route: [None] * len(records) for route in routes}
    for row, record in enumerate(records):
        for route, cell in record.cells.items():
            cells[route][row] = cell

    table.columns[_FILE] = [file_id(record.document.name) for record in records]
    has_bodies = any(record.document.is_page for record in records)
    if has_bodies:
        table.columns[_BODY] = [record.body for record in records]
    name_of = {}
    for route in routes:
        name = ".".join(route)
        while name in table.columns:
            name = f"meta.{name}"
        table.columns[name] = cells[route]
        table.routes[name] = route
        name_of[route] = name

    # The order must not depend on which files there are, since a row's key hashes its text.
    texts = sorted(
        (r for r in routes if _is_text(r) and not any(type(c) in (list, dict) for c in cells[r])),
        key=lambda route: (not keys.TITLE.fullmatch(plain(route[0])), _is_long(route), route),
    )
    text_columns = [name_of[route] for route in texts]
    if has_bodies:
        text_columns.append(_BODY)
    table.roles.id = _FILE
    table.roles.text = text_columns or None
    table.roles.labels = [name_of[route] for route in tag_keys] or None
    return table


def _is_long(route: Keys) -> bool:
    return plain(route[0]) in ("body", "content", "text", "answer")


def _hashtags_passed_over(records: list[Record], site: Site) -> list[str]:
    if site.generator is not None:
        return []
    names = [
        record.document.name
        for record, body in bodies_with_hashtags(records)
        if record.document.kind == MARKDOWN and any(tag.stands_apart for tag in body.tags)
    ]
    if not names:
        return []
    return [
        f"The #words in {counted(len(names), 'page')} ({listed(names, 3)}) were read as text. If "
        "they are tags, as in Obsidian, make a folder named .obsidian beside the pages."
    ]


def _refuse(errors: list[InputError]) -> None:
    """All at once, so that nobody has to find a dozen broken files one run at a time."""
    messages = list(dict.fromkeys(map(str, errors)))
    if len(messages) == 1:
        raise errors[0]
    if messages:
        head = f"{len(messages):,} files are broken. Mend them, or leave them out with a pattern:"
        raise InputError("\n  ".join([head, *messages[:_MOST_FAULTS_SHOWN]]))
