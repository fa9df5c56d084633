"""`Audit.review`: a review that learns from every answer."""

from collections.abc import Callable
from numbers import Integral
from typing import TYPE_CHECKING, Any, get_args

import polars as pl

from tagmend import parallel
from tagmend.auditing.policy import Permission
from tagmend.auditing.reviewing.goals import Goal
from tagmend.auditing.reviewing.session import Session
from tagmend.auditing.reviewing.standing import Standing
from tagmend.decisions.journal import Entry, Kind
from tagmend.decisions.keys import line_keys
from tagmend.decisions.matching import match_decisions
from tagmend.decisions.table import format_cell
from tagmend.errors import InputError
from tagmend.wording import listed

if TYPE_CHECKING:
    from tagmend.auditing.result import Audit


class Review:
    """What `Audit.review` returns. Ask it for the next cells, decide them, and ask again."""

    def __init__(self, session: Session, new_audit: Callable[..., "Audit"]) -> None:
        self._session = session
        self._new_audit = new_audit
        self._latest: tuple[Standing, Audit] | None = None

    def next(self, n: int = 5, goal: Goal = "errors") -> pl.DataFrame:
        """Up to `n` undecided cells, as a table like `Audit.suggestions()`.

        The table is empty when the goal is met. Cells that are left undecided may come again.

        Args:
            n: how many cells to give. The fewer at a time, the sooner each answer is of use.
            goal: "errors" to find the most errors, "auto" for a spot check that decides which
                changes `fix` may make unchecked, "estimate" to count the errors that are left, or
                "untagged" for the likely tags of the rows that have none, row by row.
        """
        if not isinstance(n, Integral) or n < 1:
            raise InputError(f"A review can't give {n!r} cells. Ask for a number such as 5.")
        standing = self._session.standing()
        goal = checked_goal(goal)
        with parallel.threads(self._session.fit.estimator.n_jobs):
            chosen = standing.next(int(n), goal)
            return standing.suggestions(chosen).table

    def decide(self, table: Any) -> None:
        """Record the decided lines of a table. With a folder, they are on disk when this returns.

        Args:
            table: one from `next`, with "accept" or "reject" under `decision`. Any other cell can
                be decided with the columns `label`, `action`, `decision`, and `id` or `row`. A
                line replaces the earlier answers on its cell. If lines name their `reviewer`,
                each replaces only that person's.
        """
        session = self._session
        if hasattr(table, "columns") and not len(table):
            return
        rules = session.scope.rules.text
        matched = match_decisions(session.data, self._keyed(table), rules, undecided_too=False)
        facts = [one.fact for one in matched.carried()]
        kind: Kind = "answer" if any(fact.reviewer for fact in facts) else "settle"
        session.record("", kind, "", list(map(Entry, facts)))
        session.export(session.standing())

    @property
    def audit(self) -> "Audit":
        """An `Audit` with all answers so far. Nothing is fitted again."""
        standing = self._session.standing()
        if self._latest is None or self._latest[0] is not standing:
            permission = standing.permission
            if standing.unasked:
                state = standing.state.with_answers(standing.decisions.verified())
                permission = Permission.of(state)
            audit = self._new_audit(permission, self._session.fit, decisions=standing.decisions)
            self._latest = standing, audit
        return self._latest[1]

    @property
    def progress(self) -> dict[str, Any]:
        """How far the review has come, so that you know when to stop.

        `answered` cells were decided, and `found` of them were errors. `next_50` is the number of
        errors that the next 50 cells should hold. `left` is the estimated number of errors that
        remain, and `left_low` and `left_high` give its 90% range. These three are None until
        enough cells are decided.
        """
        account = self._session.standing().account
        left = account["errors_left"]
        return {
            "answered": account["answered"],
            "found": account["found"],
            "next_50": account["next_50"],
            "left": left and left["estimate"],
            "left_low": left and left["low"],
            "left_high": left and left["high"],
        }

    def _keyed(self, table: Any) -> Any:
        """A table that names its rows only by position gets their keys."""
        columns = set(getattr(table, "columns", ()))
        if "row" not in columns or columns & {"id", "key"}:
            return table
        data = self._session.data
        rows = table["row"].to_list()
        for row in rows:
            if not isinstance(row, int) or not 0 <= row < len(data):
                raise InputError(f"There is no row {row!r}. Rows go from 0 to {len(data) - 1}.")
        cells = {name: table[name].to_list() for name in columns}
        known = {"key": line_keys(data, rows), "format": [format_cell(data)] * len(rows)}
        return pl.DataFrame(cells | known, strict=False)

    def __repr__(self) -> str:
        progress = self.progress
        return f"Review(answered={progress['answered']}, found={progress['found']})"


def checked_goal(goal: Any) -> Goal:
    if goal not in get_args(Goal):
        raise InputError(f"The goal can't be {goal!r}. Choose one of {listed(get_args(Goal))}.")
    return goal


def session_of(review: Review) -> Session:
    """For the server, which has several reviewers, and steps that can be undone."""
    return review._session
