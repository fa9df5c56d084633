"""Cells of a tag column that hold no tags, but a sign that the row's tags aren't known."""

import re
from dataclasses import replace
from itertools import chain

from tagmend.sources.formats.table import Cell, CellTable
from tagmend.wording import counted, listed

# Spreadsheets keep these names in their own files. In CSV, some languages have others.
_ERROR_VALUE = re.compile(
    r"#(N/A|N/D|NV|DIV/0!|GETTING_DATA|(NAME|NOM|NOME)\?|(REF|VALUE|NUM|NULL|SPILL|CALC|FIELD"
    r"|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR|BEZUG|WERT|VALEUR|VALOR)!)"
)
_ERROR = "holds a spreadsheet's error value ({!r}). Mend or clear the cell."
_NUMBER = re.compile(r"\d+(\.0)?")
_MINUS_ONE = (-1, "-1", "-1.0", [-1])


def without_placeholders(table: CellTable, columns: list[str]) -> CellTable:
    """`table` with such cells emptied, and with their rows marked as not assessed."""
    errors = {column: _error_values(table.columns[column]) for column in columns}
    for column, rows in errors.items():
        if not rows:
            continue
        values = listed(dict.fromkeys(table.columns[column][row] for row in rows))
        if len(columns) > 1:
            problem = f"holds a spreadsheet's error value ({values}). Mend or clear such cells."
            raise table.error(rows[0], column, problem)
        unread = {
            row: str(table.error(row, column, _ERROR.format(table.columns[column][row])))
            for row in rows
        }
        table = _unassessed(table, column, rows, f"with an error value ({values})")
        table.roles.unread = unread

    if len(columns) > 1:  # Each is one label, so only its own cell is unknown.
        for column in filter(table.roles.class_names.__contains__, columns):
            marked = ["?" if cell == -1 else cell for cell in table.columns[column]]
            table = replace(table, columns=table.columns | {column: marked})
    elif rows := _unlabelled(table, *columns):
        table = _unassessed(table, columns[0], rows, "with the label -1, which means unlabelled")
    cells = [table.columns[column] for column in columns]
    unannotated = table.roles.unannotated_rows
    if rows := [row for row in unannotated if all(c[row] in (None, "") for c in cells)]:
        table = _unassessed(table, columns[0], rows, "that nobody has annotated")
    return table


def _error_values(cells: list[Cell]) -> list[int]:
    return [
        row
        for row, cell in enumerate(cells)
        if type(cell) is str and cell[:1] == "#" and _ERROR_VALUE.fullmatch(cell)
    ]


def _unlabelled(table: CellTable, column: str) -> list[int]:
    """The rows with -1 among class numbers, which is how Hugging Face marks an unlabelled row."""
    cells = table.columns[column]
    rows = [row for row, cell in enumerate(cells) if cell in _MINUS_ONE]
    if not rows or column in table.roles.class_names:
        return rows
    others = (cell for cell in cells if cell not in (*_MINUS_ONE, None, ""))
    tags = set(map(str, chain.from_iterable(c if type(c) is list else [c] for c in others)))
    # Beside 0 and 1 alone, -1 could also mean "no".
    return rows if all(map(_NUMBER.fullmatch, tags)) and max(map(float, {"0", *tags})) > 1 else []


def _unassessed(table: CellTable, column: str, rows: list[int], reason: str) -> CellTable:
    cells, roles = list(table.columns[column]), table.roles
    for row in rows:
        cells[row] = [] if type(cells[row]) is list else None if table.holds_lists else ""
    earlier = f"{roles.unassessed_are}, and " if roles.unassessed_rows else ""
    roles = replace(
        roles,
        unassessed_rows=sorted({*roles.unassessed_rows, *rows}),
        unassessed_are=f"{earlier}{counted(len(rows), 'row')} {reason}",
    )
    return replace(table, columns=table.columns | {column: cells}, roles=roles)
