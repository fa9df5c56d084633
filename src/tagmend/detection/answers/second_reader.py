"""A second reader's opinions on some cells, weighted by its measured skill.

The reader is asked about the likeliest errors. Those cells were picked for disagreeing with their
given tags, so the given tags can't tell how good the reader is on them. Its skill is measured on
control cells instead, which are mixed into its questions: tags that are surely right, and tags
that are surely absent. That gives a likelihood ratio for each opinion, which moves the log odds
of its cell. A person's answers then correct the weight; see `recalibration.py`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tagmend.arrays import Array
from tagmend.detection.candidates import CandidateCells
from tagmend.settings import SETTINGS, Settings

_LARGEST_SCORE = 2  # In standard deviations. One extreme opinion must not outweigh the rest.
_UNSURE_WITHIN, _PROBABLY_WITHIN = 0.1, 0.3


class Questions(NamedTuple):
    """Cells to ask about. `truth` is 1 or 0 for a control cell, and NaN for any other."""

    rows: Array
    labels: Array
    truth: Array


class Opinion(NamedTuple):
    probability: float  # That the tag belongs on the row.
    reason: str

    @property
    def verdict(self) -> str:
        """What it says of the tag, such as "probably fits"."""
        lean = self.probability - 0.5
        if abs(lean) < _UNSURE_WITHIN:
            return "may or may not fit"
        return "probably " * (abs(lean) < _PROBABLY_WITHIN) + (
            "fits" if lean > 0 else "doesn't fit"
        )


@dataclass(frozen=True)
class Opinions:
    """What the reader has said, with one entry for each of the `questions`.

    Attributes:
        probabilities: that the tag belongs on the row; NaN where it gave no answer.
        scores: the probabilities, standardised on the control cells; 0 where there are none.
        log_ratios: how much likelier each opinion is if the tag is true than if it isn't.
        beats_chance: whether the control cells show any skill. If not, all `log_ratios` are 0.
    """

    questions: Questions
    probabilities: Array
    reasons: list[str]
    scores: Array
    log_ratios: Array
    beats_chance: bool

    @classmethod
    def weigh(
        cls,
        questions: Questions,
        probabilities: Array,
        reasons: list[str],
        settings: Settings = SETTINGS,
    ) -> Self:
        from sklearn.linear_model import LogisticRegression  # Slow to import.

        answered = ~np.isnan(probabilities)
        controls = answered & ~np.isnan(questions.truth)
        truth, said = questions.truth[controls], probabilities[controls]
        scores, log_ratios = np.zeros((2, len(probabilities)))
        if len(set(truth)) < 2 or len(set(said)) < 2:
            return cls(questions, probabilities, reasons, scores, log_ratios, False)

        scores[answered] = (probabilities[answered] - said.mean()) / said.std()
        scores = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        # For a reader that guesses, this is about standard normal.
        z = np.corrcoef(said, truth)[0, 1] * np.sqrt(len(truth))
        if beats_chance := bool(z > settings.reader_min_z):
            # With both classes weighted alike, the fitted log odds are a log likelihood ratio.
            fit = LogisticRegression(C=settings.reader_slope_deviation**2, class_weight="balanced")
            fit.fit(scores[controls, None], truth)
            log_ratios[answered] = fit.decision_function(scores[answered, None])
            most = np.log(settings.reader_max_ratio)
            log_ratios = (log_ratios * most / max(fit.coef_[0, 0], most)).clip(-most, most)
        return cls(questions, probabilities, reasons, scores, log_ratios, beats_chance)

    def on(self, candidates: CandidateCells) -> tuple[Array, Array, Array]:
        """The positions of the candidates that were read, with their log ratios and their scores.

        Both are signed so that a positive value speaks for an error.
        """
        places, found = candidates.find(self.questions.rows, self.questions.labels)
        found &= np.isnan(self.questions.truth)
        signs = np.where(candidates.given[places[found]], -1, 1)
        return places[found], signs * self.log_ratios[found], signs * self.scores[found]

    @cached_property
    def by_cell(self) -> dict[tuple[int, int], Opinion]:
        cells = zip(self.questions.rows.tolist(), self.questions.labels.tolist(), strict=True)
        opinions = zip(cells, map(Opinion, self.probabilities.tolist(), self.reasons), strict=True)
        return {cell: opinion for cell, opinion in opinions if not np.isnan(opinion.probability)}

    def summary(self) -> dict[str, int | bool]:
        truth, answered = self.questions.truth, ~np.isnan(self.probabilities)
        is_right = np.where(truth == 1, self.probabilities > 0.5, self.probabilities < 0.5)
        controls = answered & ~np.isnan(truth)
        return {
            "asked": len(truth),
            "answered": int(answered.sum()),
            "controls": int(controls.sum()),
            "controls_right": int(is_right[controls].sum()),
            "beats_chance": self.beats_chance,
        }
