"""A review's journal, kept in step with the data and with decisions.csv."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tagmend import storage
from tagmend.arrays import row_entries
from tagmend.auditing.duplicates import ExactCopies
from tagmend.auditing.fitting import Fit
from tagmend.auditing.opinions.gathering import carried_over
from tagmend.auditing.output.saving import check_target
from tagmend.auditing.reviewing.standing import Standing
from tagmend.auditing.state import AuditState, UnansweredAudit
from tagmend.curating.scope import Scope
from tagmend.curating.steps import with_review_rules
from tagmend.data.access import access_of
from tagmend.data.dataset import Dataset, positions_of, reading_of
from tagmend.data.labels import tag_key
from tagmend.data.reading_record import ReadingRecord
from tagmend.decisions.facts import Fact
from tagmend.decisions.journal import Entry, Journal, Kind, Step, edited_content
from tagmend.decisions.keys import parse_key, row_keys
from tagmend.decisions.matching import Carried, Decisions, match_decisions
from tagmend.decisions.mistakes import (
    check_meant_for,
)
from tagmend.decisions.review_folder import DECISIONS_FILE, JOURNAL_FILE
from tagmend.decisions.row_index import RowIndex
from tagmend.decisions.table import row_details, to_csv
from tagmend.decisions.tally import Claim, PlacedStep, Tally, claims_of, in_force, place_steps
from tagmend.detection.answers.opinions import Opinions
from tagmend.errors import warn
from tagmend.storage.files import failure_explained
from tagmend.storage.names import free_names
from tagmend.wording import counted, listed


def check_review_folder(folder: Path, data: Dataset) -> None:
    for name in (JOURNAL_FILE, DECISIONS_FILE):
        check_target(folder / name, data)


class Session:
    """All reviewers' answers on one audit, whose own decisions are `given`.

    `export` may run beside the other methods, which must be called one at a time.
    """

    def __init__(self, state: AuditState, fit: Fit, given: Decisions, folder: Path | None) -> None:
        self.fit = fit
        self.folder = folder
        self.scope = state.scope
        self.data = given.data
        if folder is not None:
            check_review_folder(folder, self.data)
            with failure_explained(folder):
                folder.mkdir(parents=True, exist_ok=True)
        self._access = access_of(self.data)
        self._journal = Journal(folder and folder / JOURNAL_FILE, self._access)
        self._index = RowIndex(self.data, self.scope.whole)
        self._steps: dict[int, PlacedStep] = {}
        self._standing = Standing(self.data, state, Tally())
        self._mended: set[tuple[int, int]] = set()  # The cells that the fit sees as they were.
        self._exported: Standing | None = None
        self._exporting = threading.Lock()

        self._check_data()
        self._import_given(given)
        self._import_edited_file()
        self._journal.note_reading(self._reading())
        self._unmend()
        self.export(self.standing())

    def standing(self) -> Standing:
        """With all steps so far, also those of another process."""
        if new := self._journal.steps_after(next(reversed(self._steps), 0)):
            placed = place_steps(self._index, new)
            self._steps |= placed
            if any(step.kind == "undo" for step in new.values()):
                tally = Tally().after(in_force(self._steps).values())
            else:
                tally = self._standing.answers.after(placed.values())
            self._standing = Standing(self.data, self._standing.start, tally)
            if self._mended and not self._mended <= self._standing.decisions.decided.keys():
                self._unmend()
        return self._standing

    def take_opinions(self, opinions: Opinions) -> None:
        """Rank by these opinions from now on, in place of any earlier ones."""
        standing = self.standing()
        start = replace(standing.start, opinions=opinions)
        self._standing = Standing(self.data, start, standing.answers)

    def fit_to(self, scope: Scope) -> Fit:
        """A fit to the same data under other rules. Another thread may carry it out."""
        cells = self.fit.cells
        data = scope.vocabulary.as_read
        accepted = Decisions(data, scope, self.standing().answers.agreed).accepted()
        return Fit.prepare(self.fit.method, scope, accepted, cells.groups, cells.annotators)

    def rescope(self, scope: Scope, fit: Fit | None = None) -> None:
        """Rank by a `fit_to` the scope from now on. The present fit serves if no tag differs."""
        standing = self.standing()
        data = scope.vocabulary.as_read  # It may have further labels, which answers brought in.
        fit = fit or self.fit_to(scope)
        unanswered = standing.start.unanswered
        if fit is not self.fit:
            unanswered = UnansweredAudit(fit.scores(), fit.cells, fit.seed)
        opinions = standing.start.opinions
        start = replace(
            standing.start,
            unanswered=unanswered,
            cells=fit.cells,
            scope=scope,
            copies=ExactCopies(scope.whole, fit.cells.annotators),
            opinions=None if opinions is None else carried_over(opinions, self.scope, scope),
        )
        self.fit = fit
        self.data = data
        self.scope = scope
        self._index = RowIndex(self.data, scope.whole)
        self._standing = Standing(self.data, start, standing.answers)
        self._unmend()

    @property
    def version(self) -> int:
        """The number of the last step, which grows with every change of the review."""
        self.standing()
        return next(reversed(self._steps), 0)

    def steps_after(self, version: int) -> dict[int, PlacedStep]:
        """The steps in force that were taken since the review had this `version`."""
        self.standing()
        return in_force({number: one for number, one in self._steps.items() if number > version})

    def has_request(self, request: str) -> bool:
        return self._journal.has_request(request)

    def record(
        self, reviewer: str, kind: Kind, summary: str, entries: Sequence[Entry], request: str = ""
    ) -> None:
        """Nothing happens if the journal has this `request` already."""
        if entries:
            step = Step(reviewer, kind, summary, self.fit.digest, entries, request=request)
            self._journal.append(step)

    def record_rules(
        self, reviewer: str, summary: str, lines: Sequence[str], request: str = ""
    ) -> None:
        """A step on the tags themselves, as lines of a rules file."""
        if lines:
            step = Step(reviewer, "tags", summary, self.fit.digest, request=request, rules=lines)
            self._journal.append(step)

    def rule_steps(self) -> list[Sequence[str]]:
        """The lines of each step on the tags that is in force, in order."""
        return [placed.step.rules for placed in self.steps_after(0).values() if placed.step.rules]

    def has_had_rules(self) -> bool:
        """Whether the journal holds a step on the tags, be it one that was undone."""
        self.standing()
        return any(placed.step.rules for placed in self._steps.values())

    def entries(
        self, reviewer: str, answers: Sequence[tuple[int, str, bool | None]]
    ) -> list[Entry]:
        """Each answer is a row, a label and whether the row has it. None withdraws an answer."""
        whole = self.scope.whole
        entries = []
        details = row_details(whole, [row for row, _, _ in answers]).iter_rows(named=True)
        for (row, label, has_tag), about in zip(answers, details, strict=True):
            column = self._standing.decisions.column_of(label)
            fact = Fact(
                label=label if column is None else whole.label_names[column],
                has_tag=bool(has_tag),
                had_tag=column is not None and column in row_entries(whole.Y, row),
                reviewer=reviewer,
                row=int(positions_of(whole, row)),
                **about,
            )
            entries.append(Entry(fact, withdrawn=has_tag is None))
        return entries

    def last_step(self, reviewer: str) -> tuple[int, PlacedStep] | None:
        """The step that `undo` would take back, with its number."""
        steps = reversed(self.steps_after(0).items())
        return next((pair for pair in steps if pair[1].step.reviewer == reviewer), None)

    def undo(self, reviewer: str, request: str = "") -> PlacedStep | None:
        """The step that was taken back. A repeated `request` takes back no further one."""
        if self.has_request(request) or not (last := self.last_step(reviewer)):
            return None
        number, placed = last
        step = Step(reviewer, "undo", "", self.fit.digest, undoes=number, request=request)
        self._journal.append(step)
        return placed

    def export(self, standing: Standing) -> None:
        """Write decisions.csv. One that someone else has written or edited is kept as a copy."""
        with self._exporting:
            if self.folder is None or standing is self._exported:
                return
            path = self.folder / DECISIONS_FILE
            content = to_csv(standing.table)
            files = {path: content}
            if (edited := edited_content(path, self._journal)) is not None:
                copy = next(free_names(self.folder, "decisions", ".csv"))
                files = {copy: edited, **files}
            self._journal.note_export(content)
            storage.write_files(files, self._access)
            if edited is not None:
                rest = "Give it as --decisions." if self._exported else "Its answers are taken in."
                warn(f"{path} was changed outside the review, and is kept as {copy}. {rest}")
            self._exported = standing

    def _check_data(self) -> None:
        if self.folder is None:
            return
        tally = self.standing().answers
        placed = [(row, fact) for (row, _), fact in tally.agreed.items()]
        placed += [(row, facts[0]) for (row, _), facts in tally.disputed.items()]
        readings = [self._journal.reading()]
        remedy = "For a review of other data, choose another --out. Or check --text and --id."
        check_meant_for(self._index, self.folder, readings, placed, tally.unplaced, remedy)
        if tally.unplaced:
            warn(
                f"{self.folder}: the data no longer has the rows of "
                f"{counted(len(tally.unplaced), 'answer')}. They are kept, in case those return."
            )
        keys = row_keys(self.data, [row for row, _ in placed])
        edited = {
            row
            for (row, fact), key in zip(placed, keys, strict=True)
            if parse_key(fact.key).row_key != key and fact.id == self.data.ids[row]
        }
        if edited:
            ids = listed(self.data.ids[row] for row in sorted(edited))
            warn(
                f"{self.folder}: matched {counted(len(edited), 'row')} by id, since the row has "
                f"changed after it was decided: {ids}. Check that the decisions still hold."
            )

    def _reading(self) -> ReadingRecord:
        """Keys from an earlier release's guess of the text are found only while it is guessed."""
        record = reading_of(self.data)
        entries = (entry for placed in self._steps.values() for entry in placed.step.entries)
        keys = {parse_key(entry.fact.key).row_key for entry in entries}
        if any(not keys.isdisjoint(earlier.by_key) for earlier in self._index.earlier):
            return replace(record, text=None)
        return record

    def _import_given(self, given: Decisions) -> None:
        """An answer that the journal has ever held isn't news, and may have been revised since."""
        held = claims_of(self._steps.values())
        self._import(one.fact for one in given.carried() if _claim(one) not in held)

    def _import_edited_file(self) -> None:
        """A spreadsheet that stayed open saves answers that the review has revised meanwhile.

        So a line brings such an answer back only if its decision was typed over, and only once.
        """
        if self.folder is None:
            return
        path = self.folder / DECISIONS_FILE
        if edited_content(path, self._journal) is None:
            return
        rules = with_review_rules(None, [path]) or self.scope.rules.text
        edited = match_decisions(self.data, path, rules, undecided_too=False)
        standing = {_claim(one) for one in self.standing().decisions.carried()}
        held = claims_of(self._steps.values())
        imported = claims_of(one for one in self._steps.values() if one.step.kind == "import")
        new = []
        outdated = []
        for one in edited.carried():
            claim = _claim(one)
            if claim in standing:
                continue
            if claim not in held or (one.fact.is_retyped and claim not in imported):
                new.append(one.fact)
            else:
                outdated.append(one.fact)
        self._import(new)
        if outdated:
            warn(
                f"{outdated[0].place}: left out {counted(len(outdated), 'answer')} that the review "
                "has since changed or taken back. To restore one, give it again in the review."
            )

    def _import(self, facts: Iterable[Fact]) -> None:
        self.record("", "import", "", list(map(Entry, facts)))

    def _unmend(self) -> None:
        """If the data has been mended with the stored answers, they need the scores from before.

        Once such an answer is taken back, its cell counts as the data has it now.
        """
        was_mended = bool(self._mended)
        self._mended = set()
        standing = self.standing()
        self._mended = {
            (row, column)
            for (row, column), fact in standing.decisions.decided.items()
            if fact.accepted and fact.has_tag == (column in row_entries(self.scope.whole.Y, row))
        }
        if not (self._mended or was_mended):
            return
        cells = self.fit.cells
        accepted = standing.decisions.accepted()
        fit = Fit.prepare(self.fit.method, self.scope, accepted, cells.groups, cells.annotators)
        if (fit.cells.given != cells.given).nnz:
            unanswered = UnansweredAudit(fit.scores(), fit.cells, fit.seed)
            start = replace(standing.start, unanswered=unanswered, cells=fit.cells)
            self.fit = fit
            self._standing = Standing(self.data, start, standing.answers)


def _claim(carried: Carried) -> Claim:
    """A fact's cell, as `PlacedStep.cells` gives it, and what it says of that."""
    fact = carried.fact
    label = tag_key(fact.label)
    if carried.row is None:
        return ((fact.key, fact.id, fact.tags), label), fact.has_tag
    return (carried.row, label), fact.has_tag
