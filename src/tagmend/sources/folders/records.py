"""Reads each document into its keys, its text and the tags in its body."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from tagmend import progress
from tagmend.data import limits
from tagmend.data.labels import tag_key
from tagmend.errors import InputError, error_at
from tagmend.sources.column_names import plain
from tagmend.sources.folders import keys
from tagmend.sources.folders.documents import MARKDOWN, Document, kind_of
from tagmend.sources.folders.front_matter import (
    HEADERS_OF_SUFFIX,
    AnySyntax,
    Parts,
    second_front_matter,
    unknown_front_matter,
    unknown_tags,
)
from tagmend.sources.folders.inheritance import Defaults
from tagmend.sources.folders.inline_tags import Body
from tagmend.sources.folders.markup import without_directives, without_markup
from tagmend.sources.folders.sites import VAULT, Site, find_site, generator_by_pages
from tagmend.sources.folders.syntax.entries import Keys, Syntax
from tagmend.sources.folders.syntax.headers import LOGSEQ, Header
from tagmend.sources.formats.table import Cell
from tagmend.wording import counted

TITLE = "title"
_HEADING = re.compile(r"\s*# ")
_WIKI_LINK = re.compile(rb"(?<![\w\]])\[\[\w[^\[\]\n]*+\]\]")
_POST_KEYS = {"title", "layout", "permalink", "slug"}


@dataclass(slots=True)
class Record:
    """
    Attributes:
        values: its keys as they are nested. None if the file holds something else, like a list.
        cells: its keys as columns, with their markup taken out.
        has_own_text: whether a page says more than the name of its file.
        inline: the tags in the body of a note.
        fault: why it can't be read, if it can't.
    """

    document: Document
    syntax: AnySyntax | None = None
    values: dict[str, Any] | None = field(default_factory=dict)
    cells: dict[Keys, Cell] = field(default_factory=dict)
    body: str = ""
    has_own_text: bool = False
    inline: list[str] = field(default_factory=list)
    defaults: list[Defaults] = field(default_factory=list)
    fault: InputError | None = None
    was_opened: bool = True


def read_records(root: Path, names: list[str], encoding: str | None) -> tuple[list[Record], Site]:
    site = find_site(root)
    records = []
    size = 0
    with progress.step(f"Reading {counted(len(names), 'file')}", len(names)) as advance:
        for name in names:
            kind = kind_of(name)
            is_note = site.generator == VAULT and kind == MARKDOWN
            try:
                with open(os.path.join(root, name), "rb") as file:  # noqa: PTH118, PTH123 (quicker)
                    size += os.fstat(file.fileno()).st_size
                    limits.check_memory(f"Reading {root}", 4 * size)
                    stored = file.read()
            except OSError as error:
                fault = InputError(f"{root / name}: {error.strerror}. Check its permissions.")
                document = Document(root, name, kind, b"", encoding)
                records.append(replace(_unread(document, fault), was_opened=False))
            else:
                records.append(_record(Document(root, name, kind, stored, encoding, is_note)))
            advance()
    if site.generator is not None:
        return records, site

    pages = {r.document.name: r.values or {} for r in records if r.document.is_page}
    if generator := generator_by_pages(root, pages):
        return records, Site(generator)
    if not _are_notes([record for record in records if record.document.kind == MARKDOWN]):
        return records, site
    for row, record in enumerate(records):
        if record.document.kind == MARKDOWN and record.was_opened:
            records[row] = _record(replace(record.document, is_note=True))
    return records, Site(VAULT)


def bodies_with_hashtags(records: list[Record]) -> Iterator[tuple[Record, Body]]:
    for record in records:
        if record.document.kind == MARKDOWN and (record.fault or _has_hashtag(record.body)):
            try:
                body = Body(record.document.parts().body)
            except InputError:
                continue
            if body.tags:
                yield record, body


def file_id(name: str) -> str:
    """The same on every system: macOS may split the accents off a name's letters."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def _has_hashtag(text: str) -> bool:
    return text.startswith("#") or " #" in text or "\n#" in text


