"""JSON Lines: one object a line, its keys as columns."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tagmend.data.formats.table import Cell, TextTable
from tagmend.data.formats.text_file import TextFile
from tagmend.errors import error_at

# Not str.splitlines: that also breaks at characters that JSON allows inside a string.
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|$)")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_ESCAPED_HALF = re.compile(r"\\u[dD][89a-fA-F]")
_ONE_A_LINE = "Each line must hold one whole JSON object."


@dataclass
class JsonLinesTable(TextTable):
    holds_lists = True

    @property
    def format(self) -> str:
        return "JSON Lines"

    def _patched(self, record: str, cells: Mapping[str, Cell]) -> str:
        for key, value in cells.items():
            spans = _value_spans(record)
            comma, colon = (",", ":") if re.match(r'\s*{"[^"]*":\S', record) else (", ", ": ")
            escaped = self.file.encoding != "utf-8" or (record.isascii() and "\\u" in record)
            spelled = json.dumps(value, ensure_ascii=escaped, separators=(comma, colon))
            if key in spans:
                start, end = spans[key]
            else:
                start = end = record.rindex("}")
                spelled = (comma if spans else "") + json.dumps(key) + colon + spelled
            record = record[:start] + spelled + record[end:]
        return record


def read_json_lines(file: TextFile) -> JsonLinesTable:
    table, records = JsonLinesTable(file), []
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeated_keys)
    for line, match in enumerate(_LINE.finditer(file.text), 1):
        if not match[1].strip():
            continue
        try:
            record = decoder.decode(match[1])
        except json.JSONDecodeError as error:
            problem = f"invalid JSON at character {error.colno} ({error.msg}). {_ONE_A_LINE}"
            raise error_at(file.path, line, problem) from None
        except (ValueError, RecursionError) as error:
            raise error_at(file.path, line, f"{error}. Mend this line.") from None
        if not isinstance(record, dict):
            raise error_at(file.path, line, f"this isn't an object. {_ONE_A_LINE}")
        if _ESCAPED_HALF.search(match[1]):
            # Texts cut in the middle of an emoji hold half of it, which UTF-8 can't store.
            whole = _HALF_A_CHARACTER.sub("\ufffd", json.dumps(record, ensure_ascii=False))
            record = json.loads(whole)
        records.append(record)
        table.lines.append(line)
        table.spans.append(match.span(1))
    keys = dict.fromkeys(key for record in records for key in record)
    table.columns = {key: [record.get(key) for record in records] for key in keys}
    return table


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"the key {key!r} stands twice in one object")
    return record


def _value_spans(record: str) -> dict[str, tuple[int, int]]:
    """Where each top-level value stands in the text of a valid JSON object."""
    decoder = json.JSONDecoder()

    def next_token(position: int) -> int:
        while record[position] in " \t:,":
            position += 1
        return position

    spans, position = {}, next_token(record.index("{") + 1)
    while record[position] != "}":
        key, position = decoder.raw_decode(record, position)
        start = next_token(position)
        _, end = decoder.raw_decode(record, start)
        spans[key], position = (start, end), next_token(end)
    return spans
