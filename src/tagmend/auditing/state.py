"""An audit's error probabilities with a person's answers, and the cells that it may offer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tagmend.arrays import Array, Sparse
from tagmend.auditing.duplicates import ExactCopies
from tagmend.auditing.spot_check import SpotCheck, spot_check_bands
from tagmend.curating.enforcing import Cells, error_probabilities
from tagmend.curating.scope import Scope
from tagmend.data.training import TrainingLabels
from tagmend.detection.answers.counting import ErrorCounter, answered_start, lots, sampling_order
from tagmend.detection.answers.opinions import Opinions
from tagmend.detection.answers.recalibration import Answers, Recalibrator
from tagmend.detection.candidates import FLOOR, CandidateCells
from tagmend.detection.reasons.explain import Explanations
from tagmend.detection.scores import ErrorScores
from tagmend.settings import COUNT, SETTINGS, SPOT_CHECK

_FEWEST_FOR_A_ROW = 5
_LIKELY_FOR_A_ROW = 0.1


class UnansweredAudit:
    """What is the same for all answers. Each part is worked out once, when it is first needed."""

    def __init__(
        self,
        scores: ErrorScores,
        cells: TrainingLabels,
        seed: int = 0,
        features: Sequence[Array] = (),
    ) -> None:
        self.scores = scores
        self.seed = seed
        self._cells = cells
        self.recalibrator = Recalibrator(scores, cells, features=features)
        self._read: tuple[Opinions, UnansweredAudit] | None = None

    def with_opinions(self, opinions: Opinions) -> "UnansweredAudit":
        """With a reader's opinions in its probabilities, and its suggestions as candidates."""
        if (read := self._read) is None or read[0] is not opinions:
            own = self.scores
            candidates = opinions.applied(own.candidates, self._cells.unassessed)
            scores = replace(own, candidates=candidates, fit_explainer=lambda: own.explainer)
            features = opinions.features(own.candidates, candidates)
            read = self._read = opinions, UnansweredAudit(scores, self._cells, self.seed, features)
        return read[1]

    @cached_property
    def too_rare(self) -> Array:
        """For each label, whether it has too few tags to be judged."""
        return self._cells.targets.getnnz(axis=0) < SETTINGS.min_tags_to_judge

    @cached_property
    def may_change(self) -> Array:
        """For each label, whether its tags may ever change unchecked."""
        on_every_row = self._cells.given.getnnz(axis=0) == self._cells.given.shape[0]
        return ~(self.too_rare | on_every_row | self.scores.unpredictable)

    @cached_property
    def sampling_order(self) -> Array:
        return sampling_order(self.recalibrator, lots(self.scores.candidates, self.seed))

    @cached_property
    def for_untagged(self) -> Array:
        """The candidates that are listed for each row without tags.

        They are chosen without the answers, so that rejecting a row's tags brings up no others.
        """
        own = self.scores.candidates
        is_untagged = self._cells.given.getnnz(axis=1) == 0
        cells = np.flatnonzero(is_untagged[own.rows])
        cells = cells[np.lexsort((-own.p_error[cells], own.rows[cells]))]
        rows = own.rows[cells]
        ranks = np.arange(len(cells)) - np.searchsorted(rows, rows)
        return cells[(ranks < _FEWEST_FOR_A_ROW) | (own.p_error[cells] >= _LIKELY_FOR_A_ROW)]

    @cached_property
    def bands(self) -> list[list[Array]]:
        candidates = self.scores.candidates
        eligible = candidates.assessed & self.may_change[candidates.labels]
        draws = lots(candidates, self.seed)
        return spot_check_bands(candidates.given, self.recalibrator.prior, eligible, draws)


