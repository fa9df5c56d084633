"""Writes a Parquet file again with new tags. The other columns keep their values and types.

Those columns go from pyarrow's reader to its writer without being converted. Where the writer
has a choice, it makes the one that the file made. The result is read back, and refused if the
type of a column has changed all the same.
"""

import base64
import io
import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tagmend.data import limits
from tagmend.errors import InputError
from tagmend.sources.formats.exports import hugging_face
from tagmend.sources.formats.file import writing_explained
from tagmend.sources.formats.table import Cell, Changes

_ARROW_SCHEMA = b"ARROW:schema"
# These repeat the schema. Without them, their readers take it from the file itself.
_OTHER_SCHEMAS = (b"org.apache.spark.sql.parquet.row.metadata", b"parquet.avro.schema")
_VARIANT = re.compile(r"group field_id=\S+ (.*) \(Variant\b")
_TIMES_IN_MEMORY, _BYTES_A_ROW = 3, 250  # The tags are held as Python's lists.
_CODECS = {"UNCOMPRESSED": "NONE", "UNKNOWN": "SNAPPY"}  # The reader's names, for the writer.


def with_cells(
    path: Path, contents: bytes, changes: Changes, rows: list[int] | None = None
) -> bytes:
    """With `rows`, the new file has those rows of the old one. `changes` use the new positions."""
    file = pq.ParquetFile(pa.BufferReader(contents))
    table, int96_columns = _exact_table(contents)
    if rows is not None:
        table = table.take(rows)
        int96_columns = {name: column.take(rows) for name, column in int96_columns.items()}
    by_column: dict[str, dict[int, Cell]] = defaultdict(dict)
    for row, cells in changes.items():
        for name, cell in cells.items():
            by_column[name][row] = cell

    retyped = []
    for name, changed in by_column.items():
        if (position := table.schema.get_field_index(name)) < 0:
            table = table.append_column(name, pa.array(map(changed.get, range(len(table)))))
            retyped.append(table.field(name))
            continue
        field, column = with_tags(table.field(name), table[name], changed)
        retyped += [field] if field != table.field(name) else []
        table = table.set_column(position, field, column)

    written = _encoded(table, file, _metadata(file.metadata.metadata or {}, retyped))
    _refuse_damage(path, _damaged_columns(file, written, int96_columns), by_column)
    return written


def streamed_with_cells(path: Path, changes: Changes) -> Iterator[bytes]:
    """As `with_cells`, with one row group in memory at a time."""
    with writing_explained(path, "Parquet file"), path.open("rb") as stream:
        file, fine = (
            pq.ParquetFile(stream, coerce_int96_timestamp_unit=unit) for unit in ("us", "ns")
        )
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
        largest = max(
            _TIMES_IN_MEMORY * g.total_byte_size + _BYTES_A_ROW * g.num_rows for g in groups
        )
        limits.check_memory(f"Writing a row group of {path}", largest, "Save it with smaller ones.")
        starts = list(accumulate((group.num_rows for group in groups), initial=0))
        by_group: dict[int, dict[str, dict[int, Cell]]] = defaultdict(lambda: defaultdict(dict))
        for row, cells in changes.items():
            group = bisect_right(starts, row) - 1
            for name, cell in cells.items():
                by_group[group][name][row - starts[group]] = cell

        # A type that one group outgrows must change for all, so the tags are gone through twice.
        old = schema = file.schema_arrow
        for group, by_column in by_group.items():
            tags = file.read_row_group(group, list(by_column), use_threads=False)
            for name, changed in by_column.items():
                field, _ = with_tags(schema.field(name), tags[name], changed)
                schema = schema.set(schema.get_field_index(name), field)
        retyped = [field for field in schema if field != old.field(field.name)]
        names = {name for cells in changes.values() for name in cells}
        _refuse_damage(
            path, _damaged_columns(file, _encoded(schema.empty_table(), file, {}), {}), names
        )
        int96 = [field for field in fine.schema_arrow if field != old.field(field.name)]

        sink = io.BytesIO()
        with _writer(sink, schema, file) as writer:
            for group in (n for n, one in enumerate(groups) if one.num_rows):
                table = file.read_row_group(group, use_threads=False)
                for field in int96:  # Microseconds would drop any further digits.
                    exact = fine.read_row_group(group, [field.name], use_threads=False)[0]
                    if table[field.name].cast(field.type, safe=False) != exact:
                        _refuse_damage(path, [field.name], ())
                for name in {*by_group[group], *(field.name for field in retyped)}:
                    field, column = with_tags(
                        schema.field(name), table[name], by_group[group][name]
                    )
                    table = table.set_column(schema.get_field_index(name), field, column)
                writer.write_table(table, len(table))
                yield _drained(sink)
            if metadata := _metadata(file.metadata.metadata or {}, retyped):
                writer.add_key_value_metadata(metadata)
        yield _drained(sink)


