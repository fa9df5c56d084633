"""The difference between two versions of a file, as git writes it, in linear time."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

_CONTEXT = 3
# Aligning whole files takes the square of their length, so they are aligned this many lines at a
# time. A run of new or deleted lines that is longer gives a larger diff, but never a wrong one.
_WINDOW = 2000
_NEEDS_ESCAPE = re.compile(rb'[\x00-\x1f"\\\x7f]')


class _Change(NamedTuple):
    """The old lines from `old_start` up to `old_end` give way to those new ones."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def unified_diff(name: Path, before: bytes, after: bytes) -> Iterator[bytes]:
    if before == after:
        return
    # With a line "diff --git", git would count the paths from the top of the repository, and
    # silently skip the files when it is run in a subfolder.
    path = os.fsencode(name.as_posix())
    yield b"--- " + _quoted(b"a/" + path) + b"\n"
    yield b"+++ " + _quoted(b"b/" + path) + b"\n"
    old = io.BytesIO(before).readlines()  # Only \n ends a line for git.
    new = io.BytesIO(after).readlines()
    for hunk in _hunks(_changes(old, new)):
        yield from _hunk_lines(hunk, old, new)


def _changes(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[_Change]:
    old_done = new_done = 0
    while old_done < len(old) or new_done < len(new):
        old_window = old[old_done : old_done + _WINDOW]
        new_window = new[new_done : new_done + _WINDOW]
        is_last = len(old_window) < _WINDOW and len(new_window) < _WINDOW
        # rapidfuzz would compare the lines by their hashes, which can collide.
        numbers = {line: number for number, line in enumerate([*old_window, *new_window])}
        steps = Levenshtein.opcodes(
            [numbers[line] for line in old_window], [numbers[line] for line in new_window]
        )
        for kind, old_start, old_end, new_start, new_end in steps.as_list():
            # Near a window's end, lines seem changed only because their partners lie beyond it.
            if max(old_start, new_start) > _WINDOW // 2 and not is_last:
                break
            old_span = (old_done, old_done + old_end - old_start)
            new_span = (new_done, new_done + new_end - new_start)
            if kind != "equal":
                yield _Change(*old_span, *new_span)
            old_done = old_span[1]
            new_done = new_span[1]


def _hunks(changes: Iterator[_Change]) -> list[list[_Change]]:
    """Changes that touch become one, and those whose context overlaps share a hunk."""
    hunks: list[list[_Change]] = []
    for change in changes:
        if not hunks or change.old_start - hunks[-1][-1].old_end > 2 * _CONTEXT:
            hunks.append([change])
        elif change.old_start == hunks[-1][-1].old_end:
            hunks[-1][-1] = hunks[-1][-1]._replace(old_end=change.old_end, new_end=change.new_end)
        else:
            hunks[-1].append(change)
    return hunks


def _hunk_lines(hunk: list[_Change], old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    first = hunk[0]
    last = hunk[-1]
    above = min(_CONTEXT, first.old_start)
    below = min(_CONTEXT, len(old) - last.old_end)
    old_range = _range(first.old_start - above, last.old_end + below)
    new_range = _range(first.new_start - above, last.new_end + below)
    yield b"@@ -%s +%s @@\n" % (old_range, new_range)
    shown = first.old_start - above
    for change in hunk:
        yield from _marked(b" ", old[shown : change.old_start])
        yield from _marked(b"-", old[change.old_start : change.old_end])
        yield from _marked(b"+", new[change.new_start : change.new_end])
        shown = change.old_end
    yield from _marked(b" ", old[shown : shown + below])


def _range(start: int, end: int) -> bytes:
    """Lines count from 1, and an empty range is named by the line before it."""
    if end - start == 1:
        return b"%d" % end
    return b"%d,%d" % (min(start + 1, end), end - start)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line
        if not line.endswith(b"\n"):
            yield b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    """As git writes a name: in quotes if it has odd characters, or ended by a tab."""
    if _NEEDS_ESCAPE.search(name):
        return b'"' + _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], name) + b'"'
    return name + b"\t" if b" " in name else name
