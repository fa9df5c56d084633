"""All printing. Results go to standard output; progress, warnings and errors to standard error."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from tagmend.progress import Advance
from tagmend.wording import shortened

_SECONDS_BETWEEN_LOG_LINES = 5
_LONGEST_CELL = 200
_NARROWEST_LAST_COLUMN = 30
# What could move the cursor, start a line or reorder one, and the bytes of an undecodable name.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub Actions obeys a line of a log that starts with "::", or that holds "##[".
_LOG_COMMAND = re.compile(r"^(\s*:)(:)|(##)(\[)")
_NEXT_LINE = "\n  "  # An error lists its cases in this way.


def escaped(text: str) -> str:
    """One line that a terminal or a log shows as it is, whatever a name or a tag in it holds."""
    line = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
    return _LOG_COMMAND.sub(r"\1\3\\\2\4", line)


def say(text: str = "", *, heading: bool = False) -> None:
    console = Console(soft_wrap=True)
    printable = escaped(text).encode(console.encoding, errors="replace").decode(console.encoding)
    console.print(Text(printable, style="bold" if heading else ""))


def say_bytes(content: bytes) -> None:
    """For another program to read, so the terminal's encoding and line ends play no part."""
    if sys.stdout.isatty():  # Then a person reads it after all.
        for line in content.splitlines():
            say(line.decode(errors="backslashreplace"))
        return
    sys.stdout.flush()
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def say_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False))


def say_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Sequence[int]
) -> None:
    """An indented table, with the columns in `right` aligned right, cut to the terminal."""
    cells = [header, *([shortened(cell, _LONGEST_CELL) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    room = Console().width - sum(widths[:-1]) - 2 * len(widths)
    widths[-1] = min(widths[-1], max(room, _NARROWEST_LAST_COLUMN))

    def fitted(column: int, cell: str) -> str:
        spare = widths[column] - cell_len(cell)
        if spare < 0:
            return set_cell_size(cell, widths[column] - 3) + "..."
        return " " * spare + cell if column in right else cell + " " * spare

    for row in cells:
        say(("  " + "  ".join(fitted(column, cell) for column, cell in enumerate(row))).rstrip())


def say_command(*words: object) -> None:
    """A command for the user to type, quoted for their shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    say("  " + join(["tagmend", *map(str, words)]))


def show_error(message: str) -> None:
    show_notice(f"error: {message}")


def show_notice(message: str) -> None:
    lines = map(escaped, message.split(_NEXT_LINE))
    print(_NEXT_LINE.join(lines), file=sys.stderr, flush=True)


def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    show_notice(f"warning: {message}")


@contextmanager
def show_step(description: str, total: int) -> Iterator[Advance]:
    """A bar that vanishes on a terminal; in a log, a line every few seconds."""
    console = Console(stderr=True)
    description = escaped(description)
    if not console.is_terminal:
        yield _logged(description, total)
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True) as bar:
        task = bar.add_task(description, total=total if total > 1 else None)
        yield lambda: bar.advance(task)


def _logged(description: str, total: int) -> Advance:
    done = 0
    last_line = time.monotonic()

    def advance() -> None:
        nonlocal done, last_line
        done += 1
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
            print(f"{description}: {done / total:.0%}", file=sys.stderr)
            last_line = time.monotonic()

    return advance
