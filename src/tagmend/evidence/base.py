"""What a source of evidence is, and what it gets to see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from tagmend.arrays import Array, Matrix, normalize
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.encoders.counting import Counts
from tagmend.neighbours import Index
from tagmend.settings import EVIDENCE
from tagmend.storage import State

N_FOLDS = 5


class Rows(NamedTuple):
    """Rows as the user gave them, and in one view: a matrix such as their TF-IDF."""

    features: Features
    view: Matrix
    neighbours: tuple[Array, Array] | None = None  # As `KNeighbors.nearest` gives them, if known.


@dataclass(frozen=True)
class TrainingData:
    """The training set in one view.

    Attributes:
        groups: a number for each row. Rows that share one must not be each other's evidence.
        folds: a fold for each row. Each group lies in one fold.
        words: the texts' word counts; None for numbers.
        keep_rows: whether a fitted source may hold the training rows.
        encode: gives any texts the first columns of this view; None if it isn't one of texts.
    """

    features: Features
    view: Matrix
    labels: TrainingLabels
    groups: Array
    folds: Array
    words: Counts | None = None
    keep_rows: bool = True
    encode: Callable[[Sequence[str]], Matrix] | None = None

    @property
    def wants_sparse_scores(self) -> bool:
        """Whether a source should score only a few labels for each row, if it can."""
        return self.labels.has_many_labels and not isinstance(self.view, np.ndarray)

    @cached_property
    def unit_rows(self) -> Matrix:
        return normalize(self.view)

    @cached_property
    def index(self) -> Index:
        return Index(self.unit_rows)

    @cached_property
    def neighbours(self) -> tuple[Array, Array]:
        """The positions of each row's nearest rows outside its group, and their cosines."""
        return self.index.nearest(
            self.unit_rows,
            EVIDENCE.n_neighbours,
            groups=self.groups,
            description="Finding similar rows",
        )

    def keep_nearest(self, k: int) -> tuple[Array, Array]:
        """The first `k` of `neighbours`. The others, which only the votes need, are let go."""
        positions, cosines = self.neighbours
        del vars(self)["neighbours"]
        return positions[:, :k].copy(), cosines[:, :k].copy()


class Sliceable(Protocol):
    """A matrix, or an object that works out some of a matrix's rows when asked."""

    def __getitem__(self, rows: slice, /) -> Matrix: ...


class Scores(NamedTuple):
    """A source's scores, of shape (rows, labels). A higher score speaks for the tag.

    They should lie roughly between 0 and 1, but needn't be calibrated. `covered` is 1 in the
    cells that the source has scored; None stands for all cells. With `is_zero_shot`, the scores
    are probabilities, and hold even for a label that no row has.
    """

    values: Sliceable
    covered: Sliceable | None = None
    is_zero_shot: bool = False


class EvidenceSource(Protocol):
    """A model that scores cells. To add one, list its class in `evidence/registry.py`."""

    kind: ClassVar[str]  # Its name in saved models, and so never changed.
    per_view: ClassVar[bool]  # Whether it is fitted once for each view, or once in all.
    predicts: ClassVar[bool]  # False if it can't score new rows, and so serves the audit alone.

    @classmethod
    def fit(cls, data: TrainingData) -> tuple[Self, Scores] | None:
        """The fitted source and its out-of-fold scores; None if it doesn't apply to the data."""

    def predict(self, rows: Rows) -> Scores: ...

    def to_state(self) -> State:
        """The constructor's keywords, as JSON values and arrays."""


def assign_folds(groups: Array, rng: np.random.RandomState) -> Array:
    """A fold for each row. `groups` are numbered from 0, and each stays in one fold."""
    return rng.permutation(groups.max() + 1)[groups] % N_FOLDS
