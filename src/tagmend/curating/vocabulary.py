"""A data set's tags as the rules leave them: their spellings, and those that are really one."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix
from tagmend.curating.merges.finding import find_links
from tagmend.curating.merges.groups import Merges, grouped
from tagmend.curating.merges.links import Link
from tagmend.curating.merges.usage import Usage
from tagmend.curating.rules import Rules
from tagmend.curating.spellings import Spellings
from tagmend.data.dataset import Dataset
from tagmend.data.definitions import glossary_of
from tagmend.data.labels import tag_key


@dataclass(frozen=True, eq=False)
class TagSet:
    """`whole` is the data `as_read`, with the labels of `rules`."""

    as_read: Dataset
    whole: Dataset
    rules: Rules

    @cached_property
    def defined(self) -> Array:
        """For each label, whether the definitions have it, or a tag that was merged into it."""
        glossary = glossary_of(self.as_read)
        keys = set() if glossary is None else set(map(tag_key, glossary.tags))
        defined = np.array([tag_key(name) in keys for name in self.rules.names], bool)
        was_defined = np.array([tag_key(name) in keys for name in self.as_read.label_names], bool)
        defined[self.rules.targets[was_defined]] = True
        defined[list(self.rules.retired)] = False
        return defined

    @cached_property
    def undefined(self) -> Array:
        """For each label, whether the data has definitions that lack it."""
        return ~self.defined & (glossary_of(self.as_read) is not None)

    @cached_property
    def usage(self) -> Usage:
        whole = self.whole
        return Usage(whole.Y, whole.label_names, whole.X if isinstance(whole.X, list) else None)

    @cached_property
    def in_use(self) -> list[int]:
        """The labels that a row has, or that are defined."""
        return np.flatnonzero((np.array(self.usage.counts) > 0) | self.defined).tolist()

    @cached_property
    def typed(self) -> Spellings:
        """Its labels are those of `whole`."""
        return _spellings_left(Spellings.of(self.as_read), self.rules, self.whole.Y)

    @cached_property
    def spellings(self) -> dict[int, dict[str, int]]:
        """For each label in use, the rows of each of its spellings, from the commonest down."""
        spellings: dict[int, dict[str, int]] = {label: {} for label in self.in_use}
        typed = self.typed
        for spelling in np.argsort(-typed.counts, kind="stable").tolist():
            own = spellings.get(typed.labels[spelling])
            if own is not None and (typed.counts[spelling] or not own):
                own[typed.names[spelling]] = int(typed.counts[spelling])
        return spellings

    def merges(self, further: Iterable[Link] = ()) -> Merges:
        """The tags that are one. `further` links come from an encoder, a reader or a fit."""
        defined = frozenset(np.flatnonzero(self.defined).tolist())
        # A rule between two tags also tells them apart.
        related = [*self.rules.parents.items(), *self.rules.rivals.items()]
        different = [(label, other) for label, others in related for other in others]
        different += self.rules.different
        return grouped([*self._links, *further], self.spellings, different, defined)

    @cached_property
    def _links(self) -> list[Link]:
        return find_links(self.usage, self.in_use)


def _spellings_left(before: Spellings, rules: Rules, Y: Sparse) -> Spellings:
    """The spellings that no rule changes. All other tags are spelt as the rules name them."""
    labels = rules.targets[before.labels]
    settled = rules.respelled | rules.retired
    left = [
        spelling
        for spelling, (name, label) in enumerate(zip(before.names, labels.tolist(), strict=True))
        if label not in settled
        and name != rules.names[label]
        and tag_key(name) == tag_key(rules.names[label])
    ]
    variants = before.Y[:, left]
    others = np.setdiff1d(np.arange(len(labels)), left)
    shape = (len(labels), Y.shape[1])
    with_variant = before.Y.astype(np.int32) @ cells_to_matrix(left, labels[left], shape)
    with_usual = before.Y.astype(np.int32) @ cells_to_matrix(others, labels[others], shape)
    # A row may have a tag in two spellings, and then counts for both.
    usual = Y > ((with_variant > 0) > (with_usual > 0))
    return Spellings(
        names=[*rules.names, *(before.names[spelling] for spelling in left)],
        labels=np.concatenate([np.arange(Y.shape[1]), labels[left]]),
        Y=sp.hstack([usual, variants], format="csr", dtype=np.int8),
    )
