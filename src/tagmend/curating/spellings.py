"""The tags as people typed them. A `Dataset` has one label for spellings that differ in case."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, column_sums
from tagmend.data.dataset import Dataset
from tagmend.data.labels import tag_key
from tagmend.sources.source import source_of


@dataclass(frozen=True)
class Spellings:
    """
    Attributes:
        names: the data's labels, followed by their other spellings.
        labels: the label that each of `names` is a spelling of.
        Y: 0/1, of shape (rows, names).
    """

    names: list[str]
    labels: Array
    Y: Sparse

    @classmethod
    def of(cls, data: Dataset) -> Self:
        source = source_of(data)
        names = data.label_names
        if source is None or source.tags is None or source.tags.labels.given.shape[0] != len(data):
            return cls(names, np.arange(len(names)), data.Y)
        typed = source.tags.as_typed()
        label_of = {tag_key(name): label for label, name in enumerate(names)}
        column_of = {name: label for label, name in enumerate(names)}
        labels = list(range(len(names)))
        for name in dict.fromkeys(chain.from_iterable(typed)):
            if name not in column_of and tag_key(name) in label_of:
                column_of[name] = len(labels)
                labels.append(label_of[tag_key(name)])
        if len(labels) == len(names):
            return cls(names, np.array(labels, int), data.Y)
        rows = np.repeat(np.arange(len(typed)), list(map(len, typed)))
        columns = np.array([column_of.get(name, -1) for name in chain.from_iterable(typed)])
        is_tag = columns >= 0
        cells = (np.ones(is_tag.sum(), bool), (rows[is_tag], columns[is_tag]))
        Y = sp.csr_matrix(cells, shape=(len(typed), len(labels))).astype(np.int8)
        return cls(list(column_of), np.array(labels, int), Y)

    @cached_property
    def counts(self) -> Array:
        return column_sums(self.Y).astype(int)
