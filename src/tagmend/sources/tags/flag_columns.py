"""One column a label, in which a cell says yes or no."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array
from tagmend.data import limits
from tagmend.data.labels import from_indicators
from tagmend.data.numbers import number_in
from tagmend.data.tag_cells import NO_TAGS, safe_separator
from tagmend.errors import InputError
from tagmend.sources.formats.table import Cell, CellTable, Table, cell_text
from tagmend.sources.tags.base import MINUS_ONE_AND_ZERO, TagColumns, unassessed_notes
from tagmend.wording import listed, shortened

_OPPOSITES = {"1": "0", "true": "false", "yes": "no", "y": "n", "x": ""}
_PRESENT = set(_OPPOSITES)
_ABSENT = {*_OPPOSITES.values(), "-1"} - {""}
_UNKNOWN = {"?", "nan", "na", "n/a", "null"}
_MOST_SPELLINGS = 50
MOSTLY = 0.9  # The share of its filled cells that makes a column one of flags.


class FlagColumns(TagColumns):
    """One column a label, holding 1/0, true/false, yes/no or x/empty."""

    _like: "FlagColumns | None" = None

    def __init__(
        self,
        table: CellTable,
        columns: list[str],
        unassessed: str | None,
        like: "FlagColumns | None" = None,
    ) -> None:
        """With `like`, an empty cell means what it does there."""
        self.columns, self._table, self._like = columns, table, like
        column_of = {table.roles.label_names.get(column, column): column for column in columns}
        cells_of = {name: table.columns[column] for name, column in column_of.items()}
        self._read(cells_of, column_of, unassessed)

    def _read(
        self, cells_of: dict[str, list[Cell]], column_of: dict[str, str], unassessed: str | None
    ) -> None:
        """The dictionaries give each label's cells, and the column in which these stand."""
        table, names, self._column_of = self._table, list(cells_of), column_of
        limits.check_count(table.file.path, len(names), "label", limits.MOST_LABELS)
        uses: Counter[Cell] = Counter()
        for cells in cells_of.values():
            uses.update(_hashable(cells))
        unknown = _UNKNOWN if unassessed is None else {*_UNKNOWN, _word(unassessed)}
        seen = set(map(_word, uses)) - unknown
        if seen >= {"-1", "0"}:
            raise InputError(f"{table.file.path}: {MINUS_ONE_AND_ZERO}")
        # Beside explicit zeros, an empty cell is how pandas writes NaN.
        self._meaning: dict[str, float] = {
            **dict.fromkeys(_PRESENT, 1.0),
            **dict.fromkeys(_ABSENT, 0.0),
            "": np.nan if seen & _ABSENT else 0.0,
            **dict.fromkeys(unknown, np.nan),
        }
        self._meaning |= self._like._meaning if self._like else {}
        values = [sp.csr_matrix(self._values(cells_of[name], column_of[name])) for name in names]
        self.labels = from_indicators(sp.vstack(values).T, names)
        self.notes = unassessed_notes(self.labels)
        self._separator = safe_separator(names)
        self._spellings: tuple[Cell, Cell] = (
            self._like._spellings if self._like else self._commonest_spellings(uses)
        )

    def describe(self) -> str:
        return f"one column for each label: {listed(self.columns, 5)}"

    def _as_cell(self, names: list[str]) -> Cell:
        return names if self._table.holds_lists else self._separator.join(names)

    def _changed_cells(self, row: int, add: list[str], remove: list[str]) -> dict[str, Cell]:
        present, absent = self._spellings
        cells = {**dict.fromkeys(add, present), **dict.fromkeys(remove, absent)}
        return {self._column_of[name]: cell for name, cell in cells.items()}

    def _values(self, cells: Sequence[Cell], column: str) -> Array:
        cells = _hashable(cells)
        meaning = {cell: self._meaning.get(_word(cell)) for cell in dict.fromkeys(cells)}
        for cell in (cell for cell, value in meaning.items() if value is None):
            problem = (
                f"holds {shortened(cell_text(cell), 40)!r} where a label needs 1/0, true/false, "
                "yes/no or x/empty. Mend the cell, or name the label columns with --labels."
            )
            if np.isfinite(number_in(cell_text(cell))):
                problem += " Turn vote counts, shares or scores into 0 and 1 first."
            raise self._table.error(cells.index(cell), column, problem)
        return np.fromiter(map(meaning.__getitem__, cells), np.float32, len(cells))

    def _commonest_spellings(self, cells: Counter[Cell]) -> tuple[Cell, Cell]:
        spelling = {self._meaning[_word(cell)]: cell for cell, _ in reversed(cells.most_common())}
        present = spelling.get(1.0, "1")
        absent = (
            _OPPOSITES.get(_word(present), "0") if isinstance(present, str) else type(present)()
        )
        return present, spelling.get(0.0, absent)


def are_flags(table: Table, columns: list[str]) -> bool:
    """Whether at least half of the columns say yes or no."""
    return 2 * sum(flag_share(table.columns[name]) >= MOSTLY for name in columns) >= len(columns)


def flag_share(cells: Sequence[Cell]) -> float:
    """The share of a column's filled cells that say yes or no; 0 if none does."""
    if list in set(map(type, cells)):  # Spelling out each list would take long.
        cells = [NO_TAGS if type(cell) is list else cell for cell in cells]
    words: Counter[str] = Counter()
    for cell, count in Counter(_hashable(cells)).most_common(_MOST_SPELLINGS):
        words[_word(cell)] += count
    flags = sum(count for word, count in words.items() if word in _PRESENT or word in _ABSENT)
    unfilled = sum(count for word, count in words.items() if not word or word in _UNKNOWN)
    return flags / max(len(cells) - unfilled, 1)


def _hashable(cells: Sequence[Cell]) -> Sequence[Cell]:
    """The cells in a form that can be counted: lists and objects as text, and every NaN alike."""
    if not {list, dict, float} & set(map(type, cells)):
        return cells
    return [str(cell) if isinstance(cell, list | dict) or cell != cell else cell for cell in cells]


def _word(cell: Cell) -> str:
    """A flag's spelling, with all ways to write -1, 0 and 1 made one."""
    return _plain_word(cell_text(cell))


@lru_cache(maxsize=1024)
def _plain_word(text: str) -> str:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return text.casefold()
    return str(int(number)) if number in (-1, 0, 1) else text.casefold()
