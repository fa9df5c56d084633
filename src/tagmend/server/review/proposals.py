"""What can be settled in one step: disagreements, duplicates and rules.

All are found in the tags as the answers leave them, so whatever is settled drops off the list.
Each choice is a step of plain answers, which decisions.csv carries like any other.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from tagmend.arrays import row_entries
from tagmend.auditing.duplicates import conflicting_duplicates
from tagmend.auditing.reviewing.standing import Standing
from tagmend.curating import advice
from tagmend.curating.rule_file import IMPLIES
from tagmend.data.dataset import Dataset, with_tags
from tagmend.data.labels import tag_key
from tagmend.decisions.journal import Kind
from tagmend.decisions.tally import Cell
from tagmend.report.content import BriefRow
from tagmend.sources.source import excerpt_of
from tagmend.wording import counted

Json: TypeAlias = dict[str, Any]

_MAX_OF_A_KIND = 10
_MAX_ROWS = 4
_MAX_VARIANTS = 4


@dataclass(frozen=True)
class Proposals:
    standing: Standing
    excerpts: Callable[[list[int]], list[BriefRow]]

    def groups(self) -> list[Json]:
        rules = [rule for rule in advice.found_rules(self._data) if self._exceptions(rule)]
        kinds: dict[str, tuple[Sequence[Any], Callable[[Any], Json]]] = {
            "Disagreements": (list(self.standing.answers.disputed), self._disagreement),
            "Duplicates with different tags": (
                conflicting_duplicates(self._data),
                self._duplicates,
            ),
            "Rules with a few exceptions": (rules, self._rule),
        }
        if excerpt_of(self._data) is not None:  # A rule would reach only some rows.
            del kinds["Rules with a few exceptions"]
        return [
            {"name": name, "total": len(found), "proposals": [*map(word, found[:_MAX_OF_A_KIND])]}
            for name, (found, word) in kinds.items()
        ]

    @cached_property
    def _data(self) -> Dataset:
        return with_tags(self.standing.start.scope.whole, self.standing.tags)

    def _disagreement(self, cell: Cell) -> Json:
        facts, row = self.standing.answers.disputed[cell], cell[0]
        label = facts[0].label
        yes, no = (
            ", ".join(
                fact.reviewer or "Someone without a name" for fact in facts if fact.has_tag == side
            )
            for side in (True, False)
        )
        choices = [
            _choice(f"It has “{label}”", "settle", [(row, label, True)]),
            _choice(f"It doesn't have “{label}”", "settle", [(row, label, False)]),
        ]
        return self._proposal(
            f"Does this row have “{label}”?", f"Yes: {yes}. No: {no}.", [row], choices
        )

    def _duplicates(self, rows: list[int]) -> Json:
        names = self._data.label_names
        tags = {row: frozenset(row_entries(self._data.Y, row).tolist()) for row in rows}
        variants = [variant for variant, _ in Counter(tags.values()).most_common()]
        every = frozenset[int]().union(*variants)
        contested = sorted(every - every.intersection(*variants))
        choices = []
        for variant in dict.fromkeys([*variants[:_MAX_VARIANTS], every]):
            wanted = ", ".join(f"“{names[label]}”" for label in sorted(variant)) or "no tags"
            answers = [(row, names[label], label in variant) for row in rows for label in contested]
            choices.append(
                _choice(f"Give {'both' if len(rows) == 2 else 'all'} {wanted}", "merge", answers)
            )
        one_of_each = list({variant: row for row, variant in reversed(tags.items())}.values())
        shown = list(dict.fromkeys([*sorted(one_of_each), *rows]))
        return self._proposal(
            f"{len(rows):,} rows are the same", "Which tags are right?", shown, choices
        )

    def _rule(self, rule: Json) -> Json:
        tag, other, rows = rule["tag"], rule["other"], self._exceptions(rule)
        implies, these = rule["rule"] == IMPLIES, counted(len(rows), "row")
        changes = [(other, True), (tag, False)] if implies else [(tag, False), (other, False)]
        choices = [
            _choice(
                f"Add “{label}” to {these}" if has_tag else f"Remove “{label}” from {these}",
                "merge",
                [(row, label, has_tag) for row in rows],
            )
            for label, has_tag in changes
        ]
        if len(rows) <= _MAX_ROWS:
            kept = [(row, x, has) for row in rows for x, has in ((tag, True), (other, not implies))]
            choices.append(_choice(f"Leave {these} unchanged", "edit", kept))
        title = f"Rows with “{tag}” {'nearly always' if implies else 'hardly ever'} have “{other}”"
        obeying = rule["rows"] - rule["exceptions"]
        detail = f"That holds for {obeying:,} of {rule['rows']:,} rows, but not for these."
        return self._proposal(title, detail, rows, choices)

    def _exceptions(self, rule: Json) -> list[int]:
        """But for the rows on which someone has already judged the tags to be right."""
        tagged, others = set(self._rows_with(rule["tag"])), set(self._rows_with(rule["other"]))
        column = self._data.label_names.index(rule["other"])
        unassessed = set(self._data.unassessed[:, [column]].nonzero()[0].tolist())
        rows = tagged - others - unassessed if rule["rule"] == IMPLIES else tagged & others
        answers, keys = self.standing.answers, [tag_key(rule["tag"]), tag_key(rule["other"])]
        answered = {*answers.agreed, *answers.disputed}
        return sorted(row for row in rows if not any((row, key) in answered for key in keys))

    def _rows_with(self, label: str) -> list[int]:
        return self._data.Y[:, [self._data.label_names.index(label)]].nonzero()[0].tolist()

    def _proposal(self, title: str, detail: str, rows: list[int], choices: list[Json]) -> Json:
        return {
            "title": title,
            "detail": detail,
            "rows": self.excerpts(rows[:_MAX_ROWS]),
            "more_rows": len(rows[_MAX_ROWS:]),
            "choices": choices,
        }


def _choice(name: str, kind: Kind, answers: Iterable[tuple[int, str, bool]]) -> Json:
    cells = [{"row": row, "label": label, "has_tag": has_tag} for row, label, has_tag in answers]
    return {"name": name, "step": {"kind": kind, "summary": name, "answers": cells}}
