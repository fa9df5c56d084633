"""CSV and TSV: find the delimiter and the header, read the rows, and patch single cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass

from tagmend.data import limits
from tagmend.errors import InputError, error_at
from tagmend.sources.column_names import is_usual
from tagmend.sources.formats.file import format_suffix
from tagmend.sources.formats.grid import (
    Record,
    fill_columns,
    header_position,
    read_grid,
    repeated_name,
    sample_of,
)
from tagmend.sources.formats.table import Cell, Changes, Rewritten, TextTable
from tagmend.sources.formats.text_file import TextFile

_DELIMITERS = ",;\t|"
_OPENING_QUOTE = re.compile(r'"(?<![^\t\r\n ]")')
_FEW_AGREE = 0.6


@dataclass
class DelimitedTable(TextTable):
    delimiter: str = ","
    quoted: bool = True
    header_span: tuple[int, int] = (0, 0)

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        changed = {name for cells in changes.values() for name in cells}
        headings = {
            further: name
            for name, own in self.roles.repeats.items()
            for number in range(len(own) + 1, len(own) + len(changed) + 1)
            if (further := repeated_name(name, number)) in changed
        }
        if headings:  # Every row gets the new columns.
            blanks = dict.fromkeys(headings, "")
            changes = {row: {**blanks, **changes.get(row, {})} for row in range(len(self))}
        if new_column is not None:
            headings[new_column] = new_column
        edits = self._edits(changes)
        if headings:
            header = self.file.text[slice(*self.header_span)]
            edits[self.header_span] = self._patched(header, headings)
        return {self.file.path: [self.file.edited(edits)]}

    def further_column(self, name: str, number: int) -> str | None:
        return repeated_name(name, number) if name in self.roles.repeats else None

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


def read_delimited(
    file: TextFile, delimiter: str | None, header: bool | None
) -> Iterable[DelimitedTable]:
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"The delimiter can't be {delimiter!r}. Give one character, or 'tab'.")
    with _long_fields():
        delimiter = delimiter or _find_delimiter(file)
        if delimiter == "\t":
            return _read_tsv(file, header)
        return _tables(file, delimiter, header, quoted=True)


def is_plain_text(file: TextFile) -> bool:
    """Whether the lines are sentences, and no delimiter cuts most of them alike."""
    with _long_fields():
        several_columns, agreement, *_ = _merit(file, _find_delimiter(file))
    first, _, _ = next(file.filled_lines())
    is_header = any(map(is_usual, re.split(f"[{_DELIMITERS}]", first[:1000])))
    return not is_header and not (several_columns and agreement > _FEW_AGREE)


def _read_tsv(file: TextFile, header: bool | None) -> Iterable[DelimitedTable]:
    """TSV files are written both with and without CSV's quoting."""
    if not any(map(_OPENING_QUOTE.search, file.blocks())):
        return _tables(file, "\t", header, quoted=False)
    try:
        literal = _tables(file, "\t", header, quoted=False)
        n_rows = sum(map(len, literal))
    except InputError:
        return _tables(file, "\t", header, quoted=True)
    with suppress(InputError):
        quoted = _tables(file, "\t", header, quoted=True)
        # Fewer rows mean that two stray quotes swallowed the lines between them.
        if sum(map(len, quoted)) == n_rows:
            return quoted
    return literal


def _tables(
    file: TextFile, delimiter: str, header: bool | None, *, quoted: bool
) -> Iterable[DelimitedTable]:
    name = {",": "CSV", "\t": "TSV"}.get(delimiter, f"CSV with {delimiter!r}")
    remedy = f"Complete the row, and put quotes around any cell that holds {delimiter!r}."

    def read() -> Iterator[DelimitedTable]:
        blank = DelimitedTable(file, name, delimiter=delimiter, quoted=quoted)
        with _long_fields():
            grid = read_grid(blank, _records(file, delimiter, quoted=quoted), header, remedy)
            blank.header_span = grid.header.span if grid.header else (0, 0)
            for rows in file.pieces(grid.rows):
                table = copy(blank)
                table.spans = fill_columns(table, grid.names, rows)
                yield table

    return file.tables(read)


def _records(file: TextFile, delimiter: str, *, quoted: bool) -> Iterator[Record]:
    end = 0

    def lines() -> Iterator[str]:
        nonlocal end
        for block in file.blocks():
            for line in io.StringIO(block, newline=""):
                end += len(line)
                yield line

    reader = csv.reader(
        lines(),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    line, start = 1, 0
    try:
        for fields in reader:
            yield Record._make((fields, line, (start, end)))
            line, start = reader.line_num + 1, end
    except csv.Error as error:
        problem = 'a quoted cell isn\'t closed properly. Close it, and write any " inside it as "".'
        if "field limit" in str(error):
            problem = f"{limits.TOO_LONG}. Shorten it, or close its quotes."
        raise error_at(file.path, line, problem) from None


def _find_delimiter(file: TextFile) -> str:
    """The delimiter under which most records are as wide as the header."""
    usual = "\t" if format_suffix(file.path) in (".tsv", ".tab") else ","
    return max(usual + _DELIMITERS.replace(usual, ""), key=lambda sign: _merit(file, sign))


def _merit(file: TextFile, delimiter: str) -> tuple[bool, float, bool, bool, int]:
    def records(quoted: bool) -> Iterator[Record]:
        # A broken record ends the sample here, and is reported when the file is read.
        with suppress(InputError):
            yield from _records(file, delimiter, quoted=quoted)

    merits = [(False, 0.0, False, False, 0)]
    for quoted in (True, False) if delimiter == "\t" else (True,):
        if sample := sample_of(records(quoted)):
            start = header_position(sample)
            width = len(sample[start].fields)
            agreeing = sum(1 for r in sample[start:] if r.filled and len(r.fields) == width)
            share = agreeing / sum(1 for record in sample if record.filled)
            # Texts without a header may all have a comma, but they have tabs only by design.
            # A separator of tags may cut every row alike too, but it doesn't cut the header.
            merits.append((width > 1, round(share, 1), delimiter == "\t", share == 1, width))
    return max(merits) if max(merits)[0] else (False, max(merits)[1], False, False, 0)


@contextmanager
def _long_fields() -> Iterator[None]:
    earlier = csv.field_size_limit(limits.MOST_CELL_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(earlier)
