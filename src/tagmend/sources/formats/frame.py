"""A table in memory, whose columns get their roles like those of a file.

Its library is recognised by what the table can do, and is never imported for that.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tagmend.data.missing import is_missing
from tagmend.errors import InputError
from tagmend.sources.formats.exports import hugging_face
from tagmend.sources.formats.file import File
from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import Cell, CellTable, Changes, Copy, Rewritten

ByColumn: TypeAlias = Mapping[str, Mapping[int, Cell]]  # {column: {row: new value}}

SPLIT = "split"

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_NO_FILE = (
    "This data was read from a table in memory, so there is no file to change. Take the mended "
    "table from the result of fix, or name a file with out=."
)


class Frame(ABC):
    """One library's table. `original` is never changed."""

    name = "data frame"

    def __init__(self, original: Any) -> None:
        self.original = original

    @abstractmethod
    def columns(self) -> dict[str, list[Cell]]: ...

    @abstractmethod
    def changed(self, changes: ByColumn, rows: list[int] | None) -> Any:
        """A table of the same kind. With `rows`, it has those, and `changes` count within them."""

    @abstractmethod
    def to_arrow(self) -> Any: ...

    def class_names(self) -> dict[str, dict[int, str]]:
        return {}

    def with_index(self) -> "Frame":
        """The table with all that it knows of a row in its columns."""
        return self


class _Pandas(Frame):
    def columns(self) -> dict[str, list[Cell]]:
        frame = self.original
        _check_names(frame.columns)
        return {str(name): list(map(_cell, frame[name].to_list())) for name in frame.columns}

    def changed(self, changes: ByColumn, rows: list[int] | None) -> Any:
        frame = (self.original if rows is None else self.original.iloc[rows]).copy()
        for name in frame.columns:
            if str(name) in changes:
                frame[name] = self._series(frame[name], changes[str(name)])
        return frame

    def to_arrow(self) -> Any:
        import pyarrow as pa

        return pa.Table.from_pandas(self.original)

    def with_index(self) -> Frame:
        index = self.original.index
        is_plain = index.names == [None] and index.to_list() == list(range(len(index)))
        is_column = any(name in self.original.columns for name in index.names)
        return self if is_plain or is_column else _Pandas(self.original.reset_index())

    @staticmethod
    def _series(old: Any, changed: Mapping[int, Cell]) -> Any:
        """The column keeps its type wherever the new cells fit that."""
        cells = old.astype(object).to_list()
        kinds = (type(cell) for cell in cells if isinstance(cell, _COLLECTIONS))
        kind = next(kinds, None)
        gets_lists = kind is None and any(type(c) is list and len(c) > 1 for c in changed.values())
        if gets_lists:
            cells = [[] if is_missing(cell) else [_cell(cell)] for cell in cells]
        for row, cell in changed.items():
            if type(cell) is not list or gets_lists:
                cells[row] = cell
            elif kind is None:
                cells[row] = next(iter(cell), None)
            else:
                cells[row] = np.array(cell, dtype=object) if kind is np.ndarray else kind(cell)
        new = type(old)(cells, index=old.index, dtype=object)
        is_category = old.dtype == "category"
        try:
            fits = not is_category or set(new.dropna()) <= set(old.cat.categories)
            return new.astype(old.dtype if fits else "category")
        except (TypeError, ValueError):
            return new


class _Polars(Frame):
    def columns(self) -> dict[str, list[Cell]]:
        return {one.name: list(map(_cell, one.to_list())) for one in self.original.get_columns()}

    def changed(self, changes: ByColumn, rows: list[int] | None) -> Any:
        import polars as pl

        frame = self.original if rows is None else self.original[rows]
        tags = _with_cells(frame.select(pl.col(name) for name in changes).to_arrow(), changes)
        return frame.with_columns(pl.DataFrame(tags).get_columns())

    def to_arrow(self) -> Any:
        return self.original.to_arrow()


class _Arrow(Frame):
    name = "Arrow table"

    def columns(self) -> dict[str, list[Cell]]:
        from tagmend.sources.formats.parquet.reading import cells_of

        table = self.to_arrow()
        _check_names(table.column_names)
        return {name: cells_of(table[name]) for name in table.column_names}

    def changed(self, changes: ByColumn, rows: list[int] | None) -> Any:
        table = self.to_arrow()
        return _with_cells(table if rows is None else table.take(rows), changes)

    def to_arrow(self) -> Any:
        return self.original

    def class_names(self) -> dict[str, dict[int, str]]:
        return hugging_face.class_names(self.to_arrow().schema.metadata or {})


class _HuggingFace(_Arrow):
    name = "Hugging Face data set"

    def changed(self, changes: ByColumn, rows: list[int] | None) -> Any:
        return _like_data_set(self.original, super().changed(changes, rows))

    def to_arrow(self) -> Any:
        return _arrow_of_data_set(self.original)


