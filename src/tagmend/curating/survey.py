"""The state of a vocabulary, as `tagmend tags` reports it, and the rules that would clean it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend.curating.discovery import commonest_labels
from tagmend.curating.merges.groups import Group, Merges
from tagmend.curating.rule_file import RETIRE, Rule, RulesText
from tagmend.curating.scope import Scope
from tagmend.curating.vocabulary import TagSet
from tagmend.wording import counted

_NEARLY_ALL = 0.9
_ROWS_TO_BE_EVERYWHERE = 10
_ROWS_TO_BE_TOGETHER = 4
_MOST_PAIRS = 200


class TagSurvey:
    """All lists of tags are as they will be once the recommended groups are merged."""

    def __init__(self, before: TagSet, merges: Merges) -> None:
        self.before = before
        self._merges = merges
        given = before.rules.text
        lines = [str(rule) for group in merges.groups for rule in group.rules()]
        text = RulesText("\n".join([given.text if given else "", *lines]), "the merges")
        self._after = Scope.of(before.as_read, text, warns=False).vocabulary
        self._names = self._after.rules.names
        self._counts = np.array(self._after.usage.counts, int)
        self._labels = sorted(self._after.in_use, key=lambda label: -self._counts[label])

    def to_json(self) -> dict[str, Any]:
        counts = {self._names[label]: int(self._counts[label]) for label in self._labels}
        n_tagged = np.count_nonzero(self._after.whole.Y.getnnz(axis=1))
        least = max(_NEARLY_ALL * n_tagged, _ROWS_TO_BE_EVERYWHERE)
        return {
            "rows": len(self.before.whole),
            "tags": int(np.count_nonzero(self.before.typed.counts)),
            "tags_after_merging": int(np.count_nonzero(self._counts)),
            "groups": [group.to_json() for group in self._merges.groups],
            "maybe": [group.to_json() for group in self._merges.maybe],
            "used_once": [tag for tag, count in counts.items() if count == 1],
            "on_nearly_every_row": [tag for tag, count in counts.items() if count >= least],
            "together": self._together(below=least),
            "undefined": [self._names[j] for j in self._labels if self._after.undefined[j]],
            "counts": counts,
        }

    def rule_lines(self, retire_below: int = 0, written: Iterable[str] = ()) -> list[str]:
        """Lines for a rules file. Comments that are `written` there already aren't repeated."""
        rare = self.rarer_than(retire_below)
        retired = set(rare)
        known = {line.rpartition("  # ")[0] for line in written}
        doubtful = [
            f"# {line}"
            for group in self._merges.maybe_at_once()
            for line in _lines(group)
            if retired.isdisjoint(group.rows)
        ]
        sections = {
            "These are one tag. Delete any line that you disagree with.": [
                line for group in self._merges.groups for line in _lines(group)
            ],
            f"These have under {counted(retire_below, 'row')}, even after the merges.": [
                str(Rule(tag, RETIRE)) for tag in rare
            ],
            "These may be one tag. To merge a pair, delete the # before it.": [
                line for line in doubtful if line.rpartition("  # ")[0] not in known
            ],
        }
        return [
            line for head, some in sections.items() if some for line in ["", f"# {head}", *some]
        ]

    def rarer_than(self, count: int) -> list[str]:
        """A defined tag is wanted, however rare it is."""
        is_rare = (self._counts < count) & ~self._after.defined
        return [self._names[label] for label in self._labels if is_rare[label]]

    def _together(self, below: float) -> list[dict[str, Any]]:
        """Of the tags with rows `below` a number, the pairs that are hardly ever apart."""
        columns = commonest_labels(self._after.whole.Y, _ROWS_TO_BE_TOGETHER)
        columns = columns[self._counts[columns] < below]
        Y = self._after.whole.Y[:, columns].astype(np.int32)
        both = sp.triu(Y.T @ Y, k=1).tocoo()
        one = columns[both.row]
        other = columns[both.col]
        either = self._counts[one] + self._counts[other] - both.data
        pairs = np.flatnonzero(both.data >= _NEARLY_ALL * either)
        pairs = pairs[np.lexsort((other[pairs], one[pairs], -both.data[pairs]))][:_MOST_PAIRS]
        return [
            {"tags": [self._names[one[n]], self._names[other[n]]], "rows": int(both.data[n])}
            for n in pairs
        ]


def _lines(group: Group) -> list[str]:
    return [
        f"{rule}  # {group.reason}; {group.rows[rule.tag]:,} and "
        f"{counted(group.rows[rule.other], 'row')}"
        for rule in group.rules()
    ]
