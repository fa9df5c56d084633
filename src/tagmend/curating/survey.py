"""The state of a vocabulary, as `tagmend tags` reports it, and the rules that would clean it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix, column_sums
from tagmend.curating.discovery import commonest_labels
from tagmend.curating.merges.groups import Group, Merges
from tagmend.curating.rule_file import RETIRE, Rule
from tagmend.curating.vocabulary import TagSet
from tagmend.data.labels import tag_key
from tagmend.wording import counted

_NEARLY_ALL = 0.9
_ROWS_TO_BE_EVERYWHERE = 10
_ROWS_TO_BE_TOGETHER = 4
_MOST_PAIRS = 200


@dataclass(frozen=True)
class TagSurvey:
    """All lists of tags are as they will be once the recommended groups are merged."""

    vocabulary: TagSet
    merges: Merges

    def to_json(self) -> dict[str, Any]:
        spellings = self.vocabulary.spellings.values()
        return {
            "rows": len(self.vocabulary.whole),
            "tags": sum(bool(count) for some in spellings for count in some.values()),
            "tags_after_merging": sum(map(bool, self.rows_of.values())),
            "groups": [group.to_json() for group in self.merges.groups],
            "maybe": [group.to_json() for group in self.merges.maybe],
            "used_once": [tag for tag, count in self.rows_of.items() if count == 1],
            "on_nearly_every_row": self._everywhere(),
            "together": self._together(),
            "undefined": [self._names[j] for j in self._labels if self.vocabulary.undefined[j]],
            "counts": self.rows_of,
        }

    @cached_property
    def rows_of(self) -> dict[str, int]:
        """The number of rows with each tag, from the commonest down."""
        return {self._names[label]: int(self._counts[label]) for label in self._labels}

    def rule_lines(self, retire_below: int = 0, written: Iterable[str] = ()) -> list[str]:
        """Lines for a rules file. Comments that are `written` there already aren't repeated."""
        rare = self.rarer_than(retire_below)
        known = {line.rpartition("  # ")[0] for line in written}
        sections = {
            "These are one tag. Delete any line that you disagree with.": [
                line for group in self.merges.groups for line in _lines(group)
            ],
            f"These have under {counted(retire_below, 'row')}, even after the merges.": [
                str(Rule(tag, RETIRE)) for tag in rare
            ],
            "These may be one tag. To merge a pair, delete the # before it.": [
                f"# {line}"
                for group in self._among(set(rare))
                for line in _lines(group)
                if f"# {line}".rpartition("  # ")[0] not in known
            ],
        }
        return [
            line for head, some in sections.items() if some for line in ["", f"# {head}", *some]
        ]

    def rarer_than(self, count: int) -> list[str]:
        """A defined tag is wanted, however rare it is."""
        rare = (j for j in self._labels if 0 < self._counts[j] < count)
        return [self._names[label] for label in rare if not self.vocabulary.defined[label]]

    def _among(self, retired: set[str]) -> list[Group]:
        return [group for group in self.merges.maybe_at_once() if retired.isdisjoint(group.rows)]

    def _everywhere(self) -> list[str]:
        tagged = int((self._Y.getnnz(axis=1) > 0).sum())
        least = max(_NEARLY_ALL * tagged, _ROWS_TO_BE_EVERYWHERE)
        return [tag for tag, count in self.rows_of.items() if count >= least]

    def _together(self) -> list[dict[str, Any]]:
        """The pairs of which nearly every row that has one has both."""
        columns = commonest_labels(self._Y, _ROWS_TO_BE_TOGETHER)
        everywhere = set(self._everywhere())
        columns = columns[[self._names[label] not in everywhere for label in columns]]
        Y = self._Y[:, columns].astype(np.int32)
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

    @cached_property
    def _names(self) -> list[str]:
        kept = {tag_key(group.keep): group.keep for group in self.merges.groups}
        return [kept.get(tag_key(name), name) for name in self.vocabulary.rules.names]

    @cached_property
    def _Y(self) -> Sparse:
        label_of = {tag_key(name): label for label, name in enumerate(self._names)}
        targets = np.arange(len(self._names))
        for group in self.merges.groups:
            targets[[label_of[tag_key(tag)] for tag in group.rows]] = label_of[tag_key(group.keep)]
        move = cells_to_matrix(np.arange(len(targets)), targets, (len(targets), len(targets)))
        return sp.csr_matrix((self.vocabulary.whole.Y.astype(np.int32) @ move) > 0, dtype=np.int8)

    @cached_property
    def _counts(self) -> Array:
        return column_sums(self._Y).astype(int)

    @cached_property
    def _labels(self) -> list[int]:
        labels = np.argsort(-self._counts, kind="stable")
        return labels[((self._counts > 0) | self.vocabulary.defined)[labels]].tolist()


def _lines(group: Group) -> list[str]:
    return [
        f"{rule}  # {group.reason}; {group.rows[rule.tag]:,} and "
        f"{counted(group.rows[rule.other], 'row')}"
        for rule in group.rules()
    ]
