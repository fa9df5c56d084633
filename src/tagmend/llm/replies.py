"""Finds the changes in a reply, as models write it and as people paste it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from tagmend.llm.collection import SUREST, UNSTATED_CONFIDENCE, Change, Changes
from tagmend.wording import shortened

_LONGEST_REASON = 300
_ACTIONS = {"add": "add", "remove": "remove", "delete": "remove", "new": "new"}
_CONFIDENCES = {"high": 8, "medium": 5, "low": 2}

# Some chat templates open the thinking themselves, so that the reply only closes it.
_THINKING = re.compile(r"^ *<think>.*?(?:</think>|\Z)|\A.*?^</think>", re.S | re.M)
_LIST_START = re.compile(r'"changes"\s*:\s*\\?\[|\[(?=\s*\{\s*"row"\s*:)', re.I)
_EMPTY_LIST = re.compile(r"\s*(```\w*\s*)?\[\s*\](\s*```)?\s*")
_BATCH = re.compile(r'"batch"\s*:\s*"?([^",}\n]{1,60})', re.I)
_BATCH_AFTER = re.compile(rf"\s*,\s*{_BATCH.pattern}", re.I)
_BETWEEN_ITEMS = re.compile(r"(?:[\s,\\]|//[^\n]*)*+")
_BROKEN_ITEM = re.compile(r"\{[^{}]{0,2000}\}")
_FIELD = re.compile(r'"(\w+)"\s*:\s*(?:"(.*?)"(?=\s*(?:,\s*"\w+"\s*:|,?\s*\}))|([\d.]+))', re.S)
_MARKDOWN_ESCAPE = re.compile(r"(?<!\\)\\(?=[\[\]_*#&<>.+!()~-])")
_TRAILING_COMMA = re.compile(r",(?=\s*[\]}])")
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_BROKEN_OBJECTS = 200
_DECODER = json.JSONDecoder(strict=False)


class Reply(NamedTuple):
    """One list of changes.

    Attributes:
        batch: the name that it gives for its batch, or "".
        lines: each change, with the number of its row.
        unreadable: how many other lines it has.
        is_whole: False if it stops before the list ends.
    """

    batch: str
    lines: list[tuple[int, Change]]
    unreadable: int
    is_whole: bool

    def changes_to(self, rows: Mapping[int, int]) -> Changes:
        """What it says of a batch's rows, which are given by their numbers.

        Silence on a row means that it is right only if the reply is whole, and is plainly about
        this batch. Otherwise only the rows that it names count as read.
        """
        own = [(rows[number], change) for number, change in self.lines if number in rows]
        n_others = len(self.lines) - len(own) + self.unreadable
        changes: Changes = {}
        if self.is_whole and n_others <= len(own):
            changes = {row: [] for row in rows.values()}
        for row, change in own:
            changes.setdefault(row, []).append(change)
        if own and not self.is_whole:
            del changes[own[-1][0]]  # It may have had more to say of that row.
        return changes


def replies_in(text: str) -> list[Reply]:
    """The lists in a text, which may have prose and code fences around them."""
    text = _with_straight_quotes(without_thinking(text))
    if _EMPTY_LIST.fullmatch(text):
        return [Reply("", [], 0, True)]
    replies = []
    end = 0
    while start := _LIST_START.search(text, end):
        names = _BATCH.findall(text, end, start.start())
        items, end, is_whole = _items_from(text, start.end())
        if after := _BATCH_AFTER.match(text, end):
            names = [after[1]]
            end = after.end()
        lines = [line for item in items if (line := _line_of(item))]
        name = names[-1].strip() if names else ""
        if not name.startswith("<"):  # That is the form in the instructions, pasted along.
            replies.append(Reply(name, lines, len(items) - len(lines), is_whole))
    return replies


def json_objects(text: str) -> list[dict[str, Any]]:
    """The whole JSON objects in a text, which may have prose and code fences around them."""
    text = _with_straight_quotes(without_thinking(text))
    objects, n_broken = _objects_in(text)
    return _objects_in(_repaired(text))[0] if n_broken else objects


def _objects_in(text: str) -> tuple[list[dict[str, Any]], int]:
    objects = []
    end = 0
    n_broken = 0
    while (start := _OBJECT_START.search(text, end)) and n_broken < _MOST_BROKEN_OBJECTS:
        try:
            found, end = _DECODER.raw_decode(text, start.start())
            objects.append(found)
        except (ValueError, RecursionError):
            end = start.end()
            n_broken += 1
    return objects, n_broken


def without_thinking(text: str) -> str:
    """A draft within a model's thinking is no answer, even if the thinking was cut off."""
    return _THINKING.sub("", text)


def confidence_of(value: Any) -> float | None:
    """A number from 1 to 9. One below 1 is taken for a probability."""
    text = "" if value is None else str(value).strip().casefold().replace(",", ".")
    if text in ("", "nan"):
        return UNSTATED_CONFIDENCE
    try:
        number = float(_CONFIDENCES.get(text, text))
    except ValueError:
        return None
    if not 0 <= number <= SUREST + 1:
        return None
    return min(max(number * SUREST if number < 1 else number, 1), SUREST)


def _with_straight_quotes(text: str) -> str:
    """A word processor may have curled them all."""
    return text if re.search(r'"\w+"\s*:', text) else re.sub("[“”]", '"', text)


def _repaired(text: str) -> str:
    """Undoes what a chat window does to JSON. It may alter strings, so it is the second try."""
    return _TRAILING_COMMA.sub("", _MARKDOWN_ESCAPE.sub("", text).replace("\xa0", " "))


def _unescaped(words: str) -> str:
    with suppress(ValueError):
        return str(_DECODER.decode(f'"{words}"'))
    return words


def _items_from(text: str, place: int) -> tuple[list[dict[str, Any]], int, bool]:
    """The objects of the list that is open at `place`, where they end, and whether it closes."""
    items: list[dict[str, Any]] = []
    while True:
        gap = _BETWEEN_ITEMS.match(text, place)
        place = gap.end() if gap else place
        if not text.startswith("{", place):
            is_closed = text.startswith("]", place)
            return items, place + is_closed, is_closed
        try:
            item, length = _DECODER.raw_decode(text[place : place + 4_000])
        except (ValueError, RecursionError):
            # Such as after a last comma, or where a reason's quotes have lost their escapes.
            if not (broken := _BROKEN_ITEM.match(text, place)):
                return items, place, False
            fields = _FIELD.findall(_repaired(broken[0]))
            item = {name: number or _unescaped(words) for name, words, number in fields}
            length = len(broken[0])
        items.append({name.casefold(): value for name, value in item.items()})
        place += length


def _line_of(item: dict[str, Any]) -> tuple[int, Change] | None:
    number = str(item.get("row")).strip()
    action = _ACTIONS.get(str(item.get("action")).strip().casefold())
    tag = item.get("tag", item.get("label"))
    confidence = confidence_of(item.get("confidence"))
    if not (number.isascii() and number.isdecimal() and len(number) < 18):
        return None
    if action is None or confidence is None or not isinstance(tag, str | int):
        return None
    reason = shortened(_encodable(item.get("reason") or ""), _LONGEST_REASON)
    return int(number), Change(_encodable(tag).strip(), action, confidence, reason)


def _encodable(value: object) -> str:
    return str(value).encode(errors="replace").decode()