@dataclass(frozen=True)
class AuditState:
    """`cells` are those that the scores were fitted to: the audited labels of `scope`.

    They differ from the data's own where the data has already been mended. See `Fit.prepare`.
    A second reader's `opinions` change the `candidates` and the spot check's bands. The random
    sample, and so the counts, are the same without them.
    """

    unanswered: UnansweredAudit
    cells: TrainingLabels
    scope: Scope
    copies: ExactCopies
    opinions: Opinions | None = None
    precision: float = SPOT_CHECK.precision  # What a spot check must show.

    def with_answers(self, verified: Sparse) -> Self:
        """This state with other answers. The method isn't fitted again, so it takes milliseconds.

        `verified` holds all answers so far, in the columns of `scope.whole`: +1 for a true tag,
        and -1 for an untrue one.
        """
        return replace(self, cells=replace(self.cells, verified=verified[:, self.scope.columns]))

    @property
    def scores(self) -> ErrorScores:
        return self.unanswered.scores

    @cached_property
    def ranked(self) -> UnansweredAudit:
        """`unanswered`, with the opinions."""
        if self.opinions is None:
            return self.unanswered
        return self.unanswered.with_opinions(self.opinions)

    @cached_property
    def candidates(self) -> CandidateCells:
        """With their answers and corrected probabilities, for the tags that the data has now."""
        candidates = self.ranked.recalibrator.apply(self.cells.verified)
        if not self.cells.verified.nnz:
            return candidates
        places, found = candidates.find(*(self.scope.audited().Y != self.cells.given).nonzero())
        return candidates.flipped(places[found]) if found.any() else candidates

    @cached_property
    def probabilities(self) -> Array:
        """That each candidate is an error, after the answers and the rules.

        It is the one probability that users see, wherever they look.
        """
        scope = self.scope
        own = self.candidates
        if not scope.rules.parents and not scope.rules.rivals:
            return own.p_error.astype(np.float64, copy=False)
        labels = scope.columns[own.labels]
        cells = Cells(own.rows, labels, own.given, own.answered, own.p_error, own.p_true)
        # Tags outside the audit take part as facts.
        tags = scope.whole.Y.tocoo()
        is_outside = ~scope.chosen[tags.col]
        cells = cells.with_facts(tags.row[is_outside], tags.col[is_outside])
        return error_probabilities(scope.rules, cells)[: len(own.rows)]

    @cached_property
    def offered(self) -> Array:
        """Which candidates may be suggested, in a list, on a card or to a reader."""
        candidates = self.candidates
        is_possible = self.probabilities > np.where(candidates.assessed, 0, FLOOR)
        return ~candidates.answered & is_possible & ~self._is_ruled_out

    @cached_property
    def _is_ruled_out(self) -> Array:
        candidates = self.candidates
        # A label that the features can't predict gives no ground for calling its tags wrong.
        # Heavy noise does, since it is often the cause, and so do other annotators and a reader.
        noise = self.scores.noise
        is_unfounded = self.scores.unpredictable[candidates.labels]
        if noise is not None and noise.heavy_weight():
            is_unfounded[:] = False
        if self.copies.are_items:
            is_unfounded &= ~self.copies.is_shared[candidates.rows]
        if self.opinions is not None:
            is_unfounded &= ~self.opinions.suggested(candidates)
        columns = self.scope.columns[candidates.labels]
        is_unwanted = self.scope.unwanted_additions(candidates.rows, columns)
        is_unwanted[self._lesser_spellings()] = True
        return np.where(candidates.given, is_unfounded, is_unwanted)

    def _lesser_spellings(self) -> Array:
        """The additions whose row has a likelier one in another spelling of the same tag."""
        columns = self.scope.columns
        others = self.scope.other_spellings[columns][:, columns].tocoo()
        tag_of = np.arange(len(columns))
        np.minimum.at(tag_of, others.row, others.col)

        # The order is that before any answer, so that a rejection brings up no other spelling.
        own = self.ranked.scores.candidates
        cells = np.flatnonzero(~own.given & (others.getnnz(axis=1) > 0)[own.labels])
        cells = cells[np.argsort(-own.p_error[cells], kind="stable")]
        additions = own.rows[cells].astype(np.int64) * len(columns) + tag_of[own.labels[cells]]
        _, likeliest = np.unique(additions, return_index=True)
        return self._positions(own, np.delete(cells, likeliest))

    @cached_property
    def leaders(self) -> Array:
        """For each candidate, the one that is asked about in its place; mostly itself.

        Among `copies`, that is the likeliest error of the offered cells with the same label.
        """
        candidates = self.candidates
        leaders = np.arange(len(candidates.rows), dtype=np.int32)
        cells = np.flatnonzero(self.offered & self.copies.is_shared[candidates.rows])
        # Rounded, so that the first row leads among equals.
        chances = self.probabilities[cells].round(4)
        cells = cells[np.lexsort((-chances, ~candidates.assessed[cells]))]
        sets = self.copies.first[candidates.rows[cells]]
        questions = sets * len(candidates.left_out) + candidates.labels[cells]
        _, firsts, of_cell = np.unique(questions, return_index=True, return_inverse=True)
        leaders[cells] = cells[firsts][of_cell]
        return leaders

    def each_item_once(self, cells: Array) -> Array:
        """These candidates, without those that an earlier one would settle for its annotators."""
        if not self.copies.are_items:
            return cells
        _, firsts = np.unique(self.leaders[cells], return_index=True)
        return cells[np.sort(firsts)]

    @cached_property
    def for_untagged(self) -> Array:
        """As `UnansweredAudit.for_untagged`, with positions in `candidates`."""
        return self._positions(self.ranked.scores.candidates, self.ranked.for_untagged)

    @cached_property
    def scored(self) -> Array:
        """Which candidates `matrix` holds: the given, the verified and the likelier ones."""
        return self.candidates.given | self.candidates.answered | (self.probabilities > FLOOR)

    @cached_property
    def matrix(self) -> Sparse:
        """The probabilities, in the shape (rows, labels)."""
        return self.candidates.as_matrix(self.probabilities, self.scored, self.cells.given.shape[0])

    @cached_property
    def answers(self) -> Answers:
        """Their positions are among the scores' own candidates. See `positions`."""
        return self.unanswered.recalibrator.answers_in(self.cells.verified)

    def positions(self, cells: Array) -> Array:
        """Where some of the scores' own candidates stand in `candidates`, which may have more."""
        return self._positions(self.scores.candidates, cells)

    def _positions(self, own: CandidateCells, cells: Array) -> Array:
        is_same = len(own.rows) == len(self.candidates.rows)
        return cells if is_same else self.candidates.find(own.rows[cells], own.labels[cells])[0]

    @cached_property
    def sample(self) -> Answers:
        """The answers that form a random sample."""
        answers = self.answers
        if not len(answers.cells):
            return answers
        start = self.unanswered.sampling_order[: 2 * len(answers.cells)]
        drawn = np.isin(answers.cells, start[: answered_start(np.isin(start, answers.cells))])
        return Answers(answers.cells[drawn], answers.errors[drawn])

    @property
    def has_sample(self) -> bool:
        """Whether enough random cells are answered for the errors to be counted."""
        size = len(self.sample.cells)
        return size >= COUNT.min_sample or 0 < size == len(self.unanswered.sampling_order)

    @cached_property
    def counter(self) -> ErrorCounter:
        """Without a random sample, all answers serve, and the counts are rough."""
        answers = self.sample if self.has_sample else self.answers
        return ErrorCounter(self.unanswered.recalibrator, answers, is_sample=self.has_sample)

    @cached_property
    def spot_checks(self) -> list[SpotCheck]:
        """That of the removals, and that of the additions, with positions in `candidates`."""
        own = self.ranked.scores.candidates
        answers = self.ranked.recalibrator.answers_in(self.cells.verified)
        answers = replace(answers, cells=self._positions(own, answers.cells))
        is_eligible = ~self._is_ruled_out | self.candidates.answered
        checks = []
        for bands in self.ranked.bands:
            bands = [self._positions(own, band) for band in bands]
            bands = [band[is_eligible[band]] for band in bands if is_eligible[band].any()]
            checks.append(SpotCheck.judge(bands, answers, self.precision))
        return checks

    def explain(self, chosen: Array) -> Explanations:
        """The reasons for the candidates at these positions."""
        candidates = self.candidates
        places = candidates.rows[chosen], candidates.labels[chosen], candidates.p_true[chosen]
        return self.scores.explainer.explain(self.cells, *places)
