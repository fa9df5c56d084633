"""Rows of cells, as in CSV and in a spreadsheet: find the header, and gather the columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from tagmend.errors import InputError
from tagmend.sources.column_names import UNNAMED
from tagmend.sources.formats.headerless import lacks_header, name_by_contents
from tagmend.sources.formats.pieces import in_batches
from tagmend.sources.formats.places import Span, Spans, numbers
from tagmend.sources.formats.table import Table
from tagmend.sources.formats.text_file import CONFLICT, CONFLICT_MARK
from tagmend.wording import counted, listed

SAMPLE_RECORDS = 200
_TOTALS = ("total", "total:", "totals", "grand total")
_MOST_TITLE_RECORDS = 12


class Record(NamedTuple):
    fields: list[str]
    line: int
    span: Span = (0, 0)

    @property
    def filled(self) -> int:
        return sum(1 for field in self.fields if field.strip())


class Grid(NamedTuple):
    header: Record | None
    names: list[str]
    rows: Iterator[Record]  # Checked as they are taken.


def read_grid(table: Table, records: Iterator[Record], header: bool | None, remedy: str) -> Grid:
    """Find the header. What is guessed or skipped is noted in `table`.

    `header` is None to guess whether there is one. `remedy` is for a row of another width.
    """
    top = sample_of(records)
    start = header_position(top)
    rows = [record.fields for record in top[start:] if record.filled]
    if not rows:
        raise InputError(f"{table.file.path}: every cell is empty. Check the export.")
    if header is None:
        header = not lacks_header(rows, often_does=table.format == "TSV")
    if not header:
        table.has_room = False
        names = name_by_contents(table, rows)
        # Only a blank line tells a title from a row that fills just its first cell.
        if start and not top[start - 1].filled:
            table.notes.append(f"What is above {table.row_word} {top[start].line} is skipped.")
            del top[:start]
        return Grid(None, names, _checked(table, chain(top, records), len(names), None, remedy))
    head = top[start]
    if any(record.filled for record in top[:start]):
        place = f"{table.row_word} {head.line}"
        table.notes.append(f"The header is on {place}; what is above it is skipped.")
    names, below = _column_names(table, head), chain(top[start + 1 :], records)
    return Grid(head, names, _checked(table, below, len(names), head.fields, remedy))


def fill_columns(table: Table, names: list[str], rows: Iterable[Record]) -> Spans:
    """Set the table's columns and lines, and give each row's span."""
    table.columns, table.lines, spans = {name: [] for name in names}, numbers(), Spans()
    for fields, lines, places in in_batches(rows):
        for column, cells in zip(table.columns.values(), zip(*fields, strict=True), strict=True):
            column += cells
        table.lines.extend(lines)
        spans.extend(places)
    return spans


def sample_of(records: Iterator[Record]) -> list[Record]:
    """The first records, from the first that isn't blank."""
    first = next((record for record in records if record.filled), None)
    return [first, *islice(records, SAMPLE_RECORDS)] if first else []


def header_position(records: Sequence[Record]) -> int:
    """The first record that isn't a title, or part of a narrow block above a blank line."""
    top = records[:_MOST_TITLE_RECORDS]
    filled = [record.filled for record in top]
    # A file of one column may have a delimiter in some texts; there, no record is a title.
    sample = [record for record in records if record.filled]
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
    return 0


def _checked(
    table: Table, records: Iterable[Record], width: int, header: list[str] | None, remedy: str
) -> Iterator[Record]:
    last, empty = None, 0
    for record in records:
        fields = record.fields
        if not (fields and fields[0].strip()) and not "".join(fields).strip():
            empty += len(fields) > 1
            continue
        if len(fields) != width and (len(fields) < width or "".join(fields[width:]).strip()):
            if fields[0].startswith(CONFLICT_MARK):
                raise _error(table, record.line, CONFLICT)
            model = "header" if header else "first row"
            problem = f"{counted(len(fields), 'field')}, but the {model} has {width}. {remedy}"
            raise _error(table, record.line, problem)
        if fields == header and width > 1:
            problem = f"the header is repeated. Delete this {table.row_word}."
            raise _error(table, record.line, problem)
        del fields[width:]
        last = record
        yield record
    if header and last and last.fields[0].strip().casefold() in _TOTALS and not all(last.fields):
        raise _error(table, last.line, "this looks like a line of totals. Delete it.")
    if empty:
        table.notes.append(f"Skipped {counted(empty, table.row_word)} whose cells are all empty.")


def _column_names(table: Table, header: Record) -> list[str]:
    names = [name.strip() or f"{UNNAMED} {n}" for n, name in enumerate(header.fields, 1)]
    uses = Counter(names)
    table.roles.repeats = {name: [] for name, count in uses.items() if count > 1}
    for position, name in enumerate(names):
        if (own := table.roles.repeats.get(name)) is not None:
            names[position] = repeated_name(name, len(own) + 1) if own else name
            own.append(names[position])
    if len(set(names)) < len(names):
        problem = f"the header repeats {listed(table.roles.repeats)}. Give each its own name."
        raise _error(table, header.line, problem)
    return names


def repeated_name(name: str, number: int) -> str:
    return f"{name} ({number})"


def _error(table: Table, line: int, problem: str) -> InputError:
    return InputError(f"{table.file.path}, {table.row_word} {line}: {problem}")
