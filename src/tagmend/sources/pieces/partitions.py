"""A table that stays on the disk, in partitions: its files, or Parquet's row groups.

Each pass reads them again, a piece at a time. On a cluster, a worker reads a whole partition.
"""

import gc
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from tagmend import parallel, progress
from tagmend.errors import InputError, NeedsWholeError
from tagmend.sources.excerpt import Excerpt, ExcerptWithLists, RowCells
from tagmend.sources.folders.choosing import shards_in
from tagmend.sources.folders.shards import Shards, joined_heads
from tagmend.sources.formats import stored_pieces
from tagmend.sources.formats.delimited import DelimitedTable
from tagmend.sources.formats.detection import TELLING_BYTES, binary_format
from tagmend.sources.formats.exports import export_of
from tagmend.sources.formats.file import File, chunks_of, copy_of, file_on_disk
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.pieces import PieceSize, Repeatable
from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import CellTable, Changes, TextTable

Shared = TypeVar("Shared")
Result = TypeVar("Result")

_PROBED_BYTES = 1 << 20
_USUAL_COMPRESSION = 4
_HEAD_SHARE = 5  # A fifth of a pilot is consecutive rows, in which a repeated id shows.


class Extent(NamedTuple):
    """An estimate of some data's rows, and of its bytes without compression."""

    rows: int
    size: int


@dataclass(eq=False)
class Partition:
    path: Path
    layout: Layout
    piece_size: PieceSize
    groups: range | None  # Its row groups, in a Parquet file.
    version: tuple[int, int]  # The file's size and time, when it was first seen.
    folder: Path = field(default_factory=Path.cwd)
    start: int = 0

    @cached_property
    def pieces(self) -> Iterable[CellTable]:
        # A worker has a working folder of its own.
        path = self.path if Path.cwd() == self.folder else self.folder / self.path
        if _version(path)[0] != self.version[0]:
            raise InputError(
                f"{path} isn't the file that was first read. Leave it unchanged during the job, "
                "and on a cluster, put it where every worker can read it under that path."
            )
        if self.groups is not None:
            from tagmend.sources.formats.parquet.reading import parquet_pieces

            file = _file(path)
            return Repeatable(lambda: parquet_pieces(file, self.piece_size, groups=self.groups))
        return stored_pieces(path, self.layout, self.piece_size) or ()  # type: ignore[return-value]

    def rows(self) -> Iterator[tuple[CellTable, RowCells]]:
        start, pieces = self.start, iter(self.pieces)
        while (piece := _next_without_collecting(pieces)) is not None:
            positions = np.arange(start, start := start + len(piece))
            yield piece, RowCells(positions, np.array(piece.lines, np.int64), piece.columns)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "pieces"}


