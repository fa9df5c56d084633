"""The tags of a folder of documents: under their keys, in a note's body, and inherited."""

from collections import Counter
from copy import copy
from pathlib import Path

from tagmend.arrays import Sparse, cells_to_matrix
from tagmend.data import limits
from tagmend.data.labels import from_tag_names, tag_key
from tagmend.errors import InputError, warn
from tagmend.sources.folders import keys
from tagmend.sources.folders.inline_tags import Body
from tagmend.sources.folders.retagging import Retagger
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.folders.tag_keys import Held, TagKeys, name_of
from tagmend.sources.formats.table import Cell, Rewritten
from tagmend.sources.tags.base import Tags
from tagmend.wording import counted, listed

_FEWEST_TELLING_FILES = 10
_MOST_STRAYS_NAMED = 20


class FolderTags(Tags):
    """Tags by name under one key or several. A file has a list, or a string of one or more."""

    def __init__(self, table: FolderTable, columns: list[str], separator: str | None) -> None:
        for column in (column for column in columns if column not in table.routes):
            raise InputError(f"{table.file.path}: {column!r} is no key. Name a key with --labels.")
        self.columns = columns
        self._table = table
        self._held: list[dict[str, Held]] = []
        self._inline: list[list[str]] = []
        unread = {}
        reader = TagKeys(table, columns, separator)
        with_inline = any(keys.family(table.routes[column]) == keys.TAG for column in columns)
        for row, record in enumerate(table.records):
            try:
                self._held.append({column: reader.read(row, column) for column in columns})
            except InputError as error:
                self._held.append({column: Held() for column in columns})
                unread[row] = str(error)
            self._inline.append(record.inline if with_inline and row not in unread else [])
        self.unread = unread

        typed = {name_of(item) for row in range(len(table)) for item in self._items(row)}
        limits.check_count(table.file.path, len(typed), "label", limits.MOST_LABELS)
        self._bare = set(map(tag_key, typed)) - {""}
        names = self.as_typed()
        if unread and not any(names):
            raise InputError(next(iter(unread.values())))
        self.labels, self.notes = from_tag_names(names)
        self.notes += self._inheritance_notes()
        files = [record.document.name for record in table.records]
        self.notes += _untagged_folders(files, list(map(bool, names)))

    def as_typed(self) -> list[list[str]]:
        rows = (map(self._name, self._items(row)) for row in range(len(self._held)))
        return [list(filter(None, names)) for names in rows]

    def describe(self) -> str:
        strings = (held.string for row in self._held for held in row.values())
        used = sorted({string.separator for string in strings if string and len(string.items) > 1})
        description = f"{listed(self.columns)}, as lists"
        if used:
            signs = ("spaces" if sign == " " else repr(sign) for sign in used)
            description += f" or separated by {' or '.join(signs)}"
        if n_notes := sum(map(bool, self._inline)):
            description += f", and the #tags in the bodies of {counted(n_notes, 'note')}"
        return description

    def doubt(self) -> str | None:
        strays = self._table.tagged_strays
        if not strays:
            return None
        named = [repr(name) for name in strays[:_MOST_STRAYS_NAMED]]
        if len(strays) > len(named):
            named.append(f"and {len(strays) - len(named):,} more")
        return (
            f"Tags seem to stand in {counted(len(strays), 'file')} that can't be read as one row, "
            f"and won't be changed: {', '.join(named)}."
        )

    def with_label(self, name: str) -> Tags:
        if name != name.strip() or not name.isprintable():
            raise ValueError("it would be read back as another tag. Choose a plainer name")
        wider = copy(self)
        wider.labels = self.labels.in_columns([*self.labels.names, name])
        return wider

    def place(self, row: int, label: str | None = None) -> tuple[Path, int]:
        """The file and the line of a row's tag. For one that it lacks, the line of the key."""
        document = self._table.documents[row]
        routes = self._table.routes
        if self._table.records[row].fault:
            return document.path, 1
        wanted = None if label is None else tag_key(label)
        for column, held in self._held[row].items():
            for position, item in enumerate(held.items):
                if tag_key(self._name(item)) == wanted:
                    return document.path, document.line_of(routes[column], position)
        if self._inline[row]:
            parts = document.parts()
            for tag in Body(parts.body).tags:
                if tag_key(tag.name) == wanted:
                    return document.path, parts.line_in_body(tag.start)
        return document.path, max(document.line_of(routes[column]) for column in self.columns)

    def rewritten(self, Y: Sparse, *, with_original: bool) -> Rewritten:
        """The files that change. They lack the changes that `attainable` leaves out."""
        retagger = self._retagger()
        files = {}
        for row, add, remove in self.changes(Y):
            document = self._table.documents[row]
            stored = retagger.retagged(row, add, remove)
            if stored != document.stored:
                files[document.path] = [stored]
        return files

    def attainable(self, Y: Sparse) -> Sparse:
        """`Y` without the changes that can't be made safely, which a warning names."""
        retagger = self._retagger()
        for row, add, remove in self.changes(Y):
            if self._inline[row] or self._table.records[row].defaults:
                retagger.retagged(row, add, remove)
        if retagger.by_hand:
            head = f"{counted(len(retagger.by_hand), 'change')} must be made by hand:"
            warn("\n  ".join([head, *retagger.by_hand]))
        columns = {tag_key(name): column for column, name in enumerate(self.labels.names)}
        rows = [row for row, _ in retagger.undone]
        undone = cells_to_matrix(rows, [columns[key] for _, key in retagger.undone], Y.shape)
        return (Y > undone).maximum(self.labels.given.multiply(undone)).astype(Y.dtype)

    def _retagger(self) -> Retagger:
        return Retagger(self._table, self._held, self._inline, self._name, self.renames)

    def _items(self, row: int) -> list[Cell]:
        items = []
        for held in self._held[row].values():
            items += held.items
            items += [item for item, _ in held.inherited]
        return items + self._inline[row]

    def _name(self, item: Cell) -> str:
        """Obsidian lets a tag start with #, and means the same tag."""
        name = name_of(item)
        return name[1:] if name.startswith("#") and tag_key(name[1:]) in self._bare else name

    def _inheritance_notes(self) -> list[str]:
        givers = [
            {str(path) for held in row.values() for _, path in held.inherited} for row in self._held
        ]
        if not any(givers):
            return []
        pages = counted(sum(map(bool, givers)), "page")
        return [
            f"The tags of {pages} include those from {listed(sorted(set().union(*givers)), 5)}."
        ]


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
