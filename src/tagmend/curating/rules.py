"""A rules file, applied to one list of labels."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix
from tagmend.curating.logic import Logic
from tagmend.curating.remarks import remarks
from tagmend.curating.rule_file import REVIEW_HEADING, Rule, RulesText, lines_of, read_rules
from tagmend.data.labels import Labels, tag_key
from tagmend.errors import InputError, warn

RulesPath: TypeAlias = str | os.PathLike[str] | None
RulesSource: TypeAlias = RulesPath | RulesText


@dataclass(frozen=True)
class Rules:
    """Labels are positions in `names`.

    Attributes:
        names: the labels after merging, followed by the implied ones that the data lacks.
        targets: for each label of the data, what it has become.
        parents: all that a label implies, directly or not.
        rivals: all that can't stand beside a label, be it only through their parents.
        text: the file, if there is one.
        retired: the labels that no row keeps. They stay in `names`, and still bring their parents.
        respelled: the labels that every row must spell exactly as `names` does.
        different: the pairs of labels that look alike, and that a person has told apart.
    """

    names: list[str]
    targets: Array
    parents: dict[int, set[int]] = field(default_factory=dict)
    rivals: dict[int, set[int]] = field(default_factory=dict)
    text: RulesText | None = None
    retired: frozenset[int] = frozenset()
    respelled: frozenset[int] = frozenset()
    different: frozenset[tuple[int, int]] = frozenset()

    @classmethod
    def read(
        cls,
        source: RulesSource,
        labels: Sequence[str],
        numbered: Mapping[str, str] | None = None,
        further: Sequence[Rule] = (),
        *,
        warns: bool = True,
    ) -> Self:
        """The rules for data with these `labels`.

        Args:
            source: a rules file, or None.
            numbered: the label that the file means by a number.
            further: rules that hold beside those of the file.
        """
        if source is None and not further:
            return cls(list(labels), np.arange(len(labels)))
        text = text_of(source) or RulesText("", "the definitions")
        by_name = numbered or {}
        rules = [
            rule._replace(
                tag=by_name.get(rule.tag, rule.tag), other=by_name.get(rule.other, rule.other)
            )
            for rule in read_rules(text)
        ]
        logic = Logic([*rules, *further], text.origin, labels)
        if further:
            text = RulesText("\n".join([text.text, *map(str, further)]), text.origin)
        applied = cls._of(logic, labels, text)
        n_typed = len(lines_of(text.text.partition(REVIEW_HEADING)[0]))
        typed = [rule for rule in rules if rule.line <= n_typed]
        for remark in remarks(logic, typed, labels, applied.names) if warns else ():
            warn(f"{text.origin} {remark}")
        return applied

    @classmethod
    def _of(cls, logic: Logic, labels: Sequence[str], text: RulesText) -> Self:
        renamed = [logic.renaming(label).name for label in labels]
        merged = list(map(tag_key, renamed))
        implied = [parent for key in merged for parent in logic.implied(key)]
        column = {key: position for position, key in enumerate(dict.fromkeys(merged + implied))}

        # A tag that is in use keeps its spelling, unless a rule changes nothing but that.
        respelled = {}
        for old in labels:
            new, steps = logic.renaming(old)
            if tag_key(new) == tag_key(old) and (steps or logic.is_respelt_by_pattern(old)):
                respelled[tag_key(old)] = new
        respelled |= logic.respelled
        named = [name for rule in logic.rules for name in rule.names]
        spelling = {tag_key(name): name for name in [*renamed, *named, *labels]} | respelled

        retired = {label for key, label in column.items() if logic.retirement(key)}
        parents = {}
        family = defaultdict(set)
        for key, label in column.items():
            reached = logic.implied(key)
            for parent in reached if label not in retired else ():
                family[parent].add(label)
            if above := {column[parent] for parent in reached} - {label} - retired:
                parents[label] = above
        rivals: defaultdict[int, set[int]] = defaultdict(set)
        for key, excluded in logic.excluded.items():
            for label in family[key]:
                rivals[label].update(*(family[other] for other in excluded))
        different = [pair for pair in logic.different() if column.keys() >= set(pair)]
        return cls(
            names=[spelling[key] for key in column],
            targets=np.array([column[key] for key in merged], int),
            parents=parents,
            rivals=dict(rivals),
            text=text,
            retired=frozenset(retired),
            respelled=frozenset(column[key] for key in respelled if key in column),
            different=frozenset((column[one], column[other]) for one, other in different),
        )

    @property
    def path(self) -> Path | None:
        return None if self.text is None else Path(self.text.origin)

    def merge(self, labels: Labels) -> Labels:
        """The data's labels, under `names`."""
        given = (labels.given.astype(np.int32) @ self.moves) > 0
        unassessed = ((labels.unassessed.astype(np.int32) @ self.moves) > 0) > given
        return Labels(given.astype(np.int8), unassessed.astype(np.int8), self.names)

    def merge_scores(self, scores: Array, lowest: float) -> Array:
        """Scores for the data's labels, under `names`; a merged label gets its parts' highest."""
        merged = np.full((len(self.names), len(scores)), lowest)
        old, new = self.moves.nonzero()
        np.maximum.at(merged, new, scores.T[old])
        return merged.T

    def renamed(self, Y: Sparse) -> Sparse:
        """The data's tags under `names`, before any is retired."""
        size = len(self.targets)
        move = cells_to_matrix(np.arange(size), self.targets, (size, len(self.names)))
        return sp.csr_matrix((Y.astype(np.int32) @ move) > 0, dtype=np.int8)

    def without_retired(self, Y: Sparse) -> Sparse:
        """Tags under `names`, in which each retired tag has given way to those that it implies."""
        if not self.retired:
            return Y
        return sp.csr_matrix((Y.astype(np.int32) @ self._heirs) > 0, dtype=np.int8)

    def changes(self, labels: Sequence[str]) -> Array:
        """For each of the data's labels, whether a row that has it may have to be rewritten."""
        renamed = [self.names[new] != old for old, new in zip(labels, self.targets, strict=True)]
        return np.array(renamed, bool) | np.isin(self.targets, [*self.retired, *self.respelled])

    def with_parents(self, label: int) -> set[int]:
        return {label, *self.parents.get(label, ())}

    def allows(self, label: int, beside: set[int]) -> bool:
        return label not in self.retired and beside.isdisjoint(self.rivals.get(label, ()))

    def rows_in_breach(self, Y: Sparse) -> Array:
        """The positions of the rows that lack a parent, or hold two rivals."""
        Y = Y.astype(np.int32)
        lacking = ((Y @ self.as_matrix(self.parents)) > 0) > (Y > 0)
        clashing = (Y @ self.as_matrix(self.rivals)).multiply(Y) > 0
        return np.unique((lacking + clashing).nonzero()[0])

    def as_matrix(self, relation: Mapping[int, set[int]]) -> Sparse:
        pairs = [(label, other) for label, others in relation.items() for other in others]
        labels, others = np.reshape(pairs, (-1, 2)).T
        return cells_to_matrix(labels, others, (len(self.names), len(self.names)))

    @cached_property
    def moves(self) -> Sparse:
        """0/1, from each of the data's labels to those of `names` that get its tags."""
        return self._heirs[self.targets]

    @cached_property
    def _heirs(self) -> Sparse:
        heirs = {label: {label} for label in range(len(self.names))}
        heirs |= {label: self.parents.get(label, set()) for label in self.retired}
        return self.as_matrix(heirs)


def text_of(source: RulesSource) -> RulesText | None:
    if source is None or isinstance(source, RulesText):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError("rules must be the path of a file with one rule a line.")
    return RulesText.of(Path(source))