@dataclass(eq=False)
class Partitioned:
    """`head` is a table without rows, which has the format, the columns and the notes."""

    partitions: list[Partition]
    sizes: list[int]
    head: CellTable
    folder: Shards | None

    @classmethod
    def open(
        cls, path: Path, layout: Layout, size: PieceSize, n_pilot: int
    ) -> tuple[Self, RowCells]:
        """Also gives a pilot: about `n_pilot` rows at most, from all over the data."""
        folder, paths = _files(path, layout)
        partitions = [part for one in paths for part in _partitions(one, layout, size)]
        quota = -(-n_pilot // len(partitions))
        with progress.step(f"Reading {path.name}", len(partitions)) as advance:
            found = []
            for result in _each(_pilot, quota, partitions):
                found.append(result)
                advance()
        heads, sizes, pilots = map(list, zip(*found, strict=True))
        for partition, pilot, start in zip(
            partitions, pilots, accumulate([0, *sizes]), strict=False
        ):
            partition.start = start
            pilot.positions[:] += start
        for partition, head in zip(partitions, heads, strict=True):
            head.file = replace(head.file, path=partition.path)
        head = heads[0] if folder is None else joined_heads(folder, heads)
        return cls(partitions, sizes, head, folder), RowCells.joined(pilots)

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    def paths(self) -> list[Path]:
        return list(dict.fromkeys(partition.path for partition in self.partitions))

    def place(self, position: int, line: int) -> str:
        partition = self._partition_of(position)
        return f"{partition.path}, {'line' if partition.groups is None else 'row'} {line}"

    def table(self, rows: RowCells) -> Excerpt:
        head = self.head
        columns = {
            name: rows.columns.get(name) or [None] * len(rows.lines) for name in head.columns
        }
        return (ExcerptWithLists if head.holds_lists else Excerpt)(
            head.file,
            head.format,
            columns,
            numbers(rows.lines.tolist()),
            list(head.notes),
            replace(head.roles),
            whole=self,
            positions=rows.positions,
        )

    def scan(
        self, work: Callable[[Shared, RowCells], Result], shared: Shared, description: str
    ) -> Iterator[Result]:
        """`work` on every piece, in order. It is a module's own function, and returns little."""
        filled = [one for one, size in zip(self.partitions, self.sizes, strict=True) if size]
        if parallel.on_cluster():
            for results in parallel.spread(_of_partition, (work, shared), filled, description):
                yield from results
        else:
            n_pieces = sum(-(-size // filled[0].piece_size.rows) for size in self.sizes)
            with progress.step(description, n_pieces) as advance:
                for _, rows in (piece for partition in filled for piece in partition.rows()):
                    with progress.hidden():
                        result = work(shared, rows)
                    yield result
                    advance()
        self.check_unchanged()

    def check_unchanged(self) -> None:
        for path, version in {one.path: one.version for one in self.partitions}.items():
            if _version(path) != version:
                raise InputError(
                    f"{path} has changed since it was read, so nothing was written. Run the "
                    "command again."
                )

    def rewritten(self, changes: Changes) -> dict[Path, Iterable[bytes]]:
        """The new contents of the files that change. `changes` are by position in the data."""
        firsts = {one.path: one for one in reversed(self.partitions)}
        by_file: dict[Path, dict[int, Any]] = {}
        for position in sorted(changes):
            path = self._partition_of(position).path
            by_file.setdefault(path, {})[position - firsts[path].start] = changes[position]
        return {path: self._checked(_rewritten(firsts[path], by_file[path])) for path in by_file}

    def copied(self, path: Path, target: Path) -> Iterator[bytes]:
        return self._checked(copy_of(path, target))

    def _checked(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        self.check_unchanged()
        yield from chunks
        self.check_unchanged()

    def _partition_of(self, position: int) -> Partition:
        return self.partitions[bisect_right(self.partitions, position, key=lambda p: p.start) - 1]


def extent_of(path: Path, layout: Layout, ignored_below: int) -> Extent:
    """From Parquet's metadata, or from the start of a text. Small data counts as none."""
    rows = size = 0
    with suppress(InputError, OSError):  # The reader says what is wrong.
        paths = _files(path, layout)[1]
        if sum(one.stat().st_size for one in paths) < ignored_below:
            return Extent(0, 0)
        for file in map(_file, paths):
            if _is_parquet(file):
                from tagmend.sources.formats.parquet.reading import row_groups

                groups = row_groups(file)
                rows, size = rows + sum(n for n, _ in groups), size + sum(n for _, n in groups)
            elif start := next(chunks_of(file, _PROBED_BYTES), b""):
                own = file.size * (_USUAL_COMPRESSION if file.compression else 1)
                n_lines = max(start.count(b"\n"), start.count(b"\r"))
                rows, size = rows + own * n_lines // len(start), size + own
    return Extent(rows, size)


def _next_without_collecting(pieces: Iterator[CellTable]) -> CellTable | None:
    """A piece has no cycles, and the search for them would take half the time of reading it."""
    if not gc.isenabled():
        return next(pieces, None)
    gc.disable()
    try:
        return next(pieces, None)
    finally:
        gc.enable()


def _files(path: Path, layout: Layout) -> tuple[Shards | None, list[Path]]:
    folder = shards_in(path, layout)
    return folder, [path] if folder is None else folder.paths()


def _file(path: Path) -> File:
    if (file := file_on_disk(path)) is None:
        raise NeedsWholeError(f"{path} is no file that can be read several times")
    return file


def _is_parquet(file: File) -> bool:
    start = next(chunks_of(file, TELLING_BYTES), b"")
    return file.compression is None and binary_format(file.path, start) == "Parquet"


def _version(path: Path) -> tuple[int, int]:
    with suppress(OSError):
        return path.stat().st_size, path.stat().st_mtime_ns
    return -1, -1


def _partitions(path: Path, layout: Layout, size: PieceSize) -> Iterator[Partition]:
    path.stat()  # For the usual message on a file that isn't there.
    partition = partial(Partition, path, layout, size, version=_version(path))
    if not _is_parquet(file := _file(path)):
        yield partition(None)
        return
    from tagmend.sources.formats.parquet.reading import row_groups

    layout.check_applies(path, "Parquet", "Parquet", is_text=False)
    groups, first, n_rows = row_groups(file), 0, 0
    for end, (n_more, _) in enumerate(groups[:-1], 1):
        if (n_rows := n_rows + n_more) >= size.rows:  # Smaller groups share a partition.
            yield partition(range(first, end))
            first, n_rows = end, 0
    yield partition(range(first, len(groups)))


def _each(work: Callable[[Any, Partition], Result], shared: Any, items: list[Partition]) -> Any:
    """Without a cluster they go one after the other, since the readers hold Python's lock."""
    if parallel.on_cluster():
        return parallel.spread(work, shared, items)
    return map(partial(work, shared), items)


def _of_partition(
    job: tuple[Callable[[Any, RowCells], Any], Any], partition: Partition
) -> list[Any]:
    work, shared = job
    return [work(shared, rows) for _, rows in partition.rows()]


def _pilot(quota: int, partition: Partition) -> tuple[CellTable, int, RowCells]:
    """The partition without its rows, their number, and the first and evenly spread ones."""
    kept: list[RowCells] = []
    n_rows, step, piece = 0, 1, None

    def thinned(rows: RowCells) -> RowCells:
        is_kept = (rows.positions % step == 0) | (rows.positions < quota // _HEAD_SHARE)
        return rows.take(np.flatnonzero(is_kept))

    for piece, rows in partition.rows():
        is_table = isinstance(piece, DelimitedTable) or piece.format in ("JSON Lines", "Parquet")
        if not n_rows and (not is_table or piece.roles.writable is not None or export_of(piece)):
            piece = None
            break
        n_rows += len(piece)
        while n_rows > step * quota:
            step *= 3
            kept = list(map(thinned, kept))
        kept.append(thinned(rows))
    if piece is None:
        raise NeedsWholeError(f"{partition.path} is no plain CSV, JSON Lines or Parquet table")
    columns: dict[str, list[Any]] = {name: [] for name in piece.columns}
    head = type(piece)(piece.file, piece.format, columns, notes=piece.notes, roles=piece.roles)
    return head, n_rows, RowCells.joined(kept)


def _rewritten(first: Partition, changes: Changes) -> Iterator[bytes]:
    """The file whose first partition this is, before any compression."""
    if first.groups is not None:
        from tagmend.sources.formats.parquet.writing import streamed_with_cells

        return streamed_with_cells(first.path, changes)

    def edits() -> Iterator[tuple[tuple[int, int], Callable[[str], str]]]:
        rows, start = np.array(list(changes)), 0
        for piece in first.pieces:
            assert isinstance(piece, TextTable)
            for row in rows[slice(*np.searchsorted(rows, [start, start + len(piece)]))].tolist():
                yield piece.spans[row - start], partial(piece._patched, cells=changes[row])
            start += len(piece)

    piece = next(iter(first.pieces))
    assert isinstance(piece, TextTable)
    return piece.file.edited_in_pieces(edits())
