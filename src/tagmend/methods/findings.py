"""What every fitted method offers to an audit."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from tagmend.arrays import Array, Sparse, column_sums, dense
from tagmend.methods.cells import Cells
from tagmend.methods.reasons import Reasons
from tagmend.methods.review import Review, clipped_logit
from tagmend.methods.suspects import FLOOR, Suspects

FEWEST_TAGS_TO_JUDGE = 5
ENOUGH_ANSWERS = 100
_LEAST_SKILL = 0.05
# Two rows are each other's evidence, which doubles the variance: this is about 3 true sigmas.
_SIGMAS = 4
_ERRORS_TO_JUDGE_AN_ANNOTATOR = 3


@dataclass(frozen=True)
class Findings:
    """A method's view of its own training set.

    Attributes:
        review: the suspects, and how sure the estimates are.
        probabilities: that each suspect is an error.
        too_rare: for each label, whether it has too few tags to be judged.
        skill: the correlation, within labels, of the tags with scores that didn't see them.
        informative: whether that is more than chance would give.
        needs_review: whether the data supports no change that a person hasn't checked.
        reasons: the reasons for chosen cells.
        details: what only this method can say, as JSON values for summary.json.
    """

    review: Review
    probabilities: Array
    too_rare: Array
    skill: float
    informative: bool
    needs_review: bool
    reasons: Reasons
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def suspects(self) -> Suspects:
        return self.review.suspects

    @property
    def scored(self) -> Array:
        """Which suspects `scores` holds: the given, the verified and the likelier ones."""
        return self.suspects.given | self.suspects.answered | (self.probabilities > FLOOR)

    @cached_property
    def scores(self) -> Sparse:
        """Their probabilities; (rows, labels)."""
        suspects, kept = self.suspects, self.scored
        places = suspects.rows[kept], suspects.labels[kept]
        return sp.csr_matrix((self.probabilities[kept], places), shape=self.reasons.beliefs.shape)

    @property
    def wrong(self) -> Array:
        """The expected number for each label."""
        return self.suspects.by_label(self.probabilities)[0]

    @property
    def missing(self) -> Array:
        return self.suspects.by_label(self.probabilities)[1] + self.suspects.left_out

    def ranges(self, *, given: bool, by_label: bool) -> Array:
        """90% ranges of the wrong (`given`) or the missing tags; (labels or 1, 2)."""
        suspects, estimates = self.suspects, self.wrong if given else self.missing
        groups = np.where(suspects.given == given, suspects.labels * by_label, -1)
        estimates = estimates if by_label else estimates.sum(keepdims=True)
        low, high = self.review.ranges(groups, len(estimates)).T
        return np.column_stack([np.minimum(low, estimates), np.maximum(high, estimates)])

    def after_mending(self, mended: Sparse) -> Self:
        """These findings, for data in which the verified errors in `mended` are already gone."""
        suspects = self.suspects
        gone = dense(mended[suspects.rows, suspects.labels]).ravel() != 0
        answers = np.where(gone, 0, suspects.answers)
        suspects = replace(suspects, given=suspects.given != gone, answers=answers)
        review = replace(self.review, suspects=suspects)
        return replace(self, review=review, probabilities=self.probabilities * ~gone)


def collect_findings(
    errors: Iterable[tuple[slice, Array]],
    cells: Cells,
    *,
    held_out_scores: Array,
    reasons: Reasons,
    learn_from_answers: bool = False,
    confident: bool = True,
    support: Array | None = None,
) -> Findings:
    """Findings from a method's error probabilities, which come in consecutive blocks of rows.

    The rules that hold for every method are applied here. Verified cells are facts. An unassessed
    cell is no error. Where the evidence can't be trusted, probabilities are halved: the cells
    keep their order, and none is changed without a review.

    Args:
        held_out_scores: for every cell, from models that didn't see its row's tags.
        learn_from_answers: set it if the `errors` of verified cells don't know their answers,
            so that the two can be compared.
        confident: whether the method would make a change that nobody has checked.
        support: how far the row's other tags speak for each tag, in log odds.
    """
    skill, informative = _skill(held_out_scores, cells)
    suspects = Suspects.of(errors, cells, reasons.beliefs)
    prior = clipped_logit(suspects.probabilities)
    if cells.annotators is not None:
        prior += _annotator_shifts(suspects, cells.annotators, reasons.beliefs)
    if not (informative and confident):
        prior = clipped_logit(expit(prior) / 2)
    review = Review.fit(suspects, prior, cells, reasons.beliefs, support, learn=learn_from_answers)

    too_rare = column_sums(cells.targets) < FEWEST_TAGS_TO_JUDGE
    taught = learn_from_answers and suspects.answered.sum() >= ENOUGH_ANSWERS
    needs_review = not informative or not (confident or taught)
    probabilities = expit(review.log_odds)
    unjudged = too_rare | (column_sums(cells.given) == cells.given.shape[0])
    probabilities[unjudged[suspects.labels] & suspects.given] /= 2
    if needs_review:
        probabilities /= max(1, 2 * probabilities.max())
    probabilities = np.where(suspects.answered, suspects.answers, probabilities)
    return Findings(review, probabilities, too_rare, skill, informative, needs_review, reasons)


def _annotator_shifts(suspects: Suspects, annotators: Array, beliefs: Array) -> Array:
    """Log odds: an annotator whose other cells look wrong more often is suspected more."""
    shifts, who = np.zeros(len(suspects.rows)), annotators[suspects.rows]
    size = annotators.max() + 1
    chances_to_miss = np.bincount(annotators, beliefs.sum(axis=1))
    for side, chances in (
        (suspects.given, np.bincount(who, suspects.given, size)),
        (~suspects.given, chances_to_miss),
    ):
        errors = np.bincount(who[side], suspects.probabilities[side], size)
        usual = chances * errors.sum() / max(chances.sum(), 1e-12)
        ratios = (errors + _ERRORS_TO_JUDGE_AN_ANNOTATOR) / (usual + _ERRORS_TO_JUDGE_AN_ANNOTATOR)
        shifts[side] = np.log(ratios)[who[side]]
    return shifts


def _skill(scores: Array, cells: Cells) -> tuple[float, bool]:
    known = 1 - dense(cells.unknown)
    counts = np.maximum(column_sums(known), 1)

    def centred(values: Array) -> Array:
        return (values - (column_sums(values * known) / counts).astype(np.float32)) * known

    scores, tags = centred(scores), centred(dense(cells.targets))
    product = column_sums(scores * tags).sum()
    score_squares, tag_squares = column_sums(scores * scores), column_sums(tags * tags)
    correlation = product / max(np.sqrt(score_squares.sum() * tag_squares.sum()), 1e-12)
    by_chance = np.sqrt(score_squares @ (tag_squares / counts))
    return float(correlation), bool(correlation > _LEAST_SKILL and product > _SIGMAS * by_chance)
