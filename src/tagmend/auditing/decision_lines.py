"""Reads a decisions file or table, however a spreadsheet saved it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tagmend.data.formats import read_table
from tagmend.data.formats.table import Cell, cell_text
from tagmend.errors import InputError
from tagmend.wording import listed, shortened

_NEEDED = ("key", "label", "action", "decision")
_OPTIONAL = ("row", "tags", "probability")
_DECISIONS = {
    **dict.fromkeys(("accept", "accepted", "a", "yes", "y", "true", "1", "1.0", "ok"), True),
    **dict.fromkeys(("reject", "rejected", "r", "no", "n", "false", "0", "0.0"), False),
    **dict.fromkeys(("", "skip", "?", "nan", "<na>"), None),
}


class Line(NamedTuple):
    place: str  # Such as "decisions.csv, line 7".
    key: str
    label: str
    adds: bool
    accepted: bool | None
    row: str
    tags: str
    probability: str

    def probability_value(self) -> float:
        text = self.probability.replace(",", ".")
        try:
            value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            value = -1
        if not 0 <= value <= 1:
            raise InputError(
                f"{self.place}: the probability is {self.probability!r}, and --auto needs a "
                "number from 0 to 1. Restore it, or decide the line."
            )
        return value


def name_of_decisions(decisions: Any) -> str:
    return str(decisions) if isinstance(decisions, str | os.PathLike) else "The decisions table"


def read_lines(decisions: Any) -> list[Line]:
    """The lines of a file, or of a polars or pandas data frame."""
    name = name_of_decisions(decisions)
    if isinstance(decisions, str | os.PathLike):
        table = read_table(Path(decisions))
        return list(_lines(name, table.columns, list(map(table.place, range(len(table))))))
    if not hasattr(decisions, "columns"):
        raise InputError("decisions must be the table of suggestions(), filled in, or its path.")
    columns = {str(column): decisions[column].to_list() for column in decisions.columns}
    return list(_lines(name, columns, [f"{name}, row {n}" for n in range(len(decisions))]))


def _lines(name: str, columns: Mapping[str, list[Cell]], places: list[str]) -> Iterator[Line]:
    columns = {column.casefold(): cells for column, cells in columns.items()}
    if lacking := [column for column in _NEEDED if column not in columns]:
        raise InputError(
            f"{name} lacks the columns {listed(lacking)}. Give the suggestions.csv of an audit, "
            "with accept or reject typed under 'decision'."
        )
    texts = [map(cell_text, columns.get(c, [""] * len(places))) for c in (*_NEEDED, *_OPTIONAL)]
    for place, key, label, action, decision, *optional in zip(places, *texts, strict=True):
        if action.casefold() not in ("add", "remove"):
            raise InputError(
                f"{place}: the action is {shortened(action, 40)!r}. Write add or remove."
            )
        if decision.casefold() not in _DECISIONS:
            raise InputError(
                f"{place}: the decision is {shortened(decision, 40)!r}. "
                "Write accept or reject, or leave the cell empty."
            )
        adds, accepted = action.casefold() == "add", _DECISIONS[decision.casefold()]
        yield Line(place, key.casefold(), label, adds, accepted, *optional)
