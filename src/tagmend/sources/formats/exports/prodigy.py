"""Prodigy's exports: a line with the accepted options of a text, or a line for each question."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from tagmend.data.labels import tag_key
from tagmend.sources.formats.exports.view import ExportView
from tagmend.sources.formats.json_table import JsonTable
from tagmend.sources.formats.table import Cell, CellTable, Changes, Rewritten, cell_text
from tagmend.wording import counted, listed

_ANSWERS = ("accept", "reject", "ignore")
# These describe one question, so another question about the same text must not repeat them.
_OF_THE_QUESTION = ("_task_hash", "score", "priority")


def has_options(table: CellTable) -> bool:
    return isinstance(table, JsonTable) and table.columns.keys() >= {"answer", "accept"}


def has_answers(table: CellTable) -> bool:
    if not (isinstance(table, JsonTable) and "answer" in table.columns):
        return False
    return 2 * sum(answer in _ANSWERS for answer in _answers(table)) > len(table)


def read_options(table: CellTable) -> CellTable:
    """Each line is a row, which counts only if its answer is "accept"."""
    roles, answers = table.roles, _answers(table)
    table.format += " from Prodigy"
    roles.labels = ["accept"] if "accept" in table.columns else None
    roles.text = ["text"] if "text" in table.columns else None
    texts_of: dict[Cell, set[str]] = defaultdict(set)
    for options in table.columns.get("options", ()):
        for option in options if isinstance(options, list) else ():
            if isinstance(option, dict) and type(option.get("id")) in (str, int):
                texts_of[option["id"]].add(cell_text(option.get("text")))
    roles.offered = list(texts_of)
    # A number that stands for another text on each line is no class, and keeps its own name.
    if all(type(n) is int and len(texts) == 1 and all(texts) for n, texts in texts_of.items()):
        roles.class_names = {"accept": {number: min(texts) for number, texts in texts_of.items()}}
    roles.unassessed_rows = [row for row, answer in enumerate(answers) if answer != "accept"]
    n_rows = counted(len(roles.unassessed_rows), "row")
    roles.unassessed_are = f"{n_rows} whose answer isn't 'accept'"
    return table


@dataclass(kw_only=True)
class BinaryAnswers(ExportView):
    """The yes-or-no questions about one text are one row."""

    stored: JsonTable
    questions: list[dict[str, list[int]]]  # For each row and label, the lines that ask about it.

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        """An answer is turned round where it stands. A tag that nobody asked about gets a line."""
        turned: dict[int, dict[str, Cell]] = {}
        added: dict[int, list[dict[str, Any]]] = defaultdict(list)
        for row, cells in changes.items():
            before, after = ({tag_key(t): t for t in c} for c in (self.tags[row], cells["label"]))
            last = max(map(max, self.questions[row].values()))
            for key in sorted(before.keys() ^ after.keys()):
                answer = {"answer": "accept" if key in after else "reject"}
                if lines := self.questions[row].get(key):
                    turned |= dict.fromkeys(lines, answer)
                else:
                    record = self.stored.record(last) | {"label": after[key]} | answer
                    added[last].append({k: record[k] for k in record if k not in _OF_THE_QUESTION})
        return {self.file.path: [self.stored.with_records(turned, added)]}

    @property
    def tags(self) -> list[list[str]]:
        return self.columns["label"]


def read_answers(table: CellTable) -> CellTable:
    """Lines with a `label` and an `answer`. Without any "reject", each is a row with its tag."""
    assert isinstance(table, JsonTable)
    labels, answers = table.columns.get("label", []), _answers(table)
    if "reject" not in answers or 2 * sum(type(label) is str for label in labels) <= len(table):
        return read_options(table) if set(answers) <= set(_ANSWERS) else table
    for line, (label, answer) in enumerate(zip(labels, answers, strict=True)):
        if not isinstance(label, str):
            raise table.error(line, "label", "must name one label. Mend the line.")
        if answer and answer not in _ANSWERS:
            raise table.error(line, "answer", f"must be one of {listed(_ANSWERS)}. Mend the line.")

    questions = _questions_by_row(table)
    view = BinaryAnswers.over(
        table, [min(map(min, q.values())) for q in questions], questions=questions
    )
    view.format += " from Prodigy"
    view.columns["label"], view.roles.assessed_labels = [], []
    for row in questions:
        # Of one person's answers to the same question, the last one counts.
        decided = (
            [n for n in lines if answers[n] in ("accept", "reject")] for lines in row.values()
        )
        last = [lines[-1] for lines in decided if lines]
        view.tags.append([labels[line] for line in last if answers[line] == "accept"])
        view.roles.assessed_labels.append([labels[line] for line in last])
    for column in ("answer", *_OF_THE_QUESTION):
        view.columns.pop(column, None)
    view.roles.labels = view.roles.writable = ["label"]
    view.roles.text = ["text"] if "text" in view.columns else None
    view.roles.offered = sorted(set(labels))
    view.notes.append(
        f"Joined {counted(len(table), 'yes-or-no answer')} into a row for each text. A rejected "
        "label is absent, and a label that wasn't asked about is not assessed."
    )
    return view


def _answers(table: CellTable) -> list[str]:
    return [cell_text(cell).casefold() for cell in table.columns["answer"]]


def _questions_by_row(table: JsonTable) -> list[dict[str, list[int]]]:
    """A text gets a further row only where another person answers the same question again.

    Rows can't simply go by annotator: Prodigy names an unnamed one after the time of the session,
    and it is usual to spend one session on each label.
    """

    def cells(column: str) -> list[str]:
        return list(map(cell_text, table.columns.get(column) or [None] * len(table)))

    people, hashes, texts = cells("_annotator_id"), cells("_input_hash"), cells("text")
    people = people if any(people) else cells("_session_id")
    if not all(hashes):
        hashes = ["" if text else f"line {line}" for line, text in enumerate(texts)]
    rows: list[dict[str, list[int]]] = []
    rows_of: dict[tuple[str, str], list[dict[str, list[int]]]] = defaultdict(list)
    for line, label in enumerate(map(tag_key, cells("label"))):
        same_text = rows_of[hashes[line], texts[line]]
        asked_before = [r for r in same_text if label in r and people[r[label][0]] == people[line]]
        free = [r for r in same_text if label not in r]
        own = [r for r in free if any(people[lines[0]] == people[line] for lines in r.values())]
        row = next(iter(asked_before + own + free), None)
        if row is None:
            rows.append(row := {})
            same_text.append(row)
        row.setdefault(label, []).append(line)
    return rows
