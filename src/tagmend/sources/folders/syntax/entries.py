"""Where the keys and values of a YAML, TOML or JSON text stand."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from tagmend.sources.column_names import TAGS, plain
from tagmend.sources.formats.places import Span

# The keys, and the positions in lists, that lead to a value. The whole text has none.
Route: TypeAlias = tuple[str | int, ...]
Keys: TypeAlias = tuple[str, ...]  # A route that passes no list.
Splice: TypeAlias = tuple[int, int, str]  # What takes the place of a stretch of text.
Tag: TypeAlias = str | int
# YAML calls lists and mappings in brackets "flow", and those that go by indentation "block".
# A TOML table under a header counts as a block mapping.
Kind: TypeAlias = Literal[
    "scalar", "alias", "flow list", "block list", "flow mapping", "block mapping"
]

LINE_END = re.compile(r"\r\n|\n|\r")
_LINE_END_OR_LAST = re.compile(r"\r\n|\n|\r|\Z")
_INDENT = re.compile(r"[ \t]*(?:- +)*")


@dataclass(slots=True)
class Entry:
    """A key and its value, which stands from `start` to `end`.

    Attributes:
        items: the places of a list's items.
        members: the keys written directly in a mapping, in their order. TOML's may have dots.
    """

    kind: Kind
    key: Span
    start: int
    end: int
    items: list[Span] = field(default_factory=list)
    members: dict[str, "Entry"] = field(default_factory=dict)


@dataclass(frozen=True)
class Syntax:
    """One of the three languages.

    Attributes:
        load: gives the values of a text, or raises `SyntaxFault`.
        entries: gives the places in a valid text, in their order. A scalar in a list has none.
        spell: writes a tag, in the given quotes if it can stand in those.
        assignment: what usually stands between a key and its value.
        quote: the usual quotes.
    """

    name: str
    load: Callable[[str], Any]
    entries: Callable[[str], dict[Route, Entry]]
    spell: Callable[[Tag, str], str]
    assignment: str
    quote: str


class SyntaxFault(Exception):
    """`line` counts from 1, within the text that was given."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line = line
        self.problem = problem


class LimitFault(SyntaxFault):
    """The text may be valid, but reading it would take far too much time or memory."""


def repeated_key_matters(key: str) -> bool:
    """Most programs let the last of two equal keys win. That would hide some tags."""
    return any(pattern.fullmatch(plain(key)) for pattern in TAGS)


def value_at(value: Any, route: Route) -> Any:
    for key in route:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int):
            value = value[key]
        else:
            return None
    return value


def line_number(text: str, position: int) -> int:
    return 1 + len(LINE_END.findall(text, 0, position))


def line_start(text: str, position: int) -> int:
    start = text.rfind("\n", 0, position) + 1
    return max(start, text.rfind("\r", start, position) + 1)


def line_end(text: str, position: int) -> Span:
    """Where the line's last character ends, and where the next line starts."""
    found = _LINE_END_OR_LAST.search(text, position)
    assert found is not None
    return found.span()


def newline_of(text: str) -> str:
    found = LINE_END.search(text)
    return found[0] if found else "\n"


def indent_at(text: str, position: int) -> str:
    """The indent of a line. A dash before the first key of a YAML item counts as a space."""
    found = _INDENT.match(text, line_start(text, position), position)
    assert found is not None
    return found[0].replace("-", " ")


def spliced(text: str, splices: Iterable[Splice]) -> str:
    pieces = []
    position = 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])
