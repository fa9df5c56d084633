"""The data as its owner wants it seen: with tags merged, and limited to part of the vocabulary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from numbers import Integral
from typing import Self, TypeAlias

import numpy as np

from tagmend.arrays import Array, Sparse, column_sums
from tagmend.curating.additions import UnwantedAdditions
from tagmend.curating.rule_file import BECOMES, Rule
from tagmend.curating.rules import Rules, RulesSource
from tagmend.curating.vocabulary import TagSet
from tagmend.data.dataset import Dataset, labels_by_number, labels_of, name_of
from tagmend.data.definitions import glossary_of
from tagmend.data.labels import Labels, tag_key
from tagmend.errors import InputError, warn
from tagmend.wording import counted, did_you_mean, listed

TagChoice: TypeAlias = str | Sequence[str] | None


@dataclass(frozen=True)
class Scope:
    """
    Attributes:
        whole: the data, with the labels of `rules`.
        chosen: for each of those labels, whether it may change.
    """

    whole: Dataset
    rules: Rules
    chosen: Array
    vocabulary: TagSet

    @classmethod
    def of(cls, data: Dataset, rules: RulesSource = None, *, warns: bool = True) -> Self:
        glossary = glossary_of(data)
        aliases = glossary.aliases.items() if glossary is not None else ()
        merges = [Rule(alias, BECOMES, tag) for alias, tag in aliases]
        read = Rules.read(rules, data.label_names, labels_by_number(data), merges, warns=warns)
        whole = data
        if read.text is not None:
            p_true = data.probabilities
            p_true = None if p_true is None else read.merge_scores(p_true, 0.0)
            whole = replace(data, _labels=read.merge(labels_of(data)), probabilities=p_true)
        chosen = np.ones(len(read.names), bool)
        chosen[list(read.retired)] = False
        scope = cls(whole, read, chosen, TagSet(data, whole, read))
        if warns and glossary is not None:
            scope._warn_of_undefined(glossary.source)
        return scope

    def _warn_of_undefined(self, source: str) -> None:
        labels = np.flatnonzero(self.vocabulary.undefined & (self.uses > 0))
        commonest_first = labels[np.argsort(-self.uses[labels], kind="stable")]
        if names := [self.rules.names[label] for label in commonest_first]:
            verb = "is" if len(names) == 1 else "are"
            warn(
                f"{counted(len(names), 'tag')} {verb} used but not defined in {source}, and "
                f"{verb} never suggested: {listed(names)}. Define, merge or retire each."
            )

    def limited(self, tags: TagChoice, min_count: int) -> Self:
        if not isinstance(min_count, Integral) or min_count < 0:
            raise InputError(f"--min-count can't be {min_count!r}. Give a whole number from 0.")
        data = self.whole
        chosen = column_sums(data.Y) >= min_count
        chosen[list(self.rules.retired)] = False
        if tags is not None:
            chosen &= np.isin(data.label_names, _named(tags, data))
        if len(chosen) > len(self.rules.retired) and not chosen.any():
            raise InputError(
                f"{name_of(data)}: no label is left. Lower --min-count, or name more --tags."
            )
        return replace(self, chosen=chosen)

    @cached_property
    def columns(self) -> Array:
        """The labels to audit. A parent that only the rules know has nothing to be judged by."""
        return np.intersect1d(np.flatnonzero(self.chosen), self.rules.moves.indices)

    @cached_property
    def uses(self) -> Array:
        """How many tags each label of `whole` has."""
        return column_sums(self.whole.Y)

    def unwanted_additions(self, rows: Array, labels: Array) -> Array:
        """For each of some cells of `whole`, whether its tag must never be suggested."""
        return self._unwanted.among(rows, labels)

    @property
    def other_spellings(self) -> Sparse:
        """(labels, labels) of `whole`, with an entry for each two spellings of one tag."""
        return self._unwanted.other_spellings

    @cached_property
    def _unwanted(self) -> UnwantedAdditions:
        return UnwantedAdditions(self.vocabulary)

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
