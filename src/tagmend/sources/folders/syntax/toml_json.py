"""TOML and JSON. Their parsers tell no places, so one scanner finds those for both."""

import json
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import tomli

from tagmend.data import limits
from tagmend.sources.folders.syntax.entries import (
    Entry,
    Keys,
    LimitFault,
    Route,
    Syntax,
    SyntaxFault,
    Tag,
    line_number,
    repeated_key_matters,
)
from tagmend.sources.formats.places import Span

_STRING = r""" "(?:[^"\\]|\\.)*+" | '[^']*+' """
_KEY_PART = rf"(?: {_STRING} | [\w-]+ )"
_KEY = re.compile(rf"{_KEY_PART} (?: [ \t]*\.[ \t]* {_KEY_PART} )*", re.VERBOSE)
# The parser needs memory in the square of a key's parts, so such a key is looked for first.
_DEEP_KEY = re.compile(
    rf"(?: ^ | [{{,] ) [ \t\[]*+ (?> {_KEY_PART} [ \t]*\.[ \t]* ){{{limits.MOST_NESTING}}}",
    re.VERBOSE | re.MULTILINE,
)
_SCALAR = re.compile(
    rf""" "{{3}}(?:[^\\]|\\.)*?"{{3,5}} | '{{3}}.*?'{{3,5}} | {_STRING}
    | [^\s,\]}}\#]+ (?:\ \d[^\s,\]}}\#]*)?  # A space may stand between a date and its time.""",
    re.VERBOSE | re.DOTALL,
)
_GAP = re.compile(r"(?:[\s,:=]|#[^\r\n]*)*+")
_HEADER_START = re.compile(r"\[+[ \t]*")
_HEADER_END = re.compile(r"[ \t]*\]+")
_HALF_A_CHARACTER = re.compile(r"\\u[dD][89a-fA-F]")


class _Scanner:
    """Goes through a valid text, and notes its entries."""

    def __init__(self, text: str, keys_in: Callable[[str], Keys]) -> None:
        self.found: dict[Route, Entry] = {}
        self._text = text
        self._keys_in = keys_in

    def after(self, pattern: re.Pattern[str], position: int) -> int:
        found = pattern.match(self._text, position)
        assert found is not None
        return found.end()

    def value(self, start: int, route: Route, key: Span) -> Entry:
        text = self._text
        entry = Entry("scalar", key, start, start)
        is_scalar = text[start] not in "[{"
        if not (is_scalar and route and isinstance(route[-1], int)):
            self.found[route] = entry
        if is_scalar:
            entry.end = self.after(_SCALAR, start)
            return entry
        entry.kind = "flow list" if text[start] == "[" else "flow mapping"
        position = self.after(_GAP, start + 1)
        while text[position] not in "]}":
            if entry.kind == "flow list":
                end = self.value(position, (*route, len(entry.items)), (position, position)).end
                entry.items.append((position, end))
            else:
                end = self.member(position, route)
            position = self.after(_GAP, end)
        entry.end = position + 1
        return entry

    def member(self, start: int, outer: Route) -> int:
        """Notes a key of the mapping at `outer`, and returns where its value ends."""
        end = self.after(_KEY, start)
        keys = self._keys_in(self._text[start:end])
        entry = self.value(self.after(_GAP, end), outer + keys, (start, end))
        self.found[outer].members[".".join(keys)] = entry
        return entry.end


def _toml_entries(text: str) -> dict[Route, Entry]:
    scanner = _Scanner(text, _toml_keys)
    scanner.found[()] = Entry("block mapping", (0, 0), 0, 0)
    lengths: dict[Route, int] = {}  # Of the arrays of tables, so far.
    table: Route = ()
    end = 0
    while (start := scanner.after(_GAP, end)) < len(text):
        if text[start] != "[":
            end = scanner.member(start, table)
            continue
        name_start = scanner.after(_HEADER_START, start)
        name_end = scanner.after(_KEY, name_start)
        end = scanner.after(_HEADER_END, name_end)
        table = ()
        for key in _toml_keys(text[name_start:name_end]):
            if table in lengths:  # Within an array of tables, a header means the latest table.
                table = (*table, lengths[table] - 1)
            table = (*table, key)
        if text.startswith("[[", start):
            lengths[table] = lengths.get(table, 0) + 1
            table = (*table, lengths[table] - 1)
        scanner.found[table] = Entry("block mapping", (start, end), start, end)
    return scanner.found


@lru_cache(maxsize=1000)
def _toml_keys(dotted: str) -> Keys:
    keys = []
    value = tomli.loads(f"{dotted} = 0")
    while value:
        ((key, value),) = value.items()
        keys.append(key)
    return tuple(keys)


def _json_entries(text: str) -> dict[Route, Entry]:
    scanner = _Scanner(text, lambda key: (json.loads(key),))
    scanner.value(scanner.after(_GAP, 0), (), (0, 0))
    return scanner.found


def _load_toml(text: str) -> Any:
    if deep := _DEEP_KEY.search(text):
        raise LimitFault(line_number(text, deep.start()), limits.TOO_DEEP)
    try:
        return _not_too_deep(tomli.loads(text, parse_float=str))
    except RecursionError:
        raise LimitFault(1, limits.TOO_DEEP) from None
    except tomli.TOMLDecodeError as error:
        last_line = line_number(text, len(text.rstrip()))
        raise SyntaxFault(min(error.lineno, last_line), error.msg) from None
    except ValueError:
        raise SyntaxFault(1, "a number has too many digits") from None


def _not_too_deep(value: Any) -> Any:
    level = [value]
    for _ in range(limits.MOST_NESTING + 1):
        lists = (outer.values() if type(outer) is dict else outer for outer in level)
        level = [inner for items in lists for inner in items if type(inner) in (list, dict)]
        if not level:
            return value
    raise LimitFault(1, limits.TOO_DEEP)


def _load_json(text: str) -> Any:
    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = dict(pairs)
        if len(record) < len(pairs):
            for key, uses in Counter(key for key, _ in pairs).items():
                if uses > 1 and repeated_key_matters(key):
                    line = line_number(text, max(0, text.rfind(f'"{key}"')))
                    raise SyntaxFault(line, f"the key {key!r} stands twice")
        return record

    if not text.strip():
        return None
    try:
        value = json.loads(text, parse_float=str, parse_constant=str, object_pairs_hook=mapping)
    except json.JSONDecodeError as error:
        raise SyntaxFault(error.lineno, error.msg) from None
    except RecursionError:
        raise LimitFault(1, limits.TOO_DEEP) from None
    except ValueError:
        raise SyntaxFault(1, "a number has too many digits") from None
    _not_too_deep([value])
    if _HALF_A_CHARACTER.search(text):  # As in a text that was cut in the middle of an emoji.
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _spell_json(tag: Tag, quote: str) -> str:
    return json.dumps(tag, ensure_ascii=False)


def _spell_toml(tag: Tag, quote: str) -> str:
    if quote == "'" and isinstance(tag, str) and tag.isprintable() and "'" not in tag:
        return f"'{tag}'"
    return _spell_json(tag, quote)


TOML = Syntax("TOML", _load_toml, _toml_entries, _spell_toml, assignment=" = ", quote='"')
JSON = Syntax("JSON", _load_json, _json_entries, _spell_json, assignment=": ", quote='"')
