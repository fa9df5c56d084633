"""The tags that must never be suggested for a row, however well they fit it."""

from collections import defaultdict

import numpy as np

from tagmend.arrays import Array, Sparse, column_sums
from tagmend.curating.nesting import branches, path_key
from tagmend.curating.vocabulary import TagSet
from tagmend.data.definitions import glossary_of
from tagmend.data.labels import tag_key

_HABIT = 0.5  # The share of rows with a child that also have its parent.
_ROWS_FOR_A_HABIT_OF_ITS_OWN = 10


class UnwantedAdditions:
    """An undefined tag, another spelling of a tag that the row has, or the parent of one."""

    def __init__(self, vocabulary: TagSet) -> None:
        Y = vocabulary.whole.Y.astype(np.int32)
        self.other_spellings = _other_spellings(vocabulary)
        self._needless = Y @ (self.other_spellings + _needless_parents(vocabulary, Y))
        self._undefined = vocabulary.undefined

    def among(self, rows: Array, labels: Array) -> Array:
        """For each of some cells, whether its tag must not be added."""
        unwanted = self._undefined[labels]
        if self._needless.nnz and len(rows):
            unwanted |= np.asarray(self._needless[rows, labels]).ravel() > 0
        return unwanted


def _other_spellings(vocabulary: TagSet) -> Sparse:
    label_of = {tag_key(name): label for label, name in enumerate(vocabulary.rules.names)}
    others: dict[int, set[int]] = {}
    for group in vocabulary.merges().groups:
        labels = {label_of[tag_key(tag)] for tag in group.rows}
        others |= {label: labels - {label} for label in labels}
    return vocabulary.rules.as_matrix(others)


def _needless_parents(vocabulary: TagSet, Y: Sparse) -> Sparse:
    """From each child to the parents that its rows don't usually have, and that no rule wants."""
    rules = vocabulary.rules
    parents = parents_by_name(vocabulary)
    with_child = (Y @ rules.as_matrix(parents)) > 0
    n_with_child = column_sums(with_child)
    n_with_both = column_sums(with_child.multiply(Y))
    usual = n_with_both.sum() / max(n_with_child.sum(), 1)
    own = n_with_both / np.maximum(n_with_child, 1)
    is_habit = np.where(n_with_child >= _ROWS_FOR_A_HABIT_OF_ITS_OWN, own, usual) >= _HABIT
    needless = {
        child: {parent for parent in above if not is_habit[parent]} - rules.with_parents(child)
        for child, above in parents.items()
    }
    return rules.as_matrix(needless)


def parents_by_name(vocabulary: TagSet) -> dict[int, set[int]]:
    """All tags above a tag, by its own nested name or by the definitions."""
    names = vocabulary.rules.names
    label_of = {path_key(name): label for label, name in enumerate(names)}
    glossary = glossary_of(vocabulary.as_read)
    broader: defaultdict[str, list[str]] = defaultdict(list)
    for name, above in glossary.parents.items() if glossary is not None else ():
        broader[path_key(name)] += map(path_key, above)
    parents = {}
    for label, name in enumerate(names):
        reached = [path_key(name), *(path_key(branch.parent) for branch in branches(name))]
        for key in reached:
            reached += [parent for parent in broader.get(key, ()) if parent not in reached]
        if found := {label_of[key] for key in reached if key in label_of} - {label}:
            parents[label] = found
    return parents
