"""The tags of a folder of documents. Each file has its own way of writing them."""

import re
from collections import Counter, defaultdict
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from tagmend.arrays import Sparse
from tagmend.data import limits
from tagmend.data.labels import UNKNOWN_TAG, from_tag_names, tag_key
from tagmend.data.tag_cells import find_style
from tagmend.errors import InputError, error_at
from tagmend.sources.folders.keys import family
from tagmend.sources.folders.neighbours import Neighbours
from tagmend.sources.folders.syntax.editing import Edit, edited
from tagmend.sources.folders.syntax.entries import Tag
from tagmend.sources.folders.syntax.lists import newline_of
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.formats.table import Cell, Rewritten
from tagmend.sources.tags.base import Tags
from tagmend.wording import counted, listed, shortened

_FEWEST_TELLING_FILES = 10
_HASHTAGS = re.compile(r"#[^\s#]+(?:\s+#[^\s#]+)+")
_QUOTED_LIST = re.compile(r"\[[^\[\]]*\]")


class FolderTags(Tags):
    """Tags by name under one key or several. A file has a list, or a string of one or more."""

    def __init__(self, table: FolderTable, columns: list[str], separator: str | None) -> None:
        for column in (column for column in columns if column not in table.routes):
            raise InputError(f"{table.file.path}: {column!r} is no key. Name a key with --labels.")
        self.columns, self._table = columns, table
        self._separators = _separators(
            [c for name in columns for c in table.columns[name]], separator
        )
        self._items = {c: [self._items_in(row, c) for row in range(len(table))] for c in columns}
        typed = {tag for rows in self._items.values() for row in rows for tag in row}
        # Obsidian lets a tag start with #, and means the same tag.
        bare = {tag_key(_text(tag)) for tag in typed} - {""}
        self._name_of = {tag: _text(tag) for tag in typed}
        for tag, name in self._name_of.items():
            if name.startswith("#") and tag_key(name[1:]) in bare:
                self._name_of[tag] = name[1:]
        limits.check_count(table.file.path, len(typed), "label", limits.MOST_LABELS)
        rows = (chain(*row) for row in zip(*self._items.values(), strict=True))
        names = [list(filter(None, map(self._name_of.__getitem__, row))) for row in rows]
        self.labels, self.notes = from_tag_names(names)
        self._numbers = {str(tag): tag for tag in typed if type(tag) is int}
        self.notes += _untagged_folders([d.name for d in table.documents], list(map(bool, names)))

    def describe(self) -> str:
        used = sorted(set(self._separators.values()) - {""})
        signs = " or ".join("spaces" if sign == " " else repr(sign) for sign in used)
        return f"{listed(self.columns)}, as lists" + f" or separated by {signs}" * bool(signs)

    def with_label(self, name: str) -> Tags:
        if name != name.strip() or not name.isprintable():
            raise ValueError("it would be read back as another tag. Choose a plainer name")
        wider = copy(self)
        wider.labels = self.labels.in_columns([*self.labels.names, name])
        return wider

    def place(self, row: int, label: str | None = None) -> tuple[Path, int]:
        """The file and the line of a row's tag. For one that it lacks, the line of the key."""
        document, routes = self._table.documents[row], self._table.routes
        for column, rows in self._items.items():
            for position, tag in enumerate(rows[row]):
                if label is not None and self._key(tag) == tag_key(label):
                    return document.path, document.line_of(routes[column], position)
        return document.path, max(document.line_of(routes[column]) for column in self.columns)

    def rewritten(self, Y: Sparse, *, with_original: bool) -> Rewritten:
        """The files that change."""
        changes = list(self.labels.differences(Y))
        documents = self._table.documents
        return {
            documents[row].path: [self._patched(row, add, remove)] for row, add, remove in changes
        }

    def _patched(self, row: int, add: list[str], remove: list[str]) -> bytes:
        document, gone = self._table.documents[row], set(map(tag_key, remove))
        gone |= {UNKNOWN_TAG} if add else set()  # A ? stays until the file is given a tag.
        parts, added = document.parts(), defaultdict(list)
        if parts.syntax is None:
            parts = parts.with_front_matter(self._neighbours.usual_syntax(row))
        syntax = parts.syntax
        assert syntax is not None
        present = syntax.entries(parts.fields)
        for name in add:
            options = self._spellings_of(self._homes.get(tag_key(name), self.columns[0]))
            filled = (c for c in options if self._items[c][row])
            empty = (c for c in options if self._table.routes[c] in present)
            column = next(chain(filled, empty), None)
            column = column or self._neighbours.usual_column(row, syntax, options)
            added[column].append(self._numbers.get(name, name))
        for column in self.columns:
            route, old = self._table.routes[column], self._items[column][row]
            if added[column] and not any(map(_text, old)):  # A template leaves such blank items.
                removed = list(range(len(old)))
            else:
                removed = [k for k, tag in enumerate(old) if self._key(tag) in gone]
            if not added[column] and not removed:
                continue
            style, follows = self._neighbours.habits(row, syntax, column)
            edit = Edit(
                route=route,
                old=old,
                removed=removed,
                added=added[column],
                separator=self._separator(row, column),
                style=style,
                follows=follows,
                newline=newline_of(parts.text),
            )
            if (fields := edited(parts.fields, syntax, edit)) is None:
                raise error_at(
                    document.path,
                    document.line_of(route),
                    f"{column!r} can't be changed here without changing something else, such as "
                    "a key that refers to it. Nothing was written. Make this change by hand: "
                    + ", ".join([*(f"add {t!r}" for t in add), *(f"remove {t!r}" for t in remove)])
                    + ".",
                )
            parts = replace(parts, fields=fields)
        mended = document.with_text(parts.text)
        if mended.parts().fields != parts.fields:
            problem = "the new tags would break the front matter. Make this change by hand."
            raise error_at(document.path, 1, problem)
        return mended.stored

    def _items_in(self, row: int, column: str) -> list[Tag | None]:
        """Those of a list as they are, with any blanks, and the parts of a string."""
        cell = self._table.columns[column][row]
        if isinstance(cell, str):
            if _QUOTED_LIST.fullmatch(cell.strip()):
                raise self._table.error(row, column, "has its list in quotes. Take them away.")
            sign = self._separators[cell]
            parts = cell.split(None if sign == " " else sign) if sign else [cell]
            return list(filter(None, map(str.strip, parts)))
        items = cell if isinstance(cell, list) else [] if cell is None else [cell]
        for item in (item for item in items if item is not None and type(item) not in (str, int)):
            raise self._table.error(
                row,
                column,
                f"holds {shortened(str(item), 60)}, which is no name of a tag. Put the tag in "
                "quotes, or name another key with --labels.",
            )
        return items

    def _key(self, tag: Tag | None) -> str:
        return tag_key(self._name_of[tag])

    def _separator(self, row: int, column: str) -> str:
        cell = self._table.columns[column][row]
        return self._separators[cell] if isinstance(cell, str) else ""

    def _spellings_of(self, column: str) -> list[str]:
        routes = self._table.routes
        return [other for other in self.columns if family(routes[other]) == family(routes[column])]

    @cached_property
    def _homes(self) -> dict[str, str]:
        """For each tag, the key that has it most often, such as `tags` or `categories`."""
        uses = Counter(
            (self._key(tag), column)
            for column, rows in self._items.items()
            for tag in chain.from_iterable(rows)
        )
        return dict(pair for pair, _ in reversed(uses.most_common()))

    @cached_property
    def _neighbours(self) -> Neighbours:
        counts = {column: list(map(len, rows)) for column, rows in self._items.items()}
        return Neighbours(self._table, counts, self._separator)


