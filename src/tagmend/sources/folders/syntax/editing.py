"""Gives some keys of a text new lists or strings, and checks the result by parsing it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

from tagmend.sources.folders.syntax.entries import (
    Entry,
    Route,
    Splice,
    Syntax,
    SyntaxFault,
    indent_at,
    line_end,
    line_start,
    newline_of,
    spliced,
    value_at,
)
from tagmend.sources.folders.syntax.lists import ItemChanges, with_items
from tagmend.sources.folders.syntax.objects import spell_item, spell_key
from tagmend.sources.folders.syntax.styles import Habit, Style, quote_at, usual_quote
from tagmend.sources.folders.syntax.toml_json import TOML
from tagmend.sources.folders.syntax.yaml_text import YAML

_VOTERS = 25
_HASHTAG = re.compile(r"[ \t]*#\w")
_ONLY_HASHTAGS = re.compile(r"(?:[ \t,]*+#\w[^\s,]*+)++[ \t,]*+(?![^\r\n])|[ \t]*#\w[^\r\n#]*+#\w")


class Unchangeable(Exception):
    """The key at `route` can't get its new value without a change to something else."""

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self.route = route


def with_values(
    text: str,
    syntax: Syntax,
    values: Mapping[Route, Any],
    habit: Habit | None = None,
    newline: str | None = None,
) -> str:
    """The text with a new list or string under each route's key, which may be missing so far.

    The items that stay keep their bytes. A new list is written by `habit`, or else like the other
    lists of the text under the same key. `newline` is for a text that may have no line end yet.
    """
    editor = _Editor(text, syntax, values, habit, newline or newline_of(text))
    return spliced(text, editor.splices(list(values))) if values else text


def hides_tags(text: str, entry: Entry) -> bool:
    """Whether YAML takes a tag for a comment here, as in `tags: #a #b` or in the item `- #a`."""
    if entry.start == entry.end:
        return bool(_ONLY_HASHTAGS.match(text, entry.end))
    return any(start == end and _HASHTAG.match(text, end) for start, end in entry.items)


