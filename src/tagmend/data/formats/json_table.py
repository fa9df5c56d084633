"""JSON Lines and JSON lists of objects, with the exports of doccano, Prodigy and spaCy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from tagmend.data import limits
from tagmend.data.column_names import TAGS, plain
from tagmend.data.formats.json_text import Found, Route, with_value
from tagmend.data.formats.table import Cell, TextTable, cell_text
from tagmend.errors import InputError
from tagmend.wording import counted

_ANSWERS = ("accept", "reject", "ignore")


@dataclass
class JsonTable(TextTable):
    """The keys are the columns; those of an inner object are named like `meta.source`."""

    holds_lists = True

    routes: dict[str, Route] = field(default_factory=dict)

    def _patched(self, record: str, cells: Mapping[str, Cell]) -> str:
        for column, value in cells.items():
            record = self._with_value(record, self.routes.get(column, (column,)), value)
        return record

    def _with_value(self, record: str, route: Route, value: Any) -> str:
        ascii_only = not self.file.encoding.startswith("utf")
        return with_value(record, route, value, ascii_only=ascii_only)

    def add_columns(self, records: Sequence[dict[str, Any] | None], route: Route = ()) -> None:
        keys = dict.fromkeys(chain.from_iterable(filter(None, records)))
        # Objects that each have keys of their own would fill a table that is square in the rows.
        n_cells = len(records) * (len(self.columns) + len(keys))
        limits.check_expansion(self.file.path, len(self.file.text), 8 * n_cells)
        for key in keys:
            cells = [record.get(key) if record else None for record in records]
            name = ".".join(map(str, (*route, key)))
            if set(map(type, cells)) - {type(None)} == {dict} and any(cells):
                self.add_columns(cells, (*route, key))
            elif not route or name not in self.columns:
                self.columns[name], self.routes[name] = cells, (*route, key)


def read_json_table(table: JsonTable, objects: Iterable[Found]) -> JsonTable:
    records = []
    for record, line, span in objects:
        records.append(record)
        table.lines.append(line)
        table.spans.append(span)
    if len(records) == 1 and all(isinstance(value, list | dict) for value in records[0].values()):
        raise InputError(
            f"{table.file.path}: this is one object of whole columns. Save one object a row, as "
            "pandas does with orient='records'."
        )
    table.add_columns(records)
    answers = table.columns.get("answer")
    if answers and ("accept" in table.columns or all(answer in _ANSWERS for answer in answers)):
        _as_prodigy(table, [cell_text(answer).casefold() for answer in answers])
    else:
        _find_object_of_flags(table)
    return table


def _as_prodigy(table: JsonTable, answers: list[str]) -> None:
    roles = table.roles
    table.format += " from Prodigy"
    roles.labels = ["accept"] if "accept" in table.columns else None
    roles.text = ["text"] if "text" in table.columns else None
    options = (o for cell in table.columns.get("options", ()) if type(cell) is list for o in cell)
    ids = (option.get("id") for option in options if isinstance(option, dict))
    roles.offered = list(dict.fromkeys(name for name in ids if type(name) in (str, int)))
    roles.unassessed_rows = [row for row, answer in enumerate(answers) if answer != "accept"]
    if roles.unassessed_rows:
        rows = counted(len(roles.unassessed_rows), "row")
        table.notes.append(f"Left out as not assessed: {rows} whose answer isn't 'accept'.")


def _find_object_of_flags(table: JsonTable) -> None:
    """As spaCy's "cats": {"baking": 1.0, "bread": 0.0}."""
    for pattern in TAGS[:3]:
        if any(pattern.fullmatch(plain(c)) for c in table.columns if len(table.routes[c]) == 1):
            return
        inner = {
            column: route
            for column, route in table.routes.items()
            if len(route) == 2 and pattern.fullmatch(plain(str(route[0])))
        }
        if inner:
            outer = next(iter(inner.values()))[0]
            table.roles.labels = [column for column, route in inner.items() if route[0] == outer]
            table.roles.label_names = {column: str(route[1]) for column, route in inner.items()}
            table.format += " from spaCy" if outer == "cats" else ""
            return
