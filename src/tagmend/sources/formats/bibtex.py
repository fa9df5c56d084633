"""BibTeX. Each entry is a row, its fields are the columns, and its `keywords` are the tags."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from tagmend.data import limits
from tagmend.data.tag_cells import Unreadable
from tagmend.errors import MissingExtraError, error_at
from tagmend.sources.formats.places import Span
from tagmend.sources.formats.table import Cell, CellTable, Changes, Rewritten
from tagmend.sources.formats.text_file import TextFile

FORMAT = "BibTeX"

_KEY, _TYPE = "key", "entry type"
_TEXTS = ("title", "abstract")
_TAG_FIELDS = ("keywords", "keyword", "tags", "mendeley-tags", "author_keywords", "groups")
_BROKEN = "this entry is broken. Close its braces, and put commas between its fields."
_START = re.compile(r"\s*@\w+\s*[{(]")
_SEPARATOR = re.compile(r"\s*[,;]\s*")
_BRACE_OR_SIGN = re.compile(r"(?<!\\)[{},;]")
_SIMPLE_MACRO = re.compile(r"\\[a-zA-Z]{3,}\s*|\\(?=[&%_$#])")


@dataclass
class BibtexTable(CellTable):
    holds_lists = True

    file: TextFile
    starts: list[int] = field(default_factory=list)  # Of the entries, in the file's text.
    fields: list[dict[str, Span]] = field(default_factory=list)  # Where each value stands.

    def with_tag_lists(self, columns: list[str]) -> Self:
        """One library gathers entries from many sources, so each has its own separator."""
        split = {name: list(map(_split, self.columns[name])) for name in columns}
        return replace(self, columns=self.columns | split)

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        edits: dict[Span, str] = {}
        for row, cells in changes.items():
            for name, tags in cells.items():
                span, new = self._edit(row, name, tags)
                edits[span] = edits.get(span, "") + new
        return {self.file.path: [self.file.edited(edits)]}

    def _edit(self, row: int, name: str, tags: Cell) -> tuple[Span, str]:
        text = self.file.text
        span = self.fields[row].get(name)
        old = text[span[0] + 1 : span[1] - 1] if span else ""
        if span and isinstance(_value(_TAG_FIELDS[0], text[slice(*span)]), Unreadable):
            raise self.error(row, name, "is made of macros, and can't be changed. Write it out.")
        value = tags if isinstance(tags, str) else self._joined(row, name, tags, old)
        if _depths(value)[-1] or min(_depths(value)) < 0:
            raise self.error(row, name, "would get a tag with a stray brace. Choose another name.")
        if span is None:
            return self._new_field(row, name, f"{{{value}}}")
        if text[span[0]] == '"' and '"' in value:
            return span, f"{{{value}}}"
        return (span[0] + 1, span[1] - 1), value

    def _joined(self, row: int, name: str, tags: list[Cell], old: str) -> str:
        """The tags that stay keep the text between them, such as a line break."""
        names = list(map(str, tags))
        sign = _sign_of(old) or self._usual_gap.strip()
        if any(_sign_of(tag) for tag in names) and (sign == "," or len(names) == 1):
            sign = ";"
        gaps = re.findall(rf"[ \t]*{sign}[ \t]*(?=\S)", old)
        usual = self._usual_gap if self._usual_gap.strip() == sign else f"{sign} "
        usual = gaps[0] if gaps else usual

        gap_before = {}
        position = 0
        for tag, (start, end) in _parts(old):
            gap_before[tag] = (old[position:start], old[start:end])
            position = end
        value = old[: len(old) - len(old.lstrip())] if names else ""
        for k, tag in enumerate(names):
            gap, typed = gap_before.get(tag, ("", tag))
            value += (gap if gap.strip() == sign else usual) * bool(k) + typed
        value += old[position:] if names and old[position:].strip() in ("", sign) else ""
        if _split(value) != names:
            problem = "would get a tag with a comma or a semicolon, which parts keywords."
            raise self.error(row, name, f"{problem} Choose another name.")
        return value

    def _new_field(self, row: int, name: str, value: str) -> tuple[Span, str]:
        """It follows the entry's last field, and is set off as that one is."""
        text = self.file.text
        if not self.fields[row]:
            raise self.error(row, name, "can't be added to an entry without fields.")
        start, end = max(self.fields[row].values())
        before = re.search(r"(\s*)([^\s,=]+)(\s*)=(\s*)\Z", text[self.starts[row] : start])
        assert before is not None
        indent, last_name, padding, after = before.groups()
        name = (
            name.upper() if last_name.isupper() else name.title() if last_name.istitle() else name
        )
        if len(padding) > 1:  # The signs are lined up.
            padding = " " * max(1, len(last_name) + len(padding) - len(name))
        elif len(after) > 1:  # The values are.
            after = " " * max(1, len(last_name) + len(after) - len(name))
        return (end, end), f",{indent}{name}{padding}={after}{value}"

    @cached_property
    def _usual_gap(self) -> str:
        spans = (own[name] for own in self.fields for name in _TAG_FIELDS if name in own)
        values = (self.file.text[slice(*span)] for span in spans)
        gaps = Counter(gap for value in values for gap in _SEPARATOR.findall(value)[:1])
        return next((gap for gap, _ in gaps.most_common() if "\n" not in gap), ", ")


def is_bibtex(lines: list[str]) -> bool:
    return bool(_START.match(next((line for line in lines if not line.startswith("%")), "")))


