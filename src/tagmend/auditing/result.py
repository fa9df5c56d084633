"""The result of an audit."""

import os
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tagmend import parallel, storage
from tagmend.arrays import Array, Sparse
from tagmend.auditing import estimates
from tagmend.auditing.annotators import by_annotator
from tagmend.auditing.auto_fix import auto_fixed
from tagmend.auditing.fitting import Fit
from tagmend.auditing.opinions.choosing import rows_to_read
from tagmend.auditing.output.page_content import page_content
from tagmend.auditing.output.ranking import above, default_list
from tagmend.auditing.output.saving import check_audit_folder, check_target, save_audit
from tagmend.auditing.output.suggestions import (
    Suggestions,
    list_suggestions,
)
from tagmend.auditing.output.summary import summary_of
from tagmend.auditing.policy import Permission
from tagmend.auditing.reviewing.review import Review
from tagmend.auditing.reviewing.session import Session
from tagmend.data.access import access_of
from tagmend.data.dataset import positions_of
from tagmend.decisions.matching import Decisions
from tagmend.detection.answers.counting import lots, sampling_order
from tagmend.errors import InputError
from tagmend.mending.changes import AutoFixOptions, Only
from tagmend.report.content import Holdings
from tagmend.report.rendering import notebook_html, page_html

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier


