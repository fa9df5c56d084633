"""CSV and TSV: find the delimiter and the header, read the rows, and patch single cells."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from tagmend.data.formats.table import Cell, Changes, TextTable
from tagmend.data.formats.text_file import TextFile, format_suffix
from tagmend.errors import InputError, error_at
from tagmend.wording import counted, listed

UNNAMED = "unnamed column"
_DELIMITERS = ",;\t|"
_TOTALS = ("total", "total:", "totals", "grand total")
_SAMPLE_RECORDS = 200
_MOST_TITLE_RECORDS = 12


@dataclass
class DelimitedTable(TextTable):
    delimiter: str = ","
    quoted: bool = True
    header_span: tuple[int, int] = (0, 0)

    @property
    def format(self) -> str:
        return {",": "CSV", "\t": "TSV"}.get(self.delimiter, f"CSV with {self.delimiter!r}")

    def rewritten(self, changes: Changes, new_column: str | None = None) -> bytes:
        edits = self._edits(changes)
        if new_column is not None:
            header = self.file.text[slice(*self.header_span)]
            edits[self.header_span] = self._patched(header, {new_column: new_column})
        return self.file.edited(edits)

    def _patched(self, record: str, cells: Mapping[str, Cell]) -> str:
        plain = rf"[^{re.escape(self.delimiter)}\r\n]*"
        field = re.compile(rf' *"(?:[^"]+|"")*+"|{plain}' if self.quoted else plain)
        pieces, position = [], 0
        for column in self.columns:
            match = field.match(record, position)
            assert match is not None  # The pattern also matches an empty field.
            old, position = match.group(), match.end() + 1
            pieces.append(self._spelled(cells[column], old) if column in cells else old)
        pieces += [self._spelled(cells[name], "") for name in cells if name not in self.columns]
        return self.delimiter.join(pieces) + record[position - 1 :]

    def _spelled(self, value: str, old: str) -> str:
        needs_quotes = any(character in value for character in self.delimiter + '"\r\n')
        if self.quoted and (needs_quotes or old.lstrip(" ").startswith('"')):
            return '"' + value.replace('"', '""') + '"'
        return value


class _Record(NamedTuple):
    fields: list[str]
    line: int
    span: tuple[int, int]

    @property
    def filled(self) -> int:
        return sum(1 for field in self.fields if field.strip())


def read_delimited(file: TextFile, delimiter: str | None = None) -> DelimitedTable:
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"The delimiter can't be {delimiter!r}. Give one character, or 'tab'.")
    with _fields_of_any_size():
        delimiter = delimiter or _find_delimiter(file)
        if delimiter == "\t":
            return _read_tsv(file)
        return _read_table(file, delimiter, quoted=True)


def _read_tsv(file: TextFile) -> DelimitedTable:
    """TSV files are written both with and without CSV's quoting."""
    try:
        literal = _read_table(file, "\t", quoted=False)
    except InputError:
        return _read_table(file, "\t", quoted=True)
    if '"' in file.text:
        with suppress(InputError):
            quoted = _read_table(file, "\t", quoted=True)
            # Fewer rows mean that two stray quotes swallowed the lines between them.
            if len(quoted) == len(literal):
                return quoted
    return literal


def _read_table(file: TextFile, delimiter: str, *, quoted: bool) -> DelimitedTable:
    records = list(_records(file, delimiter, quoted=quoted))
    start = _header_position(records)
    header, table = records[start], DelimitedTable(file, delimiter=delimiter, quoted=quoted)
    names, table.header_span = _column_names(file, header), header.span
    if any(record.filled for record in records[:start]):
        table.notes.append(f"The header is on line {header.line}; what is above it is skipped.")

    rows, empty = [], 0
    for record in records[start + 1 :]:
        if not any(field.strip() for field in record.fields):
            empty += len(record.fields) > 1
            continue
        if len(record.fields) < len(names) or "".join(record.fields[len(names) :]).strip():
            problem = (
                f"{counted(len(record.fields), 'field')}, but the header has {len(names)}. "
                f"Complete the row, and put quotes around any cell that holds {delimiter!r}."
            )
            raise error_at(file.path, record.line, problem)
        if record.fields == header.fields and len(names) > 1:
            raise error_at(file.path, record.line, "the header is repeated. Delete this line.")
        rows.append(record.fields)
        table.lines.append(record.line)
        table.spans.append(record.span)
    if rows and rows[-1][0].strip().casefold() in _TOTALS and not all(rows[-1]):
        raise error_at(file.path, table.lines[-1], "this looks like a line of totals. Delete it.")
    if empty:
        table.notes.append(f"Skipped {counted(empty, 'line')} whose cells are all empty.")
    table.columns = {name: [row[index] for row in rows] for index, name in enumerate(names)}
    return table


def _column_names(file: TextFile, header: _Record) -> list[str]:
    names = [name.strip() or f"{UNNAMED} {n}" for n, name in enumerate(header.fields, 1)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        problem = f"the header repeats {listed(repeated)}. Give every column a name of its own."
        raise error_at(file.path, header.line, problem)
    return names


def _records(file: TextFile, delimiter: str, *, quoted: bool) -> Iterator[_Record]:
    stream = io.StringIO(file.text, newline="")
    reader = csv.reader(
        stream,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    line, start = 1, 0
    try:
        for fields in reader:
            yield _Record(fields, line, (start, stream.tell()))
            line, start = reader.line_num + 1, stream.tell()
    except csv.Error:
        problem = 'a quoted cell isn\'t closed properly. Close it, and write any " inside it as "".'
        raise error_at(file.path, line, problem) from None


def _header_position(records: list[_Record]) -> int:
    """The first record that isn't blank, a title, or part of a narrow block above a blank line."""
    top = records[:_MOST_TITLE_RECORDS]
    filled = [record.filled for record in top]
    # A file of one column may have a delimiter in some texts; there, no record is a title.
    sample = [record for record in records[:_SAMPLE_RECORDS] if record.filled]
    several_columns = 2 * sum(len(record.fields) > 1 for record in sample[1:]) >= len(sample) - 1
    # From the bottom, since the first line of such a block may pass for a header itself.
    for position in reversed(range(1, len(top))):
        above = top[:position]
        titles_only = all(not "".join(record.fields[1:]).strip() for record in above)
        set_apart = filled[position - 1] == 0 and all(
            record.filled < filled[position] and not "".join(record.fields[2:]).strip()
            for record in above
        )
        if several_columns and filled[position] > 1 and (titles_only or set_apart):
            return position
    return next((position for position, record in enumerate(records) if record.filled), 0)


def _find_delimiter(file: TextFile) -> str:
    """The delimiter under which most records are as wide as the header."""
    usual = "\t" if format_suffix(file.path) in (".tsv", ".tab") else ","

    def merit(delimiter: str) -> tuple[bool, float, int]:
        sample: list[_Record] = []
        # A broken record ends the sample here, and is reported when the file is read.
        with suppress(InputError):
            for record in islice(_records(file, delimiter, quoted=True), _SAMPLE_RECORDS):
                sample.append(record)
        filled = sum(1 for record in sample if record.filled)
        if not filled:
            return False, 0.0, 0
        start = _header_position(sample)
        width = len(sample[start].fields)
        agreeing = sum(1 for r in sample[start:] if r.filled and len(r.fields) == width)
        return width > 1, round(agreeing / filled, 1), width

    return max(usual + _DELIMITERS.replace(usual, ""), key=merit)


@contextmanager
def _fields_of_any_size() -> Iterator[None]:
    earlier = csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    try:
        yield
    finally:
        csv.field_size_limit(earlier)
