"""A rules file, checked for contradictions and applied to one list of labels."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NoReturn, Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix
from tagmend.curating.rule_file import BECOMES, EXCLUDES, IMPLIES, Rule, RulesText, read_rules
from tagmend.data.labels import Labels, tag_key
from tagmend.errors import InputError, warn
from tagmend.wording import did_you_mean, listed

RulesPath: TypeAlias = str | os.PathLike[str] | None
RulesSource: TypeAlias = RulesPath | RulesText
# The tags that one tag leads to, each with the rules on the way. Tags are given by their keys.
_Reached: TypeAlias = dict[str, list[Rule]]


@dataclass(frozen=True)
class Rules:
    """Labels are positions in `names`.

    Attributes:
        names: the labels after merging, followed by the implied ones that the data lacks.
        targets: for each label of the data, what it has become.
        parents: all that a label implies, directly or not.
        rivals: all that can't stand beside a label, be it only through their parents.
        path, text: the file and its contents, if there is one.
    """

    names: list[str]
    targets: Array
    parents: dict[int, set[int]] = field(default_factory=dict)
    rivals: dict[int, set[int]] = field(default_factory=dict)
    path: Path | None = None
    text: RulesText | None = None

    @classmethod
    def read(
        cls, path: RulesSource, labels: Sequence[str], aliases: Mapping[str, str] | None = None
    ) -> Self:
        """The file's rules for data with these `labels`. None stands for no rules.

        The file may also call a label by one of its `aliases`.
        """
        if path is None:
            return cls(list(labels), np.arange(len(labels)))
        if not isinstance(path, str | os.PathLike | RulesText):
            raise InputError("rules must be the path of a file with one rule a line.")
        text = RulesText.of(path if isinstance(path, RulesText) else Path(path))
        logic = _Logic(text, aliases or {})
        spelling = {tag_key(name): name for r in logic.rules for name in (r.tag, r.other)}
        spelling |= {tag_key(name): name for name in labels} | logic.respelled
        merged = [logic.merged(name) for name in labels]
        keys = list(dict.fromkeys([*merged, *(p for key in merged for p in logic.implied(key))]))
        logic.warn_of_strangers(labels, [spelling[key] for key in keys])

        column = {key: position for position, key in enumerate(keys)}
        parents, family = {}, defaultdict(set)
        for key, label in column.items():
            for implied in logic.implied(key):
                family[implied].add(label)
            if above := {column[implied] for implied in logic.implied(key)} - {label}:
                parents[label] = above
        rivals: defaultdict[int, set[int]] = defaultdict(set)
        for key, excluded in logic.excluded.items():
            for label in family[key]:
                rivals[label].update(*(family[other] for other in excluded))
        targets = np.array([column[key] for key in merged], int)
        return cls(
            [spelling[key] for key in keys], targets, parents, dict(rivals), Path(text.origin), text
        )

    def merge(self, labels: Labels) -> Labels:
        """The data's labels, under `names`."""
        given = (labels.given.astype(np.int32) @ self._move) > 0
        unassessed = ((labels.unassessed.astype(np.int32) @ self._move) > 0) > given
        return Labels(given.astype(np.int8), unassessed.astype(np.int8), self.names)

    def merge_scores(self, scores: Array, lowest: float) -> Array:
        """Scores for the data's labels, under `names`; a merged label gets its parts' highest."""
        merged = np.full((len(self.names), len(scores)), lowest)
        np.maximum.at(merged, self.targets, scores.T)
        return merged.T

    def with_parents(self, label: int) -> set[int]:
        return {label, *self.parents.get(label, ())}

    def allows(self, label: int, beside: set[int]) -> bool:
        return beside.isdisjoint(self.rivals.get(label, ()))

    def rows_in_breach(self, Y: Sparse) -> Array:
        """The positions of the rows that lack a parent, or hold two rivals."""
        Y = Y.astype(np.int32)
        lacking = ((Y @ self.as_matrix(self.parents)) > 0) > (Y > 0)
        clashing = (Y @ self.as_matrix(self.rivals)).multiply(Y) > 0
        return np.unique((lacking + clashing).nonzero()[0])

    def as_matrix(self, relation: dict[int, set[int]]) -> Sparse:
        pairs = [(label, other) for label, others in relation.items() for other in others]
        labels, others = np.reshape(pairs, (-1, 2)).T
        return cells_to_matrix(labels, others, (len(self.names), len(self.names)))

    @cached_property
    def _move(self) -> sp.csr_matrix:
        size = len(self.targets)
        return cells_to_matrix(np.arange(size), self.targets, (size, len(self.names)))


