"""How the files near one file write their tags, and where they put the key."""

from bisect import bisect_left
from collections import Counter
from functools import cache
from itertools import islice

from tagmend.sources.folders.front_matter import AnySyntax
from tagmend.sources.folders.syntax.styles import Habit
from tagmend.sources.folders.syntax.yaml_text import YAML
from tagmend.sources.folders.table import FolderTable

_VOTERS = 9
_MOST_ASKED = 200


class Neighbours:
    """Files are near when their paths sort closely, and nearest within the same folder."""

    def __init__(self, table: FolderTable, counts: dict[str, list[int]]) -> None:
        """`counts` has the number of tags in each row, for each column of tags."""
        self._table = table
        self._counts = counts
        self._habit_of = cache(self._read_habit)
        self._rows_with = cache(self._find_rows_with)

    def usual_syntax(self, row: int) -> AnySyntax:
        """For a page that has no front matter yet."""
        near = self._near(row, tuple(self._counts), 1)
        votes = Counter(filter(None, (self._table.records[k].syntax for k in near[:_VOTERS])))
        return max(votes, key=votes.__getitem__, default=YAML)

    def usual_column(self, row: int, syntax: AnySyntax, columns: list[str]) -> str:
        near = self._voters(row, syntax, tuple(columns), 1)
        return max(columns, key=lambda column: sum(self._counts[column][k] > 0 for k in near))

    def models(self, row: int, syntax: AnySyntax, column: str) -> list[int]:
        """The rows to learn from, with the nearest first."""
        # Only a file with two tags shows what stands between them.
        return self._voters(row, syntax, (column,), 2) or self._voters(row, syntax, (column,), 1)

    def habit(self, row: int, syntax: AnySyntax, column: str) -> Habit:
        return Habit.commonest(
            [self._habit_of(k, column) for k in self.models(row, syntax, column)]
        )

    def _voters(
        self, row: int, syntax: AnySyntax, columns: tuple[str, ...], fewest: int
    ) -> list[int]:
        records = self._table.records
        alike = (k for k in self._near(row, columns, fewest) if records[k].syntax is syntax)
        near = list(islice(alike, _VOTERS))
        return [k for k in near if self._folder(k) == self._folder(row)] or near

    def _near(self, row: int, columns: tuple[str, ...], fewest: int) -> list[int]:
        rows = self._rows_with(columns, fewest, self._table.documents[row].kind)
        middle = bisect_left(rows, row)
        near = rows[max(0, middle - _MOST_ASKED // 2) : middle + _MOST_ASKED // 2]
        return sorted(near, key=lambda k: abs(k - row))

    def _find_rows_with(self, columns: tuple[str, ...], fewest: int, kind: str) -> list[int]:
        return [
            row
            for row, record in enumerate(self._table.records)
            if record.document.kind == kind and any(self._counts[c][row] >= fewest for c in columns)
        ]

    def _folder(self, row: int) -> str:
        return self._table.documents[row].name.rpartition("/")[0]

    def _read_habit(self, row: int, column: str) -> Habit:
        parts = self._table.documents[row].parts()
        entries = parts.syntax.entries(parts.fields) if parts.syntax else {}
        return Habit.of(parts.fields, entries, self._table.routes[column])
