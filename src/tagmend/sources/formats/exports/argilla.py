"""Argilla's records, in JSON or Parquet. Each person's submitted responses to a record are a row.

A question's responses are a list of objects with a `value` and a `user_id`. In a flat export they
are three parallel lists: `NAME.responses`, `NAME.responses.users` and `NAME.responses.status`.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from tagmend.errors import warn
from tagmend.sources.formats.exports.view import ExportView, tag_questions
from tagmend.sources.formats.table import Cell, CellTable, Changes, Rewritten
from tagmend.wording import counted

Response: TypeAlias = dict[str, Any]
Person: TypeAlias = tuple[Cell, int]  # A user, and a count for imported responses without one.

_FLAT_SUFFIXES = {"value": "", "user_id": ".users", "status": ".status"}
_SUBMITTED = "submitted"


@dataclass(kw_only=True)
class Responses(ExportView):
    origins: list[tuple[int, Person | None]]  # Each row's record, and whose responses it holds.
    questions: dict[str, str]  # The stored column of each question.
    asked: list[str]  # The stored columns of all questions, also those that aren't about labels.
    single: set[str]  # The questions that take exactly one label.

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        stored: dict[int, dict[str, Cell]] = defaultdict(dict)
        edited: dict[tuple[int, str], dict[Person, Response]] = {}
        dropped: list[int] = []
        for row, cells in changes.items():
            record, person = self.origins[row]
            for name, tags in cells.items():
                if (column := self.questions.get(name)) is None:
                    stored[record][name] = tags
                    continue
                if person is None:
                    problem = "has no submitted response to hold tags. Answer it in Argilla."
                    raise self.error(row, name, problem)
                if name in self.single and len(tags) != 1:
                    problem = (
                        f"takes exactly one label in Argilla, and would get {len(tags)}. Accept "
                        "one label for this row, or make the question a multi-label one."
                    )
                    raise self.error(row, name, problem)
                responses = edited.setdefault(
                    (record, column), _responses(self.stored, column, record)
                )
                if not tags:
                    self._check_may_skip(row, name)
                    responses.pop(person, None)
                    dropped.append(row)
                    continue
                old = responses.get(person) or self._new_response(column, person)
                responses[person] = old | {"value": tags[0] if name in self.single else tags}

        for (record, column), responses in edited.items():
            stored[record][column] = list(responses.values())
            for key, name in _flat_columns(self.stored, column).items():
                stored[record][name] = [response[key] for response in responses.values()]
        if dropped:
            warn(
                f"{self.place(dropped[0])}: Argilla takes no response without labels, so one that "
                f"loses its last label is left out ({counted(len(dropped), 'response')})."
            )
        return self.stored.rewritten(stored)

    def _check_may_skip(self, row: int, name: str) -> None:
        """Argilla also refuses a person's responses if those lack a question that is required."""
        record, person = self.origins[row]
        others = (column for column in self.asked if column != self.questions[name])
        has_others = any(person in _responses(self.stored, column, record) for column in others)
        if has_others and name not in self._optional:
            problem = (
                "would lose its last label. Argilla takes no response without one, and this "
                "question seems to be required. Accept another label for this row, or keep one."
            )
            raise self.error(row, name, problem)

    @cached_property
    def _optional(self) -> set[str]:
        """The questions that someone has skipped."""
        rows = [row for row, (_, person) in enumerate(self.origins) if person is not None]
        return {name for name in self.questions if any(self.columns[name][r] is None for r in rows)}

    def _new_response(self, column: str, person: Person) -> Response:
        """For a person who skipped this question. It has the keys that other responses have."""
        records = range(len(self.stored))
        model = next(r for n in records for r in _responses(self.stored, column, n).values())
        known = {"user_id": person[0], "status": _SUBMITTED}
        return {key: known.get(key) for key in model}


def has_responses(table: CellTable) -> bool:
    """By the columns' names alone, since the first piece of a file may hold no response yet."""
    is_nested = {name.partition(".")[0] for name in table.columns} >= {"fields", "responses"}
    is_marked = any(name.endswith((".responses.users", "-suggestion")) for name in table.columns)
    return table.holds_lists and (is_nested or is_marked or "external_id" in table.columns)


