"""How a text writes its lists, so that a new list or item can be written in the same way.

In all that is spelled here, line ends are "\\n", and indents count from that of the list's key.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from tagmend.sources.folders.syntax.entries import LINE_END, Entry, Route, Syntax, indent_at

_BARE_LAYOUT = re.compile(r"[\s:=,\[\]{}-]*")  # Without comments and anchors.


@dataclass(frozen=True)
class Style:
    """What stands after the key, between the items and after the last one."""

    kind: Literal["flow list", "block list"]
    opening: str
    joiner: str
    closing: str
    quote: str

    @classmethod
    def usual(cls, syntax: Syntax, quote: str | None = None) -> "Style":
        quote = syntax.quote if quote is None else quote
        return cls("flow list", f"{syntax.assignment}[", ", ", "]", quote)

    def spell(self, items: Iterable[str]) -> str:
        """All that follows the key."""
        return self.opening + self.joiner.join(items) + self.closing


@dataclass(frozen=True)
class Habit:
    """How a key is written.

    Attributes:
        style: that of its list, if it shows one.
        follows: the keys after which it stands, with the closest first.
    """

    style: Style | None = None
    follows: tuple[str, ...] = ()

    @classmethod
    def of(cls, text: str, entries: dict[Route, Entry], route: Route) -> "Habit":
        entry = entries.get(route)
        if entry is None:  # It is merged in from another mapping.
            return cls()
        parent = entries.get(route[:-1])
        members = parent.members if parent else {}
        earlier = [key for key, member in members.items() if member.key < entry.key]
        return cls(_style_of(text, entry), tuple(reversed(earlier)))

    @classmethod
    def commonest(cls, habits: Sequence["Habit"]) -> "Habit":
        styles = Counter(habit.style for habit in habits if habit.style)
        orders = Counter(habit.follows for habit in habits)
        follows = dict.fromkeys(key for order, _ in orders.most_common() for key in order)
        return cls(max(styles, key=styles.__getitem__, default=None), tuple(follows))


def quote_at(text: str, start: int) -> str:
    return text[start] if text.startswith(("'", '"'), start) else ""


def usual_quote(text: str, entry: Entry) -> str:
    """The quotes of a list's items. One bare word shows that the others only needed theirs."""
    words = [start for start, end in entry.items if end > start and not text[start].isdigit()]
    quotes = [quote_at(text, start) for start in words]
    return quotes[-1] if quotes and all(quotes) else ""


def layout(text: str, start: int, end: int, indent: str) -> str | None:
    """The signs and spaces between two values. None if there is more, such as a comment."""
    between = LINE_END.sub("\n", text[start:end]).replace("\n" + indent, "\n")
    return between if _BARE_LAYOUT.fullmatch(between) else None


def _style_of(text: str, entry: Entry) -> Style | None:
    """None for an entry that is no good as a model."""
    if not entry.items:
        return None
    indent = indent_at(text, entry.key[0])
    first, *others = entry.items
    opening = layout(text, entry.key[1], first[0], indent)
    closing = layout(text, entry.items[-1][1], entry.end, indent)
    if opening is None or closing is None:
        return None
    new_line = opening[opening.rfind("\n") :] if "\n" in opening else " "
    if others:
        joiner = layout(text, first[1], others[0][0], indent)
    else:
        joiner = new_line if entry.kind == "block list" else "," + new_line
    if joiner is None:
        return None
    kind: Literal["flow list", "block list"] = "flow list" if "[" in opening else "block list"
    return Style(kind, opening, joiner, closing, usual_quote(text, entry))