def _drained(sink: io.BytesIO) -> bytes:
    written = sink.getvalue()
    sink.seek(0)
    sink.truncate()
    return written


def _refuse_damage(path: Path, damaged: Iterable[str], changed: Collection[str]) -> None:
    for name in damaged:
        if not any(f"{name}.".startswith(f"{column}.") for column in changed):
            raise InputError(
                f"{path}: the column {name!r} is stored in a way that can't be written back "
                "unchanged, so nothing was written. Convert it to a common type, such as a string "
                "or an INT64 timestamp, or leave it out of the file."
            )


def _read(contents: bytes, int96_unit: str) -> Any:
    file = pq.ParquetFile(pa.BufferReader(contents), coerce_int96_timestamp_unit=int96_unit)
    groups = range(file.num_row_groups)
    return pa.concat_tables(file.read_row_group(group, use_threads=False) for group in groups)


def _exact_table(contents: bytes) -> tuple[Any, dict[str, Any]]:
    """The file's table, and its INT96 columns in microseconds.

    No unit of Arrow holds every INT96 timestamp: microseconds drop digits, and nanoseconds
    overflow outside the years 1678 to 2261. So a column takes nanoseconds only if it uses them.
    """
    table, int96_columns = _read(contents, "us"), {}
    schema = pq.ParquetFile(pa.BufferReader(contents)).schema
    if any(leaf.physical_type == "INT96" for leaf in schema):
        fine = _read(contents, "ns")
        for position, field in enumerate(fine.schema):
            if field.type != table[position].type:
                int96_columns[field.name] = table[position]
                if table[position].cast(field.type, safe=False) != fine[position]:
                    table = table.set_column(position, field, fine[position])
    return table, int96_columns


def with_tags(field: Any, old: Any, changed: Mapping[int, Cell]) -> tuple[Any, Any]:
    """A column of tags with some new cells. It keeps its type wherever they fit that."""
    kind, cells = field.type, old.to_pylist()
    for row, cell in changed.items():
        cells[row] = cell
        if pa.types.is_primitive(kind) and not isinstance(cell, list):
            with suppress(pa.ArrowException):  # Label columns may spell "yes" as 1 and as true.
                cells[row] = pa.scalar(cell).cast(kind).as_py()
    if pa.types.is_list(kind) and not pa.types.is_nested(old.type):  # As another row group needs.
        cells = [c if isinstance(c, list) else [] if c is None else [c] for c in cells]
    elif not pa.types.is_nested(kind) and any(isinstance(cell, list) for cell in cells):
        cells = [c if isinstance(c, list) else [] if c is None else [c] for c in cells]
        if max(map(len, cells)) > 1:
            kind = pa.list_(kind)
        else:
            cells = [next(iter(cell), None) for cell in cells]
    elif pa.types.is_fixed_size_list(kind) and {*map(len, changed.values())} - {kind.list_size}:
        kind = pa.list_(kind.value_field)

    try:
        column = pa.array(cells, kind)
    except (pa.ArrowException, OverflowError):
        column = pa.array(cells)
    if categories := _categories(old):
        if not set(_categories(column)) <= set(categories) and "ordered=1" in str(kind):
            column = pa.array(cells)  # An ordered list of categories has no place for a new one.
        elif pa.types.is_dictionary(column.type):
            column = pa.array([*categories, *cells], kind)[len(categories) :]  # In their order.
    if column.type != field.type:
        return pa.field(field.name, column.type), column
    return field.with_nullable(field.nullable or column.null_count > 0), column


