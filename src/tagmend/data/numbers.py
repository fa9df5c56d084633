"""Numeric feature columns of a table."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from tagmend.arrays import Array
from tagmend.data.formats.table import Cell, Table, cell_text
from tagmend.wording import shortened

_SAMPLE_CELLS = 200
_NOT_A_VALUE = {"", "?", "na", "n/a", "null"}
_WORDS = {"true": "1", "false": "0"}
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_LARGEST = float(np.finfo(np.float32).max)


def looks_numeric(cells: Sequence[Cell]) -> bool:
    """Whether most filled cells are numbers, so that the rest are faults and not categories."""
    step = max(1, len(cells) // _SAMPLE_CELLS)
    sample = [cell for cell in cells[::step] if cell_text(cell).casefold() not in _NOT_A_VALUE]
    return 2 * sum(map(_is_numeric, sample)) > len(sample)


def read_numbers(table: Table, columns: Sequence[str]) -> tuple[Array, list[str]]:
    """The matrix and its features' names. A column of JSON lists gives one feature an entry."""
    by_feature: dict[str, tuple[str, Sequence[Cell]]] = {}
    for column in columns:
        cells = table.columns[column]
        width = next((len(cell) for cell in cells if isinstance(cell, list)), None)
        if width is None:
            by_feature[column] = column, cells
            continue
        for row, cell in enumerate(cells):
            if not isinstance(cell, list) or len(cell) != width:
                raise table.error(row, column, f"needs {width} numbers, as in the first list.")
        for index, entries in enumerate(zip(*cells, strict=True)):
            by_feature[f"{column}[{index}]"] = column, entries

    decimal_comma = _uses_decimal_comma(table, columns)
    matrix = np.empty((len(table), len(by_feature)))
    for index, (column, values) in enumerate(by_feature.values()):
        matrix[:, index] = _numbers(values, decimal_comma)
        for row in np.flatnonzero(~(np.abs(matrix[:, index]) <= _LARGEST))[:1]:
            found = shortened(cell_text(values[row]), 40)
            problem = (
                f"{f'holds {found!r}' if found else 'is empty'} where a finite number is needed. "
                "Mend the cell, or leave the column out with --ignore."
            )
            raise table.error(row, column, problem)
    return matrix, list(by_feature)


def number_in(text: str) -> float:
    """The number that a cell spells, with a decimal point or comma; NaN if it spells none."""
    number = _number(text, decimal_comma=not _MAYBE_THOUSANDS.fullmatch(text.strip()))
    return number if abs(number) <= _LARGEST else np.nan


def column_of(feature: str) -> str:
    """The column that a feature's name comes from: 'vector' for 'vector[3]'."""
    return re.sub(r"\[\d+\]$", "", feature)


def _uses_decimal_comma(table: Table, columns: Sequence[str]) -> bool:
    doubtful = None
    for column in columns:
        with suppress(TypeError):
            if "," not in "".join(table.columns[column]):
                continue
        for row, cell in enumerate(table.columns[column]):
            if isinstance(cell, str) and "," in cell and _DECIMAL_COMMA.fullmatch(cell.strip()):
                if not _MAYBE_THOUSANDS.fullmatch(cell.strip()):
                    return True
                doubtful = doubtful or (row, column, cell)
    if doubtful:
        row, column, cell = doubtful
        problem = (
            f"holds {cell!r}, where the comma may mark decimals or thousands. "
            "Write numbers with a decimal point and no grouping."
        )
        raise table.error(row, column, problem)
    return False


def _is_numeric(cell: Cell) -> bool:
    if isinstance(cell, list):
        return bool(cell) and all(isinstance(entry, int | float) for entry in cell)
    # Amounts such as "1,234.50" and "12 %" count too: they are then refused, not passed over.
    amount = re.fullmatch(r"[-+−($€£\s]*\d[\d.,'\s]*+[-%$€£)\s]*", cell_text(cell))
    return bool(amount) or not np.isnan(_number(cell, decimal_comma=True))


def _numbers(cells: Sequence[Cell], decimal_comma: bool) -> list[float]:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(cells[0], str) or "_" not in "".join(cells):
            return list(map(float, cells))
    return [_number(cell, decimal_comma) for cell in cells]


def _number(cell: Cell, decimal_comma: bool) -> float:
    if isinstance(cell, str):
        if "_" in cell:  # Python would read 2024_01 as 202401.
            return np.nan
        cell = cell.replace(",", ".") if decimal_comma else cell
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return float(_WORDS.get(cell_text(cell).casefold(), "nan"))
