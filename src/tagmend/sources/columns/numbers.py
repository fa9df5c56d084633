"""Numeric features, from the columns of a table or from a matrix."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from tagmend.arrays import Array, without_nan
from tagmend.data.features import Features, first_unusable, float_matrix
from tagmend.data.numbers import LARGEST, MAYBE_THOUSANDS, as_number
from tagmend.errors import InputError
from tagmend.sources.formats.matrix_table import MatrixBlock, MatrixTable
from tagmend.sources.formats.table import Cell, Table, cell_text
from tagmend.wording import shortened

_SAMPLE_CELLS = 200
_NOT_A_VALUE = {"", "?", "na", "n/a", "null"}
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_DOUBT = (
    "where the comma may mark decimals or thousands. "
    "Write numbers with a decimal point and no grouping."
)


def looks_numeric(cells: Sequence[Cell]) -> bool:
    """Whether most filled cells are numbers, so that the rest are faults and not categories."""
    step = max(1, len(cells) // _SAMPLE_CELLS)
    sample = [cell for cell in cells[::step] if cell_text(cell).casefold() not in _NOT_A_VALUE]
    return 2 * sum(map(_is_numeric, sample)) > len(sample)


def are_counts_with_gaps(cells: Sequence[Cell]) -> bool:
    """Whether the cells are whole numbers, of which some are missing."""
    texts = {cell_text(cell).casefold() for cell in cells}
    filled = texts - _NOT_A_VALUE - {"nan"}
    return filled != texts and all(re.fullmatch(r"-?\d+(\.0)?", text) for text in filled)


@dataclass(frozen=True)
class NumberStyle:
    """How a whole file writes its numbers."""

    decimal_comma: bool
    widths: dict[str, int]  # Of the first list in each column that has any.

    @classmethod
    def of(cls, tables: Iterable[Table], columns: Sequence[str]) -> Self:
        widths: dict[str, int] = {}
        decimal_comma, doubt = False, None
        for table, column in ((table, column) for table in tables for column in columns):
            cells = table.columns[column]
            with suppress(TypeError):
                if "," not in "".join(cells):
                    continue
            if not {str, list} & set(map(type, cells)):
                continue
            for row, cell in enumerate(cells):
                if isinstance(cell, list):
                    widths.setdefault(column, len(cell))
                elif isinstance(cell, str) and _DECIMAL_COMMA.fullmatch(cell.strip()):
                    if decimal_comma := decimal_comma or not MAYBE_THOUSANDS.fullmatch(
                        cell.strip()
                    ):
                        break
                    doubt = doubt or table.error(row, column, f"holds {cell!r}, {_DOUBT}")
        if doubt and not decimal_comma:
            raise doubt
        return cls(decimal_comma, widths)


def read_numbers(
    table: Table, columns: Sequence[str], style: NumberStyle | None = None
) -> tuple[Array, list[str]]:
    """The matrix and its features' names. A column of JSON lists gives one feature an entry."""
    style = style or NumberStyle.of([table], columns)
    by_feature: dict[str, tuple[str, Sequence[Cell]]] = {}
    for column in columns:
        cells, width = table.columns[column], style.widths.get(column)
        if width is None:
            by_feature[column] = column, cells
            continue
        for row, cell in enumerate(cells):
            if not isinstance(cell, list) or len(cell) != width:
                raise table.error(row, column, f"needs {width} numbers, as in the first list.")
        for index, entries in enumerate(zip(*cells, strict=True)):
            by_feature[f"{column}[{index}]"] = column, entries

    matrix = np.empty((len(table), len(by_feature)))
    for index, (column, values) in enumerate(by_feature.values()):
        matrix[:, index] = _numbers(values, style.decimal_comma)
        for row in np.flatnonzero(~(np.abs(matrix[:, index]) <= LARGEST))[:1]:
            found = shortened(cell_text(values[row]), 40)
            problem = (
                f"{f'holds {found!r}' if found else 'is empty'} where a finite number is needed. "
                "Mend the cell, or leave the column out with --ignore."
            )
            raise table.error(row, column, problem)
    return matrix, list(by_feature)


def matrix_features(table: MatrixTable, block: MatrixBlock) -> Features:
    values = float_matrix(block.values)
    if unusable := first_unusable(without_nan(values) if block.has_missing_values else values):
        row, column, value = unusable
        name = block.names[column] if block.names else f"{column} of {block.parts[0]}"
        raise InputError(
            f"{table.place(row)}: the feature {name!r} is {value}, where a finite number is "
            "needed. Fill such cells in, or leave the feature out."
        )
    return Features(values, block.names, block.categorical)


def column_of(feature: str) -> str:
    """The column that a feature's name comes from: 'vector' for 'vector[3]'."""
    return re.sub(r"\[\d+\]$", "", feature)


def _is_numeric(cell: Cell) -> bool:
    if isinstance(cell, list):
        return bool(cell) and all(isinstance(entry, int | float) for entry in cell)
    # Amounts such as "1,234.50" and "12 %" count too: they are then refused, not passed over.
    amount = re.fullmatch(r"[-+−($€£\s]*\d[\d.,'\s]*+[-%$€£)\s]*", cell_text(cell))
    return bool(amount) or not np.isnan(as_number(cell, decimal_comma=True))


def _numbers(cells: Sequence[Cell], decimal_comma: bool) -> list[float]:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(cells[0], str) or "_" not in "".join(cells):
            return list(map(float, cells))
    return [as_number(cell, decimal_comma) for cell in cells]
