"""The columns that are still without a role, while the roles are given out."""

import re
from collections.abc import Iterable
from itertools import islice

from tagmend.errors import InputError
from tagmend.sources import column_names as names
from tagmend.sources.column_names import Selection, matching, named
from tagmend.sources.formats.table import Table
from tagmend.wording import listed


class FreeColumns:
    """The columns that have no role yet."""

    def __init__(self, table: Table) -> None:
        self._table = table
        # The further columns of a repeated name go wherever the first one goes.
        further = {column for own in table.roles.repeats.values() for column in own[1:]}
        self.names = [column for column in table.columns if column not in further]

    def among(self, columns: list[str] | None) -> list[str]:
        free = set(self.names)
        return [column for column in columns or [] if column in free]

    def named(self, pattern: re.Pattern[str]) -> list[str]:
        return [c for c in named(pattern, self.names) if not named(names.REFERENCE, [c])]

    def guessable(self) -> list[str]:
        """Those that may get a role for their contents alone."""
        barred = (names.REFERENCE, names.BOOKKEEPING, names.ID)
        return [c for c in self.names if not any(named(pattern, [c]) for pattern in barred)]

    def take(self, columns: list[str]) -> list[str]:
        taken = set(columns)
        self.names = [column for column in self.names if column not in taken]
        return columns

    def take_first(self, columns: Iterable[str]) -> str | None:
        return next(iter(self.take(list(islice(columns, 1)))), None)

    def take_chosen(self, selection: Selection, option: str) -> list[str] | None:
        if selection is None:
            return None
        chosen = self._matching(selection, option)
        free = set(self._table.with_repeats(self.names))
        for column in (column for column in chosen if column not in free):
            raise self._table.refusal(f"column {column!r} is named for two roles. Name it once.")
        return self.take(chosen)

    def take_one(self, selection: str | None, option: str) -> str | None:
        """The one column that an option names. It may have another role too."""
        chosen = [] if selection is None else self._matching(selection, option)
        if len(chosen) > 1:
            raise self._table.refusal(f"{option} matches {listed(chosen)}. Name one column.")
        return self.take_first(chosen)

    def _matching(self, selection: Selection, option: str) -> list[str]:
        try:
            return matching(selection, list(self._table.columns), option, self._table.file.path)
        except InputError as error:  # The notes tell of a header or a sheet that was guessed.
            raise InputError(" ".join([str(error), *self._table.notes])) from None
