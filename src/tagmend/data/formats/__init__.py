"""One module a file format, each with its reader beside its writer."""

import re
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

from tagmend.data.formats import arff, arff_syntax, fasttext, json_text, libsvm, text_lines
from tagmend.data.formats.delimited import is_plain_text, read_delimited
from tagmend.data.formats.excel import WORKBOOK, read_excel
from tagmend.data.formats.file import File, format_suffix, read_file
from tagmend.data.formats.json_table import JsonTable, read_json_table
from tagmend.data.formats.label_studio import LabelStudioTable, is_label_studio, read_label_studio
from tagmend.data.formats.matlab5 import read_matlab5
from tagmend.data.formats.matrix_table import MatrixTable
from tagmend.data.formats.numpy_arrays import read_numpy
from tagmend.data.formats.relations import RelationTable, is_relation, read_relations
from tagmend.data.formats.table import CellTable
from tagmend.data.formats.text_file import TextFile, decoded
from tagmend.errors import InputError
from tagmend.wording import listed

AnyTable: TypeAlias = CellTable | MatrixTable

FORMAT_OF_SUFFIX = {
    ".csv": "CSV",
    ".tsv": "TSV",
    ".tab": "TSV",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
    ".json": "JSON",
    ".xlsx": "Excel",
    ".parquet": "Parquet",
    ".arff": "ARFF",
    ".svm": "LIBSVM",
    ".libsvm": "LIBSVM",
    ".mat": "MATLAB",
    ".npz": "NumPy",
    ".npy": "NumPy",
}
TEXT_FORMATS = ("csv", "json", "fasttext", "libsvm", "arff", "lines")
_KIND_OF_FORMAT = {"CSV": "csv", "TSV": "csv", "JSON Lines": "json"}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_SAMPLE_LINES = 50
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password. Save it as a plain .xlsx",
    b"PK": "a zip archive, but no .xlsx or .npz file. Unpack it, or save it as .xlsx or CSV",
    b"\x89HDF": "an HDF5 file, but not MATLAB's. Save its arrays with numpy.savez",
    b"\x80\x04\x95": "a pickle, which could run code. Save the data as Parquet or CSV",
    b"\x80\x05\x95": "a pickle, which could run code. Save the data as Parquet or CSV",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip or bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip or bzip2",
}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user said about the file itself, as for `read`. None leaves it to the guesses."""

    format: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    label_file: Path | None = None


def read_table(path: Path, **options: Any) -> AnyTable:
    """Open a file of any format. `options` are those of `Layout`."""
    layout = Layout(**options)
    file, contents = read_file(path)
    table = _binary_table(file, contents, layout)
    if table is not None:
        kind = table.format
    else:
        text = decoded(file, contents, layout.encoding)
        del file, contents
        kind = _text_format(text, layout)
        table = _text_table(text, kind, layout)
    applies = {
        "delimiter": kind == "csv",
        "header": kind in ("csv", "Excel"),
        "sheet": kind == "Excel",
        "format": kind in TEXT_FORMATS,
        "encoding": kind in TEXT_FORMATS,
    }
    for option in (o for o in applies if not applies[o] and getattr(layout, o) is not None):
        raise InputError(f"{path} is {table.format}, which has no {option}. Leave --{option} out.")
    if layout.label_file is not None and kind not in ("arff", "lines"):
        raise InputError(f"{path} is {table.format}, so --labels must name columns, not a file.")
    return table


def _binary_table(file: File, contents: bytes, layout: Layout) -> AnyTable | None:
    is_zip = contents.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    if is_zip and WORKBOOK.encode() in contents:
        return read_excel(file, contents, layout.sheet, layout.header)
    if contents.startswith(b"\x93NUMPY") or (is_zip and b".npy" in contents):
        return read_numpy(file, contents)
    if contents.startswith(b"PAR1") and (contents.endswith(b"PAR1") or b"\0" in contents[:200]):
        from tagmend.data.formats.parquet import read_parquet  # polars is slow to import.

        return read_parquet(file, contents)
    if contents[124:128] in (b"\x00\x01IM", b"\x01\x00MI"):
        return read_matlab5(file, contents)
    if contents.startswith(b"MATLAB 7.3"):
        from tagmend.data.formats.matlab73 import read_matlab73  # It needs an extra.

        return read_matlab73(file, contents)
    for start, what in _OTHER_FILES.items():
        if contents.startswith(start) and (is_zip or start != b"PK"):
            raise InputError(f"{file.path}: this is {what}.")
    return None


def _text_format(file: TextFile, layout: Layout) -> str:
    if layout.format is not None:
        if layout.format.lower() not in TEXT_FORMATS:
            raise InputError(f"There is no format {layout.format!r}. Give {listed(TEXT_FORMATS)}.")
        return layout.format.lower()
    if _JSON_START.match(file.text):
        return "json"
    named = FORMAT_OF_SUFFIX.get(format_suffix(file.path), "")
    named = _KIND_OF_FORMAT.get(named, named.lower())
    lines = [line for _, _, line in islice(file.filled_lines(), _SAMPLE_LINES)]
    if named == "csv" and lines[0].startswith("__label__") and layout.delimiter is None:
        return "fasttext"
    if named in TEXT_FORMATS:
        return named
    if layout.delimiter is not None or layout.header is not None:
        return "csv"
    if arff_syntax.is_arff(lines):
        return "arff"
    if fasttext.is_fasttext(lines):
        return "fasttext"
    if libsvm.is_libsvm(lines):
        return "libsvm"
    paired = layout.label_file or text_lines.tag_file_beside(file.path)
    return "lines" if paired or is_plain_text(file) else "csv"


def _text_table(file: TextFile, kind: str, layout: Layout) -> AnyTable:
    match kind:
        case "json":
            return _json_table(file)
        case "arff":
            return arff.read_arff(file, layout.label_file)
        case "fasttext":
            return fasttext.read_fasttext(file)
        case "libsvm":
            return libsvm.read_libsvm(file)
        case "lines":
            tags = layout.label_file or text_lines.tag_file_beside(file.path)
            return text_lines.read_text_lines(file, tags, layout.encoding)
    return read_delimited(file, layout.delimiter, layout.header)


def _json_table(file: TextFile) -> JsonTable:
    if json_text.has_one_object_a_line(file):
        name, objects = "JSON Lines", json_text.objects_on_lines(file)
    else:
        name, objects = "JSON", json_text.objects_in_list(file)
    first = list(islice(objects, 1))
    objects = chain(first, objects)
    if first and is_label_studio(first[0].record):
        return read_label_studio(LabelStudioTable(file, name), objects)
    if first and is_relation(first[0].record):
        return read_relations(RelationTable(file, name), objects)
    return read_json_table(JsonTable(file, name), objects)
