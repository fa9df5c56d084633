"""Reads a decisions file or table, however a spreadsheet saved it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tagmend.data.missing import is_missing
from tagmend.data.reading_record import ReadingRecord
from tagmend.decisions.facts import VERSION, Fact
from tagmend.decisions.keys import parse_copies
from tagmend.decisions.table import COLUMNS, FORMAT, reading_in, was_retyped
from tagmend.errors import InputError
from tagmend.settings import AUTO_ABOVE
from tagmend.sources.formats import read_table
from tagmend.storage.spreadsheets import unguarded
from tagmend.wording import listed, shortened

_NEEDED = ("key", "label", "action", "decision")
_ACTIONS = ("add", "remove")
_DECISIONS = {
    **dict.fromkeys(("accept", "accepted", "a", "yes", "y", "true", "1", "1.0", "ok"), True),
    **dict.fromkeys(("reject", "rejected", "r", "no", "n", "false", "0", "0.0"), False),
    **dict.fromkeys(("", "skip", "?", "nan", "<na>"), None),
}
_TRUTH = {
    **dict.fromkeys(("true", "yes", "1", "wahr", "vrai", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("false", "no", "0", "falsch", "faux", "falso", "onwaar", ""), False),
}
_STAMP = re.compile(
    FORMAT.format(r"(?P<version>[0-9]{1,4})(-(?P<label>[0-9a-f]{6})(-(?P<line>[0-9a-f]{8}))?)?")
)
_CONFLICT = re.compile(rb"^<{7} ", re.MULTILINE)
_POSITION = re.compile(r"([0-9]{1,18})(\.0)?")
_SAMPLED_LINES = 1000
_FIRST_WITH_AUTO = 3


class Line(NamedTuple):
    """What a line says of one row. If it is undecided, `fact` is what it proposes.

    `label_checksum` is that of the label as an audit wrote it. `is_exact` means that the label
    comes from Python as a string, so that no spreadsheet can have taken it for a number.
    `auto` is the cell of that name, or None in a list from before version 3.
    """

    fact: Fact
    is_decided: bool = True
    probability: str = ""
    label_checksum: str | None = None
    is_exact: bool = True
    auto: str | None = ""

    def is_allowed(self) -> bool:
        """Whether `--auto` may apply the line."""
        if self.auto is None:  # Those lists kept every other line's probability at or below this.
            return self.probability_value() > AUTO_ABOVE
        if self.auto.casefold() not in _TRUTH:
            raise InputError(
                f"{self.fact.place}: auto is {shortened(self.auto, 40)!r}. Write true or false."
            )
        return _TRUTH[self.auto.casefold()]

    def probability_value(self) -> float:
        text = self.probability.replace(",", ".")
        try:
            value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            value = -1
        if not 0 <= value <= 1:
            raise InputError(
                f"{self.fact.place}: the probability is {self.probability!r}, and --auto needs a "
                "number from 0 to 1. Restore it, or decide the line."
            )
        return value


class DecisionsFile(NamedTuple):
    """`readings` say how the data was read for the lines. Joined files have several."""

    name: str
    lines: list[Line]
    readings: Sequence[ReadingRecord] = ()


class _Sheet(NamedTuple):
    name: str
    columns: dict[str, list[Any]]
    place_of: Callable[[int], str]
    is_frame: bool

    def readings(self) -> list[ReadingRecord]:
        cells = map(_text, self.columns.get("format", []))
        queries = {cell.partition(" ")[2]: cell for cell in cells if _STAMP.match(cell)}
        return [reading_in(cell, self.name) for query, cell in queries.items() if query]


def is_empty(decisions: Any) -> bool:
    return not _each(decisions)


def paths_among(decisions: Any) -> list[Path]:
    return [Path(one) for one in _each(decisions) if isinstance(one, str | os.PathLike)]


def read_decisions(decisions: Any, *, undecided_too: bool = True) -> list[DecisionsFile]:
    """Reads a path, a polars or pandas data frame, a list of those, or None.

    Without `undecided_too`, a long list gives only those undecided lines that help to place the
    decided ones.
    """
    files = []
    for sheet in _sheets(decisions):
        lines = list(_lines(sheet, _wanted_lines(sheet.columns, undecided_too)))
        files.append(DecisionsFile(sheet.name, list(_with_copies(lines)), sheet.readings()))
    return files


def stored_readings(decisions: Any) -> list[tuple[str, ReadingRecord]]:
    """Each file's name, with how the data was read for it. Versions 1 and 2 don't say."""
    # A pipe can be read only once, and its lines are still needed.
    stored = [one for one in _each(decisions) if not any(map(Path.is_fifo, paths_among(one)))]
    return [(sheet.name, record) for sheet in _sheets(stored) for record in sheet.readings()]


def _sheets(decisions: Any) -> Iterator[_Sheet]:
    each = _each(decisions)
    for number, one in enumerate(each, 1):
        if isinstance(one, str | os.PathLike):
            sheet = _read_file(Path(one))
        elif hasattr(one, "columns"):
            name = f"Decisions table {number}" if len(each) > 1 else "The decisions table"
            wanted = {str(column).casefold(): column for column in one.columns}
            columns = {c: one[wanted[c]].to_list() for c in wanted.keys() & COLUMNS.keys()}
            sheet = _Sheet(name, columns, f"{name}, row {{}}".format, is_frame=True)
            _check_columns(name, columns)
        else:
            raise InputError(
                "decisions must be the table of suggestions(), filled in, or its path, or a list "
                "of those."
            )
        yield sheet


def _read_file(path: Path) -> _Sheet:
    try:
        table = read_table(path)
        columns = {name.casefold(): cells for name, cells in table.columns.items()}
        _check_columns(str(path), columns)
    except InputError:
        _refuse_conflict(path)
        raise
    return _Sheet(str(path), columns, table.place, is_frame=False)


def _refuse_conflict(path: Path) -> None:
    content = b""
    with suppress(OSError):
        content = path.read_bytes()
    if marker := _CONFLICT.search(content):
        line = content.count(b"\n", 0, marker.start()) + 1
        raise InputError(
            f"{path}, line {line}: the file has an unresolved git conflict. To keep the answers of "
            "both sides, delete only the lines that start with <<<<<<<, ======= and >>>>>>>."
        ) from None


def _each(decisions: Any) -> Sequence[Any]:
    if isinstance(decisions, list | tuple):
        return decisions
    return [] if decisions is None else [decisions]


def _check_columns(name: str, columns: dict[str, list[Any]]) -> None:
    present = {*columns, "key"} if "id" in columns else columns
    if lacking := [column for column in _NEEDED if column not in present]:
        raise InputError(
            f"{name} lacks the columns {listed(lacking)}. Give the suggestions.csv of an audit, "
            "with accept or reject typed under 'decision', or a file with the columns id, label, "
            "action and decision."
        )


def _wanted_lines(columns: dict[str, list[Any]], undecided_too: bool) -> Sequence[int]:
    size = len(columns["decision"])
    if undecided_too:
        return range(size)
    keys = list(map(_text, columns.get("key", [""] * size)))
    decided = {n for n, cell in enumerate(columns["decision"]) if _text(cell)}
    decided_keys = {keys[n] for n in decided}
    step = size // _SAMPLED_LINES + 1
    helpful = (n for n in range(size) if n % step == 0 or keys[n] in decided_keys)
    return [n for n in helpful if n in decided or _text(columns["action"][n]) in _ACTIONS]


def _lines(sheet: _Sheet, numbers: Sequence[int]) -> Iterator[tuple[Line, list[str]]]:
    """Each line, with what its key says of other rows that it stands for."""
    columns = sheet.columns

    def texts(name: str) -> list[str]:
        cells = columns.get(name)
        return [_text(cells[n]) for n in numbers] if cells else [""] * len(numbers)

    stamps = list(map(_STAMP.match, texts("format")))
    # A line that a person added has no stamp, and goes by the rest of the file.
    newest = max((int(stamp["version"]) for stamp in stamps if stamp), default=1)
    is_old_list = _is_old_list(columns, stamps)
    plain = map(texts, ("key", "label", "action", "decision", "row", "probability", "auto"))
    guarded = (
        [unguarded(text) if text[:1] == "'" else text for text in texts(name)]
        for name in ("id", "reviewer", "tags", "text")
    )
    for n, stamp, *cells in zip(numbers, stamps, *plain, *guarded, strict=True):
        keys, label, action, decision, row, probability, auto, row_id, reviewer, tags, text = cells
        if not (keys or row_id or label or action or decision):
            continue
        place = sheet.place_of(n)
        version = int(stamp["version"]) if stamp else newest
        accepted = _accepted(place, action, decision, version)
        had_tag = action.casefold() == "remove"
        position = _POSITION.fullmatch(row)
        key, *copies = keys.split() or [""]
        is_retyped = False
        if accepted is not None and stamp and stamp["line"]:
            as_saved = {name: str(column[n] or "") for name, column in columns.items()}
            as_saved["decision"] = "accept" if accepted else "reject"
            is_retyped = was_retyped(as_saved, stamp["line"])
        fact = Fact(
            key=key.casefold(),
            id=row_id,
            label=label,
            has_tag=had_tag if accepted is False else not had_tag,
            had_tag=had_tag,
            reviewer=reviewer,
            row=int(position[1]) if position else None,
            tags=tags if "tags" in columns and (key or tags) else None,
            text=text,
            place=place,
            version=version,
            is_retyped=is_retyped,
        )
        line = Line(
            fact,
            is_decided=accepted is not None,
            probability=probability,
            label_checksum=stamp["label"] if stamp else None,
            is_exact=sheet.is_frame and isinstance(columns["label"][n], str),
            auto=None if is_old_list and version < _FIRST_WITH_AUTO else auto,
        )
        yield line, copies


def _is_old_list(columns: dict[str, list[Any]], stamps: list[re.Match[str] | None]) -> bool:
    """Whether lines of versions 1 and 2 come from an audit, and not from a cut-down newer list."""
    if any(stamps):
        return True
    has_later_columns = bool(columns.keys() & {"copies", "reviewer", "format", "auto"})
    return columns.keys() >= {"row", "id", "tags", "key"} and not has_later_columns


def _accepted(place: str, action: str, decision: str, version: int) -> bool | None:
    if version > VERSION:
        raise InputError(
            f"{place} is in version {version} of the decisions format, and this tagmend reads up "
            f"to version {VERSION}. Upgrade tagmend."
        )
    if action.casefold() not in _ACTIONS:
        raise InputError(f"{place}: the action is {shortened(action, 40)!r}. Write add or remove.")
    if decision.casefold() not in _DECISIONS:
        raise InputError(
            f"{place}: the decision is {shortened(decision, 40)!r}. "
            "Write accept or reject, or leave the cell empty."
        )
    return _DECISIONS[decision.casefold()]


def _with_copies(lines: list[tuple[Line, list[str]]]) -> Iterator[Line]:
    """A line for each row that a line stands for, unless that row has a decision of its own."""
    own = {(x.fact.row, x.fact.key, x.fact.label) for x, _ in lines if x.is_decided}
    for line, copies in lines:
        yield line
        try:
            for row, key, row_id in parse_copies(copies):
                if (row, key, line.fact.label) not in own:
                    fact = line.fact._replace(row=row, key=key, id=row_id, is_for_copy=True)
                    yield line._replace(fact=fact)
        except ValueError as damaged:
            raise InputError(
                f"{line.fact.place}: the key is damaged at {shortened(str(damaged), 40)!r}. "
                "Copy that cell again from the list that the audit wrote."
            ) from None


def _text(cell: Any) -> str:
    if type(cell) is str:
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))  # pandas makes floats of a column of whole numbers with a gap.
    return "" if is_missing(cell) else str(cell).strip()
