"""Reads a sheet. Changed cells are patched into its XML, so all else in the file stays."""

import io
import posixpath
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from tagmend.data import limits
from tagmend.errors import InputError, MissingExtraError
from tagmend.sources.formats.excel.cells import Value, cell_name, uncomputed_formulas, with_cells
from tagmend.sources.formats.file import File, damage_explained, open_zip, zip_with
from tagmend.sources.formats.grid import Record, fill_columns, read_grid
from tagmend.sources.formats.table import CellTable, Changes, Rewritten
from tagmend.wording import did_you_mean, listed

WORKBOOK = "xl/workbook.xml"
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+(\d+):[A-Z]+(\d+))"')
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F)_")
_BOOLEANS = {"true": True, "false": False}


@dataclass
class ExcelTable(CellTable):
    row_word = "row"

    contents: bytes = field(default=b"", repr=False)
    sheet_part: str = ""
    header_row: int = 0
    margin: int = 0  # Empty columns to the left of the table.
    typed: set[int] = field(default_factory=set)  # Columns with numbers or booleans in them.

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        numbers = {name: n for n, name in enumerate([*self.columns, new_column], self.margin + 1)}
        typed = any(numbers[name] in self.typed for cells in changes.values() for name in cells)
        values = {
            self.lines[row]: {numbers[c]: _value(v) if typed else v for c, v in cells.items()}
            for row, cells in changes.items()
        }
        if new_column is not None:
            values[self.header_row] = {numbers[new_column]: new_column}
        with damage_explained(self.file.path, "workbook"):
            archive = open_zip(self.file, self.contents)
            sheet = archive.read(self.sheet_part).decode()
            sheet = with_cells(self.file.path, sheet, values)
            return {self.file.path: [zip_with(self.contents, {self.sheet_part: sheet.encode()})]}


def read_excel(file: File, contents: bytes, sheet: str | None, header: bool | None) -> ExcelTable:
    table = ExcelTable(file, "Excel", contents=contents)
    with damage_explained(file.path, "workbook"):
        archive = open_zip(file, contents)
        sheet = _choose_sheet(table, archive, sheet)
        xml = archive.read(table.sheet_part)
        rows = dict(_rows(table, sheet))
        uncomputed = uncomputed_formulas(xml, b'fullCalcOnLoad="1"' in archive.read(WORKBOOK))
    # A library that saves a text such as "=) thanks" makes a formula of it, without a result.
    for (number, column), formula in uncomputed.items():
        row = rows.setdefault(number, [])
        row += [None] * (column - len(row))
        row[column - 1] = formula
    records = _records(table, sorted(rows.items()))
    head, names, checked = read_grid(table, records, header, "Mend the row.")
    fill_columns(table, names, checked)
    table.header_row = head.line if head else 0
    _note_uncomputed(table, uncomputed)
    for area, top, bottom in _MERGED.findall(xml):
        if table.header_row < int(top) < int(bottom):
            raise InputError(
                f"{file.path}: the cells {area.decode()} are merged across rows. "
                "Unmerge them, and give each row its own value."
            )
    return table


def _choose_sheet(table: ExcelTable, archive: zipfile.ZipFile, wanted: str | None) -> str:
    """The largest visible sheet, unless the user names one."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    parts, visible = {}, []
    for sheet in ElementTree.fromstring(archive.read(WORKBOOK)).iterfind(".//{*}sheet"):
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        name = sheet.attrib["name"]
        parts[name] = posixpath.normpath(posixpath.join("/xl", targets[link])).lstrip("/")
        visible += [name] if sheet.get("state", "visible") == "visible" else []
    if wanted is None:
        wanted = max(visible, key=lambda name: archive.getinfo(parts[name]).file_size)
        if len(parts) > 1:
            table.notes.append(
                f"Of the sheets {listed(parts)}, {wanted!r} was read. --sheet chooses another."
            )
    elif wanted not in parts:
        raise InputError(
            f"{table.file.path}: there is no sheet {wanted!r}."
            f"{did_you_mean(wanted, list(parts))} The sheets are {listed(parts)}."
        )
    table.sheet_part = parts[wanted]
    return wanted


def _rows(table: ExcelTable, sheet: str) -> Iterator[tuple[int, list[Any]]]:
    """The rows that hold something, each with its number."""
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise MissingExtraError("Excel files", "formats") from None

    n_cells, most = 0, limits.most_expanded(table.file.size)
    # It warns of styles and extensions that it would lose in saving, and nothing is saved by it.
    with warnings.catch_warnings(action="ignore"):
        book = load_workbook(io.BytesIO(table.contents), read_only=True, data_only=True)
        with closing(book):
            book[sheet].reset_dimensions()  # Some programs declare a wrong size.
            for number, row in enumerate(book[sheet].iter_rows(values_only=True), 1):
                n_cells += len(row) + 16
                if 8 * n_cells > most:
                    limits.check_expansion(table.file.path, table.file.size, 8 * n_cells)
                if row.count(None) < len(row):
                    yield number, list(row)


def _note_uncomputed(table: ExcelTable, cells: Iterable[tuple[int, int]]) -> None:
    name_of = dict(enumerate(table.columns, table.margin + 1))
    for row, column in cells:
        if row > table.header_row and column in name_of:
            table.roles.refusals.setdefault(
                name_of[column],
                f"{table.file.path}: the tags in cell {cell_name(row, column)} come from a formula "
                "whose result isn't saved in the file. Open the workbook in a spreadsheet program, "
                "and save it again.",
            )
    if table.roles.refusals:
        table.notes.append("Formulas whose result isn't saved in the file are read as text.")


def _records(table: ExcelTable, rows: list[tuple[int, list[Any]]]) -> Iterator[Record]:
    used = {i for _, row in rows for i, value in enumerate(row) if value is not None}
    table.margin, width = min(used, default=0), max(used, default=0) + 1
    limits.check_expansion(table.file.path, table.file.size, 8 * width * len(rows))
    previous = 0
    for number, row in rows:
        if number > previous + 1:
            yield Record([], number - 1)
        table.typed.update(n for n, value in enumerate(row, 1) if isinstance(value, int | float))
        fields = [_text(value) for value in row[:width]] + [""] * (width - len(row))
        yield Record(fields[table.margin :], number)
        previous = number


def _text(value: Any) -> str:
    if isinstance(value, str):
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value) if "_x" in value else value
    return "" if value is None else str(value)


def _value(text: str) -> Value:
    return (
        int(text) if re.fullmatch(r"0|-?[1-9]\d{0,8}", text) else _BOOLEANS.get(text.lower(), text)
    )