def read_bibtex(file: TextFile) -> BibtexTable:
    table = BibtexTable(file, FORMAT, has_room=False)
    records = []
    for entry, start in _entries(file):
        spans = _value_spans(file, entry, start)
        values = {name: _value(name, file.text[slice(*span)]) for name, span in spans.items()}
        for name in _TEXTS:
            if name in values:
                values[name] = _as_prose(file.text[slice(*spans[name])])
        records.append({_KEY: entry.key, _TYPE: entry.entry_type} | values | {_KEY: entry.key})
        table.fields.append(spans)
        table.starts.append(start)
        table.lines.append(entry.start_line + 1)

    names = dict.fromkeys(name for record in records for name in record)
    limits.check_expansion(file.path, file.size, 8 * len(records) * len(names))
    table.columns = {name: [record.get(name) for record in records] for name in names}
    uses = {name: sum(map(bool, table.columns[name])) for name in _TAG_FIELDS if name in names}
    tag_field = max(uses, key=uses.__getitem__, default=_TAG_FIELDS[0])
    table.columns.setdefault(tag_field, [None] * len(records))
    table.roles.id = _KEY
    table.roles.labels = [tag_field]
    table.roles.text = [name for name in _TEXTS if name in names]
    table.roles.writable = [name for name in table.columns if name not in (_KEY, _TYPE)]
    return table


def _entries(file: TextFile) -> Iterator[tuple[Any, int]]:
    """Each entry, with where it starts in the text."""
    try:
        from bibtexparser import model
        from bibtexparser.entrypoint import parse_string
    except ImportError:
        raise MissingExtraError("BibTeX files", "formats") from None

    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)  # Its faults get our messages.
    position = 0
    for block in parse_string(file.text, parse_stack=[]).blocks:
        raw = block.raw or ""
        start = file.text.index(raw, position)
        position = start + len(raw)
        if isinstance(block, model.ParsingFailedBlock):
            # BibTeX itself only warns of a repeated key or field.
            if (entry := block.ignore_error_block) is None:
                raise error_at(file.path, (block.start_line or 0) + 1, _BROKEN)
            block = entry
        if isinstance(block, model.Entry):
            yield block, start


def _value_spans(file: TextFile, entry: Any, start: int) -> dict[str, Span]:
    """Where each field's value stands in the file, with its braces or quotes."""
    spans: dict[str, Span] = {}
    position = entry.raw.find(",")
    for one in entry.fields:
        name = one.key.rpartition("\n")[2].strip().lower()  # A comment may stand above it.
        position = entry.raw.index("=", entry.raw.index(one.key, position))
        position = entry.raw.index(one.value, position + 1)
        if name in spans and name in _TAG_FIELDS:
            problem = f"this entry has {name!r} twice. Join the two fields."
            raise error_at(file.path, one.start_line + 1, problem)
        if _hides_field(one.value):
            raise error_at(file.path, one.start_line + 1, _BROKEN)
        if not name.startswith("%"):
            spans.setdefault(name, (start + position, start + position + len(one.value)))
        position += len(one.value)
    return spans


def _hides_field(typed: str) -> bool:
    """Where a comma is missing, the next field would pass for a part of this value."""
    depth = 0
    is_quoted = False
    for sign in re.findall(r'(?<!\\)[{}"=]', typed):
        depth += {"{": 1, "}": -1}.get(sign, 0)
        is_quoted ^= sign == '"' and depth == 0
        if sign == "=" and depth == 0 and not is_quoted:
            return True
    return False


def _value(name: str, typed: str) -> Cell:
    inner = typed[1:-1]
    is_enclosed = len(typed) > 1 and typed[0] + typed[-1] in ("{}", '""')
    is_joined = min(_depths(inner)) < 0 or (typed[:1] == '"' and re.search(r'"\s*#', inner))
    if is_enclosed and not is_joined:
        return inner
    if name in _TAG_FIELDS:
        return Unreadable(typed, "Write the keywords within one pair of braces, without macros.")
    return typed


def _as_prose(typed: str) -> str:
    text = typed[1:-1] if typed[:1] == '"' else typed
    text = re.sub(r"""\\["'`^~=.]|\\[a-zA-Z]\b\s*(?=\{)""", "", _SIMPLE_MACRO.sub("", text))
    return " ".join(re.sub("[{}]", "", text).replace("~", " ").split())


def _depths(value: str) -> list[int]:
    """How many braces are open, at the start and after each brace."""
    depths = [0]
    for brace in re.findall(r"(?<!\\)[{}]", value):
        depths.append(depths[-1] + (1 if brace == "{" else -1))
    return depths


def _signs(value: str) -> Iterator[re.Match[str]]:
    """The commas and semicolons outside braces."""
    depth = 0
    for found in _BRACE_OR_SIGN.finditer(value):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if depth == 0 and found[0] in ",;":
            yield found


def _sign_of(value: str) -> str:
    """Where there are semicolons, a comma is part of a keyword."""
    return max((found[0] for found in _signs(value)), default="")


def _parts(value: str) -> Iterator[tuple[str, Span]]:
    """Each keyword on one line, and where it stands."""
    sign = _sign_of(value)
    start = 0
    for end in [*(found.start() for found in _signs(value) if found[0] == sign), len(value)]:
        part = value[start:end]
        if part.strip():
            first = start + len(part) - len(part.lstrip())
            yield " ".join(part.split()), (first, first + len(part.strip()))
        start = end + 1


def _split(cell: Cell) -> Cell:
    return [tag for tag, _ in _parts(cell)] if isinstance(cell, str) else cell
