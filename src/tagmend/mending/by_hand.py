"""Keeps the changes that a folder's writer leaves to a person out of the counts of a fix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagmend.arrays import Array, column_sums
from tagmend.data.labels import Labels
from tagmend.mending.renaming import FileChange
from tagmend.sources.folders.tags import FolderTags
from tagmend.sources.writing import tagged_source


class Made(NamedTuple):
    """`not_removed` has, for each mended label, how many of its removals were left undone."""

    not_removed: Array
    renamed: int
    rows_changed: int


def what_is_made(change: FileChange, names: Sequence[str]) -> Made:
    """Warns of each change that is left undone. `names` are the mended labels."""
    _, tags = tagged_source(change.data)
    reached = tags.attainable(change.Y) if isinstance(tags, FolderTags) else change.Y
    staying = (reached > change.Y).astype(np.int8)
    not_removed = Labels(staying, staying, change.data.label_names).in_columns(names).given
    not_renamed = staying.nnz - not_removed.nnz
    rows = np.unique((reached != change.data.Y).nonzero()[0])
    return Made(column_sums(not_removed).astype(int), change.renamed - not_renamed, len(rows))
