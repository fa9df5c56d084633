"""What one key of each document holds, as tags, and which of its values aren't understood."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tagmend.errors import InputError, error_at
from tagmend.sources.folders import keys
from tagmend.sources.folders.records import Record
from tagmend.sources.folders.sites import ELEVENTY, HEXO, HUGO, JEKYLL, VAULT
from tagmend.sources.folders.strings import TagString, separator_in_header, separators
from tagmend.sources.folders.syntax.editing import hides_tags
from tagmend.sources.folders.syntax.entries import value_at
from tagmend.sources.folders.syntax.headers import PLAIN, Header
from tagmend.sources.folders.syntax.yaml_text import YAML
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.formats.table import Cell
from tagmend.wording import shortened

_QUOTED_LIST = re.compile(r"\[[^\[\]]*\]")
_TEMPLATE = re.compile(r"\{\{|\{%|<%|\$\{")
# Several lines, items without a space after their dashes, or a switch.
_NO_NAMES = re.compile(r".*[\r\n].*|-.*|true|false", re.DOTALL | re.IGNORECASE)


@dataclass(slots=True)
class Held:
    """
    Attributes:
        items: those of a list as they are, with any blanks, or the parts of a string.
        string: the string that they are from, if they are.
        inherited: the tags that come from other files, each with its file.
        hides_inherited: whether a value under the page's own key would replace those.
    """

    items: list[Cell] = field(default_factory=list)
    string: TagString | None = None
    inherited: list[tuple[Cell, Path]] = field(default_factory=list)
    hides_inherited: bool = False


class TagKeys:
    def __init__(self, table: FolderTable, columns: list[str], separator: str | None) -> None:
        self._table = table
        self._chosen = separator
        cells = [cell for column in columns for cell in table.columns[column]]
        self._separators = separators(cells, separator)
        filled = {
            record.syntax
            for column in columns
            for record, cell in zip(table.records, table.columns[column], strict=True)
            if cell
        }
        # Where the tags are all in front matter, nothing shows that a line `Tags:` would be read.
        self._doubts_headers = bool(filled) and PLAIN not in filled
        # Of several spellings of one key, the first takes what is inherited.
        self._heirs = {keys.family(table.routes[column]): column for column in reversed(columns)}

    def read(self, row: int, column: str) -> Held:
        """Raises `InputError` for a value that isn't understood."""
        record = self._table.records[row]
        if record.fault:
            raise record.fault
        route = self._table.routes[column]
        if record.syntax is PLAIN and self._doubts_headers:
            problem = "these lines may be keys or text, and the other pages have front matter."
            remedy = "Put --- around them, or give the page front matter above them."
            raise error_at(record.document.path, 1, f"{problem} {remedy}")
        cell = value_at(record.values, route)
        for key, value in (record.values or {}).items() if cell is None else ():
            if isinstance(value, dict) and keys.family((key,)) == keys.family(route):
                cell = value  # In another spelling, which gave no column.
        if record.syntax is YAML and (cell is None or (type(cell) is list and None in cell)):
            self._check_comments(row, column)
        header = record.syntax if isinstance(record.syntax, Header) else None
        try:
            held = self._held(cell, column, header)
        except ValueError as problem:
            raise self._table.error(row, column, str(problem)) from None
        if record.defaults and self._heirs[keys.family(route)] == column:
            self._inherit(record, column, held)
        return held

    def _inherit(self, record: Record, column: str, held: Held) -> None:
        family = keys.family(self._table.routes[column])
        own = (cell for route, cell in record.cells.items() if keys.family(route) == family)
        is_replaced = any(cell is not None for cell in own)
        for defaults in record.defaults:
            given = defaults.cells.get(family)
            if given is None or (is_replaced and not defaults.are_merged):
                continue
            try:
                if not defaults.are_sure:
                    raise ValueError("may apply to it")
                held.inherited += [(tag, defaults.path) for tag in self._held(given, column).items]
            except ValueError:
                raise InputError(
                    f"{record.document.path}: it can't be told which {column!r} this page gets "
                    f"from {defaults.path}. Give it a list of its own."
                ) from None
            if not defaults.are_merged:
                held.hides_inherited = True
                is_replaced = True

    def _held(self, cell: Cell, column: str, header: Header | None = None) -> Held:
        if cell is None:
            return Held()
        if isinstance(cell, dict):
            raise ValueError(_no_name(cell, "Write a list of names"))
        items = cell if isinstance(cell, list) else [cell]
        for item in items:
            is_name = item is None or type(item) in (str, int) or keys.name_key(item)
            if not is_name:
                raise ValueError(_no_name(item, "Put the tag in quotes"))
            if isinstance(item, str) and _TEMPLATE.search(item):
                raise ValueError(_no_name(item, "Write out the tags that this template gives"))
        if not isinstance(cell, str):
            return Held(items)
        if header is None and _QUOTED_LIST.fullmatch(cell.strip()):
            raise ValueError("has its list in quotes. Take them away.")
        if _NO_NAMES.fullmatch(cell.strip()):
            remedy = "Write the tags on one line" if header else "Write a list, as in [a, b]"
            raise ValueError(_no_name(cell, remedy))
        string = TagString.split(cell, self._separator(cell, column, header), header)
        if header and any("[[" in name or "]]" in name for name in string.names):
            raise ValueError(_no_name(cell, "Put commas between the tags"))
        return Held(list(string.names), string)

    def _separator(self, string: str, column: str, header: Header | None) -> str:
        if string not in self._separators:
            self._separators |= separators([string], self._chosen)
        guess = self._separators[string]
        if self._chosen is not None and (guess or not header or self._chosen == "none"):
            return guess
        if header:
            return separator_in_header(string, header)
        site = self._table.site
        route = self._table.routes[column]
        if guess not in ("", " ") or "," in string:
            return guess
        if site.generator == JEKYLL:
            return " " if route in (("tags",), ("categories",)) else ""
        if site.generator == VAULT and site.top and keys.family(route) == keys.TAG:
            return " "  # Obsidian's tags hold no spaces.
        return "" if site.generator in (HUGO, ELEVENTY, HEXO) else guess

    def _check_comments(self, row: int, column: str) -> None:
        record = self._table.records[row]
        route = self._table.routes[column]
        parent = value_at(record.values, route[:-1])
        if not isinstance(parent, dict) or route[-1] not in parent:
            return
        fields = record.document.parts().fields
        entry = YAML.entries(fields).get(route) if "#" in fields else None
        if entry and hides_tags(fields, entry):
            problem = "has tags that start with #, which YAML takes for comments. Take the # away."
            raise self._table.error(row, column, problem)


def name_of(item: Cell) -> str:
    if key := keys.name_key(item):
        item = item[key]
    return "" if item is None else str(item).strip()


def _no_name(value: Cell, remedy: str) -> str:
    shown = shortened(" ".join(str(value).split()), 60)
    return f"holds {shown}, which is no name of a tag. {remedy}, or name another key with --labels."