class _Editor:
    def __init__(
        self,
        text: str,
        syntax: Syntax,
        values: Mapping[Route, Any],
        habit: Habit | None,
        newline: str,
    ) -> None:
        self._text = text
        self._syntax = syntax
        self._values = values
        self._habit = habit
        self._newline = newline
        self._before = syntax.load(text)
        self._entries = syntax.entries(text)
        self._habits: dict[tuple[int, str | int], Habit] = {}

    def splices(self, routes: list[Route]) -> list[Splice]:
        """Nearly always, the best looking way to make each change is right, and one parse tells.

        Otherwise the routes are halved until those that need another way stand alone.
        """
        if len(routes) == 1:
            for splice in self._ways(routes[0]):
                if self._is_right([splice], routes):
                    return [splice]
            raise Unchangeable(routes[0])
        splices = []
        for route in routes:
            if (best := next(self._ways(route), None)) is None:
                raise Unchangeable(route)
            splices.append(best)
        if self._is_right(splices, routes):
            return splices
        middle = len(routes) // 2
        splices = self.splices(routes[:middle]) + self.splices(routes[middle:])
        if not self._is_right(splices, routes):
            raise Unchangeable(routes[middle])
        return splices

    def _is_right(self, splices: list[Splice], routes: list[Route]) -> bool:
        wanted = _with_values(self._before, {route: self._values[route] for route in routes})
        try:
            return bool(self._syntax.load(spliced(self._text, splices)) == wanted)
        except SyntaxFault:
            return False

    def _ways(self, route: Route) -> Iterator[Splice]:
        """The ways to make one change, from the best looking to the plainest."""
        text = self._text
        entry = self._entries.get(route)
        if isinstance(value_at(self._before, route), dict) or (entry and hides_tags(text, entry)):
            return
        is_list = entry and entry.kind.endswith("list") and text[entry.start : entry.end] != "[]"
        if entry and is_list and isinstance(self._values[route], list):
            yield from self._with_items_changed(route, entry)
            return
        for spelled in self._spellings(route, entry):
            if entry:
                yield from self._with_value_replaced(entry, spelled)
            else:
                yield from self._with_key(route, spelled)

    def _with_items_changed(self, route: Route, entry: Entry) -> Iterator[Splice]:
        old = value_at(self._before, route)
        replaced, deleted, appended = _aligned(old, self._values[route])
        style = self._style(route)
        has_tags = any(item is not None for item in old)
        quote = usual_quote(self._text, entry) if has_tags else style.quote
        indent = indent_at(self._text, entry.key[0])

        def spell(item: Any) -> str:
            return self._indented(self._item(item, route, quote, entry.kind), indent)

        changes = ItemChanges(
            replaced={index: spell(item) for index, item in replaced.items()},
            deleted=deleted,
            appended=list(map(spell, appended)),
        )
        is_inline = style.kind == "flow list" and "\n" not in style.joiner
        joiner = style.joiner if is_inline else ", "
        if splice := with_items(self._text, entry, changes, joiner, self._newline):
            yield splice

    def _spellings(self, route: Route, entry: Entry | None) -> Iterator[str]:
        """All that follows the key, in the usual style and then in the plainest."""
        syntax = self._syntax
        value = self._values[route]
        style = self._style(route)
        quote = style.quote
        if entry and entry.kind == "scalar" and value_at(self._before, route):
            quote = quote_at(self._text, entry.start)
        parent = self._entries.get(route[:-1])
        is_in_flow = parent is not None and parent.kind == "flow mapping"
        if not isinstance(value, list):
            # Outside brackets, YAML needs no quotes around a comma.
            words = str(value).replace(",", " ")
            is_bare = syntax is YAML and not is_in_flow and syntax.spell(words, quote) == words
            yield syntax.assignment + (value if is_bare else syntax.spell(value, quote))
            return
        styles = [Style.usual(syntax)]
        needs_flow = is_in_flow or (entry is not None and entry.kind == "flow list")
        if value and (style.kind == "flow list" or not needs_flow):
            styles.insert(0, style)
        for style in styles:
            yield style.spell(self._item(item, route, quote, style.kind) for item in value)

    def _with_value_replaced(self, entry: Entry, spelled: str) -> Iterator[Splice]:
        text = self._text
        key_end = entry.key[1]
        head, newline, lines = spelled.partition("\n")
        if not lines and entry.start < entry.end and entry.kind != "block list":
            yield entry.start, entry.end, head.lstrip(" \t:=")
        elif "#" not in text[key_end : entry.start]:  # Otherwise a comment would be lost.
            more = self._indented(newline + lines, indent_at(text, entry.key[0]))
            end, _ = line_end(text, entry.end)
            rest = text[entry.end : end]
            if rest.lstrip().startswith("#"):  # It stays on the key's line.
                yield key_end, end, head + rest + more
            else:
                yield key_end, end if rest.isspace() else entry.end, head + more

    def _with_key(self, route: Route, spelled: str) -> Iterator[Splice]:
        """The missing key, in one place after another."""
        depth = max((k for k in range(len(route)) if route[:k] in self._entries), default=0)
        parent = self._entries.get(route[:depth], Entry("block mapping", (0, 0), 0, 0))
        keys = [spell_key(str(key), self._syntax) for key in route[depth:]]
        follows = self._habit_at(route).follows if len(keys) == 1 else ()
        usual = [parent.members[key] for key in follows if key in parent.members]
        anchors = [*usual[:1], *list(parent.members.values())[-1:]]
        if parent.kind == "flow mapping":
            yield from self._within_braces(parent, anchors, keys, spelled)
            return

        text = self._text
        if self._syntax is TOML:
            member = ".".join(keys) + spelled
            if len(keys) > 1 and not depth:
                yield self._last_line(f"[{'.'.join(keys[:-1])}]\n{keys[-1]}{spelled}")
        else:
            member = keys[-1] + spelled
            for key in reversed(keys[:-1]):
                member = f"{key}:\n{member}".replace("\n", "\n  ")
        for anchor in anchors:
            yield self._line_after(anchor.end, member, indent_at(text, anchor.key[0]))
        if parent.members:  # A line after a block scalar can change that scalar.
            first = next(iter(parent.members.values())).key[0]
            yield first, first, self._indented(member + "\n", indent_at(text, first))
        elif depth:
            indent = indent_at(text, parent.key[0]) + ("" if self._syntax is TOML else "  ")
            yield self._line_after(parent.end, member, indent)
        else:
            yield self._last_line(member)
            yield 0, 0, self._indented(member + "\n", "")  # Before the first table of TOML.

    def _within_braces(
        self, parent: Entry, anchors: list[Entry], keys: list[str], spelled: str
    ) -> Iterator[Splice]:
        if self._syntax is TOML:
            member = ".".join(keys) + spelled
        else:
            member = f"{self._syntax.assignment}{{".join(keys) + spelled + "}" * (len(keys) - 1)
        if not parent.members:
            yield parent.end - 1, parent.end - 1, self._indented(member, "")
        for anchor in anchors:
            start = anchor.key[0]
            indent = indent_at(self._text, start)
            if line_start(self._text, start) + len(indent) == start:
                gap = "\n"
            else:
                gap = " " if " " in self._text[anchor.key[1] : anchor.start] else ""
            yield anchor.end, anchor.end, self._indented(f",{gap}{member}", indent)

    def _line_after(self, position: int, line: str, indent: str) -> Splice:
        end, _ = line_end(self._text, position)
        return end, end, self._indented("\n" + line, indent)

    def _last_line(self, line: str) -> Splice:
        """A text without a final line end gets none."""
        text = self._text
        is_open = text and not text.endswith(("\n", "\r"))
        return len(text), len(text), self._indented("\n" + line if is_open else line + "\n", "")

    def _indented(self, lines: str, indent: str) -> str:
        return lines.replace("\n", self._newline + indent)

    def _item(self, item: Any, route: Route, quote: str, kind: str) -> str:
        """An object is laid out like one in its own list, or else in a list like it."""
        if isinstance(item, dict):
            for other in chain([route], self._lists.get(_shape(route), [])):
                model = self._entries.get((*other, 0))
                if model and self._entries[other].kind == kind:
                    indent = indent_at(self._text, self._entries[other].key[0])
                    return spell_item(item, self._syntax, quote, self._text, model, indent)
        return spell_item(item, self._syntax, quote, self._text, None, "")

    def _style(self, route: Route) -> Style:
        return self._habit_at(route).style or Style.usual(self._syntax)

    def _habit_at(self, route: Route) -> Habit:
        if self._habit is not None:
            return self._habit
        shape = _shape(route)
        if shape not in self._habits:
            others = self._lists.get(shape, [])
            habits = [Habit.of(self._text, self._entries, other) for other in others]
            self._habits[shape] = Habit.commonest(habits)
        return self._habits[shape]

    @cached_property
    def _lists(self) -> dict[tuple[int, str | int], list[Route]]:
        """Some lists of each shape that have items."""
        lists: dict[tuple[int, str | int], list[Route]] = defaultdict(list)
        for route, entry in self._entries.items():
            if route and entry.items and len(lists[_shape(route)]) < _VOTERS:
                lists[_shape(route)].append(route)
        return lists


