"""Gives a table in memory back with other tags, or saves it as a file."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from tagmend import storage
from tagmend.arrays import Sparse
from tagmend.data.access import access_of
from tagmend.data.dataset import Dataset
from tagmend.errors import InputError
from tagmend.sources.formats.file import FORMAT_OF_SUFFIX, format_suffix, writing_explained
from tagmend.sources.formats.frame import ChangedFrame, Frame, InMemory, frame_of
from tagmend.sources.formats.table import Cell
from tagmend.sources.source import source_of

_FORMATS = ("Parquet", "CSV", "TSV", "JSON Lines", "JSON")


def is_in_memory(data: Dataset) -> bool:
    source = source_of(data)
    return source is not None and isinstance(source.table.file, InMemory)


def mended_frame(data: Dataset, Y: Sparse) -> Any:
    """A new table of the kind that `data` was read from, with the tags `Y`."""
    source = source_of(data)
    assert source is not None
    assert source.tags is not None
    assert isinstance(source.table.file, InMemory)
    changed = source.tags.rewritten(Y, with_original=False).get(source.path)
    if isinstance(changed, ChangedFrame):
        return changed.table
    return source.table.file.frame.changed({}, None)


def check_frame_target(out: Path, *inputs: Path) -> None:
    if FORMAT_OF_SUFFIX.get(format_suffix(out)) not in _FORMATS:
        raise InputError(
            f"{out}: a table in memory is saved in the format that this name ends with. Choose "
            ".parquet, .csv, .tsv, .jsonl or .json."
        )
    storage.check_file_target(out, *inputs)


def write_frame(data: Dataset, Y: Sparse, out: Path) -> None:
    frame = frame_of(mended_frame(data, Y))
    assert frame is not None
    kind = FORMAT_OF_SUFFIX[format_suffix(out)]
    content = _as_parquet(frame, out) if kind == "Parquet" else _as_text(frame, kind).encode()
    storage.write_files({out: [content]}, access_of(data))


def _as_parquet(frame: Frame, out: Path) -> bytes:
    import pyarrow.parquet as pq

    sink = io.BytesIO()
    with writing_explained(out, "Parquet file"):
        pq.write_table(frame.to_arrow(), sink)
    return sink.getvalue()


def _as_text(frame: Frame, kind: str) -> str:
    columns = frame.with_index().columns()
    for name, name_of in frame.class_names().items():  # Only Parquet has room for the names.
        columns[name] = [_named(cell, name_of) for cell in columns[name]]
    rows = zip(*columns.values(), strict=True)
    if kind.startswith("JSON"):
        lines = [_as_json(dict(zip(columns, row, strict=True))) for row in rows]
        return "[\n" + ",\n".join(lines) + "\n]\n" if kind == "JSON" else "\n".join(lines) + "\n"
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if kind == "CSV" else "\t")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(_as_json(cell) if isinstance(cell, list | dict) else cell for cell in row)
    return text.getvalue()


def _named(cell: Cell, name_of: dict[int, str]) -> Cell:
    if not isinstance(cell, list):
        return name_of.get(cell, cell) if len(name_of) > 2 else cell  # Two say yes and no.
    is_vector = len(set(cell)) < len(cell)
    return cell if is_vector else [name_of.get(number, number) for number in cell]


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
