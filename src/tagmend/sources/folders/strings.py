"""Tags that are written as one string, such as `a, b`, `:a:b:` or `[[a b]], #c`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from tagmend.data.labels import tag_key
from tagmend.data.tag_cells import find_style
from tagmend.sources.folders.syntax.headers import Header
from tagmend.sources.formats.table import Cell

_HASHTAGS = re.compile(r"#[^\s#]+(?:\s+#[^\s#]+)+")
_BRACKETED = re.compile(r"\[(?!\[).*\]")
_MARKS = (("#[[", "]]"), ("[[", "]]"), ('"', '"'), ("'", "'"), ("#", ""))
_MARKED = r"""#?\[\[[^\[\]]++\]\]|"[^"]++"|'[^']++'(?!\w)|#[^\s,;]++|"""
_SIGNS = set(",;|[]")


@dataclass(frozen=True)
class TagString:
    """A string, taken apart into its tags and the gaps before, between and after them.

    In a header, a tag may have marks around it, which are no part of its name.
    """

    items: list[str]
    gaps: list[str]
    separator: str  # Empty if the string is one tag.
    header: Header | None

    @classmethod
    def split(cls, string: str, separator: str, header: Header | None = None) -> "TagString":
        sign = r"\s" if separator == " " else re.escape(separator)
        item = rf"(?!{sign})\S(?:(?!{sign}).)*+" if separator else r"\S.*"
        margin = int(bool(header and _BRACKETED.fullmatch(string)))
        pattern = re.compile(_MARKED + item if header else item, re.DOTALL)
        items = []
        gaps = []
        end = 0
        for found in pattern.finditer(string, margin, len(string) - margin):
            items.append(found[0].rstrip())
            gaps.append(string[end : found.start()])
            end = found.start() + len(items[-1])
        return cls(items, [*gaps, string[end:]], separator, header)

    @property
    def names(self) -> list[str]:
        return list(map(self._name, self.items))

    def holding(self, tags: list[str]) -> str | None:
        """A string like this one with other tags. None if they would be read back otherwise."""
        if not tags:
            return "[]" if self.gaps[0].startswith("[") else ""
        if self.gaps[0].startswith("[") and not _SIGNS.isdisjoint("".join(tags)):
            return None
        if self.separator == ":" and " " in "".join(tags):  # Org's own tags hold no spaces.
            return None
        if self.header is None:
            signs = _SIGNS | set(self.separator)
            can_hold = (len(tags) == 1 or self.separator) and signs.isdisjoint("".join(tags))
            return self._joined(tags) if can_hold else None
        kept = dict(zip(self.names, self.items, strict=True))
        string = self._joined([kept.get(tag) or self._item(tag, self.header) for tag in tags])
        separator = separator_in_header(string, self.header)
        return string if TagString.split(string, separator, self.header).names == tags else None

    def _joined(self, items: list[str]) -> str:
        opening, *between, closing = (
            self.gaps if self.items else [self.gaps[0][:1], self.gaps[0][1:]]
        )
        if between and (between[-1].strip() or self.separator == " " or "#" in items[-1][:1]):
            joiner = between[-1]
        else:
            joiner = self.separator + (" " if self.separator in ",;" else "")
        return opening + joiner.join(items) + closing

    def _item(self, tag: str, header: Header) -> str:
        """A new tag, with the marks of the last one."""
        opening, closing = self._marks(self.items[-1]) if self.items else ("", "")
        would_split = self.separator in tag or "," in tag or (opening == "#" and " " in tag)
        if would_split and not closing:
            opening, closing = header.brackets
        return opening + tag + closing

    def _marks(self, item: str) -> tuple[str, str]:
        for opening, closing in _MARKS if self.header else ():
            is_marked = item.startswith(opening) and item.endswith(closing)
            if is_marked and len(item) > len(opening + closing):
                return opening, closing
        return "", ""

    def _name(self, item: str) -> str:
        opening, closing = self._marks(item)
        return item.removeprefix(opening).removesuffix(closing)


def separator_in_header(string: str, header: Header) -> str:
    if string.startswith(":"):
        return ":"
    unmarked = re.sub(_MARKED.removesuffix("|"), "", string)
    return next((sign for sign in ";," if sign in unmarked), header.separator)


def separators(cells: Iterable[Cell], chosen: str | None) -> dict[str, str]:
    """What stands between the tags of each string in front matter. Nothing, if it is one tag."""
    strings = []
    in_lists: set[str] = set()
    for cell in cells:
        if isinstance(cell, str):
            strings.append(cell)
        elif isinstance(cell, list):
            in_lists.update(tag for tag in cell if isinstance(tag, str))
    whole = {tag_key(tag.strip()) for tag in in_lists}
    unknown = [string for string in strings if tag_key(string.strip()) not in whole]
    usual = find_style(unknown, chosen, sorted(in_lists)).separator
    if chosen is not None:
        return {string: usual if usual in string else "" for string in strings}
    signs = [usual, ","] if usual in (";", "|", "，", "、", "；") else [","]
    # Spaces part the tags in some sites, but "machine learning" is one tag in most.
    for string in set(strings):
        if signs[0] in string:
            whole.update(tag_key(part.strip()) for part in string.split(signs[0]))

    def separator(string: str) -> str:
        words = string.split()
        if tag_key(string.strip()) in whole:
            return ""
        if sign := next((sign for sign in signs if sign in string), ""):
            return sign
        is_list = usual == " " or _HASHTAGS.fullmatch(string) or whole >= set(map(tag_key, words))
        return " " if len(words) > 1 and is_list else ""

    return {string: separator(string) for string in set(strings)}
