"""Rows with the same text or features."""

from collections import defaultdict
from collections.abc import Callable, Hashable

import numpy as np

from tagmend.arrays import Array, row_entries, squared_lengths
from tagmend.data.dataset import Dataset, features_of, unread_rows
from tagmend.data.features import caption_of
from tagmend.neighbours import group_members

_LEAST_SHARE_IN_ITEMS = 0.05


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
    """The sets of rows that one answer settles.

    They have the same features and the same tags. But where several annotators have tagged each
    item, they are the rows of an item, whatever their tags. Empty rows differ in unseen ways, and
    so have no copies.

    Attributes:
        first: for each row, the first row of its set.
        members: the 0/1 matrix that has each set's rows in the line of its first.
        are_items: whether the sets are those of several annotators.
    """

    def __init__(self, data: Dataset, annotators: Array | None = None) -> None:
        groups = features_of(data).duplicate_groups()
        unread = unread_rows(data)
        repeated = np.flatnonzero(np.bincount(groups)[groups] > 1).tolist()
        rows = [row for row in repeated if row not in unread and not is_empty(data, row)]

        sets = [] if annotators is None else _items(data, rows, groups, annotators)
        self.are_items = bool(sets)
        if not sets:
            sets = _sets(rows, lambda row: (groups[row], *_cells_of(data, row)))
        self.first = np.arange(len(data))
        for own in sets:
            self.first[own] = own[0]
        self.members = group_members(self.first)
        self.is_shared = np.diff(self.members.indptr)[self.first] > 1

    def of(self, row: int) -> list[int]:
        members = row_entries(self.members, self.first[row]).tolist()
        return sorted(other for other in members if other != row)


def _items(data: Dataset, rows: list[int], groups: Array, annotators: Array) -> list[list[int]]:
    ids_repeat = len(set(data.ids)) < len(data)
    sets = _sets(rows, lambda row: (groups[row], data.ids[row] if ids_repeat else None))
    items = [own for own in sets if len(set(annotators[own].tolist())) > 1]
    # Without ids that say so, a few equal texts, such as "Thanks!", are more likely chance.
    is_by_design = ids_repeat or sum(map(len, items)) >= _LEAST_SHARE_IN_ITEMS * len(data)
    return items if is_by_design else []


def _sets(rows: list[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    by_key = defaultdict(list)
    for row in rows:
        by_key[key(row)].append(row)
    return [own for own in by_key.values() if len(own) > 1]


def _cells_of(data: Dataset, row: int) -> list[frozenset[int]]:
    return [frozenset(row_entries(cells, row).tolist()) for cells in (data.Y, data.unassessed)]
