"""What the page of a live review can ask for. It is the other end of http_store.js."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from tagmend.auditing.auto_fix import auto_fixed
from tagmend.auditing.duplicates import ExactCopies
from tagmend.auditing.output.cards import RowViews
from tagmend.auditing.output.page_content import overview_of
from tagmend.auditing.output.summary import spot_check_of, summary_of
from tagmend.auditing.reviewing.goals import next_cells
from tagmend.auditing.reviewing.journal import Kind
from tagmend.auditing.reviewing.review import Review, checked_goal, session_of
from tagmend.auditing.reviewing.standing import Standing
from tagmend.data.dataset import with_tags
from tagmend.data.labels import tag_key
from tagmend.decisions.table import facts_table
from tagmend.errors import InputError
from tagmend.mending.changes import AutoFixOptions
from tagmend.report.content import Card, Decided
from tagmend.report.rendering import live_overview_html
from tagmend.server.review.finding import Finder, passing
from tagmend.server.review.live_cards import LiveCards
from tagmend.server.review.mended_copy import MendedCopy
from tagmend.server.review.messages import Message
from tagmend.server.review.proposals import Json, Proposals
from tagmend.settings import SETTINGS
from tagmend.sources.writing import with_new_labels
from tagmend.wording import shortened

_KINDS = ("answer", "edit", "bulk", "settle", "merge")
_SECONDS_A_ROW_IS_HELD = 120  # After the last sign of life from its reviewer's page.
_SUMMARY_LENGTH = 300


class ReviewApi:
    """Each of `operations` takes a request and gives JSON values. Call one at a time."""

    def __init__(self, review: Review, copy: MendedCopy, show: Sequence[str] | None = None) -> None:
        self.session, self.copy = session_of(review), copy
        self.problem: str | None = None  # Why decisions.csv is out of date.
        self._views = RowViews(self.session.scope.whole, show)
        self._finder, self._copies = Finder(self._views), ExactCopies(self.session.scope.whole)
        self._held: dict[str, tuple[int, float]] = {}  # A reviewer's row, and until when.
        self._waiting: set[str] = set()  # Those for whom nothing is left but what others hold.
        self.operations: dict[str, Callable[[Message], Any]] = {
            "status": self._status,
            "next": self._next,
            "card": self._row,
            "find": self._find,
            "acceptable": self._acceptable,
            "decide": self._decide,
            "undo": self._undo,
            "overview": self._overview,
            "proposals": self._proposals,
            "preview": self._preview,
            "save": self._save,
        }

    def _status(self, request: Message) -> Json:
        standing, reviewer = self.session.standing(), request.reviewer
        if reviewer in self._held:
            self._hold(reviewer, self._held[reviewer][0])
        progress, last = standing.progress, self.session.last_step(reviewer)
        left = [progress.left, progress.left_low, progress.left_high]
        return {
            "answered": progress.answered,
            "found": progress.found,
            "next_50": progress.next_50,
            "left": None if progress.left is None else left,
            "allowed": len(standing.allowed),
            "spot_check": spot_check_of(standing.state),
            "sampled": [len(standing.state.sample.cells), SETTINGS.sample_size],
            "disagreements": len(standing.answers.disputed),
            "is_waiting": reviewer in self._waiting,
            "last_step": last and last[1].step.summary,
            "new_labels": list(_new_labels(standing).values()),
            "problem": self.problem,
        }

    def _next(self, request: Message) -> Card | None:
        standing, reviewer, filters = self.session.standing(), request.reviewer, request.filters
        state, goal = standing.state, checked_goal(filters.get("goal", "errors"))
        skipped = standing.mask(cell.cell for cell in request.parts("skipped"))
        is_free = standing.askable(goal) & ~skipped
        wanted = is_free & passing(standing, filters) if goal == "errors" else is_free
        self._held.pop(reviewer, None)
        self._waiting.discard(reviewer)
        held = [row for row, until in self._held.values() if until > time.monotonic()]
        chosen = next_cells(state, 1, goal, ~wanted | np.isin(state.candidates.rows, held))[:1]
        if not len(chosen):
            if held and len(next_cells(state, 1, goal, ~wanted)):
                self._waiting.add(reviewer)
            return None
        cell, cards = int(chosen[0]), self._cards(standing)
        self._hold(reviewer, int(state.candidates.rows[cell]))
        return cards.around(cell, is_free, wanted) if goal == "errors" else cards.of_sample(cell)

    def _row(self, request: Message) -> Card:
        standing, row = self.session.standing(), request.row
        self._hold(request.reviewer, row)
        asked = standing.positions((row, str(label)) for label in request.get("labels", list))
        cards = self._cards(standing)
        # An undone answer brings back its own question, and the queue sees to the others.
        return cards.asking(row, asked) if len(asked) else cards.of_row(row)

    def _find(self, request: Message) -> Json:
        standing = self.session.standing()
        rows, chosen = self._finder.find(standing, request.filters)
        cards, shown, changes = self._cards(standing), rows[: request.limit], defaultdict(list)
        is_shown = np.isin(standing.state.candidates.rows[chosen], shown)
        for change in cards.in_brief(chosen[is_shown]):
            changes[change.pop("row")].append(change)
        listed = [{**one, "changes": changes[one["row"]]} for one in cards.excerpts(shown.tolist())]
        return {"total": len(rows), "open": len(chosen), "rows": listed}

    def _acceptable(self, request: Message) -> list[Json]:
        standing = self.session.standing()
        _, chosen = self._finder.find(standing, request.filters)
        lines, are_safe = self._cards(standing).in_brief(chosen), np.isin(chosen, standing.allowed)
        return [
            {**line, "has_tag": line["action"] == "add", "is_safe": bool(is_safe)}
            for line, is_safe in zip(lines, are_safe, strict=True)
        ]

    def _decide(self, request: Message) -> list[Decided]:
        step, reviewer, standing = request.part("step"), request.reviewer, self.session.standing()
        kind, parts = step.text("kind"), step.parts("answers")
        if kind not in _KINDS or not parts:
            raise InputError(f"A step needs answers, and one of the kinds {', '.join(_KINDS)}.")
        spelt, cards = _new_labels(standing), self._cards(standing)
        answers, copies = [], []
        for part in parts:
            row, label, has_tag = part.answer
            answers.append((row, spelt.get(tag_key(label), label), has_tag))
            if part.values.get("with_copies"):
                copies += [(copy, label, has_tag) for copy in cards.open_copies(row, label)]

        # A tag that the file can't hold is refused now, and not when the copy is saved.
        added = {label for _, label, has_tag in answers if has_tag}
        new = [label for label in added if standing.decisions.column_of(label) is None]
        with_new_labels(self.copy.data, new)
        entries = self.session.entries(reviewer, answers)
        entries += [one._replace(is_copy=True) for one in self.session.entries(reviewer, copies)]
        summary = shortened(step.text("summary"), _SUMMARY_LENGTH)
        self.session.record(reviewer, cast(Kind, kind), summary, entries)
        first_row = answers[0][0]
        return self._cards(self.session.standing()).decided({first_row})[first_row]

    def _undo(self, request: Message) -> Json | None:
        if not (undone := self.session.undo(request.reviewer)):
            return None
        step, rows = undone
        answers = [
            {"row": row, "label": entry.fact.label, "has_tag": entry.fact.has_tag}
            for entry, some in zip(step.entries, rows, strict=True)
            if not entry.is_copy
            for row in some
        ]
        return {"kind": step.kind, "summary": step.summary, "answers": answers}

    def _overview(self, _: Message) -> str:
        standing = self.session.standing()
        corrected = auto_fixed(standing.gated, AutoFixOptions())[:, self.session.scope.columns]
        summary = summary_of(
            standing.gated, corrected, self.session.fit.estimator.method_name, None
        )
        facts, p_error = standing.answers.agreed, standing.state.candidates.p_error
        parts = [float(p_error[standing.positions([cell])].sum()) for cell in facts]
        decided = facts_table(facts.values(), parts)
        views = RowViews(with_tags(self.session.scope.whole, standing.tags))
        listed = self._cards(standing).in_brief(standing.listed)
        undecided = [(line["label"], line["action"]) for line in listed]
        return live_overview_html(summary, overview_of(views, undecided, decided))

    def _proposals(self, _: Message) -> list[Json]:
        standing = self.session.standing()
        return Proposals(standing, self._cards(standing).excerpts).groups()

    def _preview(self, request: Message) -> Json:
        preview = self.copy.preview(self.session.standing(), auto=request.get("auto", bool))
        shown = preview.rows[: request.limit]
        return {
            "added": preview.mending.added,
            "removed": preview.mending.removed,
            "total": len(preview.rows),
            "rows": [{**self._views.excerpt(row, {}), **preview.change_in(row)} for row in shown],
            "target": str(self.copy.path.absolute()),
        }

    def _save(self, request: Message) -> Json:
        self.copy.save(self.session.standing(), auto=request.get("auto", bool))
        return {"name": self.copy.path.name if self.copy.path.is_file() else None}

    def _hold(self, reviewer: str, row: int) -> None:
        self._held[reviewer] = row, time.monotonic() + _SECONDS_A_ROW_IS_HELD

    def _cards(self, standing: Standing) -> LiveCards:
        return LiveCards(standing, self._views, self._copies)


def _new_labels(standing: Standing) -> dict[str, str]:
    """The labels that only the answers know, by their `tag_key`."""
    facts, column_of = standing.answers.agreed.items(), standing.decisions.column_of
    return {key: fact.label for (_, key), fact in facts if fact.has_tag and column_of(key) is None}
