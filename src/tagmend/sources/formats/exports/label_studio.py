"""Label Studio's exports.

The full JSON export has tasks, each with its data and its annotations. Each annotation is a row,
and each Choices or Taxonomy control is a column. JSON-MIN and CSV are such tables already.

A choice in a hierarchy is stored as its path, such as ["Support", "billing"], and the name of its
tag is "Support/billing".
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tagmend.data import limits
from tagmend.errors import error_at
from tagmend.sources.formats.exports.view import ColumnView, tag_questions
from tagmend.sources.formats.json_table import JsonTable, shape_of
from tagmend.sources.formats.json_text import Found
from tagmend.sources.formats.table import Cell, CellTable, Changes
from tagmend.sources.formats.tree_places import Route
from tagmend.wording import counted

_ANNOTATIONS = ("annotations", "completions")  # The second is from versions before 1.0.
_CHOICES, _TAXONOMY = "choices", "taxonomy"
_SAMPLE_CELLS = 5000
# A value with one of these keys is about a span, a box, a polygon or a mask, and not the task.
_OF_A_REGION = {"start", "end", "startOffset", "x", "points", "rle", "ranges", "sequence"}


@dataclass
class _Control:
    kind: str  # The key of its choices in a result's value.
    target: Any = None  # The name of what it annotates.
    paths: dict[str, list[Any]] = field(default_factory=dict)

    def names(self, choices: Any) -> Any:
        """The tags of stored choices. What is no list is left for the tag reader to judge."""
        if not isinstance(choices, list):
            return choices
        names = ["/".join(map(str, c)) if isinstance(c, list) else c for c in choices]
        self.paths |= {n: c for n, c in zip(names, choices, strict=True) if isinstance(c, list)}
        return names

    def choices(self, names: Any) -> Any:
        if not self.paths and self.kind == _CHOICES:
            return names
        return [self.paths.get(name) or str(name).split("/") for name in names]


class _Place(NamedTuple):
    results: Route  # Of the annotation's list of results, within its task.
    n_results: int
    controls: dict[str, int]  # The position of each control's result.


@dataclass
class LabelStudioTable(JsonTable):
    places: list[_Place] = field(default_factory=list)
    controls: dict[str, _Control] = field(default_factory=dict)
    region_controls: set[str] = field(default_factory=set)

    def _edits(self, changes: Changes) -> dict[tuple[int, int], str]:
        edits: dict[tuple[int, int], str] = {}
        for row, cells in changes.items():
            span, (results, n_results, positions) = self.spans[row], self.places[row]
            task = edits.get(span) or self.file.text[slice(*span)]
            for name, tags in cells.items():
                if (control := self.controls.get(name)) is None:  # Only another shard has it.
                    raise self.error(row, name, "is no control of this file. Mend it by itself.")
                if name in positions:
                    route = (*results, positions[name], "value", control.kind)
                    task = self._with_value(task, route, control.choices(tags))
                    continue
                result = {
                    "value": {control.kind: control.choices(tags)},
                    "from_name": name,
                    "to_name": control.target,
                    "type": control.kind,
                }
                task = self._with_value(task, (*results, n_results), result)
                n_results += 1
            edits[span] = task
        return edits


def is_label_studio(record: dict[str, Any]) -> bool:
    has_annotations = any(isinstance(record.get(key), list) for key in _ANNOTATIONS)
    return has_annotations and isinstance(record.get("data"), dict)


def read_label_studio(table: LabelStudioTable, tasks: Iterable[Found]) -> LabelStudioTable:
    table.format, table.has_room = f"{table.format} from Label Studio", False
    data, rows = [], list[dict[str, Any]]()
    for task, line, span in tasks:
        try:
            for place, row in _annotations(table, task):
                if place.n_results < 0:
                    table.roles.unassessed_rows.append(len(rows))
                table.places.append(place._replace(n_results=max(place.n_results, 0)))
                rows.append(row)
                data.append(dict(task["data"].items()))
                table.lines.append(line)
                table.spans.append(span)
        except (TypeError, AttributeError, KeyError):
            problem = "this isn't a Label Studio task with data and annotations. Export it again."
            raise error_at(table.file.path, line, problem) from None
    table.add_records(data)
    table.flatten(shape_of(table.columns))
    of_regions = sorted(table.region_controls - table.controls.keys())
    keys = dict.fromkeys([*(key for row in rows for key in row), *of_regions[: not table.controls]])
    limits.check_expansion(table.file.path, table.file.length, 8 * len(rows) * len(keys))
    for key in keys:
        if key in table.columns:
            table.columns[f"data.{key}"] = table.columns.pop(key)
        table.columns[key] = [row.get(key) for row in rows]

    several = {
        name: any(isinstance(tags, list) and len(tags) > 1 for tags in table.columns[name])
        for name in table.controls
    }
    if len(likely := tag_questions(table, several, "control")) == 1:
        table.roles.labels = likely
    for name in of_regions:
        problem = f"The choices of {name!r} are about regions, and not about whole tasks"
        table.notes.append(f"{problem}, so they aren't read.")
        if name in keys:  # No other control could hold the tags.
            table.roles.labels = [name]
            table.roles.refusals[name] = (
                f"{table.file.path}: no task has tags of its own. {problem}. Export a project "
                "with a Choices or Taxonomy control that isn't perRegion."
            )
    table.roles.writable = list(table.controls)
    lacking = counted(len(table.roles.unassessed_rows), "task")
    table.roles.unassessed_are = f"{lacking} without an annotation"
    return table


def _annotations(
    table: LabelStudioTable, task: dict[str, Any]
) -> Iterator[tuple[_Place, dict[str, Any]]]:
    """Those that weren't cancelled; or else the place for a new one, with -1 results."""
    key = next((key for key in _ANNOTATIONS if key in task), _ANNOTATIONS[0])
    annotations = task.get(key) or []
    about = {"id": task["id"]} if "id" in task else {}
    live = [(index, a) for index, a in enumerate(annotations) if not a.get("was_cancelled")]
    if not live:
        yield _Place((key, len(annotations), "result"), -1, {}), about
    for index, annotation in live:
        row, positions, results = dict(about), {}, annotation.get("result") or []
        if person := annotation.get("completed_by"):
            row["annotator"] = person.get("id") if isinstance(person, dict) else person
        for position, result in enumerate(results):
            value = result.get("value") or {}
            kind = next((kind for kind in (_CHOICES, _TAXONOMY) if kind in value), None)
            name = str(result.get("from_name", kind))
            if kind and (value.keys() & _OF_A_REGION or "item_index" in result):
                table.region_controls.add(name)
            elif kind and name not in positions:
                control = table.controls.setdefault(name, _Control(kind, result.get("to_name")))
                positions[name], row[name] = position, control.names(value[control.kind])
        yield _Place((key, index, "result"), len(results), positions), row


