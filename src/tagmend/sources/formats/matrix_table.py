"""Formats that hold whole matrices, which would be far too large as columns of cells."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tagmend.arrays import Matrix, Sparse
from tagmend.sources.column_names import Selection
from tagmend.sources.formats.table import Table


@dataclass(frozen=True)
class MatrixBlock:
    """A matrix with the data's rows, and NaN where the file has no value."""

    values: Matrix
    parts: list[str]  # The variables or attributes that it is made of.
    names: list[str] | None = None  # Of its columns.
    categorical: tuple[int, ...] = ()  # Columns whose numbers stand for categories.
    has_missing_values: bool = False  # Whether a NaN is meant, and so is no fault in a feature.


@dataclass
class MatrixTable(Table, ABC):
    """`columns` holds only what else the file has for each row, such as ids or texts."""

    @abstractmethod
    def label_block(self, selection: Selection, option: str) -> MatrixBlock:
        """The labels that the user names, or else those that the format marks as such."""

    @abstractmethod
    def feature_block(
        self, taken: Collection[str], wanted: Sequence[str] | None
    ) -> MatrixBlock | None:
        """The features, from the parts that aren't `taken`; `wanted` are those of a model."""

    @abstractmethod
    def retagged(
        self, block: MatrixBlock, changes: Sparse, absent: int, *, with_original: bool
    ) -> bytes:
        """The file with tags added (+1) to a block of labels, and removed (-1) from it.

        `absent` is the number, 0 or -1, that stands for an absent tag.
        """
