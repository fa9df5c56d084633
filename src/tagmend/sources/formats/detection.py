"""Which format a file has, by its first bytes, its name and its first lines."""

import re
from itertools import islice
from pathlib import Path

from tagmend.errors import InputError
from tagmend.sources.formats import bibtex, fasttext, text_lines
from tagmend.sources.formats.delimited import is_plain_text
from tagmend.sources.formats.file import FORMAT_OF_SUFFIX, format_suffix
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.matrices import arff_syntax, libsvm
from tagmend.sources.formats.text_file import TextFile
from tagmend.wording import listed

TEXT_FORMATS = ("csv", "json", "fasttext", "libsvm", "arff", "bibtex", "lines")
TELLING_BYTES = 256
_KIND_OF_FORMAT = {"CSV": "csv", "TSV": "csv", "JSON Lines": "json"}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_SAMPLE_LINES = 50
_BINARY_FORMATS = {
    rb"PK(\x03\x04|\x05\x06)": "zip",
    rb"\x93NUMPY": "NumPy",
    rb"PAR1.{0,200}[\0\x15]": "Parquet",
    rb".{124}(\0\x01IM|\x01\0MI)": "MATLAB",
    rb"MATLAB 7\.3": "MATLAB 7.3",
}
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an .xls workbook, or one with a password. Save it as a plain .xlsx",
    b"\x89HDF": "an HDF5 file, but not MATLAB's. Save its arrays with numpy.savez",
    b"\x80\x04\x95": "a pickle, which could run code. Save the data as Parquet or CSV",
    b"\x80\x05\x95": "a pickle, which could run code. Save the data as Parquet or CSV",
    b"SQLite format 3\0": "an SQLite database. Export the rows with their tags as CSV or JSON",
    b"%PDF-": "a PDF document, which has no rows. Export the collection as CSV or JSON",
    b"ARROW1": "an Arrow file. Save it as Parquet",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip or bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip or bzip2",
}
_AS_A_TABLE = "Export it as CSV or JSON, with a row for each entry and a column of its tags"
# By their first lines. The first that fits counts.
_OTHER_EXPORTS = {
    r"<\?xml.*wordpress\.org/export": (
        "a WordPress export in XML, which tagmend can't read. Export the posts as CSV, or as "
        "Markdown files with front matter"
    ),
    r"<!DOCTYPE NETSCAPE-Bookmark": (
        "a browser's bookmarks in HTML, which tagmend can't read. Export them as JSON or CSV"
    ),
    r"<\?xml.*<en-export": (
        "an Evernote export in XML, which tagmend can't read. Export the notes as Markdown files"
    ),
    r"(<\?xml.*)?<(rss|feed)[\s>]": f"a feed in XML, which tagmend can't read. {_AS_A_TABLE}",
    r"<!DOCTYPE html|<html[\s>]": f"an HTML page without front matter. {_AS_A_TABLE}",
    r"<\?xml": f"an XML file, which tagmend can't read. {_AS_A_TABLE}",
    r"TY  - \w+\s": "a bibliography in RIS, which tagmend can't read. Export it as BibTeX",
    r"version https://git-lfs": "only a pointer of Git LFS. Fetch the file with git lfs pull",
}


def binary_format(path: Path, start: bytes) -> str | None:
    """None for what may be text. `start` has the first `TELLING_BYTES` or more."""
    for pattern, name in _BINARY_FORMATS.items():
        if re.match(pattern, start, re.DOTALL):
            return name
    for signature, what in _OTHER_FILES.items():
        if start.startswith(signature):
            raise InputError(f"{path}: this is {what}.")
    return None


def text_format(file: TextFile, layout: Layout) -> str:
    """One of `TEXT_FORMATS`."""
    if layout.format is not None:
        if layout.format.lower() not in TEXT_FORMATS:
            raise InputError(
                f"There is no format {layout.format!r}. Choose one of {listed(TEXT_FORMATS)}."
            )
        return layout.format.lower()
    lines = [line for line, _, _ in islice(file.filled_lines(), _SAMPLE_LINES)]
    _refuse_other_export(file, lines)
    if _JSON_START.match(lines[0]) or _JSON_START.match("".join(lines[:3])):
        return "json"
    named = FORMAT_OF_SUFFIX.get(format_suffix(file.path), "")
    named = _KIND_OF_FORMAT.get(named, named.lower())
    if named == "csv" and lines[0].startswith("__label__") and layout.delimiter is None:
        return "fasttext"
    if named in TEXT_FORMATS:
        return named
    if layout.delimiter is not None or layout.header is not None:
        return "csv"
    if bibtex.is_bibtex(lines):
        return "bibtex"
    if arff_syntax.is_arff(lines):
        return "arff"
    if fasttext.is_fasttext(lines):
        return "fasttext"
    if libsvm.is_libsvm(lines):
        return "libsvm"
    paired = layout.label_file or text_lines.tag_file_beside(file.path)
    return "lines" if paired or is_plain_text(file) else "csv"


def _refuse_other_export(file: TextFile, lines: list[str]) -> None:
    """Each of these would otherwise pass for lines of text."""
    start = "\n".join(line[: TELLING_BYTES * 4] for line in lines).lstrip()
    for pattern, what in _OTHER_EXPORTS.items():
        if re.match(pattern, start, re.DOTALL | re.IGNORECASE):
            raise InputError(f"{file.path}: this is {what}.")
