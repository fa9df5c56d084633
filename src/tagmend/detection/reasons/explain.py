"""Why a fitted method judges a cell of its training set as it does."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from tagmend.arrays import Array, Matrix, Sparse, dense, normalize
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.detection.reasons.surrogate import LinearSurrogate, Names, named_values
from tagmend.encoders.counting import Counts
from tagmend.neighbours import Index
from tagmend.storage import State

ROWS_IN_A_REASON = 10
_EXAMPLES_IN_A_REASON = 3
_MAX_KEPT = 5_000_000


class ExplainerInputs(NamedTuple):
    """What a method has at hand for its reasons."""

    features: Features
    rows: Matrix  # The training rows as the model sees them.
    neighbours: tuple[Array, Array] | None = None  # As in `TrainingData`, if they are known.
    words: Counts | None = None


@dataclass(frozen=True)
class Explainer:
    """All that reasons and advice are drawn from, beside the tags."""

    surrogate: LinearSurrogate
    closest: Array
    view: Matrix | None = None  # The rows as the model sees them, unless too large to keep.

    @property
    def rows(self) -> Matrix:
        return self.surrogate.values if self.view is None else self.view

    @classmethod
    def fit(cls, inputs: ExplainerInputs, p_true: Sparse) -> Self:
        surrogate = LinearSurrogate.fit(*named_values(inputs.features, inputs.words), p_true)
        return cls.around(surrogate, inputs)

    @classmethod
    def around(cls, surrogate: LinearSurrogate, inputs: ExplainerInputs) -> Self:
        found, cosines = inputs.neighbours or _neighbours(inputs.rows)
        closest = np.where(cosines > 0, found, -1)[:, :ROWS_IN_A_REASON].astype(np.int32)
        return cls(surrogate, closest, inputs.rows if inputs.rows.size <= _MAX_KEPT else None)

    def explain(
        self, cells: TrainingLabels, rows: Array, labels: Array, p_true: Array
    ) -> "Explanations":
        neighbours = self.closest[rows]
        counted, tagged = votes_of(neighbours, labels, cells.targets, cells.unknown)
        is_given = _holds(cells.given, rows[:, None], labels)
        for_the_change = np.where(is_given, counted & ~tagged, tagged)
        towards, away = self.surrogate.strongest(rows, labels, p_true)
        similar, examples = (_first(neighbours, some) for some in (neighbours >= 0, for_the_change))
        votes = tagged.sum(axis=1), counted.sum(axis=1)
        return Explanations(self.surrogate, towards, away, similar, examples, *votes)

    def to_state(self) -> State:
        surrogate = [self.surrogate.values, self.surrogate.names, self.surrogate.weights]
        return {"surrogate": surrogate, "closest": self.closest, "view": self.view}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(LinearSurrogate(*state["surrogate"]), state["closest"], state["view"])


class Explanation(NamedTuple):
    towards: Names  # The row's words or features that speak for the tag, strongest first.
    away: Names  # Those that speak against it.
    similar: tuple[int, ...]  # The most similar rows.
    with_tag: int  # Of the `compared` most similar rows, how many have the tag.
    compared: int


@dataclass(frozen=True)
class Explanations:
    """An `Explanation` for each of some cells, kept as arrays in which -1 stands for none."""

    surrogate: LinearSurrogate
    towards: Array
    away: Array
    similar: Array
    examples: Array  # The most similar rows that speak for the change.
    with_tag: Array
    compared: Array

    def __getitem__(self, cell: int) -> Explanation:
        return Explanation(
            self.surrogate.named(self.towards[cell].tolist()),
            self.surrogate.named(self.away[cell].tolist()),
            tuple(row for row in self.similar[cell].tolist() if row >= 0),
            int(self.with_tag[cell]),
            int(self.compared[cell]),
        )

    def short(self) -> pl.Series:
        """One line each, for the `reason` column."""
        phrases = pl.Series([*self.surrogate.phrases, None], dtype=pl.String)

        def listed(columns: list[pl.Series]) -> pl.Expr:
            joined = pl.concat_str(map(pl.lit, columns), separator=", ", ignore_nulls=True)
            return pl.when(joined != "").then(joined)

        towards, away = (listed([phrases[n] for n in side.T]) for side in (self.towards, self.away))
        examples = listed([pl.Series(rows).replace(-1, None) for rows in self.examples.T])
        plural = pl.when(pl.lit(pl.Series(self.examples[:, 1] >= 0))).then(pl.lit("s"))
        see = pl.format(" (see row{} {})", plural.fill_null(""), examples).fill_null("")
        with_tag = pl.lit(pl.Series(self.with_tag))
        compared = pl.lit(pl.Series(self.compared))
        votes = pl.format("given to {} of the {} most similar rows{}", with_tag, compared, see)
        parts = (
            "for the tag: " + (towards.fill_null("nothing") if self.surrogate.names else towards),
            "against: " + away,
            pl.when(compared > 0).then(votes).otherwise(pl.lit("no similar rows")),
        )
        return pl.select(pl.concat_str(parts, separator="; ", ignore_nulls=True)).to_series()


def votes_of(
    neighbours: Array, labels: Array, targets: Sparse, unknown: Sparse
) -> tuple[Array, Array]:
    """Which of each cell's neighbours were assessed for its label, and which have the tag."""
    counted = (neighbours >= 0) & ~_holds(unknown, neighbours, labels)
    return counted, counted & _holds(targets, neighbours, labels)


def _holds(matrix: Sparse, rows: Array, labels: Array) -> Array:
    if not (matrix.nnz and rows.size):
        return np.zeros(rows.shape, bool)
    places = np.maximum(rows, 0).ravel(), np.repeat(labels, rows.shape[1])
    return dense(matrix[places]).reshape(rows.shape) > 0


def _neighbours(rows: Matrix) -> tuple[Array, Array]:
    if not rows.shape[1]:
        return np.zeros((rows.shape[0], 1), int), np.zeros((rows.shape[0], 1))
    unit = normalize(rows)
    each_alone = np.arange(rows.shape[0])
    return Index(unit).nearest(
        unit, ROWS_IN_A_REASON, groups=each_alone, description="Finding similar rows"
    )


def _first(neighbours: Array, chosen: Array) -> Array:
    ranks = np.cumsum(chosen, axis=1, dtype=np.int8)
    cells, columns = np.nonzero(chosen & (ranks <= _EXAMPLES_IN_A_REASON))
    first = np.full((len(neighbours), _EXAMPLES_IN_A_REASON), -1)
    first[cells, ranks[cells, columns] - 1] = neighbours[cells, columns]
    return first
