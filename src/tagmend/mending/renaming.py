"""Carries the rules' new names to the file, also those that differ from the old only in case."""

from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Sparse, cells_to_matrix, column_sums
from tagmend.curating.rules import Rules
from tagmend.curating.spellings import Spellings
from tagmend.data.dataset import Dataset
from tagmend.data.labels import Labels, tag_key
from tagmend.sources.writing import in_file_columns, tagged_source


class FileChange(NamedTuple):
    """A writer that gives `data` the tags `Y` makes the change, in which `renamed` tags go."""

    data: Dataset
    Y: Sparse
    renamed: int


def file_change(data: Dataset, mended: Sparse, rules: Rules) -> FileChange:
    """`data` is as it was read, and `mended` has the labels of `rules`."""
    target, Y = in_file_columns(data, mended, rules.names)
    if rules.text is None:
        return FileChange(target, Y, 0)
    source, tags = tagged_source(target)
    tags = copy(tags)
    if rules.respelled:
        tags.labels = _with_spellings_apart(tags.labels, Spellings.of(data), rules)
        Y = sp.csr_matrix(Y, copy=True)
        Y.resize(tags.labels.given.shape)
    tags.renames = {
        tag_key(old): rules.names[new]
        for old, new in zip(data.label_names, rules.targets.tolist(), strict=False)
        if new in rules.respelled or old != rules.names[new]
    }
    names = tags.labels.names
    is_old = np.array([tags.renames.get(tag_key(name), name) != name for name in names], bool)
    renamed = int(column_sums(tags.labels.given)[is_old].sum())
    target = replace(target, _labels=tags.labels, _source=replace(source, tags=tags))
    return FileChange(target, Y, renamed)


def _with_spellings_apart(labels: Labels, typed: Spellings, rules: Rules) -> Labels:
    """`labels` with a further one for each spelling that must go.

    To a writer, a row that has such a spelling then loses one tag and gains another.
    """
    wanted = {tag_key(rules.names[label]): rules.names[label] for label in rules.respelled}
    names = list(dict.fromkeys([*labels.names, *(n for n in typed.names if tag_key(n) in wanted)]))
    column = {name: position for position, name in enumerate(names)}
    shape = (len(typed.names), len(names))
    places = [
        column.get(name, label) for name, label in zip(typed.names, typed.labels, strict=True)
    ]
    given = typed.Y.astype(np.int32) @ cells_to_matrix(np.arange(shape[0]), places, shape)

    # A writer removes all spellings of a tag at once, so the right one has to be added again.
    pairs = [(column[name], column.get(wanted.get(tag_key(name), name))) for name in names]
    wrong_and_right = [(old, new) for old, new in pairs if new is not None and old != new]
    wrong, right = np.reshape(wrong_and_right, (-1, 2)).T
    lost = given @ cells_to_matrix(wrong, right, (len(names), len(names)))
    unassessed = sp.csr_matrix(labels.unassessed, copy=True)
    unassessed.resize(given.shape)
    return Labels(sp.csr_matrix((given > 0) > (lost > 0), dtype=np.int8), unassessed, names)
