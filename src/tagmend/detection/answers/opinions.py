"""A reader's opinions on cells, and what they do to the error probabilities.

A capable reader knows more of one cell than the statistics do, so where it suggests a change, the
log odds of an error come mostly from its confidence. Where it has read a cell and left it, the odds
fall by the share of the errors that it finds. Both are scaled by the trust that it has earned (see
`trust.py`), and a person's answers go on correcting them (see `recalibration.py`).
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from tagmend.arrays import Array, Sparse, dense
from tagmend.detection.candidates import FLOOR, CandidateCells
from tagmend.odds import clipped_logit, sigmoid


class Weights(NamedTuple):
    """Of the log odds that a suggested change is right, for a reader who is fully trusted."""

    addition: float
    removal: float
    sure_addition: float  # These two multiply the `strength` of the confidence.
    sure_removal: float
    statistics: float  # This multiplies the log odds without the reader.
    replacement: float  # And this the confidence of the row's surest change of the other kind.


# `python -m benchmarks.second_reader weights` fits them.
WEIGHTS = Weights(-2.14, -2.44, 3.14, 4.44, 0.21, 0.78)
_GUESS_SLOPE = 0.5  # Of the log odds that a suggestion is no guess, on those of the statistics.
_LEAST_LIFT = 0.25  # Many real errors are of a kind that the statistics can't see at all.
RECALL = 0.88  # The share of the likely errors that a thorough reader names.
# How far a person's answers are expected to change each of the `features`' weights.
_SHIFT_DEVIATION = 0.25
_LEVEL_DEVIATION = 0.5
_STRENGTH_DEVIATION = 1.0

_SURE = 0.75
_PROBABLE = 0.4


class Opinion(NamedTuple):
    verdict: str  # What the reader says of the tag, such as "probably fits".
    reason: str

    @property
    def in_words(self) -> str:
        said = f"a model says that the tag {self.verdict}"
        return f"{said}: {self.reason}" if self.reason else said


class Said(NamedTuple):
    """A table with a line for each cell that a reader has spoken of."""

    rows: Array
    labels: Array
    fits: Array  # Whether it says that the tag belongs on the row.
    confidence: Array  # From 0 to 1.
    trust: Array  # From 0, which changes nothing, to 1.
    restraint: Array  # Up to 1. It discounts the confidence of a reader who is sure too often.
    reasons: Array


@dataclass(frozen=True, eq=False)
class Opinions:
    """
    Attributes:
        recalls: for each row that was read whole, the share of its errors that the reader is
            taken to have named. It has left the row's other cells as they are.
        details: for summary.json.
        new_tags: the tags that it proposes for several rows, each with those rows.
    """

    said: Said
    recalls: dict[int, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    new_tags: dict[str, list[int]] = field(default_factory=dict)
    weights: Weights = WEIGHTS

    def joined(self, other: Self) -> Self:
        """With the opinions of another reader on the cells that this one doesn't speak of."""
        cells = zip(other.said.rows.tolist(), other.said.labels.tolist(), strict=True)
        is_new = np.array([cell not in self._lines for cell in cells], bool)
        pairs = zip(self.said, other.said, strict=True)
        said = Said(*(np.concatenate([own, more[is_new]]) for own, more in pairs))
        details = other.details | self.details
        for count in {"rows_read", "suggested"} & self.details.keys() & other.details.keys():
            details[count] += other.details[count]
        recalls = other.recalls | self.recalls
        return type(self)(said, recalls, details, other.new_tags | self.new_tags)

    def applied(self, candidates: CandidateCells, unassessed: Sparse) -> CandidateCells:
        """The candidates with new error probabilities, and with every suggested cell among them."""
        candidates = self._with_suggested_cells(candidates, unassessed)
        before = clipped_logit(candidates.p_error)
        recalls = np.zeros(unassessed.shape[0], np.float32)
        recalls[list(self.recalls)] = list(self.recalls.values())
        shifts = np.log1p(-recalls)[candidates.rows]

        places, said, is_change = self._on(candidates)
        kept = said.trust * said.confidence * np.log1p(-RECALL)
        shifts[places[~is_change]] = kept[~is_change]
        changed = places[is_change]
        target = np.dot(self.weights, self.predictors(candidates)[1])
        # A suggestion says more for a change than silence does, and a sure one never says less
        # than the statistics alone. On a row that waits for its tags, nor does any other.
        least = 2 * strength(said.confidence[is_change]) * said.restraint[is_change] - 1
        least = before[changed] + np.where(candidates.assessed[changed], least, least.clip(0))
        if_trusted = sigmoid(np.maximum(target, least))

        p_error = np.where(shifts != 0, sigmoid(before + shifts), candidates.p_error)
        is_real = _chance_of_being_real(said.trust[is_change], candidates.p_error[changed])
        p_error[changed] = is_real * if_trusted + (1 - is_real) * candidates.p_error[changed]
        p_error *= candidates.p_error > 0  # Such a cell must not be offered.
        return replace(candidates, p_error=p_error.astype(np.float32))

    def predictors(self, candidates: CandidateCells) -> tuple[Array, Array]:
        """The suggested candidates, and the values that `Weights` multiply: (weights, cells)."""
        places, said, is_change = self._on(candidates)
        places = places[is_change]
        confidence = said.confidence[is_change]
        is_removal = candidates.given[places]
        restraint = said.restraint[is_change]
        sureness = restraint * strength(confidence)

        _, rows = np.unique(candidates.rows[places], return_inverse=True)
        surest = np.zeros((2, len(places)))
        np.maximum.at(surest, (is_removal.astype(int), rows), confidence)
        replacement = restraint * surest[(~is_removal).astype(int), rows]
        statistics = clipped_logit(candidates.p_error[places].clip(FLOOR, 0.99))
        kinds = [~is_removal, is_removal]
        sure_kinds = [sureness * kind for kind in kinds]
        return places, np.array([*kinds, *sure_kinds, statistics, replacement])

    def features(self, before: CandidateCells, after: CandidateCells) -> list[Array]:
        """For the answers to weigh, each with a value for every cell of `after`."""
        places, found = before.find(after.rows, after.labels)
        p_before = np.where(found, before.p_error[places.clip(max=len(before.rows) - 1)], FLOOR)
        shifts = clipped_logit(after.p_error.clip(FLOOR)) - clipped_logit(p_before.clip(FLOOR))

        places, said, is_change = self._on(after)
        level = np.zeros(len(shifts), np.float32)
        sureness = np.zeros(len(shifts), np.float32)
        level[places] = said.trust * is_change
        sureness[places] = level[places] * (strength(said.confidence) - 0.5)
        return [
            _SHIFT_DEVIATION * shifts.astype(np.float32),
            _LEVEL_DEVIATION * level,
            _STRENGTH_DEVIATION * sureness,
        ]

    def suggested(self, candidates: CandidateCells) -> Array:
        """Which candidates a trusted reader wants changed."""
        return self.confidence_in(candidates) > 0

    def confidence_in(self, candidates: CandidateCells) -> Array:
        """Of a trusted reader in changing each candidate; 0 where it suggests no change."""
        places, said, is_change = self._on(candidates)
        confidence = np.zeros(len(candidates.rows))
        confidence[places] = said.confidence * is_change * (said.trust > 0)
        return confidence

    def about(self, row: int, label: int, is_given: bool) -> Opinion | None:
        line = self._lines.get((row, label))
        if line is not None:
            verdict = _verdict(self.said.fits[line], self.said.confidence[line])
            return Opinion(verdict, self.said.reasons[line])
        if row in self.recalls:
            return Opinion(_verdict(is_given, _PROBABLE), "it read the row, and left this as it is")
        return None

    def summary(self) -> dict[str, Any]:
        return dict(self.details)

    def _on(self, candidates: CandidateCells) -> tuple[Array, Said, Array]:
        """The candidates that it speaks of, its lines on them, and which of those are changes."""
        places, found = candidates.find(self.said.rows, self.said.labels)
        said = Said(*(column[found] for column in self.said))
        return places[found], said, said.fits != candidates.given[places[found]]

    def _with_suggested_cells(
        self, candidates: CandidateCells, unassessed: Sparse
    ) -> CandidateCells:
        is_wanted = self.said.fits & (self.said.trust > 0)
        rows = self.said.rows[is_wanted]
        labels = self.said.labels[is_wanted]
        if not len(rows):
            return candidates
        is_assessed = dense(unassessed[rows, labels]).ravel() == 0
        # Of the cells that nobody judged, only those of a row that waits for its tags are offered.
        is_waiting = np.isin(rows, candidates.rows[~candidates.assessed & (candidates.p_error > 0)])
        is_offered = is_assessed | is_waiting
        candidates = candidates.including(rows[is_offered], labels[is_offered])
        places, found = candidates.find(rows, labels)
        assessed = candidates.assessed.copy()
        assessed[places[found]] = is_assessed[found]
        return replace(candidates, assessed=assessed)

    @cached_property
    def _lines(self) -> dict[tuple[int, int], int]:
        cells = zip(self.said.rows.tolist(), self.said.labels.tolist(), strict=True)
        return {cell: line for line, cell in enumerate(cells)}


def strength(confidence: Array) -> Array:
    """Nearly all that a confidence tells lies in the last steps of its scale."""
    return confidence**4


def _chance_of_being_real(trust: Array, p_error: Array) -> Array:
    """That each suggestion comes from reading. The guesses among them lie on unlikelier cells."""
    if not len(trust):
        return trust
    log_odds = clipped_logit(p_error.clip(FLOOR, 0.99))
    lift = np.exp(_GUESS_SLOPE * (log_odds - log_odds.mean())).clip(_LEAST_LIFT)
    return trust * lift / (trust * lift + 1 - trust)


def _verdict(fits: bool, confidence: float) -> str:
    if confidence >= _SURE:
        return "fits" if fits else "doesn't fit"
    if confidence >= _PROBABLE:
        return "probably fits" if fits else "probably doesn't fit"
    return "may fit" if fits else "may not fit"
