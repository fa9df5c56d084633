"""Reads a Parquet file, whole or in pieces."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tagmend.data import limits
from tagmend.errors import InputError
from tagmend.sources.formats.exports import hugging_face
from tagmend.sources.formats.file import File, damage_explained, writing_explained
from tagmend.sources.formats.parquet.writing import with_cells
from tagmend.sources.formats.pieces import PieceSize
from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import Cell, CellTable, Changes, Copy, Rewritten

_BATCH_ROWS = 500
_WHOLE = PieceSize(rows=sys.maxsize, characters=sys.maxsize)


@dataclass
class ParquetTable(CellTable):
    holds_lists = True
    row_word = "row"

    contents: bytes = field(default=b"", repr=False)

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        with writing_explained(self.file.path, "Parquet file"):
            return {self.file.path: [with_cells(self.file.path, self.contents, changes)]}

    def can_replace_rows(self) -> bool:
        return True

    def with_rows_replaced(self, replacements: Mapping[int, Sequence[Copy]]) -> Rewritten:
        copies = [copy for row in range(len(self)) for copy in replacements.get(row, [(row, {})])]
        changes = {position: cells for position, (_, cells) in enumerate(copies) if cells}
        with writing_explained(self.file.path, "Parquet file"):
            content = with_cells(self.file.path, self.contents, changes, [row for row, _ in copies])
        return {self.file.path: [content]}


def read_parquet(file: File, contents: bytes) -> ParquetTable:
    (table,) = parquet_pieces(file, _WHOLE, contents)
    return table


def row_groups(file: File) -> list[tuple[int, int]]:
    """The rows of each, and its bytes without compression."""
    with damage_explained(file.path, "Parquet file"), file.path.open("rb") as stream:
        metadata = pq.read_metadata(stream)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [(group.num_rows, group.total_byte_size) for group in groups]


def parquet_pieces(
    file: File, size: PieceSize, contents: bytes = b"", groups: range | None = None
) -> Iterator[ParquetTable]:
    """Gives one piece at least. Without `contents`, the file is read from the disk."""
    with (
        damage_explained(file.path, "Parquet file"),
        pa.BufferReader(contents) if contents else file.path.open("rb") as stream,
    ):
        # Spark's INT96 dates, such as 9999-12-31, overflow in the default unit of nanoseconds.
        reader = pq.ParquetFile(stream, coerce_int96_timestamp_unit="us", pre_buffer=False)
        names, n_rows = reader.schema_arrow.names, reader.metadata.num_rows
        if len(set(names)) < len(names):
            raise InputError(f"{file.path}: two columns have one name. Rename one of them.")
        check = limits.check_expansion if size is _WHOLE else limits.check_ratio
        check(file.path, file.size, 8 * n_rows * len(names))
        class_names = hugging_face.class_names(reader.metadata.metadata or {})

        def empty_piece() -> ParquetTable:
            piece = ParquetTable(file, "Parquet", {name: [] for name in names}, contents=contents)
            piece.roles.class_names = class_names
            return piece

        groups = range(reader.num_row_groups) if groups is None else groups
        n_done = sum(reader.metadata.row_group(group).num_rows for group in range(groups.start))
        piece, n_bytes = empty_piece(), 0
        for batch in _batches(reader, min(size.rows, _BATCH_ROWS), groups):
            if len(piece) + len(batch) > size.rows or n_bytes >= size.characters:
                yield piece
                piece, n_bytes = empty_piece(), 0
            n_bytes += batch.nbytes
            limits.check_expansion(file.path, file.size, n_bytes)
            for cells, column in zip(piece.columns.values(), batch.columns, strict=True):
                cells += cells_of(column)
            piece.lines += numbers(range(n_done + 1, n_done + len(batch) + 1))
            n_done += len(batch)
        yield piece


def _batches(reader: Any, n_rows: int, groups: range) -> Iterator[Any]:
    # pyarrow can't join the nested dictionaries of two row groups into one batch.
    for group in groups:
        yield from reader.iter_batches(n_rows, [group], use_threads=False)


def cells_of(column: Any) -> list[Cell]:
    """A column's values in Python. They serve for guesses and features, and are never written."""
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    try:
        return column.to_pylist()
    except UnicodeError:
        raise
    except (ValueError, OverflowError, LookupError, NotImplementedError):
        # Python has no such value: a year after 9999, say. No role is guessed for bytes.
        return [b""] * len(column)