class Audit:
    """What `tagmend.audit` returns."""

    def __init__(
        self,
        permission: Permission,
        fit: Fit,
        annotators: Any = None,
        decisions: Decisions | None = None,
    ) -> None:
        self._permission = permission
        self._fit = fit
        self._annotators = annotators
        self._decisions = decisions
        self._lists: dict[Only, Suggestions] = {}
        self._state = permission.state
        self._scope = permission.state.scope
        self._data = self._scope.audited()

    @cached_property
    def model(self) -> "TagClassifier":
        """The classifier, ready to predict and to save.

        It is fitted on first use if the audit had decisions, reused earlier evidence, or had more
        than 300,000 rows.
        """
        return self._fit.with_answers(self._state.cells.verified).for_training().model

    @property
    def label_names(self) -> list[str]:
        """The names of the columns of `scores` and `corrected()`."""
        return list(self._data.label_names)

    @property
    def scores(self) -> Sparse:
        """The probability that each cell is an error; CSR, rows x labels.

        It holds every given tag, and the absent ones above 0.001: up to 100 a row, and fewer
        beyond 100,000 rows.
        """
        return self._state.matrix

    @property
    def noise(self) -> pl.DataFrame:
        """A row a label: its `given` tags, and the estimated `wrong` and `missing`, with ranges."""
        return estimates.by_label(self._state)

    @property
    def annotators(self) -> pl.DataFrame | None:
        """A row an annotator, the most error-prone first; None if annotators weren't named.

        The numbers and rates of errors are null without grounds for them: other annotators' tags
        on the same items, or a random sample of answers.
        """
        if self._annotators is None:
            return None
        return by_annotator(self._annotators, self._state)

    def suggestions(
        self, *, min_probability: float | None = None, only: Only = None
    ) -> pl.DataFrame:
        """The changes to review, with the columns of suggestions.csv.

        The likeliest errors come first, but the first 30 lines are kept varied, the two halves of
        a replacement stand together, and exact duplicates are listed once. The list goes down to
        a probability of 0.2, and further for the best additions and the best removals. It also
        holds every decision that the audit was given.

        Args:
            min_probability: list every suggestion from this probability on, strictly in order.
            only: "add" or "remove", for the suggestions of that kind alone.
        """
        AutoFixOptions(only)  # Refuses an unknown kind.
        if min_probability is None:
            return self._ranked(only).whole
        table = self._list(above(self._state, min_probability)).whole
        table = table.filter(
            (pl.col("decision") == "") | (pl.col("probability") >= min_probability)
        )
        return table if only is None else table.filter(action=only)

    def review_sample(self, n: int = 200, *, random_state: int | None = 0) -> pl.DataFrame:
        """The next `n` undecided cells of a random sample, as a table like `suggestions()`.

        Decide them all, the unlikely ones too, and audit again with `decisions=`. The next audit
        recognises the sample, and counts the errors by it, if `random_state` is left at 0.
        """
        return self._list(self._sample(n, random_state)).table

    def rows_to_read(self, n: int) -> list[int]:
        """The positions of the `n` rows that a reader should read first.

        Those with the most expected errors come first. Rows that `opinions` cover are left out.
        """
        return list(positions_of(self._data, rows_to_read(self._state, n)).tolist())

    def review(self, folder: str | os.PathLike[str] | None = None) -> Review:
        """Start a review, which ranks the cells again after every answer.

        Args:
            folder: where to keep the answers, and a decisions.csv that is always up to date. If
                it holds a review already, that one goes on. Without it, nothing is stored.
        """
        given = self._decisions or Decisions(self._scope.whole, self._scope)
        session = Session(self._state, self._fit, given, None if folder is None else Path(folder))
        return Review(session, partial(Audit, annotators=self._annotators))

    def corrected(self) -> Sparse:
        """The tags as `fix --auto` writes them with its default controls; CSR, 0/1."""
        return self._auto_fixed(AutoFixOptions())

    def summary(self) -> dict[str, Any]:
        """The contents of summary.json."""
        return deepcopy(self._summary)

    @cached_property
    def _summary(self) -> dict[str, Any]:
        with parallel.threads(self._fit.estimator.n_jobs):
            return summary_of(
                self._permission, self.corrected(), self._fit.estimator.method_name, self.annotators
            )

    def save(
        self,
        folder: str | os.PathLike[str],
        *,
        review: int | None = None,
        only: Only = None,
        show: str | Sequence[str] | None = None,
    ) -> None:
        """Write suggestions.csv, summary.json, report.html and rules.txt.

        An edited list is kept as a copy, and edited rules are left as they are.
        With `review`, also a `review_sample` of that size, as review.csv and review.html.
        With `only`, the list holds the suggestions of one kind.
        The pages hold only the columns that the audit used, and those that `show` names.
        """
        self._save(Path(folder), review, only, show)

    def _save(
        self, folder: Path, review: int | None, only: Only, show: str | Sequence[str] | None
    ) -> dict[Path, Holdings]:
        check_audit_folder(folder, self._data)
        sample = None
        if review is not None:
            # Earlier decisions come along, so that this one file is all that the next audit needs.
            decided = np.flatnonzero(self._state.candidates.answered)
            sample = self._list(np.concatenate([self._sample(review, 0), decided]))
        with parallel.threads(self._fit.estimator.n_jobs):
            return save_audit(folder, self._scope, self.summary(), self._ranked(only), sample, show)

    def to_html(
        self, path: str | os.PathLike[str], *, show: str | Sequence[str] | None = None
    ) -> None:
        """Write report.html alone: one page, for reviewing the suggestions offline.

        It holds only the columns that the audit used, and those that `show` names.
        """
        check_target(Path(path), self._data)
        content = page_content(self._scope.whole, self._default_list, show=show)
        storage.write_file(Path(path), page_html(self.summary(), content), access_of(self._data))

    @property
    def _default_list(self) -> Suggestions:
        return self._ranked(None)

    def _auto_fixed(self, options: AutoFixOptions) -> Sparse:
        return auto_fixed(self._permission, options)[:, self._scope.columns]

    def _ranked(self, only: Only) -> Suggestions:
        if only not in self._lists:
            AutoFixOptions(only)
            with parallel.threads(self._fit.estimator.n_jobs):
                chosen = default_list(self._permission, None if only is None else only == "remove")
            self._lists[only] = self._list(chosen, for_copies=True).with_replacements_named()
        return self._lists[only]

    def _list(self, chosen: Array, *, for_copies: bool = False) -> Suggestions:
        with parallel.threads(self._fit.estimator.n_jobs):
            return list_suggestions(
                self._permission, chosen, self._decisions, for_copies=for_copies
            )

    def _sample(self, n: int, random_state: int | None) -> Array:
        if not isinstance(n, Integral) or n < 1:
            raise InputError(f"A review can't have {n!r} cells. Ask for a number such as 200.")
        state = self._state
        unanswered = self._state.unanswered
        order = unanswered.sampling_order
        if random_state != 0:
            seed = int(np.random.default_rng(random_state).integers(2**32))
            order = sampling_order(unanswered.recalibrator, lots(state.scores.candidates, seed))
        cells = state.positions(order)
        return state.each_item_once(cells[~state.candidates.answered[cells]])[:n]

    def _repr_html_(self) -> str:
        return notebook_html(self.summary(), self._default_list.table)

    def __repr__(self) -> str:
        listed = len(self._default_list.table)
        return (
            f"Audit(rows={len(self._data)}, labels={len(self.label_names)}, suggestions={listed})"
        )