class _HuggingFaceSplits(_Arrow):
    """The splits follow each other, and a further column names each row's."""

    name = "Hugging Face data set"

    def changed(self, changes: ByColumn, rows: list[int] | None) -> Any:
        import pyarrow.compute as pc

        table = super().changed(changes, rows)
        column = table.column_names[-1]
        parts = {}
        for name, old in self.original.items():
            own = table.filter(pc.equal(table[column], str(name))).drop_columns(column)
            parts[name] = _like_data_set(old, own)
        return type(self.original)(parts)

    def to_arrow(self) -> Any:
        import pyarrow as pa

        first_name, first = next(iter(self.original.items()))
        for name, part in self.original.items():
            if part.features != first.features:
                raise InputError(
                    f"The splits {first_name!r} and {name!r} have different features. Cast them "
                    "to the same ones, or read one split."
                )
        parts = [_arrow_of_data_set(part) for part in self.original.values()]
        table = pa.concat_tables(part.select(first.column_names) for part in parts)
        splits = np.repeat(list(map(str, self.original)), list(map(len, parts)))
        column = SPLIT if SPLIT not in table.column_names else f"_{SPLIT}"
        return table.append_column(column, pa.array(splits))


@dataclass(frozen=True)
class InMemory(File):
    """Stands for the file of a table that has none."""

    frame: Frame = field(repr=False)


@dataclass(frozen=True)
class ChangedFrame:
    """What a table in memory gives in place of a file's new bytes."""

    table: Any

    def __iter__(self) -> Iterator[bytes]:
        raise InputError(_NO_FILE)


@dataclass
class FrameTable(CellTable):
    holds_lists = True
    row_word = "row"

    file: InMemory

    def paths(self) -> list[Path]:
        return []

    def copies(self, out: Path) -> dict[Path, Path]:
        raise InputError(_NO_FILE)

    def as_read(self) -> dict[Path, bytes]:
        raise InputError(_NO_FILE)

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        return self._changed(changes, None)

    def can_replace_rows(self) -> bool:
        return True

    def with_rows_replaced(self, replacements: Mapping[int, Sequence[Copy]]) -> Rewritten:
        copies = [copy for row in range(len(self)) for copy in replacements.get(row, [(row, {})])]
        changes = {position: cells for position, (_, cells) in enumerate(copies)}
        return self._changed(changes, [row for row, _ in copies])

    def _changed(self, changes: Changes, rows: list[int] | None) -> Rewritten:
        by_column: dict[str, dict[int, Cell]] = defaultdict(dict)
        for row, cells in changes.items():
            for name, cell in cells.items():
                by_column[name][row] = cell
        return {self.file.path: ChangedFrame(self.file.frame.changed(by_column, rows))}


def frame_of(table: Any) -> Frame | None:
    """None for what is no table."""
    if _is_data_set(table):
        return _HuggingFace(table)
    if isinstance(table, Mapping):
        is_splits = table and all(map(_is_data_set, table.values()))
        return _HuggingFaceSplits(table) if is_splits else None
    if hasattr(table, "iloc"):
        return _Pandas(table) if table.ndim == 2 else None
    if hasattr(table, "collect_schema"):
        return _Polars(table.lazy().collect())
    if hasattr(table, "__arrow_c_stream__") and hasattr(table, "columns"):
        import pyarrow as pa

        return _Arrow(table if isinstance(table, pa.Table) else pa.table(table))
    return None


def read_frame(frame: Frame) -> FrameTable:
    columns = frame.columns()
    n_rows = len(next(iter(columns.values()), []))
    file = InMemory(Path(f"The {frame.name}"), None, b"", 0, frame)
    table = FrameTable(file, frame.name, columns, numbers(range(n_rows)), has_room=False)
    table.roles.class_names = frame.class_names()
    return table


def _cell(value: Any) -> Cell:
    """The value as JSON would give it."""
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, tuple):
        return list(value)
    return None if is_missing(value) else value


def _check_names(names: Sequence[Any]) -> None:
    if len(set(map(str, names))) < len(names):
        raise InputError("The data frame repeats a column name. Give every column its own name.")


def _with_cells(table: Any, changes: ByColumn) -> Any:
    """An Arrow table with new tags. A column of single classes becomes one of lists if it must."""
    import pyarrow as pa

    from tagmend.sources.formats.parquet.writing import with_tags

    lists = []
    for name, changed in changes.items():
        new_field, column = with_tags(table.field(name), table[name], changed)
        if pa.types.is_list(new_field.type) and not pa.types.is_nested(table.field(name).type):
            lists.append(name)
        table = table.set_column(table.schema.get_field_index(name), new_field, column)
    metadata = table.schema.metadata or {}
    return table.replace_schema_metadata(metadata | hugging_face.with_lists(metadata, lists))


def _is_data_set(table: Any) -> bool:
    return all(hasattr(table, name) for name in ("features", "with_format", "num_rows"))


def _arrow_of_data_set(data_set: Any) -> Any:
    """Its rows in their present order, with the names of its classes."""
    table = data_set.with_format("arrow")[:]
    return table.replace_schema_metadata(data_set.features.arrow_schema.metadata)


def _like_data_set(old: Any, table: Any) -> Any:
    info = old.info.copy()
    info.features = None  # They are read from the table, where they may have changed.
    new = type(old)(table, info=info, split=old.split)
    settings = old.format
    if settings["type"] is not None:
        keywords = settings["format_kwargs"]
        new.set_format(
            settings["type"], settings["columns"], settings["output_all_columns"], **keywords
        )
    return new
