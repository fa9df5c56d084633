"""Lines that only continue the row above them, as a product's variants do in a shop's export."""

from dataclasses import dataclass, replace
from pathlib import Path

from tagmend.sources.columns.roles import Choices, ColumnRoles, read_tags
from tagmend.sources.formats import AnyTable
from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import CellTable, Changes, Rewritten, Table, cell_text
from tagmend.sources.tags.list_columns import ListColumns
from tagmend.wording import counted

_MOSTLY = 0.8


@dataclass(kw_only=True)
class LeadingLines(CellTable):
    """Only the first line of each row, which is the one that holds its text and its tags."""

    base: CellTable
    firsts: list[int]  # Their positions in `base`.

    def paths(self) -> list[Path]:
        return self.base.paths()

    def place(self, row: int) -> str:
        return self.base.place(self.firsts[row])

    def further_column(self, name: str, number: int) -> str | None:
        return self.base.further_column(name, number)

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        return self.base.rewritten({self.firsts[row]: cells for row, cells in changes.items()})


def continuing_lines(table: Table, roles: ColumnRoles) -> set[int]:
    """Those that have neither text nor tags, and repeat the key of the line above."""
    if table.holds_lists or not roles.texts or not isinstance(roles.tags, ListColumns):
        return set()
    blank = list(range(1, len(table)))
    for name in (*roles.texts, *roles.tags.columns):
        cells = table.columns[name]
        blank = [row for row in blank if not cell_text(cells[row])]
    keys = table.columns[_key(table, roles)]
    further = {row for row in blank if cell_text(keys[row]) and keys[row] == keys[row - 1]}
    if not further or len(further) < _MOSTLY * len(blank):
        return set()
    # A date or a vendor is no key: it also repeats between rows that have a text.
    others = [key for row, key in enumerate(keys) if row not in further]
    return further if len(set(others)) >= _MOSTLY * len(others) else set()


def without_continuations(table: AnyTable, roles: ColumnRoles) -> tuple[AnyTable, ColumnRoles]:
    tags = roles.tags
    if not (isinstance(tags, ListColumns) and isinstance(table, CellTable)):
        return table, roles
    is_one_file = table.paths() == [table.file.path]
    if not is_one_file or not (further := continuing_lines(table, roles)):
        return table, roles

    firsts = [row for row in range(len(table)) if row not in further]
    note = (
        f"Left out {counted(len(further), table.row_word)} without text or tags, each of which "
        f"continues the row above with the same {_key(table, roles)!r}."
    )
    leading = LeadingLines(
        table.file,
        table.format,
        {name: [cells[row] for row in firsts] for name, cells in table.columns.items()},
        numbers(table.lines[row] for row in firsts),
        has_room=False,
        sheet=table.sheet,
        base=table,
        firsts=firsts,
    )
    leading.roles.repeats = table.roles.repeats
    own = read_tags(leading, tags.columns, Choices(), tags.key, like=tags)
    return leading, replace(roles, tags=own, notes=[*roles.notes, note])


def _key(table: Table, roles: ColumnRoles) -> str:
    return roles.id or next(iter(table.columns))
