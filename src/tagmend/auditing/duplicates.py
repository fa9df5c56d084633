"""Rows with the same text or features."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from tagmend.arrays import row_entries, squared_lengths
from tagmend.data.dataset import Dataset, features_of
from tagmend.data.features import caption_of
from tagmend.neighbours import group_members


def conflicting_duplicates(data: Dataset) -> list[list[int]]:
    """The rows of each group that disagrees on an assessed tag; the largest group first.

    Empty rows are no duplicates of each other.
    """
    members = group_members(features_of(data).duplicate_groups())
    sizes = np.diff(members.indptr)
    tagged = members @ data.Y
    not_denied = (tagged + (members @ data.unassessed).multiply(tagged > 0)).tocoo()
    disputed = np.unique(not_denied.row[not_denied.data < sizes[not_denied.row]])
    groups = [sorted(row_entries(members, group).tolist()) for group in disputed]
    return sorted((g for g in groups if not is_empty(data, g[0])), key=len, reverse=True)


def is_empty(data: Dataset, row: int) -> bool:
    values = data.X
    if isinstance(values, list):
        return not caption_of(values[row]).strip()
    return not squared_lengths(values[[row]]).any()


class ExactCopies:
    """Finds the rows that have a row's features and also its tags.

    Empty rows differ in unseen ways, and so have no copies.
    """

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._groups = features_of(data).duplicate_groups()
        self._members = group_members(self._groups)

    def of(self, row: int) -> list[int]:
        alike = row_entries(self._members, self._groups[row]).tolist()
        sets = ([first, *others] for first, others in self.among(alike).items())
        own = next((rows for rows in sets if row in rows), [])
        return [other for other in own if other != row]

    def among(self, rows: Iterable[int]) -> dict[int, list[int]]:
        """Of these rows, the first of each set of copies, and the others."""
        sizes = np.diff(self._members.indptr)
        sets = defaultdict(list)
        for row in sorted(rows):
            group = self._groups[row]
            if sizes[group] > 1:
                tags = frozenset(row_entries(self._data.Y, row).tolist())
                unassessed = frozenset(row_entries(self._data.unassessed, row).tolist())
                sets[group, tags, unassessed].append(row)
        return {
            first: others
            for first, *others in sets.values()
            if others and not is_empty(self._data, first)
        }