class _Logic:
    """What follows from a file, whatever the data. Making one refuses a contradictory file."""

    def __init__(self, path: RulesText, aliases: Mapping[str, str]) -> None:
        self._path = path
        self.rules = [
            rule._replace(
                tag=aliases.get(rule.tag, rule.tag), other=aliases.get(rule.other, rule.other)
            )
            for rule in read_rules(path)
        ]
        self.respelled: dict[str, str] = {}
        self._becomes: dict[str, Rule] = {}
        for rule in self._with(BECOMES):
            key = tag_key(rule.tag)
            if key == tag_key(rule.other):
                self.respelled[key] = rule.other
            elif tag_key(self._becomes.setdefault(key, rule).other) != tag_key(rule.other):
                self._refuse(f"{rule.tag!r} gets two new names", [self._becomes[key], rule])
        for key in self._becomes:
            self._renamings(key)

        self._implies: defaultdict[str, _Reached] = defaultdict(dict)
        self.excluded: defaultdict[str, _Reached] = defaultdict(dict)
        for verb, relation in ((IMPLIES, self._implies), (EXCLUDES, self.excluded)):
            for rule in self._with(verb):
                grounds = [rule, *self._renamings(rule.tag), *self._renamings(rule.other)]
                relation[self.merged(rule.tag)][self.merged(rule.other)] = grounds
                if verb == EXCLUDES:
                    relation[self.merged(rule.other)][self.merged(rule.tag)] = grounds
        for key in [*self._implies, *self.excluded]:
            self._check_possible(key)

    def merged(self, name: str) -> str:
        steps = self._renamings(name)
        return tag_key(steps[-1].other if steps else name)

    def implied(self, key: str) -> _Reached:
        """The tag itself, and all that it implies."""
        reached: _Reached = {key: []}
        queue = [key]
        for child in queue:
            for parent, grounds in self._implies.get(child, {}).items():
                if parent not in reached:
                    reached[parent] = reached[child] + grounds
                    queue.append(parent)
        return reached

    def warn_of_strangers(self, labels: Sequence[str], names: list[str]) -> None:
        """A name that the data lacks may be meant, as in a taxonomy, or may be a slip."""
        known, used = ({tag_key(name) for name in some} for some in (labels, names))
        named = dict.fromkeys(name for rule in self.rules for name in (rule.tag, rule.other))
        strangers = [name for name in named if tag_key(name) not in known]
        new = [name for name in strangers if tag_key(name) in used]
        idle = [name for name in strangers if tag_key(name) not in used]
        for some, kind in ((new, "brings in new tags"), (idle, "names tags that aren't in use")):
            if some:
                warn(f"{self._path} {kind}: {listed(some)}.{did_you_mean(some[0], labels)}")

    def _with(self, verb: str) -> Iterable[Rule]:
        return (rule for rule in self.rules if rule.verb == verb)

    def _renamings(self, name: str) -> list[Rule]:
        steps: list[Rule] = []
        while rule := self._becomes.get(tag_key(name)):
            if rule in steps:
                self._refuse("the new names go round in a circle", steps[steps.index(rule) :])
            steps.append(rule)
            name = rule.other
        return steps

    def _check_possible(self, key: str) -> None:
        reached = self.implied(key)
        for one, grounds in reached.items():
            for other, ban in self.excluded.get(one, {}).items():
                if other in reached:
                    self._refuse(f"no row could have {key!r}", [*grounds, *reached[other], *ban])

    def _refuse(self, problem: str, rules: list[Rule]) -> NoReturn:
        ordered = sorted(set(rules), key=lambda rule: rule.line)
        lines = "; ".join(f"line {rule.line} ({rule})" for rule in ordered)
        raise InputError(
            f"{self._path} contradicts itself, since {problem}: {lines}. Change or delete a line."
        )
