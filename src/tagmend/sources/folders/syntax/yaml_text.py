"""YAML, read from libyaml's events.

A loader would turn the tags `no`, `007` and `1.10` into False, 7 and 1.1. Here only plain whole
numbers and nulls are converted, and every other scalar stays as it was typed. A value
that a program would compute, as in `!include x`, becomes the mapping {"!include": "x"}, so that
nothing takes it for a name.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, cast

import yaml

from tagmend.data import limits
from tagmend.sources.folders.syntax.entries import (
    Entry,
    Kind,
    LimitFault,
    Route,
    Syntax,
    SyntaxFault,
    Tag,
    line_number,
    repeated_key_matters,
)
from tagmend.sources.formats.places import Span

# A few aliases of aliases can stand for billions of characters.
_MOST_REPEATS = 50  # Times the length of the text.
_FREE_REPEATS = 10_000  # Characters.
_PLAIN_TYPES = re.compile(r"!|tag:yaml\.org,2002:(?:str|int|float|bool|timestamp|seq)")
_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")
_NULL = ("", "~", "null", "Null", "NULL")
_NEEDS_QUOTES = re.compile(
    r"""^[-?:!&*|>'"%@`#\s] | [,?\[\]{}] | :\s | \s\# | [:\s]$
    # What YAML 1.1 or 1.2 takes for something other than a string.
    | ^(?: y|n|yes|no|on|off|true|false|null|~|=|<< | [+.]*(?:inf|nan)
         | [+.]*\d(?:[-+\d_.:etz\s]*|[xob][\da-f_]+) )$""",
    re.VERBOSE | re.IGNORECASE,
)


class _Loader:
    def __init__(self, text: str) -> None:
        self._next: Any = yaml.CBaseLoader(text).get_event
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0  # Of all values so far, in characters, with the aliases written out.
        self._repeats_left = _FREE_REPEATS + _MOST_REPEATS * len(text)

    def documents(self) -> list[Any]:
        documents = []
        while type(event := self._next()) is not yaml.StreamEndEvent:
            if type(event) is yaml.DocumentStartEvent:
                documents.append(self._value(self._next(), 0))
        return [document for document in documents if document is not None]

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._repeated(event)
        size_before = self._size
        self._size += 1
        value: Any
        if kind is yaml.ScalarEvent:
            self._size += len(event.value)
            value = _scalar(event)
        elif depth > limits.MOST_NESTING:
            raise LimitFault(_line(event), limits.TOO_DEEP)
        elif kind is yaml.SequenceStartEvent:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        else:
            value = self._mapping(depth + 1)
        if event.tag and type(value) is not dict and not _PLAIN_TYPES.fullmatch(event.tag):
            value = {event.tag: value}
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth)
            key = event.value if type(event) is yaml.ScalarEvent else str(key)
            if key in mapping and repeated_key_matters(key):
                raise SyntaxFault(_line(event), f"the key {key!r} stands twice")
            mapping[key] = self._value(self._next(), depth)
        if "<<" not in mapping:
            return mapping
        merged = mapping.pop("<<")
        inherited: dict[str, Any] = {}
        for other in reversed(merged) if isinstance(merged, list) else [merged]:
            if isinstance(other, dict):
                inherited |= other
        return inherited | mapping

    def _repeated(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise SyntaxFault(_line(event), f"no anchor is named {event.anchor!r}")
        value, size = self._anchors[event.anchor]
        self._size += size
        self._repeats_left -= size
        if self._repeats_left < 0:
            problem = f"the aliases stand for over {_MOST_REPEATS} times the text"
            raise LimitFault(_line(event), f"{problem}, which is the limit")
        return value


class Documents(list[Any]):
    """The values of a text that has several, with `---` between them."""


def _scalar(event: Any) -> str | int | None:
    is_plain = event.implicit[0]
    if is_plain and event.value in _NULL:
        return None
    if is_plain and _WHOLE_NUMBER.fullmatch(event.value):
        return int(event.value)
    return event.value


def _line(event: Any) -> int:
    return event.start_mark.line + 1


def _load(text: str) -> Any:
    try:
        documents = _Loader(text).documents()
    except yaml.MarkedYAMLError as error:
        # An open quote or bracket is noticed far from where it stands.
        is_open = re.search("quoted|flow|simple key", error.context or "")
        mark = error.context_mark if is_open else error.problem_mark
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise SyntaxFault(mark.line + 1 if mark else 1, problem) from None
    except yaml.reader.ReaderError as error:
        before = text.encode()[: error.position].decode(errors="ignore")
        raise SyntaxFault(line_number(before, len(before)), error.reason) from None
    return Documents(documents) if len(documents) > 1 else next(iter(documents), None)


def _entries(text: str) -> dict[Route, Entry]:
    events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)
    found: dict[Route, Entry] = {}

    def walk(event: Any, route: Route | None, key: Span) -> Entry:
        start = event.start_mark.index
        kind: Kind = "alias" if type(event) is yaml.AliasEvent else "scalar"
        entry = Entry(kind, key, start, event.end_mark.index)
        if route is not None:
            found[route] = entry
        if not isinstance(event, yaml.CollectionStartEvent):
            # A block scalar reaches to the end of the blank lines after it.
            entry.end = start + len(text[start : entry.end].rstrip(" \t\r\n"))
            return entry
        is_list = type(event) is yaml.SequenceStartEvent
        entry.kind = "block list" if is_list else "block mapping"
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            if is_list:
                is_noted = route is not None and type(inner) is not yaml.ScalarEvent
                further = (*(route or ()), len(entry.items)) if is_noted else None
                last = walk(inner, further, (inner.start_mark.index,) * 2)
                entry.items.append((last.start, last.end))
            else:
                name = getattr(inner, "value", None)
                further = None if route is None or name is None else (*route, name)
                own_key = walk(inner, None, key)
                last = walk(next(events), further, (own_key.start, own_key.end))
                entry.members[str(name)] = last
            entry.end = last.end
        if event.flow_style:
            entry.kind = "flow list" if is_list else "flow mapping"
            entry.end = cast(Any, inner).end_mark.index
        return entry

    n_documents = 0
    for event in events:
        is_null = type(event) is yaml.ScalarEvent and _scalar(event) is None
        if isinstance(event, yaml.NodeEvent) and not is_null:
            walk(event, (n_documents,), (0, 0))
            n_documents += 1
    if n_documents > 1:
        return found
    return {route[1:]: entry for route, entry in found.items()}


def _spell(tag: Tag, quote: str) -> str:
    if isinstance(tag, int):
        return str(tag)
    if not tag.isprintable():
        return yaml.dump(tag, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")
    if quote == "'":
        return "'" + tag.replace("'", "''") + "'"
    is_plain = tag and not quote and not _NEEDS_QUOTES.search(tag)
    return tag if is_plain else json.dumps(tag, ensure_ascii=False)


YAML = Syntax("YAML", _load, _entries, _spell, assignment=": ", quote="")
