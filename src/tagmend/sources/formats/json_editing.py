"""Changes one value in JSON text, while every other character stays."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from tagmend.sources.formats.json_text import after_gap, member_spans
from tagmend.sources.formats.tree_places import Route

_LAST_LINE_START = re.compile(r"\r?\n[ \t]*+\Z")
_FIRST_LINE_START = re.compile(r"\r?\n[ \t]*+")
_KEY = re.compile(r'"(?:[^"\\]|\\.)*+"\s*:\s*\Z')


class ListLayout(NamedTuple):
    """The text of a list between its items."""

    lead: str  # After the opening bracket.
    gap: str | None  # Between two items, with the comma. None if there is only one.
    tail: str  # Before the closing bracket.
    item: str  # The first, which shows how an object is written.

    @classmethod
    def of(cls, text: str) -> Self | None:
        """None unless `text` is a list with items."""
        spans = list(member_spans(text, 0).values()) if text.startswith("[") else []
        if not spans:
            return None
        gap = text[spans[0][1] : spans[1][0]] if len(spans) > 1 else None
        return cls(text[1 : spans[0][0]], gap, text[spans[-1][1] : -1], text[slice(*spans[0])])


@dataclass(frozen=True)
class Style:
    """How an object's text is written, so that new values in it look like the old ones."""

    comma: str
    colon: str
    escaped: bool  # Whether all beyond ASCII is written with \u.
    others: Sequence[ListLayout] = ()  # Of the same list in other rows, the commonest first.

    @classmethod
    def of(cls, text: str, *, ascii_only: bool, others: Sequence[ListLayout] = ()) -> Self:
        comma, colon = (",", ":") if re.match(r'\s*{"[^"]*":\S', text) else (", ", ": ")
        return cls(comma, colon, ascii_only or (text.isascii() and "\\u" in text), others)

    def on_one_line(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=self.escaped, separators=(self.comma, self.colon))

    def in_place_of(self, old: str, value: Any) -> str:
        """`value` as text. The items that a list keeps also keep their bytes."""
        layout = ListLayout.of(old) or next(iter(self.others), None)
        if layout is None or not isinstance(value, list) or not value:
            return self.on_one_line(value)
        spans = member_spans(old, 0).values() if old.startswith("[") else ()
        kept = {json.dumps(json.loads(old[start:end])): old[start:end] for start, end in spans}
        items = [kept.get(json.dumps(item)) or self._item(item, layout) for item in value]
        return f"[{layout.lead}{self._gap(layout).join(items)}{layout.tail}]"

    def _gap(self, layout: ListLayout) -> str:
        for alike in (layout, *self.others):
            if alike.gap is not None and alike.lead == layout.lead:
                return alike.gap
        return f",{layout.lead}" if "\n" in layout.lead else self.comma

    def _item(self, item: Any, layout: ListLayout) -> str:
        if not (isinstance(item, dict | list) and item and layout.item[0] in "{["):
            return self.on_one_line(item)
        first_line = _FIRST_LINE_START.search(layout.item)
        last_line = _LAST_LINE_START.search(layout.item[:-1])
        if first_line and last_line:
            step = first_line[0].removeprefix(last_line[0]).lstrip("\r\n")
            lines = json.dumps(item, ensure_ascii=self.escaped, indent=step)
            return lines.replace("\n", last_line[0])
        line = self.on_one_line(item)
        return f"{line[0]} {line[1:-1]} {line[-1]}" if layout.item[1] == " " else line


def list_layouts(records: Iterable[str], route: Route) -> list[ListLayout]:
    """How these objects write their list at `route`, the commonest way first."""
    found = [ListLayout.of(_text_at(record, route)) for record in records]
    layouts = [layout for layout in found if layout is not None]
    uses = Counter(layout.lead for layout in layouts)
    return sorted(layouts, key=lambda layout: -uses[layout.lead])


def with_value(text: str, route: Sequence[str | int], value: Any, style: Style) -> str:
    """A valid JSON object's text with `value` at `route`, which is created where it is missing."""
    start = after_gap(text, 0)
    end = len(text)
    for depth, step in enumerate(route):
        if text[start] != ("{" if isinstance(step, str) else "["):
            return text[:start] + style.on_one_line(_nested(route[depth:], value)) + text[end:]
        members = member_spans(text, start)
        if step not in members:
            inner = route[depth + 1 :]
            new = (
                style.on_one_line(_nested(inner, value)) if inner else style.in_place_of("", value)
            )
            if isinstance(step, str):
                new = style.on_one_line(step) + style.colon + new
            return _with_last_member(text, start, list(members.values()), new, style)
        start, end = members[step]
    old = text[start:end]
    changed = _changed_members(json.loads(old), value)
    if changed is None:
        return text[:start] + style.in_place_of(old, value) + text[end:]
    inner_style = Style(style.comma, style.colon, style.escaped)
    for step in changed:
        text = with_value(text, [*route, step], value[step], inner_style)
    return text


def _nested(route: Sequence[str | int], value: Any) -> Any:
    for step in reversed(route):
        value = {step: value} if isinstance(step, str) else [value]
    return value


def _with_last_member(
    text: str, opening: int, spans: list[tuple[int, int]], member: str, style: Style
) -> str:
    """The new member is set off as the last one is, such as on a line of its own."""
    if not spans:
        return text[: opening + 1] + member + text[opening + 1 :]
    start = spans[-2][1] if len(spans) > 1 else opening + 1
    gap = _KEY.sub("", text[start : spans[-1][0]])
    if len(spans) == 1:
        gap = f",{gap}" if "\n" in gap else style.comma
    end = spans[-1][1]
    return text[:end] + gap + member + text[end:]


def _text_at(record: str, route: Route) -> str:
    """The text of a value, or none if the object lacks it."""
    start = after_gap(record, 0)
    end = len(record)
    for step in route:
        members = member_spans(record, start) if record[start] in "{[" else {}
        if step not in members:
            return ""
        start, end = members[step]
    return record[start:end]


def _changed_members(old: Any, new: Any) -> list[Any] | None:
    """The keys or positions at which two objects, or two lists of objects, differ.

    None means that they have different shapes, so that the value must be written anew.
    """
    if _have_same_keys(old, new):
        return [key for key in old if old[key] != new[key]]
    if not (type(old) is list and type(new) is list and len(old) == len(new)):
        return None
    changed = [position for position, item in enumerate(old) if item != new[position]]
    are_edited = all(_have_same_keys(old[position], new[position]) for position in changed)
    have_moved = len(changed) > 1 and new[changed[0]] in old
    return changed if are_edited and not have_moved else None


def _have_same_keys(old: Any, new: Any) -> bool:
    return type(old) is dict and type(new) is dict and list(old) == list(new)
