"""A review's journal, kept in step with the data and with decisions.csv."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from tagmend import storage
from tagmend.auditing.fitting import Fit
from tagmend.auditing.output.saving import check_target
from tagmend.auditing.reviewing.answers import Answers, PlacedStep, place_steps
from tagmend.auditing.reviewing.journal import Entry, Journal, Kind, Step
from tagmend.auditing.reviewing.standing import Standing
from tagmend.auditing.state import AuditState, UnansweredAudit
from tagmend.data.dataset import Dataset, name_of, positions_of, rows_at
from tagmend.data.labels import tag_key
from tagmend.decisions.facts import Fact
from tagmend.decisions.keys import parse_key
from tagmend.decisions.lines import Line, read_decisions
from tagmend.decisions.matching import Decisions, match_decisions
from tagmend.decisions.row_matching import RowIndex
from tagmend.decisions.table import row_details, to_csv
from tagmend.errors import InputError, warn
from tagmend.storage.files import failure_explained
from tagmend.wording import counted, listed

JOURNAL_FILE = "review.sqlite"
DECISIONS_FILE = "decisions.csv"


def check_review_folder(folder: Path, data: Dataset) -> None:
    for name in (JOURNAL_FILE, DECISIONS_FILE):
        check_target(folder / name, data)


def stored_lines(folder: Path) -> list[list[Line]]:
    """The answers that a review in `folder` would go on from, as they are matched together."""
    lines: defaultdict[str, list[Line]] = defaultdict(list)
    if (folder / JOURNAL_FILE).exists():
        for step in Journal(folder / JOURNAL_FILE).steps_after(0).values():
            lines[step.data_digest] += [Line(entry.fact) for entry in step.entries]
    paths = [path for path in [folder / DECISIONS_FILE] if path.exists()]
    return [*lines.values(), *(file.lines for file in read_decisions(paths, undecided_too=False))]


class Session:
    """All reviewers' answers on one audit, whose own decisions are `given`.

    `export` may run beside the other methods, which must be called one at a time.
    """

    def __init__(self, state: AuditState, fit: Fit, given: Decisions, folder: Path | None) -> None:
        self.fit, self.folder, self.scope, self.data = fit, folder, state.scope, given.data
        if folder is not None:
            check_review_folder(folder, self.data)
            with failure_explained(folder):
                folder.mkdir(parents=True, exist_ok=True)
        self._journal = Journal(folder and folder / JOURNAL_FILE)
        self._index = RowIndex(self.data, self.scope.whole)
        self._steps: dict[int, PlacedStep] = {}
        self._standing = Standing(self.data, state, Answers())
        self._exported: Standing | None = None
        self._exporting = threading.Lock()

        self._check_data()
        self._import_given(given)
        self._import_edited_file()
        self._unmend()
        self.export(self.standing())

    def standing(self) -> Standing:
        """With all steps so far, also those of another process."""
        if new := self._journal.steps_after(next(reversed(self._steps), 0)):
            self._steps |= (placed := place_steps(self._index, new))
            if any(step.kind == "undo" for step in new.values()):
                answers = Answers().after(self._in_force().values())
            else:
                answers = self._standing.answers.after(placed.values())
            self._standing = Standing(self.data, self._standing.start, answers)
        return self._standing

    def record(self, reviewer: str, kind: Kind, summary: str, entries: Sequence[Entry]) -> None:
        if entries:
            self._journal.append(Step(reviewer, kind, summary, self.fit.digest, entries))

    def entries(
        self, reviewer: str, answers: Sequence[tuple[int, str, bool | None]]
    ) -> list[Entry]:
        """Each answer is a row, a label and whether the row has it. None withdraws an answer."""
        whole, entries = self.scope.whole, []
        details = row_details(whole, [row for row, _, _ in answers]).iter_rows(named=True)
        for (row, label, has_tag), about in zip(answers, details, strict=True):
            column = self._standing.decisions.column_of(label)
            given = whole.Y.indices[whole.Y.indptr[row] : whole.Y.indptr[row + 1]]
            fact = Fact(
                label=label if column is None else whole.label_names[column],
                has_tag=bool(has_tag),
                had_tag=column is not None and column in given,
                reviewer=reviewer,
                row=int(positions_of(whole, row)),
                **about,
            )
            entries.append(Entry(fact, withdrawn=has_tag is None))
        return entries

    def last_step(self, reviewer: str) -> tuple[int, PlacedStep] | None:
        """The step that `undo` would take back, with its number."""
        self.standing()
        steps = reversed(self._in_force().items())
        return next((pair for pair in steps if pair[1].step.reviewer == reviewer), None)

    def undo(self, reviewer: str) -> PlacedStep | None:
        if not (last := self.last_step(reviewer)):
            return None
        self._journal.append(Step(reviewer, "undo", "", self.fit.digest, undoes=last[0]))
        return last[1]

    def export(self, standing: Standing) -> None:
        """Write decisions.csv. One that someone else has written or edited is kept as a copy."""
        with self._exporting:
            if self.folder is None or standing is self._exported:
                return
            path, content = self.folder / DECISIONS_FILE, to_csv(standing.table)
            files = {path: content}
            if (edited := self._edited_file()) is not None:
                names = (self.folder / f"decisions-{number}.csv" for number in count(1))
                copy = next(name for name in names if not name.exists())
                files = {copy: edited, **files}
            self._journal.note_export(content)
            storage.write_files(files)
            if edited is not None:
                rest = "Give it as --decisions." if self._exported else "Its answers are taken in."
                warn(f"{path} was changed outside the review, and is kept as {copy}. {rest}")
            self._exported = standing

    def _in_force(self) -> dict[int, PlacedStep]:
        undone = {placed.step.undoes for placed in self._steps.values()}
        steps = self._steps.items()
        return {n: placed for n, placed in steps if n not in undone and placed.step.kind != "undo"}

    def _check_data(self) -> None:
        answers = self.standing().answers
        if answers.unplaced and not answers.agreed and not answers.disputed:
            raise InputError(
                f"{self.folder} holds a review of other data: none of its answers matches a row of "
                f"{name_of(self.data)}. Choose another --out, or use the same --text, --images "
                "and --id."
            )
        if answers.unplaced:
            warn(
                f"{self.folder}: the data no longer has the rows of "
                f"{counted(len(answers.unplaced), 'answer')}. They are kept, in case those return."
            )
        whole, facts = self.scope.whole, list(answers.agreed.items())
        keys = row_details(whole, [row for (row, _), _ in facts])["key"]
        pairs = zip(facts, keys, strict=True)
        if edited := {
            row for ((row, _), f), key in pairs if parse_key(f.key)[0] != parse_key(key)[0]
        }:
            ids = listed(whole.ids[row] for row in sorted(edited))
            warn(
                f"{self.folder}: matched {counted(len(edited), 'row')} by id, since the row has "
                f"changed after it was decided: {ids}. Check that the decisions still hold."
            )

    def _import_given(self, given: Decisions) -> None:
        """An answer that the journal has ever held isn't news, and may have been revised since."""
        steps = self._steps.values()
        known = {(cell, entry.fact.has_tag) for step in steps for cell, entry in step.cells()}
        self._import(one.fact for one in given.carried() if self._claim(one.fact) not in known)

    def _import_edited_file(self) -> None:
        if self.folder is None or self._edited_file() is None:
            return
        path, rules = self.folder / DECISIONS_FILE, self.scope.rules.path
        edited = match_decisions(self.data, path, rules, undecided_too=False)
        known = {self._claim(one.fact) for one in self.standing().decisions.carried()}
        self._import(one.fact for one in edited.carried() if self._claim(one.fact) not in known)

    def _import(self, facts: Iterable[Fact]) -> None:
        self.record("", "import", "", list(map(Entry, facts)))

    def _edited_file(self) -> bytes | None:
        if self.folder is None or not (path := self.folder / DECISIONS_FILE).exists():
            return None
        with failure_explained(path):
            content = path.read_bytes()
        return None if self._journal.has_exported(content) else content

    def _unmend(self) -> None:
        """If the data has been mended with the stored answers, they need the scores from before."""
        standing, cells = self.standing(), self.fit.cells
        if not (accepted := standing.decisions.accepted()).nnz:
            return
        fit = Fit.prepare(self.fit.estimator, self.scope, accepted, cells.groups, cells.annotators)
        if (fit.cells.given != cells.given).nnz:
            unanswered = UnansweredAudit(fit.scores(), fit.cells, fit.seed)
            opinions = standing.start.opinions
            self.fit, start = fit, AuditState(unanswered, fit.cells, self.scope, opinions)
            self._standing = Standing(self.data, start, standing.answers)

    def _claim(self, fact: Fact) -> tuple[object, bool]:
        """A carried fact's cell, as `PlacedStep.cells` gives it, and what it says of that."""
        lost = fact.key, fact.id, fact.tags
        row = lost if fact.row is None else int(rows_at(self.data, fact.row))
        return (row, tag_key(fact.label)), fact.has_tag
