"""Prints a check's findings at their places in the files, for a terminal or for GitHub Actions."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from tagmend.checking.findings import Finding
from tagmend.checking.history import top_of_repository
from tagmend.checking.result import Check
from tagmend.cli.terminal import escaped, say, say_bytes
from tagmend.data.labels import tag_key
from tagmend.sources.folders.tags import FolderTags
from tagmend.sources.source import Source
from tagmend.wording import shortened

_Level = Literal["error", "warning"]

_MOST_SHOWN = 200
_LONGEST_LINE = 600
_PLACE = re.compile(r"(?P<path>.*), (?P<unit>line|row) (?P<number>\d+)", re.DOTALL)
_IN_MESSAGE = str.maketrans({"%": "%25"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class _Remark(NamedTuple):
    level: _Level
    row: int
    label: str
    title: str
    reason: str


class _Place(NamedTuple):
    path: Path
    line: int | None = None
    row: str = ""  # In a file that has no lines, the words to put before a remark.


def say_findings(result: Check, source: Source) -> None:
    remarks = list(_remarks(result))
    for remark in remarks[:_MOST_SHOWN]:
        path, line, row = _place_of(remark, source)
        place = escaped(f"{path}:{line}" if line else str(path))
        say(shortened(f"{place}: {remark.level}: {row}{remark.title}", _LONGEST_LINE))
        say(f"  ({shortened(remark.reason, _LONGEST_LINE)})")
    if len(remarks) > _MOST_SHOWN:
        say(f"There are {len(remarks) - _MOST_SHOWN:,} more. --out and --json give them all.")
    if remarks:
        say()


def say_annotations(result: Check, source: Source) -> None:
    top = top_of_repository(source.table.paths()[0]) or Path.cwd()
    for remark in _remarks(result):
        path, line, row = _place_of(remark, source)
        name = escaped(Path(os.path.relpath(path.resolve(), top)).as_posix())
        # GitHub shows only the first few beside the code, and its log names no files.
        place = f"{name}:{line}" if line else name
        title = escaped(shortened(remark.title, _LONGEST_LINE))
        given = {"file": name, "line": line, "title": title}
        properties = ",".join(
            f"{k}={str(v).translate(_IN_PROPERTY)}" for k, v in given.items() if v
        )
        message = shortened(f"{place}: {row}{title} ({remark.reason})", 2 * _LONGEST_LINE)
        message = escaped(message).translate(_IN_MESSAGE)
        say_bytes(f"::{remark.level} {properties}::{message}\n".encode(errors="replace"))


def _remarks(result: Check) -> Iterator[_Remark]:
    for row, message in result._unread.items():
        yield _Remark("error", row, "", "the tags aren't understood", message)
    yield from _of_findings(result._findings, "error")
    yield from _of_findings(result._warnings, "warning")
    for tag in result._unknown:
        for row in () if tag.fails else tag.rows:
            yield _Remark("warning", row, tag.label, f"new tag {tag.label!r}", tag.reason())


def _of_findings(findings: list[Finding], level: _Level) -> Iterator[_Remark]:
    """The two halves of a replacement make one remark."""
    pending = list(reversed(findings))
    while pending:
        one = pending.pop()
        halves = [one]
        title = f"{one.action} {one.label!r}"
        if one.replaces and tag_key(one.replaces) == tag_key(one.label):
            title = f"spell {one.replaces!r} as {one.label!r}"
        elif pending and one.action == "remove" and pending[-1].row == one.row:
            replacement = f"replace '{one.label}' with '{pending[-1].label}'"
            if one.reason.startswith(f"{replacement}; "):
                halves.append(pending.pop())
                title = replacement

        reason = one.reason.removeprefix(f"{title}; ")
        if halves[-1].kind == "suspect":
            if len(halves) > 1:
                parts = (f"{x.label!r}: {x.reason.removeprefix(f'{title}; ')}" for x in halves)
                reason = ". ".join(parts)
            chance = max(half.probability for half in halves)
            title += f", with a chance of {min(chance, 0.99):.0%}"
        elif one.kind == "misfit":
            title += (
                ", which is out of place" if level == "error" else ", which may be out of place"
            )
        yield _Remark(level, one.row, one.label, title, reason)


def _place_of(remark: _Remark, source: Source) -> _Place:
    if isinstance(source.tags, FolderTags):
        return _Place(*source.tags.place(remark.row, remark.label))
    place = source.table.place(remark.row)
    if not (found := _PLACE.fullmatch(place)):
        return _Place(Path(place))
    path = Path(found["path"])
    number = int(found["number"])
    return _Place(path, number) if found["unit"] == "line" else _Place(path, row=f"row {number}: ")
