"""A review at one moment. It never changes, so another thread can write it out meanwhile."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, column_sums
from tagmend.auditing.output.ranking import default_list
from tagmend.auditing.output.suggestions import Suggestions, list_suggestions
from tagmend.auditing.policy import Permission
from tagmend.auditing.reviewing.account import Account, account_of
from tagmend.auditing.reviewing.goals import Goal, next_cells
from tagmend.auditing.reviewing.untagged import cells_to_tag
from tagmend.auditing.state import AuditState
from tagmend.data.dataset import Dataset
from tagmend.decisions.matching import Decisions
from tagmend.decisions.tally import Tally


@dataclass(frozen=True, eq=False)
class Standing:
    """`data` is as in `Decisions`, and the answers in `start` don't count."""

    data: Dataset
    start: AuditState
    answers: Tally

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions(self.data, self.start.scope, self.answers.agreed, self.answers.unplaced)

    @cached_property
    def unasked(self) -> set[tuple[int, str]]:
        """The decided cells that nobody was asked about. A question covers its whole item."""
        unasked = self.answers.unasked
        copies = self.start.copies
        if not copies.are_items:
            return unasked
        asked = {(copies.first[row], label) for row, label in self.answers.agreed.keys() - unasked}
        return {(row, label) for row, label in unasked if (copies.first[row], label) not in asked}

    @cached_property
    def state(self) -> AuditState:
        """It learns only from the cells that were put to a reviewer, one at a time.

        A tag is edited by hand only when it is wrong, so one edit would make all unlikely cells
        look like errors. And what is accepted in bulk would only confirm the ranking by itself.
        """
        decisions = self.decisions
        unasked = self.unasked
        if unasked:
            asked = {cell: f for cell, f in self.answers.agreed.items() if cell not in unasked}
            decisions = Decisions(self.data, self.start.scope, asked)
        return self.start.with_answers(decisions.verified())

    @cached_property
    def permission(self) -> Permission:
        return Permission.of(self.state)

    @cached_property
    def tags(self) -> Sparse:
        """The tags of `scope.whole`, as the answers leave them."""
        given = self.start.scope.whole.Y
        return sp.csr_matrix((given + 2 * self.decisions.binding()) > 0, dtype=np.int8)

    @cached_property
    def is_open(self) -> Array:
        """Which candidates may still be asked about."""
        candidates = self.state.candidates
        scope = self.start.scope
        is_open = ~candidates.answered & ~self.mask([*self.unasked, *self.answers.disputed])
        if self.unasked:
            merged_away = (column_sums(self.tags) == 0) & (column_sums(scope.whole.Y) > 0)
            is_open &= ~merged_away[scope.columns][candidates.labels]
        return is_open

    def askable(self, goal: Goal) -> Array:
        """Which candidates to choose from for a goal.

        A random sample must not pass over the cells that were decided without being asked about,
        since those are the likeliest errors. So it asks about them after all.
        """
        if goal in ("errors", "untagged"):
            return self.is_open
        return ~self.state.candidates.answered & ~self.mask(self.answers.disputed)

    @cached_property
    def listed(self) -> Array:
        """Positions of the open candidates that are worth listing, the likeliest first."""
        listed = default_list(self.permission)
        if not self.state.copies.are_items:
            copies = np.flatnonzero(np.isin(self.state.leaders, listed))
            listed = np.concatenate([listed, np.setdiff1d(copies, listed)])
        return listed[self.is_open[listed]]

    @cached_property
    def allowed(self) -> Array:
        """Positions of the open candidates that `fix --auto` may apply."""
        return np.flatnonzero(self.is_open & self.permission.allowed)

    @cached_property
    def to_tag(self) -> Array:
        """Positions of the candidates of the goal "untagged": row by row, the surest first."""
        return cells_to_tag(self.state, self.tags, self.is_open)

    def next(self, n: int, goal: Goal, among: Array | None = None) -> Array:
        """Positions of up to `n` candidates to ask about; none once the goal is met.

        `among` is a mask without those that were skipped or filtered out, or that others hold.
        """
        is_free = self.askable(goal) if among is None else self.askable(goal) & among
        if goal == "untagged":
            return self.to_tag[is_free[self.to_tag]][:n]
        return next_cells(self.state, n, goal, ~is_free)

    @cached_property
    def account(self) -> Account:
        facts = [*self.answers.agreed.values(), *self.answers.unplaced]
        found = sum(fact.accepted for fact in facts)
        return account_of(self.permission, self.is_open, self.to_tag, len(facts), found)

    def mask(self, cells: Iterable[tuple[int, str]]) -> Array:
        """Which candidates are among some pairs of a row and a label."""
        mask = np.zeros(len(self.state.candidates.rows), bool)
        mask[self.positions(cells)] = True
        return mask

    def positions(self, cells: Iterable[tuple[int, str]]) -> Array:
        """Where those of some cells stand that are candidates."""
        audited = ((row, self.audited_label(label)) for row, label in cells)
        rows, labels = np.array([c for c in audited if c[1] is not None], int).reshape(-1, 2).T
        places, found = self.state.candidates.find(rows, labels)
        return places[found]

    def audited_label(self, name: str) -> int | None:
        """A label as the candidates number it."""
        return self._audited_labels.get(self.decisions.column_of(name))

    def suggestions(self, chosen: Array) -> Suggestions:
        return list_suggestions(self.permission, chosen)

    @cached_property
    def table(self) -> pl.DataFrame:
        """A decisions file: every agreed answer, and then what `fix --auto` may apply."""
        # In the order of the data, so that two versions of the file differ in few lines.
        decided = self.decisions.table().sort("row", "label", nulls_last=True, maintain_order=True)
        return pl.concat([decided, self.suggestions(self.state.each_item_once(self.allowed)).table])

    @cached_property
    def _audited_labels(self) -> dict[int | None, int]:
        return {column: label for label, column in enumerate(self.start.scope.columns.tolist())}
