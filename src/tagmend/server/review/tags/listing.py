"""The vocabulary under the rules of a review's steps. It needs no fit, so each step is quick."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, column_sums, row_entries
from tagmend.auditing.reviewing.standing import Standing
from tagmend.curating.merges.groups import Merges
from tagmend.curating.merges.links import Link
from tagmend.curating.nesting import branches, path_key
from tagmend.curating.rule_file import RulesText
from tagmend.curating.scope import Scope
from tagmend.data.dataset import Dataset
from tagmend.data.definitions import with_empty_labels
from tagmend.data.labels import tag_key
from tagmend.decisions.matching import Decisions


class NamedLink(NamedTuple):
    """A `Link` that outlasts a change of the labels."""

    tag: str
    other: str
    reason: str
    is_sure: bool


def named_links(links: Iterable[Link], names: Sequence[str]) -> list[NamedLink]:
    return [NamedLink(names[x.label], names[x.other], x.reason, x.is_sure) for x in links]


class TagListing:
    """`data` is as it was read, and `new` are the tags that only the answers know."""

    def __init__(
        self, data: Dataset, rules: RulesText | None, new: Sequence[str], links: Sequence[NamedLink]
    ) -> None:
        data = with_empty_labels(data, list(new))
        self.data = data
        self.scope = Scope.of(data, rules, warns=False)
        self.names = self.scope.rules.names
        self._links = links
        self._label_of = {tag_key(name): label for label, name in enumerate(self.names)}

    def label_of(self, name: str) -> int | None:
        """None for a tag that was never there, was merged away or is retired."""
        label = self._label_of.get(tag_key(name))
        return None if label in self.scope.rules.retired else label

    def fate_of(self, name: str) -> int | None:
        """The label that a tag of the data has become."""
        keys = list(map(tag_key, self.data.label_names))
        if tag_key(name) not in keys:
            return self._label_of.get(tag_key(name))
        return int(self.scope.rules.targets[keys.index(tag_key(name))])

    @cached_property
    def merges(self) -> Merges:
        vocabulary = self.scope.vocabulary
        links = []
        for tag, other, reason, is_sure in self._links:
            pair = self.label_of(tag), self.label_of(other)
            if pair[0] in vocabulary.spellings and pair[1] in vocabulary.spellings:
                links.append(Link(pair[0], pair[1], reason, is_sure))
        return vocabulary.merges(links)

    def tags(self, standing: Standing) -> Sparse:
        """As the answers leave them."""
        answered = Decisions(self.data, self.scope, standing.answers.agreed).binding()
        tags = sp.csr_matrix((self.scope.whole.Y + 2 * answered) > 0, dtype=np.int8)
        return self.scope.rules.without_retired(tags)

    def counts(self, standing: Standing) -> Array:
        return column_sums(self.tags(standing)).astype(int)

    def rows_spelt(self, spelling: str) -> Array:
        return row_entries(self._by_spelling, self._spelling_of[spelling])

    def under(self, name: str) -> dict[str, str]:
        """The nested tags below a tag, each with the pattern that stands for it."""
        return {
            self.names[label]: branch.pattern
            for label in self.scope.vocabulary.in_use
            for branch in branches(self.names[label])
            if path_key(branch.parent) == path_key(name)
        }

    @cached_property
    def _by_spelling(self) -> Sparse:
        return self.scope.vocabulary.typed.Y.tocsc()

    @cached_property
    def _spelling_of(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.scope.vocabulary.typed.names)}
