"""A review's folder as the other commands see it: a journal, and the decisions.csv made from it."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tagmend.data.labels import tag_key
from tagmend.data.reading_record import ReadingRecord
from tagmend.decisions.facts import Fact
from tagmend.decisions.journal import Journal, edited_content
from tagmend.decisions.lines import Line, read_decisions, stored_readings
from tagmend.decisions.matching import Decisions
from tagmend.decisions.row_index import RowIndex
from tagmend.decisions.tally import Tally, claims_of, in_force, place_steps
from tagmend.errors import InputError, warn
from tagmend.sources.stored_reading import StoredReading
from tagmend.wording import counted

JOURNAL_FILE = "review.sqlite"
DECISIONS_FILE = "decisions.csv"


def reading_options(
    typed: Mapping[str, Any],
    decisions: Any,
    review: Path | None = None,
    say: Callable[[str], object] | None = None,
) -> dict[str, Any]:
    """The options for `read_with` that read the data as it was read for some answers.

    Those are the answers of the review in the folder `review`, or else `decisions`.
    """
    records: list[tuple[str | Path, ReadingRecord]] = []
    if review is not None:
        stored = review / JOURNAL_FILE
        journal = Journal.copy_of(stored) if stored.is_file() else Journal(None)
        records.append((review, journal.reading()))
        if edited_content(review / DECISIONS_FILE, journal) is not None:
            records += stored_readings(review / DECISIONS_FILE)
    records += stored_readings(decisions)
    for origin, record in records:
        if record != ReadingRecord():
            return StoredReading(record, origin, is_binding=True, say=say).merged(typed)
    return dict(typed)


def stored_lines(folder: Path) -> list[list[Line]]:
    """The answers that a review in `folder` would go on from, as they are matched together."""
    lines: defaultdict[str, list[Line]] = defaultdict(list)
    if (folder / JOURNAL_FILE).exists():
        for step in Journal.copy_of(folder / JOURNAL_FILE).steps_after(0).values():
            lines[step.data_digest] += [Line(entry.fact) for entry in step.entries]
    paths = [path for path in [folder / DECISIONS_FILE] if path.exists()]
    return [*lines.values(), *(file.lines for file in read_decisions(paths, undecided_too=False))]


def check_up_to_date(path: Path, matched: Decisions) -> None:
    """Refuse a review's decisions.csv that is older than the journal beside it.

    That is so after the review was killed, or a spreadsheet has saved an earlier state over it.
    `matched` holds the file's lines, and perhaps those of other files.
    """
    journal_path = path.with_name(JOURNAL_FILE)
    if path.name != DECISIONS_FILE or not journal_path.is_file():
        return
    journal = Journal.copy_of(journal_path)
    steps = place_steps(RowIndex(matched.data, matched.scope.whole), journal.steps_after(0))
    tally = Tally().after(in_force(steps).values())
    standing = {(cell, fact.has_tag) for cell, fact in tally.agreed.items()}
    revised = claims_of(steps.values()) - standing
    outdated = [
        fact
        for cell, fact in matched.placed.items()
        if (cell, fact.has_tag) in revised and fact.place.startswith(str(path))
        if not fact.is_retyped
    ]
    listed = {_wording(fact) for fact in [*matched.placed.values(), *matched.unplaced]}
    n_lacking = len(tally.agreed.keys() - matched.placed.keys())
    n_lacking += sum(_wording(fact) not in listed for fact in tally.unplaced)

    remedy = (
        f"Start the review again with --out {path.parent}, which brings the file up to date. To "
        "apply the file as it is, give it another name."
    )
    if outdated:
        raise InputError(
            f"{outdated[0].place} is older than its review, which has since changed or taken back "
            f"{counted(len(outdated), 'answer')}. {remedy}"
        )
    if n_lacking:
        problem = f"{path} lacks {counted(n_lacking, 'answer')} of its review"
        if edited_content(path, journal) is None:
            raise InputError(f"{problem}, which was cut off before it could write them. {remedy}")
        warn(f"{problem}, which won't be applied.")  # Its editor may have deleted the lines.


def _wording(fact: Fact) -> tuple[str, str, bool]:
    return fact.key, tag_key(fact.label), fact.has_tag
