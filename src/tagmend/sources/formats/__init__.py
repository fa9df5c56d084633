"""The file formats. Each has a module or a folder, with its reader beside its writer."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias, cast

from tagmend.errors import InputError
from tagmend.sources.formats import bibtex, fasttext, json_text, text_lines
from tagmend.sources.formats.delimited import read_delimited
from tagmend.sources.formats.detection import TELLING_BYTES, binary_format, text_format
from tagmend.sources.formats.excel.workbook import WORKBOOK, read_excel
from tagmend.sources.formats.exports import export_of
from tagmend.sources.formats.exports.label_studio import (
    LabelStudioTable,
    is_label_studio,
    read_label_studio,
)
from tagmend.sources.formats.exports.relations import RelationTable, is_relation, read_relations
from tagmend.sources.formats.file import File, chunks_of, file_on_disk, read_file
from tagmend.sources.formats.json_table import JsonTable, read_json_tables
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.matrices import arff, libsvm
from tagmend.sources.formats.matrices.matlab5 import read_matlab5
from tagmend.sources.formats.matrices.numpy_arrays import read_numpy
from tagmend.sources.formats.matrix_table import MatrixTable
from tagmend.sources.formats.pieces import PieceSize, Repeatable
from tagmend.sources.formats.table import CellTable
from tagmend.sources.formats.text_file import TextFile, held_whole, streamed

AnyTable: TypeAlias = CellTable | MatrixTable

_GUESSED = Layout()


def read_table(path: Path, layout: Layout = _GUESSED) -> AnyTable:
    """All of a file of any format."""
    table = _stored_table(path, layout)
    export = export_of(table)
    return export.read(table) if export and isinstance(table, CellTable) else table


def _stored_table(path: Path, layout: Layout) -> AnyTable:
    file, contents = read_file(path)
    if kind := binary_format(path, contents):
        table = _binary_table(file, contents, kind, layout)
        layout.check_applies(path, table.format, table.format, is_text=False)
        return table
    text = held_whole(file, contents, layout.encoding)
    del file, contents
    (table,) = _text_tables(text, layout)
    return table


def read_pieces(path: Path, layout: Layout, size: PieceSize) -> Iterable[AnyTable]:
    """The rows of `read_table` as tables of about `size`, read anew each time they are wanted.

    A file that can't be read in pieces comes as one table.
    """
    if (pieces := stored_pieces(path, layout, size)) is None:
        return [read_table(path, layout)]
    if (export := export_of(next(iter(pieces)))) is None:
        return pieces
    if not export.reads_pieces:
        return [read_table(path, layout)]
    if isinstance(pieces, list):  # The file is in memory, and its table is read only once.
        return list(map(export.read, pieces))
    return Repeatable(lambda: map(export.read, cast(Iterable[CellTable], pieces)))


def stored_pieces(path: Path, layout: Layout, size: PieceSize) -> Iterable[AnyTable] | None:
    if file := file_on_disk(path):
        kind = binary_format(path, next(chunks_of(file, TELLING_BYTES), b""))
        if kind is None:
            return _text_tables(streamed(file, layout.encoding, size), layout)
        if kind == "Parquet" and file.compression is None:
            from tagmend.sources.formats.parquet.reading import parquet_pieces

            layout.check_applies(path, kind, kind, is_text=False)
            return Repeatable(lambda: parquet_pieces(file, size))
    return None


def _binary_table(file: File, contents: bytes, kind: str, layout: Layout) -> AnyTable:
    if kind == "zip" and WORKBOOK.encode() in contents:
        return read_excel(file, contents, layout.sheet, layout.header)
    if kind == "NumPy" or (kind == "zip" and b".npy" in contents):
        return read_numpy(file, contents)
    if kind == "Parquet":
        from tagmend.sources.formats.parquet.reading import read_parquet

        return read_parquet(file, contents)
    if kind == "MATLAB":
        return read_matlab5(file, contents)
    if kind == "MATLAB 7.3":
        from tagmend.sources.formats.matrices.matlab73 import read_matlab73  # It needs an extra.

        return read_matlab73(file, contents)
    raise InputError(
        f"{file.path}: this is a zip archive, but not an .xlsx or .npz file. Unpack it, or "
        "save it as .xlsx or CSV."
    )


def _text_tables(file: TextFile, layout: Layout) -> Iterable[AnyTable]:
    tables: Iterable[AnyTable]
    match kind := text_format(file, layout):
        case "json":
            tables = _json_tables(file, layout)
        case "bibtex":
            tables = [bibtex.read_bibtex(file.whole())]
        case "arff":
            tables = arff.read_arff(file, layout.label_file)
        case "fasttext":
            tables = fasttext.read_fasttext(file)
        case "libsvm":
            tables = libsvm.read_libsvm(file)
        case "lines":
            tags = layout.label_file or text_lines.tag_file_beside(file.path)
            tables = text_lines.read_text_lines(file, tags, layout.encoding)
        case _:
            tables = read_delimited(file, layout.delimiter, layout.header)
    if layout != _GUESSED:
        layout.check_applies(file.path, kind, next(iter(tables)).format, is_text=True)
    return tables


def _json_tables(file: TextFile, layout: Layout) -> Iterable[JsonTable]:
    if layout.rows is None and json_text.has_one_object_a_line(file):
        return _tables_of_objects(file, "JSON Lines", json_text.objects_on_lines)
    file = file.whole()
    if not (layout.rows or layout.usual_rows) and json_text.is_list_of_rows(file):
        return _tables_of_objects(file, "JSON", json_text.objects_in_list)
    found = json_text.rows_in_tree(file, layout)
    objects = list(json_text.objects_at(file, found))
    (table,) = _tables_of_objects(file, "JSON", lambda _: iter(objects))
    table.show_place(found)
    return [table]


def _tables_of_objects(
    file: TextFile, name: str, find: Callable[[TextFile], Iterator[json_text.Found]]
) -> Iterable[JsonTable]:
    first = next((record for record, _, _ in find(file)), {})
    if is_label_studio(first):
        file = file.whole()
        return [read_label_studio(LabelStudioTable(file, name), find(file))]
    if is_relation(first):
        file = file.whole()
        return [read_relations(RelationTable(file, name), find(file))]
    return read_json_tables(file, name, Repeatable(lambda: find(file)))
