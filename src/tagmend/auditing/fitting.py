"""A method with the data that it is to be fitted to, with or without a person's answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.sparse as sp

from tagmend import parallel
from tagmend.arrays import Array, Sparse
from tagmend.auditing import cache
from tagmend.auditing.duplicates import ExactCopies
from tagmend.curating.rule_file import RulesText
from tagmend.curating.scope import Scope
from tagmend.data.dataset import Dataset, features_of, unread_rows, with_tags
from tagmend.data.fingerprints import Fingerprints
from tagmend.data.splits import training_part, training_rows
from tagmend.data.training import TrainingLabels
from tagmend.detection.answers.votes import with_votes
from tagmend.detection.in_sample import refuse_in_sample
from tagmend.detection.reasons.explain import Explainer
from tagmend.detection.scores import ErrorScores
from tagmend.encoders.vision.readable import without_blank_rows
from tagmend.errors import InputError
from tagmend.methods.method import Method
from tagmend.methods.registry import as_estimator

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier

# A larger model takes a third of an audit's memory, and is seldom wanted. It is then fitted again.
_MOST_ROWS_TO_KEEP_A_MODEL = 300_000


@dataclass(frozen=True)
class Fitted:
    """A method that was fitted elsewhere, such as to a sample of large data, and can `score`."""

    estimator: Method
    score: Callable[[Dataset, TrainingLabels], ErrorScores]


@dataclass(frozen=True)
class Fit:
    """It is carried out when `model` or `scores` is first asked for, on a copy of `estimator`."""

    method: Method | Fitted
    data: Dataset
    cells: TrainingLabels
    # A model may be fitted long after its audit, from an array that is still the caller's.
    digest: str
    blank_rows: Array  # Those with nothing to read, or whose tags aren't understood.
    rules: RulesText | None = None  # The model keeps them.

    @classmethod
    def prepare(
        cls,
        method: Method | Fitted,
        scope: Scope,
        accepted: Sparse,
        groups: Any = None,
        annotators: Any = None,
    ) -> Self:
        """A fit without answers. `accepted` is +1 for an accepted addition, -1 for a removal.

        In a mended file, accepted changes are no errors any more, and the answers would seem to
        say that every suggestion was wrong. So the fit sees those cells as they were.
        """
        data = scope.audited()
        wanted = accepted[:, scope.columns]
        added = (wanted > 0).multiply(data.Y)
        removed = (wanted < 0) > (data.Y + data.unassessed)
        data = with_tags(data, sp.csr_matrix(added + removed, dtype="i1") != data.Y)

        estimator = method.estimator if isinstance(method, Fitted) else method
        data, blank = without_blank_rows(data, estimator.n_jobs)
        blank = np.union1d(blank, list(unread_rows(scope.whole))).astype(int)

        audited = set(data.label_names)
        uses = zip(scope.whole.label_names, scope.uses.astype(int).tolist(), strict=True)
        cells = TrainingLabels.from_dataset(data, groups=groups, annotators=annotators)
        cells = replace(cells, left_out={name: n for name, n in uses if name not in audited})
        return cls(method, data, cells, cache.digest_of(features_of(data)), blank, scope.rules.text)

    @property
    def estimator(self) -> Method:
        return self.method.estimator if isinstance(self.method, Fitted) else self.method

    def with_answers(self, verified: Sparse) -> Self:
        """A fit that takes the answers as facts. They are in the audited labels' columns."""
        if not (verified != self.cells.verified).nnz:
            return self
        return replace(self, cells=replace(self.cells, verified=verified))

    def for_training(self) -> Self:
        """An audit judges every row, but a model must not learn from validation or test rows."""
        data, cells = training_part(self.data, self.cells)
        if data is self.data:
            return self
        blank = np.flatnonzero(np.isin(training_rows(self.data), self.blank_rows))
        digest = cache.digest_of(features_of(data))
        return replace(self, data=data, cells=cells, digest=digest, blank_rows=blank)

    @cached_property
    def model(self) -> "TagClassifier":
        method = self._result[0]
        method._finish_fit()
        model = as_estimator(method)
        model._fingerprints = Fingerprints.of(features_of(self.data))
        return model

    @property
    def seed(self) -> int:
        """For the random samples of a review, which must stay the same from answer to answer."""
        seed = getattr(self.estimator, "random_state", None)
        return int(seed) if isinstance(seed, Integral) else 0

    @property
    def is_main_process(self) -> bool:
        """False in all but one of the processes that fit a model together."""
        return self.estimator._is_cacheable or self.model.is_main_process_

    def scores(self, *, cached: bool = False) -> ErrorScores:
        """With `cached`, those of an earlier fit to the same data serve, and these are kept."""
        scores = self._fitted_scores(cached)
        candidates = scores.candidates
        if self.cells.annotators is not None:
            copies = ExactCopies(self.data, self.cells.annotators)
            if copies.are_items:
                candidates = with_votes(candidates, copies.first, self.cells.unassessed)
        if len(self.blank_rows):  # They would pass for rows that are waiting for tags.
            is_blank = np.isin(candidates.rows, self.blank_rows)
            candidates = replace(candidates, p_error=candidates.p_error * ~is_blank)
        return replace(scores, candidates=candidates)

    def _fitted_scores(self, cached: bool) -> ErrorScores:
        if isinstance(self.method, Fitted):
            return self.method.score(self.data, self.cells)
        key = cache.key_of(self.estimator, self.digest, self.cells) if cached else None
        if key and (stored := cache.load(key)):
            return stored
        scores = self._result[1]
        if scores is None:
            raise InputError(
                f"{type(self.estimator).__name__} is for comparisons, and can't audit. "
                "Use the method 'channel', 'led' or 'mldn'."
            )
        if self.estimator._is_cacheable and len(self.data) > _MOST_ROWS_TO_KEEP_A_MODEL:
            del vars(self)["_result"]
            reasons = scores.explainer.to_state()  # What they are made from is larger still.
            scores = replace(scores, fit_explainer=partial(Explainer.from_state, reasons))
        if key:
            with parallel.threads(self.estimator.n_jobs):
                cache.store(key, scores)
        return scores

    @cached_property
    def _result(self) -> tuple[Method, ErrorScores | None]:
        if self.digest != cache.digest_of(features_of(self.data)):
            raise InputError("X has changed since the audit, so it gives no model. Audit it again.")
        if self.cells.probabilities is not None:
            refuse_in_sample(self.cells.probabilities, features_of(self.data), self.cells)
        model = self.estimator._unfitted()
        scores = model._fit_dataset(self.data, self.cells)
        model._rules = None if self.rules is None else self.rules.text
        return model, scores
