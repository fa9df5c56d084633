"""One column whose cells have an entry for every label: `[0, 1, 0]`, `0 1 0` or `010`."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain

from tagmend.data.labels import UNKNOWN_TAG
from tagmend.data.numbers import as_number
from tagmend.data.tag_cells import NO_SEPARATOR, NO_TAGS, ListStyle, find_style
from tagmend.sources.formats.table import Cell, CellTable, cell_text
from tagmend.sources.tags.flag_columns import MOSTLY, FlagColumns

_BITS = re.compile(r"[01]{3,}")
_UNKNOWN = ("?", "nan", "none", "")
_LONGEST_CODE = 5  # Up to this length, cells such as 101 and 110 may be the codes of tags.


@dataclass(frozen=True)
class Vectors:
    """A column's entries. `style` is None for strings of bits, and a row is None if it is empty."""

    rows: list[list[Cell] | None]
    width: int
    style: ListStyle | None


def vectors_in(cells: list[Cell], separator: str | None = None) -> Vectors | None:
    """None unless the cells are vectors. Read as tag numbers, all would be the tags 0 and 1."""
    first = next(filter(_is_filled, cells), None)
    if separator == NO_SEPARATOR or not isinstance(first, str | list):
        return None
    style: ListStyle | None = None
    if isinstance(first, str) and _BITS.fullmatch(first.strip()):
        texts = list(map(cell_text, cells))
        if len(first) <= _LONGEST_CODE and not any(text.startswith("0") for text in texts):
            return None
        rows: list[list[Cell] | None] = [list(t) if _is_filled(t) else None for t in texts]
    else:
        separator = separator or (None if re.search("[,;|]", str(first)) else " ")
        if not _is_vector(_entries(find_style([first], separator), first)):
            return None
        style = find_style(cells, separator)
        rows = [_entries(style, cell) if _is_filled(cell) else None for cell in cells]
    widths = Counter(len(row) if _is_vector(row) else 0 for row in rows if row is not None)
    width, n_rows = widths.most_common(1)[0]
    # A few odd rows must lead to a message. But [0, 1] among others is a list of two tags.
    is_usual = n_rows >= (MOSTLY if width > 2 else 1) * widths.total()
    return Vectors(rows, width, style) if width and is_usual else None


class VectorColumn(FlagColumns):
    """The labels are named after their positions, from 0."""

    def __init__(
        self, table: CellTable, column: str, vectors: Vectors, unassessed: str | None
    ) -> None:
        self.columns, self._table, self._vectors = [column], table, vectors
        for row, entries in enumerate(vectors.rows):
            if entries is not None and len(entries) != vectors.width:
                problem = f"needs {vectors.width} entries of 0 or 1, like the other rows. Mend it."
                raise table.error(row, column, problem)
        rows = (row or ["?"] * vectors.width for row in vectors.rows)
        entries_of = {str(j): list(cells) for j, cells in enumerate(zip(*rows, strict=True))}
        self._read(entries_of, dict.fromkeys(entries_of, column), unassessed)

    def describe(self) -> str:
        return f"{self.columns[0]!r}, as 0/1 vectors; the labels are their positions, from 0"

    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        (column,), (present, absent) = self.columns, self._spellings
        entries = list(self._vectors.rows[row] or [absent] * self._vectors.width)
        for name in [*add, *remove]:
            entries[int(name)] = present if name in add else absent
        cells, style = self._table.columns[column], self._vectors.style
        if style is None:
            return {column: "".join(entries)}
        model = next(filter(_is_filled, chain([cells[row]], cells)))
        return {column: entries if isinstance(model, list) else style.spell(entries)}


def _is_filled(cell: Cell) -> bool:
    return cell_text(cell) not in ("", NO_TAGS, UNKNOWN_TAG)


def _entries(style: ListStyle, cell: Cell) -> list[Cell]:
    try:
        return cell if isinstance(cell, list) else style.parse(cell)
    except ValueError:
        return [cell]


def _is_vector(entries: list[Cell] | None) -> bool:
    """Scores count too, so that they are refused, and don't become the names of tags."""
    texts = {cell_text(entry).casefold() for entry in entries or []} - set(_UNKNOWN)
    numbers = (as_number(text, decimal_comma=False) for text in texts)
    return len(entries or []) > 1 and all(abs(number) <= 1 for number in numbers)