def _shape(route: Route) -> tuple[int, str | int]:
    """The same for one key in all the rows of a text."""
    return len(route), route[-1]


def _aligned(old: list[Any], new: list[Any]) -> tuple[dict[int, Any], set[int], list[Any]]:
    """The items that are replaced, the positions that are deleted, and the items to append."""
    replaced = {}
    deleted = set()
    to_come = Counter(map(repr, old))
    position = 0  # In `new`.
    for index, item in enumerate(old):
        to_come[repr(item)] -= 1
        if position < len(new) and new[position] == item:
            position += 1
        elif position == len(new) or item is None or to_come[repr(new[position])]:
            deleted.add(index)
        else:
            replaced[index] = new[position]
            position += 1
    return replaced, deleted, new[position:]


def _with_values(value: Any, values: Mapping[Route, Any]) -> Any:
    """A copy, since through aliases one list may stand in several places."""
    if () in values:
        return values[()]
    inner: dict[Any, dict[Route, Any]] = defaultdict(dict)
    for route, new in values.items():
        inner[route[0]][route[1:]] = new
    if isinstance(value, list) and all(isinstance(key, int) for key in inner):
        return [
            _with_values(item, inner[k]) if k in inner else item for k, item in enumerate(value)
        ]
    if not isinstance(value, dict | None):
        return object()  # Nothing equals it: a value is in the way.
    mapping = value or {}
    return mapping | {key: _with_values(mapping.get(key), new) for key, new in inner.items()}