def read_responses(table: CellTable) -> CellTable:
    if not (columns := _response_columns(table)):
        return table
    origins: list[tuple[int, Person | None]] = []
    values: dict[str, list[Cell]] = {column: [] for column in columns}
    for record in range(len(table)):
        submitted = {
            column: {
                person: response["value"]
                for person, response in _responses(table, column, record).items()
                if response.get("status") in (None, _SUBMITTED)
            }
            for column in columns
        }
        people: list[Any] = [*dict.fromkeys(p for own in submitted.values() for p in own)]
        for person in people or [None]:
            origins.append((record, person))
            for column in columns:
                values[column].append(submitted[column].get(person))

    records = [record for record, _ in origins]
    view = Responses.over(
        table, records, origins=origins, questions={}, asked=columns, single=set()
    )
    view.format += " from Argilla"
    for column in columns:
        for name in {column, *_flat_columns(table, column).values()}:
            del view.columns[name]
    if "annotator" in view.columns:
        view.columns["metadata.annotator"] = view.columns.pop("annotator")
    view.columns["annotator"] = [person and person[0] for _, person in origins]
    for column, cells in values.items():
        _add_question(view, column, cells)
    if not view.questions:
        return table

    roles, is_multi_label = view.roles, {name: name not in view.single for name in view.questions}
    # Nothing is left to a guess, which could take a model's suggestions for the tags.
    roles.labels = tag_questions(view, is_multi_label, "question")[:1]
    roles.writable = list(view.questions) if len(view) > len(table) else None
    roles.text = [
        name
        for name, cells in view.columns.items()
        if name.startswith("fields.") and any(isinstance(cell, str) for cell in cells)
    ]
    roles.unannotated_rows = [row for row, (_, person) in enumerate(origins) if person is None]
    return view


def is_text_classification(table: CellTable) -> bool:
    """The records of Argilla 1, which have one `annotation` each."""
    return table.columns.keys() >= {"annotation", "annotation_agent", "multi_label", "status"}


def read_text_classification(table: CellTable) -> CellTable:
    roles, statuses = table.roles, list(enumerate(table.columns["status"]))
    roles.labels = ["annotation"]
    roles.text = ["text"] if "text" in table.columns else None
    roles.unannotated_rows = [row for row, status in statuses if status != "Validated"]
    roles.unassessed_rows = [row for row, status in statuses if status == "Discarded"]
    roles.unassessed_are = counted(len(roles.unassessed_rows), "discarded record")
    return table


def _add_question(view: Responses, column: str, values: list[Cell]) -> None:
    """Give the view a column for a question about labels. Ratings, spans and the like get none."""
    given = [value for value in values if value is not None]
    is_single = all(isinstance(value, str) for value in given)
    if is_single and 2 * len(set(given)) > len(given) - 1:
        return  # These are free texts, since they hardly ever repeat.
    if is_single or all(type(v) is list and all(type(tag) is str for tag in v) for v in given):
        name = column.removeprefix("responses.").removesuffix(".responses")
        name = column if name in view.columns else name
        view.columns[name] = [[v] if isinstance(v, str) else v for v in values]
        view.questions[name] = column
        view.single |= {name} if is_single else set()


def _response_columns(table: CellTable) -> list[str]:
    def holds_responses(cells: list[Cell]) -> bool:
        first = next((cell for cell in cells if cell), None)
        return _is_list_of_responses(first) and all(map(_is_list_of_responses, filter(None, cells)))

    return [
        column
        for column, cells in table.columns.items()
        if _flat_columns(table, column) or holds_responses(cells)
    ]


def _is_list_of_responses(cell: Cell) -> bool:
    return type(cell) is list and all(
        type(item) is dict and "value" in item and "user_id" in item for item in cell
    )


def _flat_columns(table: CellTable, column: str) -> dict[str, str]:
    """The parallel columns of a question in a flat export, by the key that each stands for."""
    if not (column.endswith(".responses") and f"{column}.users" in table.columns):
        return {}
    return {k: column + end for k, end in _FLAT_SUFFIXES.items() if column + end in table.columns}


def _responses(table: CellTable, column: str, record: int) -> dict[Person, Response]:
    responses = table.columns[column][record] or []
    if flat := _flat_columns(table, column):
        lists = [table.columns[name][record] or [] for name in flat.values()]
        if any(type(cell) is not list or len(cell) != len(responses) for cell in lists):
            problem = "doesn't have a user and a status for each response. Export it again."
            raise table.error(record, column, problem)
        responses = [dict(zip(flat, entry, strict=True)) for entry in zip(*lists, strict=True)]
    found, seen = {}, Counter[Cell]()
    for response in responses:
        user = response["user_id"]
        if isinstance(user, list | dict):
            raise table.error(record, column, "has a user that is no id. Export it again.")
        found[user, seen[user]] = response
        seen[user] += 1
    return found
