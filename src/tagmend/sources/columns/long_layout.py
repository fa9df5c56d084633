"""Files with one line for each tag of a row, as a join in a database gives them."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from tagmend.sources.column_names import ID, RATER, named
from tagmend.sources.columns.roles import Choices, ColumnRoles
from tagmend.sources.formats import AnyTable
from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import Cell, CellTable, Changes, Copy, Rewritten, cell_text
from tagmend.sources.tags.list_columns import ListColumns
from tagmend.wording import counted

ONE_TAG_A_LINE = "seems to hold one tag of a"

_MOSTLY = 0.8
_FEWEST_REPEATS = 0.1  # The share of the lines, where it isn't the id that repeats.


@dataclass(kw_only=True)
class LongTable(CellTable):
    """Each row has a list of tags. Its other cells are those of its first line."""

    holds_lists = True

    base: CellTable
    tag_column: str
    members: list[list[int]]  # Each row's lines, as positions in `base`.
    varying: list[str]  # Columns that speak of one tag, such as a score. They aren't copied.

    def paths(self) -> list[Path]:
        return self.base.paths()

    def place(self, row: int) -> str:
        return self.base.place(self.members[row][0])

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        """A removed tag takes its line with it, and an added one gets a copy of the first line."""
        column, cells = self.tag_column, self.base.columns[self.tag_column]
        blank = None if self.base.holds_lists else ""
        blanks = dict.fromkeys(self.varying, blank)
        replacements: dict[int, list[Copy]] = {}
        for row, changed in changes.items():
            lines, tags = self.members[row], changed[column]
            had = [cells[line] for line in lines]
            new: list[Copy] = [(line, {}) for line in lines if cells[line] in tags]
            new += [(lines[0], blanks | {column: tag}) for tag in tags if tag not in had]
            new = new or [(lines[0], blanks | {column: blank})]  # The row stays, without a tag.
            replacements |= {line: new[k : k + 1] for k, line in enumerate(lines)}
            replacements[lines[-1]] = new[len(lines) - 1 :]
        return self.base.with_rows_replaced(replacements)


class LongColumn(ListColumns):
    def describe(self) -> str:
        return f"{self.columns[0]!r}, one on each {self._table.row_word}"


def with_lines_joined(
    table: AnyTable, roles: ColumnRoles, choices: Choices
) -> tuple[AnyTable, ColumnRoles]:
    """The table with the lines of each id as one row, if they differ in their one tag.

    Lines that repeat an id for another reason, such as a second person's answer, stay apart.
    """
    tags = roles.tags
    if not (
        isinstance(table, CellTable) and isinstance(tags, ListColumns) and tags.is_single(table)
    ):
        return table, roles
    people = [roles.annotator] if roles.annotator else named(RATER, list(table.columns))
    features, (column,) = roles.texts + roles.numbers, tags.columns
    features += [roles.images] if roles.images else []
    ids = [roles.id] if roles.id else []
    if choices.id is None and (features or len(table.columns) == 2):
        # A column such as post_id was passed over as the id, because it repeats.
        taken = {*ids, *people, *roles.ignored, roles.group, column}
        ids += [name for name in named(ID, list(table.columns)) if name not in taken]
    for name in ids:
        members = _lines_of_rows(table, [name, *people], features, column, name == roles.id)
        if not members:
            continue
        others = [other for other in table.columns if other not in (name, column)]
        varying = [c for c in others if c not in features and _varies(table.columns[c], members)]
        if others == varying != []:
            continue
        if not table.can_replace_rows():
            roles.doubts.append(
                f"Each {table.row_word} {ONE_TAG_A_LINE} {name!r}. To have them joined, "
                "save the data as one CSV, JSON Lines or Parquet file."
            )
            return table, roles
        merged = _joined(table, name, column, members, varying)
        earlier = roles.earlier or ([] if name == roles.id else [replace(roles, tags=None)])
        tags = LongColumn(merged, [column], None)
        return merged, replace(roles, id=name, tags=tags, notes=merged.notes, earlier=earlier)

    if roles.images:
        if _lines_of_rows(table, [roles.images, *people], [], column, False):
            roles.doubts.append(
                "Many pictures are repeated, each time with another tag. If the file has one line "
                f"for each tag of a picture, join the lines with --id {shlex.quote(roles.images)}."
            )
    elif len(roles.texts) == 1 and _lines_of_rows(table, roles.texts + people, [], column, False):
        text = shlex.quote(roles.texts[0])
        roles.doubts.append(
            "Many texts are repeated, each time with another tag. If the file has one line for "
            f"each tag of a text, join the lines with --id {text} --text {text}."
        )
    return table, roles


def _lines_of_rows(
    table: CellTable, key: list[str], features: list[str], column: str, is_id: bool
) -> list[list[int]]:
    """The lines that share their `key` and their features.

    There are none unless most repeats of a key have the same features, and bring a new tag.
    """
    keys = list(zip(*(map(cell_text, table.columns[name]) for name in key), strict=True))
    named_keys = [value for value in keys if value[0]]
    n_repeats = len(named_keys) - len(set(named_keys))
    if n_repeats < (1 if is_id else max(3, _FEWEST_REPEATS * len(table))):
        return []
    lines_of: dict[object, list[int]] = {}
    for line, value in enumerate(keys):
        words = " ".join(cell_text(table.columns[name][line]) for name in features).split()
        lines_of.setdefault((value, " ".join(words)) if value[0] else line, []).append(line)
    members, cells = list(lines_of.values()), table.columns[column]
    n_new_tags = sum(len({cell_text(cells[line]) for line in lines}) - 1 for lines in members)
    return members if n_new_tags >= _MOSTLY * n_repeats else []


def _joined(
    table: CellTable, id_column: str, column: str, members: list[list[int]], varying: list[str]
) -> LongTable:
    cells = table.columns[column]
    columns = {name: [old[lines[0]] for lines in members] for name, old in table.columns.items()}
    columns[column] = [[cells[k] for k in lines if cell_text(cells[k])] for lines in members]
    note = (
        f"Each {table.row_word} has one tag, so the {counted(len(table), table.row_word)} were "
        f"joined into {counted(len(members), 'row')} by their {id_column!r}."
    )
    return LongTable(
        table.file,
        table.format,
        columns,
        numbers(table.lines[lines[0]] for lines in members),
        [*table.notes, note],
        has_room=False,
        sheet=table.sheet,
        rows_at=table.rows_at,
        base=table,
        tag_column=column,
        members=members,
        varying=varying,
    )


def _varies(cells: list[Cell], members: list[list[int]]) -> bool:
    return any(cells[line] != cells[lines[0]] for lines in members for line in lines[1:])