def _text(tag: Tag | None) -> str:
    return "" if tag is None else str(tag).strip()


def _separators(cells: list[Cell], chosen: str | None) -> dict[str, str]:
    """What stands between the tags of each string. Nothing does, if it is one tag."""
    strings = [cell for cell in cells if isinstance(cell, str)]
    in_lists = {tag for cell in cells if type(cell) is list for tag in cell if type(tag) is str}
    whole = {tag_key(tag.strip()) for tag in in_lists}
    unknown = [string for string in strings if tag_key(string.strip()) not in whole]
    usual = find_style(unknown, chosen, sorted(in_lists)).separator
    if chosen is not None:
        return {string: usual if usual in string else "" for string in strings}
    signs = [usual, ","] if usual in (";", "|") else [","]
    # Spaces part the tags in Jekyll, but "machine learning" is one tag nearly everywhere else.
    whole |= {
        tag_key(part.strip())
        for string in set(strings)
        if signs[0] in string
        for part in string.split(signs[0])
    }

    def separator(string: str) -> str:
        words = string.split()
        if tag_key(string.strip()) in whole:
            return ""
        if sign := next((sign for sign in signs if sign in string), ""):
            return sign
        is_list = usual == " " or _HASHTAGS.fullmatch(string) or whole >= set(map(tag_key, words))
        return " " if len(words) > 1 and is_list else ""

    return {string: separator(string) for string in set(strings)}


def _untagged_folders(names: list[str], has_tags: list[bool]) -> list[str]:
    """A note on the subfolders without any tags, which probably hold something else."""
    folders = [name[: name.find("/") + 1] for name in names]
    tagged = {folder for folder, has in zip(folders, has_tags, strict=True) if has}
    bare = Counter(folder for folder in folders if folder and folder not in tagged)
    if not tagged or bare.total() < _FEWEST_TELLING_FILES:
        return []
    return [
        f"None of the {counted(bare.total(), 'file')} in {listed(bare, 3)} has tags. If they "
        "aren't meant to, name only the folder of the others."
    ]
