"""Places a reader's changes on the cells of an audit, and weighs them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagmend.arrays import row_entries
from tagmend.curating.scope import Scope
from tagmend.data.labels import tag_key
from tagmend.detection.answers.opinions import Opinions, Said
from tagmend.detection.answers.trust import skill_of
from tagmend.detection.candidates import CandidateCells
from tagmend.errors import warn
from tagmend.llm.collection import SUREST, Change, Changes
from tagmend.storage.spreadsheets import unguarded
from tagmend.wording import counted, listed

_ROWS_FOR_A_NEW_TAG = 2


@dataclass(frozen=True)
class Readings:
    """What a reader has said of some rows of `scope.whole`."""

    changes: Changes
    scope: Scope

    def weighed(
        self, candidates: CandidateCells, columns: list[int] | None = None, n_rows: int = 0
    ) -> Opinions:
        """`candidates` have the error probabilities from before any opinion or answer.

        By default they cover all rows, and the audited labels. Otherwise they cover `n_rows`, and
        `columns` has the column of each of their labels.
        """
        said = self._said(columns or self.scope.columns.tolist())
        read_rows = np.array(sorted(self.changes), int)
        skill = skill_of(said, read_rows, candidates, n_rows or len(self.scope.whole))
        details = {
            "rows_read": len(read_rows),
            "suggested": len(said.rows),
            "agreement": None if skill.agreement is None else round(skill.agreement, 2),
            "trust": round(skill.trust, 2),
            "beats_chance": skill.trust > 0 and skill.agreement is not None,
            "new_tags": {name: len(rows) for name, rows in self.new_tags.items()},
        }
        said = said._replace(
            trust=said.trust * skill.trust, restraint=said.restraint * skill.restraint
        )
        return Opinions(said, dict.fromkeys(self.changes, skill.recall), details, self.new_tags)

    def _said(self, columns: list[int]) -> Said:
        """The changes to these columns that the data doesn't have yet, as if fully trusted."""
        labels = {column: label for label, column in enumerate(columns)}
        cells: dict[tuple[int, int], Change] = {}
        for row, changes in self.changes.items():
            given = set(row_entries(self.scope.whole.Y, row).tolist()) if changes else set()
            for change in sorted(changes, key=lambda change: change.confidence):
                column = self._column_of(change.tag)
                if column in labels and (column in given) == (change.action == "remove"):
                    cells[row, labels[column]] = change
        rows, own_labels = np.array(list(cells), np.int32).reshape(-1, 2).T
        return Said(
            rows,
            own_labels,
            fits=np.array([change.action != "remove" for change in cells.values()], bool),
            confidence=np.array([change.confidence / SUREST for change in cells.values()]),
            trust=np.ones(len(cells)),
            restraint=np.ones(len(cells)),
            reasons=np.array([change.reason for change in cells.values()], object),
        )

    @cached_property
    def new_tags(self) -> dict[str, list[int]]:
        """The tags outside the vocabulary that are proposed for several rows, the most first."""
        rows = defaultdict(set)
        spellings: dict[str, str] = {}
        for row, change in self._unknown:
            if change.action != "remove" and change.tag:
                rows[spellings.setdefault(tag_key(change.tag), change.tag)].add(row)
        names = sorted(rows, key=lambda name: (-len(rows[name]), name))
        return {n: sorted(rows[n]) for n in names if len(rows[n]) >= _ROWS_FOR_A_NEW_TAG}

    def warn_of_unknown_tags(self, origin: str) -> None:
        names = Counter(change.tag for _, change in self._unknown if change.action != "new")
        if names:
            warn(
                f"{origin}: left out {counted(names.total(), 'suggestion')} of a tag that the data "
                f"doesn't have: {listed(name for name, _ in names.most_common())}."
            )

    @cached_property
    def _unknown(self) -> list[tuple[int, Change]]:
        lines = ((row, change) for row, changes in self.changes.items() for change in changes)
        return [(row, change) for row, change in lines if self._column_of(change.tag) is None]

    def _column_of(self, tag: str) -> int | None:
        spellings = (tag, tag_key(tag), tag_key(unguarded(tag)))
        return next((self._columns[one] for one in spellings if one in self._columns), None)

    @cached_property
    def _columns(self) -> dict[str, int]:
        """By name and by key. A tag that the rules have merged stands for what it has become."""
        scope = self.scope
        as_read = scope.vocabulary.as_read.label_names
        columns = dict(zip(as_read, scope.rules.targets.tolist(), strict=True))
        columns |= {name: column for column, name in enumerate(scope.whole.label_names)}
        return {tag_key(name): column for name, column in columns.items()} | columns
