"""Several files with the same columns, read as one table."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from operator import is_
from pathlib import Path
from typing import Self

from tagmend.errors import InputError
from tagmend.sources.folders.many_files import ManyFiles
from tagmend.sources.folders.one_file import read_one_file
from tagmend.sources.formats import AnyTable, read_pieces, read_table
from tagmend.sources.formats.file import File
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.pieces import PieceSize, Repeatable
from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import Cell, CellTable, Changes, Rewritten, Roles
from tagmend.wording import counted, listed


@dataclass
class Shards(ManyFiles):
    shards: list[CellTable] = field(default_factory=list, repr=False)
    file_names: list[str] = field(default_factory=list)  # Of all shards, even in a piece of one.
    starts: list[int] = field(default_factory=list)  # Each shard's first row.

    def paths(self) -> list[Path]:
        return [self.root / name for name in self.file_names]

    def as_read(self) -> dict[Path, bytes]:
        return {shard.file.path: shard.file.stored for shard in self.shards}

    def place(self, row: int) -> str:
        shard = bisect_right(self.starts, row) - 1
        return self.shards[shard].place(row - self.starts[shard])

    def with_tag_lists(self, columns: list[str]) -> Self:
        own = [[name for name in columns if name in shard.columns] for shard in self.shards]
        shards = [
            shard.with_tag_lists(names) for shard, names in zip(self.shards, own, strict=True)
        ]
        if all(map(is_, shards, self.shards)):
            return self
        return replace(
            self, columns=self.columns | {name: _cells(shards, name) for name in columns}
        )

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        by_shard: dict[int, dict[int, Mapping[str, Cell]]] = defaultdict(dict)
        for row, cells in changes.items():
            shard = bisect_right(self.starts, row) - 1
            by_shard[shard][row - self.starts[shard]] = cells
        files: dict[Path, Iterable[bytes]] = {}
        for k in range(len(self.shards)) if new_column else sorted(by_shard):
            files.update(self.shards[k].rewritten(by_shard[k], new_column))
        return files


class ShardsWithLists(Shards):
    holds_lists = True


def read_shards(path: Path, root: Path, names: list[str], layout: Layout) -> Shards:
    names = sorted(names, key=_by_number)
    paths = (root / name for name in names)
    shards = [_checked(read_one_file(one, layout) or read_table(one, layout)) for one in paths]
    return _joined(path, root, names, shards, _columns(shards))


def shard_pieces(
    path: Path, root: Path, names: list[str], layout: Layout, size: PieceSize, notes: list[str]
) -> Iterable[Shards]:
    """As `read_pieces`. Every piece has the columns of all the files, and also these `notes`."""
    names = sorted(names, key=_by_number)
    files = [read_pieces(root / name, layout, size) for name in names]
    columns = _columns(_checked(next(iter(pieces))) for pieces in files)

    def read() -> Iterator[Shards]:
        for piece in chain.from_iterable(files):
            table = _joined(path, root, names, [_checked(piece)], columns)
            table.notes += notes
            yield table

    return Repeatable(read)


def unread_shards(path: Path, root: Path, names: list[str]) -> Shards:
    """A table that only lists its files."""
    return Shards(File(path, None, b"", 0), "", root=root, file_names=sorted(names, key=_by_number))


def joined_heads(folder: Shards, heads: list[CellTable]) -> Shards:
    """The columns and the notes of all of `folder`, from tables that have no rows."""
    table = _joined(folder.file.path, folder.root, folder.file_names, heads, _columns(heads))
    table.notes += folder.notes
    return table


def _by_number(name: str) -> list[str | int]:
    """Puts part-2 before part-10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split("([0-9]+)", name))]


def _checked(table: AnyTable) -> CellTable:
    if not isinstance(table, CellTable) or len(table.paths()) > 1:
        raise InputError(
            f"{table.file.path} is {table.format}, and only tables can be read from several "
            "files. Name one file."
        )
    return table


def _columns(shards: Iterable[CellTable]) -> list[str]:
    """JSON may leave a key out. In any other format, other columns mean another table."""
    columns: dict[str, None] = {}
    first = None
    for shard in (shard for shard in shards if shard.columns):
        own = shard.columns.keys()
        if first is None:
            first = shard
        elif (odd := own ^ columns.keys()) and not (
            shard.format.startswith(("JSON", "YAML", "TOML", "BibTeX"))
            and 2 * len(own & columns.keys()) >= min(len(own), len(columns))
        ):
            raise InputError(
                f"{first.file.path} and {shard.file.path} can't be one table, since only one of "
                f"them has {listed(sorted(odd))}. Name the files that belong together with a "
                "pattern in quotes, such as 'train-*.csv'."
            )
        columns |= dict.fromkeys(own)
    return list(columns)


def _joined(
    path: Path, root: Path, names: list[str], shards: list[CellTable], columns: list[str]
) -> Shards:
    first = next((shard for shard in shards if len(shard)), shards[0])
    file = File(path, None, b"", sum(shard.file.size for shard in shards))
    starts = list(accumulate(map(len, shards[:-1]), initial=0))
    kind = ShardsWithLists if first.holds_lists else Shards
    table = kind(file, first.format, root=root, shards=shards, file_names=names, starts=starts)
    table.has_room, table.roles = first.has_room, _joined_roles(shards, starts, first.roles)
    table.lines = numbers(chain.from_iterable(shard.lines for shard in shards))
    for name in columns:
        table.columns[name] = _cells(shards, name)
    table.notes = [f"The rows are from {counted(len(names), 'file')}: {listed(names, 4)}."]
    table.notes += dict.fromkeys(note for shard in shards for note in shard.notes)
    return table


def _cells(shards: list[CellTable], name: str) -> list[Cell]:
    return [cell for shard in shards for cell in shard.columns.get(name) or [None] * len(shard)]


def _joined_roles(shards: list[CellTable], starts: list[int], first: Roles) -> Roles:
    all_roles = [shard.roles for shard in shards]
    placed = list(zip(all_roles, starts, strict=True))
    unassessed = [start + row for roles, start in placed for row in roles.unassessed_rows]
    reason = next((roles.unassessed_are for roles in all_roles if roles.unassessed_rows), "")
    class_names = {c: names for roles in all_roles for c, names in roles.class_names.items()}
    for shard in shards:
        for column in (c for c, n in shard.roles.class_names.items() if n != class_names[c]):
            raise InputError(
                f"{shard.file.path} has other names for the numbers in {column!r} than the other "
                "files. Read it by itself."
            )
    assessed = [row for roles in all_roles for row in roles.assessed_labels or []]
    for shard in (s for s in shards if assessed and len(s) and not s.roles.assessed_labels):
        raise InputError(
            f"{shard.file.path} is another kind of export than the other files. Read it by itself."
        )
    return replace(
        first,
        class_names=class_names,
        refusals={column: why for roles in all_roles for column, why in roles.refusals.items()},
        unannotated_rows=[start + row for roles, start in placed for row in roles.unannotated_rows],
        assessed_labels=assessed or None,
        labels=list(dict.fromkeys(c for roles in all_roles for c in roles.labels or [])) or None,
        label_names={k: name for roles in all_roles for k, name in roles.label_names.items()},
        offered=list(dict.fromkeys(tag for roles in all_roles for tag in roles.offered)),
        unassessed_rows=unassessed,
        unassessed_are=re.sub(r"^[\d,]+ rows?", counted(len(unassessed), "row"), reason),
    )
