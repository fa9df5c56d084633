"""What the page of a live review can ask for. It is the other end of http_store.js."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from tagmend.arrays import column_sums
from tagmend.auditing.auto_fix import auto_fixed
from tagmend.auditing.output.cards import RowViews
from tagmend.auditing.output.page_content import overview_of
from tagmend.auditing.output.summary import summary_of
from tagmend.auditing.reviewing.review import Review, checked_goal, session_of
from tagmend.auditing.reviewing.standing import Standing
from tagmend.curating.scope import Scope
from tagmend.data.dataset import with_tags
from tagmend.data.labels import tag_key
from tagmend.decisions.journal import Kind
from tagmend.decisions.table import answers_table
from tagmend.errors import InputError
from tagmend.mending.changes import AutoFixOptions
from tagmend.report.content import BriefRow, Card, Decided
from tagmend.report.rendering import live_overview_html
from tagmend.server.review.actions import StaleError, clash_with, refuse_if_overtaken
from tagmend.server.review.finding import Finder, passing, unplaced_answers
from tagmend.server.review.live_cards import LiveCards
from tagmend.server.review.mended_copy import MendedCopy
from tagmend.server.review.messages import Message
from tagmend.server.review.proposals import Json, Proposals
from tagmend.server.review.tags.page import TagsPage
from tagmend.sources.writing import with_new_labels
from tagmend.wording import shortened

_KINDS = ("answer", "edit", "bulk", "settle", "merge")
# These show or apply the ranking, so it must first be fitted to the tags as they are now.
_RANKED = ("next", "card", "find", "acceptable", "overview", "proposals", "preview", "save")
_SECONDS_A_ROW_IS_HELD = 120  # After the last sign of life from its reviewer's page.
_SUMMARY_LENGTH = 300
_REPLIES_KEPT = 100


class ReviewApi:
    """Each of the `readings` and `actions` takes a request and gives JSON values.

    Call one at a time, through `run`.

    Attributes:
        problem: why decisions.csv is out of date.
        note: news of work that goes on beside the review.
    """

    def __init__(self, review: Review, copy: MendedCopy, show: Sequence[str] | None = None) -> None:
        self.session = session_of(review)
        self.copy = copy
        self.problem: str | None = None
        self.note: str | None = None
        self._show = show
        self._first_labels = set(self.session.scope.whole.label_names)  # As on the page.
        self._scope: Scope | None = None
        self._held: dict[str, tuple[int, float]] = {}  # A reviewer's row, and until when.
        self._waiting: set[str] = set()  # Those for whom nothing is left but what others hold.
        self._replies: dict[str, Any] = {}  # To the latest actions, by id.
        self.readings: dict[str, Callable[[Message], Any]] = {
            "status": self._status,
            "next": self._next,
            "card": self._row,
            "find": self._find,
            "acceptable": self._acceptable,
            "overview": self._overview,
            "proposals": self._proposals,
            "preview": self._preview,
        }
        self.tags = TagsPage(self.session, copy, self._excerpts)
        self._follow_tags()
        self.readings |= self.tags.readings
        self.actions: dict[str, Callable[[Message], Any]] = {
            **self.tags.actions,
            "decide": self._decide,
            "undo": self._undo,
            "save": self._save,
        }

    def run(self, name: str, request: Message) -> Any:
        """A page repeats an action whose reply was lost. It is applied once."""
        if name in _RANKED:
            self.tags.catch_up()
        self._follow_tags()
        if name in self.readings:
            return self.readings[name](request)
        if request.id in self._replies:
            return self._replies[request.id]
        if request.id and self.session.has_request(request.id):
            raise StaleError("That was saved already.")
        reply = self.actions[name](request)
        if request.id:
            self._replies[request.id] = reply
        if len(self._replies) > _REPLIES_KEPT:
            del self._replies[next(iter(self._replies))]
        return reply

    def _follow_tags(self) -> None:
        """A step on the tags gives the session other labels."""
        if self._scope is not self.session.scope:
            self._scope = self.session.scope
            self._views = RowViews(self._scope.whole, self._show)
            self._finder = Finder(self._views)

    def _excerpts(self, rows: list[int]) -> list[BriefRow]:
        self._follow_tags()
        return self._cards(self.session.standing()).excerpts(rows)

    def _status(self, request: Message) -> Json:
        standing = self.session.standing()
        reviewer = request.reviewer
        if reviewer in self._held:
            self._hold(reviewer, self._held[reviewer][0])
        last = self.session.last_step(reviewer)
        labels = set(_labels_in_use(standing))
        return {
            "answered": standing.account["answered"],
            "found": standing.account["found"],
            "account": standing.account,
            "disagreements": len(standing.answers.disputed),
            "is_waiting": reviewer in self._waiting,
            "last_step": last and {"number": last[0], "summary": last[1].step.summary},
            # There may be thousands of labels, so the page is told only how they have changed.
            "new_labels": sorted(labels - self._first_labels),
            "gone_labels": sorted(self._first_labels - labels),
            "groups_to_settle": self.tags.n_to_settle(),
            "problem": self.problem,
            "note": self.note,
        }

    def _next(self, request: Message) -> Card | None:
        standing = self.session.standing()
        reviewer = request.reviewer
        goal = checked_goal(request.filters.get("goal", "errors"))
        rows = standing.state.candidates.rows
        unskipped = ~standing.mask(cell.cell for cell in request.parts("skipped"))
        wanted = unskipped & passing(standing, request.filters) if goal == "errors" else unskipped

        self._held.pop(reviewer, None)
        self._waiting.discard(reviewer)
        held = [row for row, until in self._held.values() if until > time.monotonic()]
        chosen = standing.next(1, goal, wanted & ~np.isin(rows, held))
        if not len(chosen):
            if held and len(standing.next(1, goal, wanted)):
                self._waiting.add(reviewer)
            return None

        cell = int(chosen[0])
        self._hold(reviewer, int(rows[cell]))
        cards = self._cards(standing)
        if goal == "errors":
            return cards.around(cell, unskipped, wanted)
        if goal == "untagged":
            return cards.to_tick(int(rows[cell]))
        return cards.of_sample(cell)

    def _row(self, request: Message) -> Card:
        standing = self.session.standing()
        row = request.row
        self._hold(request.reviewer, row)
        asked = standing.positions((row, str(label)) for label in request.get("labels", list))
        cards = self._cards(standing)
        if not len(asked):
            return cards.of_row(row)
        # An undone or skipped answer brings back its own question, as its goal had put it.
        goal = request.values.get("goal")
        if goal == "untagged" and np.isin(asked, standing.to_tag).any():
            return cards.to_tick(row)
        if goal in ("auto", "estimate") and len(asked) == 1:
            return cards.of_sample(int(asked[0]))
        return cards.asking(row, asked)

    def _find(self, request: Message) -> Json:
        standing = self.session.standing()
        rows, chosen = self._finder.find(standing, request.filters)
        cards = self._cards(standing)
        shown = rows[: request.limit]
        is_shown = np.isin(standing.state.candidates.rows[chosen], shown)
        changes = defaultdict(list)
        for change in cards.in_brief(chosen[is_shown]):
            changes[change.pop("row")].append(change)
        gone = cards.remembered(unplaced_answers(standing, request.filters))
        excerpts = [*cards.excerpts(shown.tolist()), *gone][: request.limit]
        listed = [{**one, "changes": changes[one["row"]]} for one in excerpts]
        return {"total": len(rows) + len(gone), "open": len(chosen), "rows": listed}

    def _acceptable(self, request: Message) -> list[Json]:
        standing = self.session.standing()
        _, chosen = self._finder.find(standing, request.filters)
        return self._cards(standing).acceptances(chosen)

    def _decide(self, request: Message) -> list[Decided]:
        """A live answer, from the page's request to the new ranking.

        decisions.csv follows in the background, through `Session.export`.
        """
        # 1. The request is checked, and becomes facts about cells.
        standing = self.session.standing()
        reviewer = request.reviewer
        step = request.part("step")
        kind = step.text("kind")
        parts = step.parts("answers")
        if kind not in _KINDS or not parts:
            raise InputError(f"A step needs answers, and one of the kinds {', '.join(_KINDS)}.")

        # The ranking doesn't learn from the answers that only come along with the asked ones.
        spelt = _new_labels(standing)
        cards = self._cards(standing)
        asked: list[tuple[int, str, bool | None]] = []
        along: list[tuple[int, str, bool | None]] = []
        for part in parts:
            row, label, has_tag = part.answer
            label = spelt.get(tag_key(label), label)
            (along if part.values.get("is_typed") else asked).append((row, label, has_tag))
            if part.values.get("with_copies"):
                along += [(copy, label, has_tag) for copy in cards.followers(row, label)]
        answers = [*asked, *along]

        # 2. It is refused if another step has overtaken it.
        clashes = clash_with(kind, answers, _labels_in_use(standing))
        refuse_if_overtaken(self.session, request, clashes)
        # A tag that the file can't hold is refused now, and not when the copy is saved.
        added = {label for _, label, has_tag in answers if has_tag}
        new = [label for label in added if standing.decisions.column_of(label) is None]
        with_new_labels(self.copy.data, new)
        self.tags.refuse_retired(added)

        # 3. The journal stores it, once.
        entries = self.session.entries(reviewer, asked)
        entries += [one._replace(is_copy=True) for one in self.session.entries(reviewer, along)]
        summary = shortened(step.text("summary"), _SUMMARY_LENGTH)
        self.session.record(reviewer, cast(Kind, kind), summary, entries, request.id)

        # 4. All steps in force are tallied into a new `Standing`. Its `state` corrects the other
        # cells' probabilities by the answers, and its `permission` and `account` follow from that.
        standing = self.session.standing()
        row = parts[0].row
        return self._cards(standing).decided({row})[row]

    def _undo(self, request: Message) -> Json | None:
        last = self.session.last_step(request.reviewer)
        if last and request.values.get("number", last[0]) != last[0]:
            raise StaleError(
                f"Nothing was undone, since your last step is now another: {last[1].step.summary}"
            )
        if not (undone := self.session.undo(request.reviewer, request.id)):
            return None
        self.tags.export()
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
        scope = self.session.scope
        corrected = auto_fixed(standing.permission, AutoFixOptions())[:, scope.columns]
        method = self.session.fit.estimator.method_name
        summary = summary_of(standing.permission, corrected, method, None)

        facts = standing.answers.agreed
        probabilities = standing.state.probabilities
        parts = [float(probabilities[standing.positions([cell])].sum()) for cell in facts]
        decided = answers_table(standing.data, facts.values(), parts)
        listed = self._cards(standing).in_brief(standing.listed)
        undecided = [(line["label"], line["action"], line["probability"]) for line in listed]
        views = RowViews(with_tags(scope.whole, standing.tags))
        return live_overview_html(summary, overview_of(views, undecided, decided))

    def _proposals(self, _: Message) -> list[Json]:
        standing = self.session.standing()
        return Proposals(standing, self._cards(standing).excerpts).groups()

    def _preview(self, request: Message) -> Json:
        standing = self.session.standing()
        is_auto = request.get("auto", bool)
        preview = self.copy.preview(standing, auto=is_auto)
        unchecked = self._cards(standing).in_brief(standing.allowed) if is_auto else []
        bases = {(one["row"], tag_key(one["label"])): "unchecked" for one in unchecked}
        rows = []
        for row in preview.rows[: request.limit]:
            change = preview.change_in(row)
            for one in change["decided"]:
                cell = row, tag_key(one["label"])
                if cell not in standing.answers.agreed:
                    one["basis"] = bases.get(cell, "by a rule")
            rows.append({**self._views.excerpt(row, {}), **change})
        return {
            "added": preview.mending.added,
            "removed": preview.mending.removed,
            "renamed": preview.mending.renamed,
            "total": len(preview.rows),
            "rows": rows,
            "target": str(self.copy.path.absolute()),
            "account": standing.account,
            "allowed": len(standing.allowed),
            "disagreements": len(standing.answers.disputed),
        }

    def _save(self, request: Message) -> Json:
        kept = self.copy.save(self.session.standing(), auto=request.get("auto", bool))
        name = self.copy.path.name if self.copy.path.is_file() else None
        return {"name": name, "kept": kept and str(kept.absolute())}

    def _hold(self, reviewer: str, row: int) -> None:
        self._held[reviewer] = row, time.monotonic() + _SECONDS_A_ROW_IS_HELD

    def _cards(self, standing: Standing) -> LiveCards:
        return LiveCards(standing, self._views)


def _new_labels(standing: Standing) -> dict[str, str]:
    """The labels that only the answers know, by their `tag_key`."""
    column_of = standing.decisions.column_of
    facts = standing.answers.agreed.items()
    return {key: fact.label for (_, key), fact in facts if fact.has_tag and column_of(key) is None}


def _labels_in_use(standing: Standing) -> list[str]:
    """With those that the answers have brought in, and without those that they have merged away."""
    whole = standing.start.scope.whole
    is_gone = (column_sums(standing.tags) == 0) & (column_sums(whole.Y) > 0)
    is_gone[list(standing.start.scope.rules.retired)] = True
    kept = [name for name, gone in zip(whole.label_names, is_gone, strict=True) if not gone]
    return [*kept, *_new_labels(standing).values()]
