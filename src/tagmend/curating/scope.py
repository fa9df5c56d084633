"""The data as its owner wants it seen: with tags merged, and limited to part of the vocabulary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from numbers import Integral
from typing import Self, TypeAlias

import numpy as np

from tagmend.arrays import Array, column_sums
from tagmend.curating.rules import Rules, RulesSource
from tagmend.data.dataset import Dataset, labels_by_number, labels_of, name_of
from tagmend.data.labels import Labels, tag_key
from tagmend.errors import InputError
from tagmend.wording import did_you_mean

TagChoice: TypeAlias = str | Sequence[str] | None


@dataclass(frozen=True)
class Scope:
    """`whole` has the labels of `rules`, and `chosen` says of each whether it may change."""

    whole: Dataset
    rules: Rules
    chosen: Array

    @classmethod
    def of(cls, data: Dataset, rules: RulesSource = None) -> Self:
        read = Rules.read(rules, data.label_names, labels_by_number(data))
        p_true = data.probabilities
        if rules is not None:
            p_true = None if p_true is None else read.merge_scores(p_true, 0.0)
            data = replace(data, _labels=read.merge(labels_of(data)), probabilities=p_true)
        return cls(data, read, np.ones(len(read.names), bool))

    def limited(self, tags: TagChoice, min_count: int) -> Self:
        if not isinstance(min_count, Integral) or min_count < 0:
            raise InputError(f"--min-count can't be {min_count!r}. Give a whole number from 0.")
        data = self.whole
        chosen = column_sums(data.Y) >= min_count
        if tags is not None:
            chosen &= np.isin(data.label_names, _named(tags, data))
        if len(chosen) and not chosen.any():
            raise InputError(
                f"{name_of(data)}: no label is left. Lower --min-count, or name more --tags."
            )
        return replace(self, chosen=chosen)

    @cached_property
    def columns(self) -> Array:
        """The labels to audit. A parent that only the rules know has nothing to be judged by."""
        return np.intersect1d(np.flatnonzero(self.chosen), self.rules.targets)

    @cached_property
    def uses(self) -> Array:
        """How many tags each label of `whole` has."""
        return column_sums(self.whole.Y)

    def audited(self) -> Dataset:
        return self._audited

    @cached_property
    def _audited(self) -> Dataset:
        data, columns = self.whole, self.columns
        if len(columns) == len(data.label_names):
            return data
        names = [data.label_names[column] for column in columns]
        labels = Labels(data.Y[:, columns], data.unassessed[:, columns], names)
        p_true = None if data.probabilities is None else data.probabilities[:, columns]
        return replace(data, _labels=labels, probabilities=p_true)


def _named(tags: str | Sequence[str], data: Dataset) -> list[str]:
    """The labels meant by names, `a,b` or `prefix*`."""
    if not isinstance(tags, Iterable):
        raise InputError(f"tags can't be {tags!r}. Give a name, or a list of names.")
    names, found = data.label_names, []
    for choice in [tags] if isinstance(tags, str) else map(str, tags):
        for part in [choice] if choice in names else map(str.strip, choice.split(",")):
            meant = [name for name in names if tag_key(name) == tag_key(part)]
            meant = meant or [name for name in names if fnmatchcase(name, part)]
            if not meant:
                raise InputError(
                    f"{name_of(data)} has no tag {part!r} for --tags.{did_you_mean(part, names)} "
                    "'tagmend inspect --json' lists them."
                )
            found += meant
    return found
