"""`--opinions`: the replies in a folder of `ask`, or a table of suggested changes."""

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tagmend.auditing.opinions.choosing import collection_of
from tagmend.auditing.opinions.readings import Readings
from tagmend.curating.scope import Scope
from tagmend.data.dataset import Dataset, name_of, positions_of
from tagmend.data.missing import is_missing
from tagmend.errors import InputError, warn
from tagmend.llm.collection import Change, Changes
from tagmend.llm.folder import read_replies
from tagmend.llm.replies import confidence_of
from tagmend.sources.formats import read_table
from tagmend.wording import counted, listed, shortened

_COLUMNS = ("id", "row", "label", "action", "confidence", "reason")
_LONGEST_REASON = 300


def given_opinions(opinions: Any, scope: Scope) -> Readings:
    """`opinions` is a folder, the path of a table, or a polars or pandas data frame."""
    if isinstance(opinions, str | os.PathLike) and Path(opinions).is_dir():
        name = str(opinions)
        changes = read_replies(Path(opinions), collection_of(scope))
    elif isinstance(opinions, str | os.PathLike):
        name = str(opinions)
        table = read_table(Path(opinions))
        columns = {column.strip().casefold(): cells for column, cells in table.columns.items()}
        changes = _changes_in(name, columns, table.place, scope.whole)
    elif hasattr(opinions, "columns"):
        name = "The table of opinions"
        known = {str(column).casefold(): column for column in opinions.columns}
        columns = {c: opinions[known[c]].to_list() for c in _COLUMNS if c in known}
        changes = _changes_in(name, columns, f"{name}, row {{}}".format, scope.whole)
    else:
        raise InputError("opinions must be a folder that 'ask' wrote, a table, or a table's path.")
    readings = Readings(changes, scope)
    readings.warn_of_unknown_tags(name)
    return readings


def _changes_in(
    name: str, columns: dict[str, list[Any]], place_of: Callable[[int], str], data: Dataset
) -> Changes:
    key = "id" if "id" in columns else "row"
    if lacking := [column for column in (key, "label", "action") if column not in columns]:
        raise InputError(
            f"{name} lacks the columns {listed(lacking)}. A table of opinions has id or row, "
            "label, action and confidence, and perhaps reason."
        )
    rows = _rows_by_name(data, key)
    changes: Changes = {}
    unknown = []
    for line in range(len(columns[key])):
        cells = {c: _text(columns[c][line]) if c in columns else "" for c in _COLUMNS}
        change = _change_of(cells, line, place_of)
        if change is None and not cells[key]:
            continue
        meant = rows.get(cells[key]) or rows.get(cells[key].removesuffix(".0"), [])
        if len(meant) > 1 and cells["row"]:
            meant = [r for r in meant if str(positions_of(data, r)) == cells["row"]]
        if len(meant) != 1:
            unknown.append(cells[key])
            continue
        changes.setdefault(meant[0], []).extend([change] if change else [])

    if unknown and not changes:
        raise InputError(
            f"{name}: no {key} names one row of {name_of(data)}, such as {listed(unknown, 3)}. "
            "Give the same data and --id as the reader had."
        )
    if unknown:
        warn(
            f"{name}: left out {counted(len(unknown), 'line')} whose {key} is that of no row, or "
            f"of several: {listed(dict.fromkeys(unknown))}."
        )
    return changes


def _rows_by_name(data: Dataset, key: str) -> dict[str, list[int]]:
    names = data.ids if key == "id" else map(str, positions_of(data, range(len(data))).tolist())
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[name.strip()].append(row)
    return rows


def _change_of(cells: dict[str, str], line: int, place_of: Callable[[int], str]) -> Change | None:
    """None for a line that only says that its row was read."""
    action = cells["action"].casefold()
    if not cells["label"] and not action:
        return None
    if action not in ("add", "remove", "new") or not cells["label"]:
        raise InputError(
            f"{place_of(line)}: the label is {listed([cells['label']])}, and the action "
            f"{listed([cells['action']])}. Give a label with add or remove, or leave both empty."
        )
    confidence = confidence_of(cells["confidence"])
    if confidence is None:
        raise InputError(
            f"{place_of(line)}: the confidence is {listed([cells['confidence']])}. Give a number "
            "from 1, for just possible, to 9, for sure."
        )
    return Change(cells["label"], action, confidence, shortened(cells["reason"], _LONGEST_REASON))


def _text(cell: Any) -> str:
    return "" if is_missing(cell) else str(cell).strip()