def is_short_export(table: CellTable) -> bool:
    """JSON-MIN or CSV."""
    return table.columns.keys() >= {"annotator", "annotation_id"}


def read_short_export(table: CellTable) -> CellTable:
    ids = table.columns["annotation_id"]
    table.roles.unannotated_rows = [row for row, cell in enumerate(ids) if cell in (None, "")]
    kinds = {name: set().union(*_short_values(cells)) for name, cells in table.columns.items()}
    if _TAXONOMY in set().union(*kinds.values()):
        likely = tag_questions(table, {name: True for name in kinds if kinds[name]}, "control")
        table.roles.labels = likely[:1]
    return table


@dataclass(kw_only=True)
class ShortPaths(ColumnView):
    control: _Control

    def _stored_cell(self, row: int, tags: list[str]) -> Cell:
        paths = self.control.choices(tags)
        if not paths:
            return None
        if self.control.kind == _TAXONOMY:
            return [{_TAXONOMY: paths}]
        return {_CHOICES: paths} if len(paths) > 1 else paths[0]


def with_path_names(table: CellTable, column: str) -> CellTable:
    """`table` with names in place of the paths in a column of a short export, if it has such."""
    cells = table.columns[column]
    values = _short_values(cells)
    kind = next((k for v in values for k, choices in v.items() if list in map(type, choices)), None)
    if kind is None:
        return table
    view = ShortPaths.over(table, column=column, control=_Control(kind))
    view.columns[column] = []
    for row, cell in enumerate(cells):
        if (choices := _short_value(cell).get(kind)) is None:
            path = _parsed(cell)  # A lone choice stands without its object.
            choices = [path] if path else []
            if path and not (isinstance(path, list) and all(isinstance(p, str) for p in path)):
                problem = "holds something else than the choices of one task. Export it again."
                raise table.error(row, column, problem)
        view.columns[column].append(view.control.names(choices))
    return view


def _short_values(cells: list[Cell]) -> list[dict[str, list[Any]]]:
    """The values in a column, if some cell of a sample has one. Every tag column is asked this."""
    filled = list(filter(None, cells))
    if not any(map(_short_value, filled[:: len(filled) // _SAMPLE_CELLS + 1])):
        return []
    return list(filter(None, map(_short_value, filled)))


def _short_value(cell: Cell) -> dict[str, list[Any]]:
    """The {"choices": [...]} or {"taxonomy": [...]} that a cell holds, or an empty object."""
    if isinstance(cell, str) and cell.startswith(('{"choices"', '[{"taxonomy"')):
        cell = _parsed(cell)
    if type(cell) is list and len(cell) == 1:
        cell = cell[0]
    is_value = type(cell) is dict and list(cell) in ([_CHOICES], [_TAXONOMY])
    return cell if is_value and type(*cell.values()) is list else {}


def _parsed(cell: Cell) -> Cell:
    with suppress(ValueError, RecursionError):
        return json.loads(cell) if isinstance(cell, str) else cell
    return cell
