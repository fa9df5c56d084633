"""Finds the objects in JSON text, and where each value stands."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, TypeAlias

from tagmend.data import limits
from tagmend.errors import error_at
from tagmend.sources.column_names import TAG_LIKE, is_usual, named
from tagmend.sources.formats.file import format_suffix
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.places import Span
from tagmend.sources.formats.text_file import CONFLICT, CONFLICT_MARK, TextFile
from tagmend.sources.formats.tree_places import Route
from tagmend.sources.formats.trees import FoundRows, find_rows, holds_rows, refuse_without_rows

Found: TypeAlias = tuple[dict[str, Any], int, Span]  # An object, with its line.

_GAP = re.compile(r"[ \t\r\n]*")
_GAP_OR_SIGNS = re.compile(r"[ \t\r\n:,]*")
_TELLING_ROWS = 50
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_ESCAPED_HALF = re.compile(r"\\u[dD][89a-fA-F]")
_ONE_A_LINE = "Each line must hold one whole JSON object."
_ONE_A_ROW = "The file must hold a list of objects, with one object for each row."


def has_one_object_a_line(file: TextFile) -> bool:
    """Otherwise the file is one list, or one object that holds the rows."""
    first, *others = (line.strip() for line, _, _ in islice(file.filled_lines(), 2))
    goes_on = first.endswith(("{", "[", ",", ":")) or "".join(others).startswith((",", "]", "}"))
    if first.startswith("[") or goes_on:
        return False
    if others or format_suffix(file.path) != ".json":
        return True
    root, _ = _decoded(file, first, 0, 1, _ONE_A_LINE)
    return not holds_rows(file.path, root)


def is_list_of_rows(file: TextFile) -> bool:
    """Whether the file is a list whose entries are the rows, and not groups of them."""
    if not file.text.startswith("[", after_gap(file.text, 0)):
        return False
    first = [record for record, _, _ in islice(objects_in_list(file), _TELLING_ROWS)]
    found = find_rows(file.path, first)
    return found is None or not found.place.steps


def rows_in_tree(file: TextFile, layout: Layout) -> FoundRows:
    text = file.text
    root, end = _decoded(file, text, after_gap(text, 0), 1, "Mend it.")
    if text[end:].strip():
        problem = (
            "more text follows the first value. The file must hold one list or object, or else "
            "one whole object on each line with no comma after it."
        )
        raise error_at(file.path, 1 + text.count("\n", 0, end), problem)
    found = find_rows(file.path, root, layout.rows, layout.usual_rows)
    return found or refuse_without_rows(file.path, root)


def objects_at(file: TextFile, found: FoundRows) -> Iterator[Found]:
    text = file.text

    @cache
    def members(route: Route) -> dict[str | int, Span]:
        start = members(route[:-1])[route[-1]][0] if route else after_gap(text, 0)
        return member_spans(text, start)

    line = 1
    counted_to = 0
    for route, record in found.records():
        start, end = members(route[:-1])[route[-1]]
        line += text.count("\n", counted_to, start)
        counted_to = start
        yield _checked(file, record, text[start:end], line, _ONE_A_ROW), line, (start, end)


def objects_on_lines(file: TextFile) -> Iterator[Found]:
    for text, line, span in file.lines():
        if text := text.strip(" \t\r"):
            record, end = _decoded(file, text, 0, line, _ONE_A_LINE)
            if end < len(text):
                raise error_at(file.path, line, f"more text follows the object. {_ONE_A_LINE}")
            yield _checked(file, record, text, line, _ONE_A_LINE), line, span


def objects_in_list(file: TextFile) -> Iterator[Found]:
    """The objects of the list that the file is."""
    text, line, counted_to = file.text, 1, 0
    position = after_gap(text, after_gap(text, 0) + 1)
    more = not text.startswith("]", position)
    while more:
        line, counted_to = line + text.count("\n", counted_to, position), position
        record, end = _decoded(file, text, position, line, _ONE_A_ROW)
        yield _checked(file, record, text[position:end], line, _ONE_A_ROW), line, (position, end)
        position = after_gap(text, end)
        if more := text.startswith(",", position):
            position = after_gap(text, position + 1)
    if not text.startswith("]", position) or text[position + 1 :].strip():
        line += text.count("\n", counted_to, position)
        raise error_at(file.path, line, f"the list doesn't end where the file does. {_ONE_A_ROW}")


def _decoded(file: TextFile, text: str, start: int, line: int, remedy: str) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        line += text.count("\n", start, error.pos)
        problem = f"invalid JSON was found at character {error.colno} ({error.msg}). {remedy}"
        if text.startswith(CONFLICT_MARK, error.pos):
            problem = CONFLICT
        elif text[error.pos :][:1] in ("]", "}") and text[: error.pos].rstrip().endswith(","):
            problem = "invalid JSON was found: a comma stands before this bracket. Delete it."
    except RecursionError:
        problem = f"{limits.TOO_DEEP}. Mend this object."
    except ValueError as error:
        problem = f"{str(error).partition(':')[0]}. Mend this object."
    raise error_at(file.path, line, problem)


def _checked(file: TextFile, record: Any, text: str, line: int, remedy: str) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise error_at(file.path, line, f"this isn't an object. {remedy}")
    if len(text) > 2 * limits.MOST_NESTING and (
        len(text) > limits.MOST_CELL_CHARACTERS
        or text.count("[") + text.count("{") > limits.MOST_NESTING
    ):
        _check_limits(file, record, line)
    if "\\u" in text and _ESCAPED_HALF.search(text):
        # Texts cut in the middle of an emoji hold half of it, which UTF-8 can't store.
        return json.loads(_HALF_A_CHARACTER.sub("\ufffd", json.dumps(record, ensure_ascii=False)))
    return record


def _check_limits(file: TextFile, record: dict[str, Any], line: int) -> None:
    level: list[Any] = [record]
    for _ in range(limits.MOST_NESTING):
        values = [v for outer in level for v in (outer.values() if type(outer) is dict else outer)]
        if any(type(v) is str and len(v) > limits.MOST_CELL_CHARACTERS for v in values):
            raise error_at(file.path, line, f"{limits.TOO_LONG}. Shorten it.")
        level = [value for value in values if isinstance(value, list | dict)]
        if not level:
            return
    raise error_at(file.path, line, f"{limits.TOO_DEEP}. Mend this object.")


def member_spans(text: str, opening: int) -> dict[str | int, tuple[int, int]]:
    """Where each value stands in the valid object or list that opens at `opening`."""
    spans: dict[str | int, tuple[int, int]] = {}
    position = after_gap(text, opening + 1)
    while text[position] not in "]}":
        key = len(spans)
        if text[opening] == "{":
            key, position = _DECODER.raw_decode(text, position)
            position = after_gap(text, position, _GAP_OR_SIGNS)
        _, end = _DECODER.raw_decode(text, position)
        spans[key], position = (position, end), after_gap(text, end, _GAP_OR_SIGNS)
    return spans


def after_gap(text: str, position: int, gap: re.Pattern[str] = _GAP) -> int:
    match = gap.match(text, position)
    return match.end() if match else position


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        uses = Counter(key for key, _ in pairs)
        for key, value in pairs:
            # Every program takes the last of two. That may hide a row or its tags, but no detail.
            if uses[key] > 1 and (
                type(value) is not str or is_usual(key) or named(TAG_LIKE, [key])
            ):
                raise ValueError(f"the key {key!r} occurs twice in one object")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeated_keys)