def _categories(column: Any) -> list[Cell]:
    """The values that a column of categories, or of lists of them, declares."""
    values: list[Cell] = []
    for chunk in getattr(column, "chunks", [column]):
        inner = getattr(chunk, "values", chunk)
        values += inner.dictionary.to_pylist() if pa.types.is_dictionary(inner.type) else []
    return values


def _metadata(old: Mapping[bytes, bytes], retyped: list[Any]) -> dict[bytes, bytes]:
    """The file's metadata, in which other programs' copies of the schema follow `retyped`."""
    if not retyped:
        return dict(old)
    new = {key: value for key, value in old.items() if key not in _OTHER_SCHEMAS}
    if b"pandas" in new:
        pandas, names = json.loads(new[b"pandas"]), {field.name for field in retyped}
        for column in pandas["columns"]:
            if column.get("field_name") in names:
                column |= {"pandas_type": "object", "numpy_type": "object", "metadata": None}
        new[b"pandas"] = json.dumps(pandas).encode()
    new |= hugging_face.with_lists(new, [f.name for f in retyped if pa.types.is_list(f.type)])
    if _ARROW_SCHEMA in new:
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(new[_ARROW_SCHEMA])))
        fields = {field.name: field for field in [*schema, *retyped]}
        inner = {key: new[key] for key in schema.metadata or () if key in new}
        inner.pop(_ARROW_SCHEMA, None)
        new[_ARROW_SCHEMA] = base64.b64encode(pa.schema(fields.values(), inner).serialize())
    return new


def _writer(sink: Any, schema: Any, like: Any) -> Any:
    """With the codec and the conventions of the file `like`."""
    leaves = list(like.schema)
    stored = [(_logical_type(leaf), leaf.physical_type) for leaf in leaves]
    codec = like.metadata.row_group(0).column(0).compression
    return pq.ParquetWriter(
        sink,
        schema,
        compression=_CODECS.get(codec, codec),
        store_schema=False,  # The metadata has the file's own.
        use_compliant_nested_type=not any(".list.item" in leaf.path for leaf in leaves),
        use_deprecated_int96_timestamps=any(physical == "INT96" for _, physical in stored),
        store_decimal_as_integer=any(t[0] == "Decimal" and "INT" in p for t, p in stored),
        write_time_adjusted_to_utc=any(t[:2] == ("Time", True) for t, _ in stored),
    )


def _encoded(table: Any, like: Any, metadata: Mapping[bytes, bytes]) -> bytes:
    """`table` as a file with the row groups of the file `like`."""
    sink = pa.BufferOutputStream()
    with _writer(sink, table.schema, like) as writer:
        start = 0
        for group in range(like.num_row_groups):
            is_last, n_rows = group == like.num_row_groups - 1, len(table) - start
            if (
                n_rows := n_rows
                if is_last
                else min(n_rows, like.metadata.row_group(group).num_rows)
            ):
                writer.write_table(table.slice(start, n_rows), n_rows)
            start += n_rows
        if metadata:
            writer.add_key_value_metadata(metadata)
    return sink.getvalue().to_pybytes()


def _damaged_columns(old: Any, written: bytes, int96_columns: Mapping[str, Any]) -> Iterator[str]:
    new = pq.ParquetFile(pa.BufferReader(written))
    for before, after in zip(old.schema, new.schema, strict=False):  # A column may be added.
        if _logical_type(before) != _logical_type(after):
            yield before.path
    # pyarrow shows the type of a group of columns only in this text.
    yield from set(_VARIANT.findall(str(old.schema))) - set(_VARIANT.findall(str(new.schema)))
    if int96_columns:
        table = _read(written, "us")
        yield from (name for name, column in int96_columns.items() if table[name] != column)


def _logical_type(leaf: Any) -> tuple[Any, ...]:
    """What a column's bytes mean, without the differences that change nothing for a reader."""
    described = json.loads(leaf.logical_type.to_json())
    if described["Type"] == "None" and leaf.physical_type in ("INT32", "INT64"):
        return "Int", int(leaf.physical_type[3:]), True
    if described["Type"] == "None":
        return "None", leaf.physical_type
    return tuple(value for key, value in described.items() if "converted_type" not in key)