def _are_notes(records: list[Record]) -> bool:
    """Whether Markdown that comes without any settings is a vault, and not a site's posts.

    Posts have a title, and notes are known by their files' names or link to each other by name.
    Some word with a # must also be used as a tag is.
    """
    n_posts = sum(not _POST_KEYS.isdisjoint(map(plain, record.values or {})) for record in records)
    n_outlines = sum(record.syntax is LOGSEQ for record in records)
    n_linked = sum(
        b"[[" in record.document.stored and bool(_WIKI_LINK.search(record.document.stored))
        for record in records
    )
    is_linked = 4 * n_linked >= len(records)
    if 4 * n_outlines > len(records) or (2 * n_posts > len(records) and not is_linked):
        return False
    listed = {
        tag_key(str(tag))
        for record in records
        for route, cell in record.cells.items()
        if keys.family(route) == keys.TAG
        for tag in (cell if isinstance(cell, list) else [cell])
    }
    return any(
        is_linked or tag.stands_apart or tag_key(tag.name) in listed
        for _, body in bodies_with_hashtags(records)
        for tag in body.tags
    )


def _record(document: Document) -> Record:
    try:
        parts = document.parts()
        values = document.values(parts)
        if not isinstance(parts.syntax, Syntax):
            _check_nothing_missed(document, parts, values)
        elif line := second_front_matter(parts.body):
            problem = "these tags are in a second front matter, which is text. Join the two."
            raise error_at(document.path, parts.line_in_body(0) + line - 1, problem)
    except InputError as error:
        return _unread(document, error)
    if not isinstance(values, dict):
        return Record(document, parts.syntax, None)

    record = Record(document, parts.syntax, values, dict(keys.flattened(values)))
    for key, value in values.items():
        if type(value) is str and keys.PROSE.fullmatch(plain(key)):
            record.cells[key,] = without_markup(value)
    if not document.is_page:
        return record

    text = parts.body
    if document.is_note:
        body = Body(text)
        record.inline = [tag.name for tag in body.tags]
        text = body.without_tags()
    above = parts.head.strip("\ufeff \t\r\n") if isinstance(parts.syntax, Header) else ""
    if above:  # It holds the title, unless it opens a comment around the header.
        text = f"{above}\n\n{text}"
    if document.kind in HEADERS_OF_SUFFIX:
        text = without_directives(text)
    record.body = without_markup(text) if text else ""
    record.has_own_text = bool(record.body)
    has_title = any(keys.TITLE.fullmatch(plain(key)) for key in values)
    if not (has_title or (above and record.body) or _HEADING.match(text)):
        record.cells[TITLE,] = _title_by_name(document, record.has_own_text)
    return record


def _check_nothing_missed(document: Document, parts: Parts, values: dict[str, Any]) -> None:
    """For a page without front matter, or with only a header."""
    line = unknown_front_matter(parts.text) if parts.syntax is None else None
    has_tags = any(keys.family((key,)) in keys.TAXONOMIES for key in values)
    # In a note, a line such as `Tags: #a` is text, and front matter may go above it.
    if line is None and not has_tags and not document.is_note:
        line = unknown_tags(parts.text)
    if line is not None:
        problem = "this looks like front matter or tags in a form that isn't read."
        remedy = "Put all the page's keys together at its very top."
        raise error_at(document.path, line, f"{problem} {remedy}")


def _unread(document: Document, fault: InputError) -> Record:
    return Record(document, fault=fault)


def _title_by_name(document: Document, has_body: bool) -> str | None:
    """As in Obsidian, a note without a title is known by the name of its file."""
    path = PurePosixPath(file_id(document.name))
    if path.stem not in ("index", "_index"):
        return re.sub("[-_]", " ", path.stem)
    return None if has_body else re.sub("[-_]", " ", path.parent.name or path.stem)
