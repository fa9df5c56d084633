"""The #tags in the body of a note, as Obsidian has them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from tagmend.sources.folders.syntax.entries import LINE_END, Splice, spliced

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# Any character but spaces and punctuation, so emoji count. The joiner U+200D is a part of those.
_NAME = (
    r"""[^\s!"#$%&'()*+,.:;<=>?@^`{|}~\[\]\\\0\u2000-\u200c\u200e-\u206f"""
    r"\u3001\u3002\u300c-\u3011\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]++"
)
_TAG = re.compile(rf"(?<!\S)#(?!\d++(?!{_NAME}))({_NAME})")
# No pattern may scan far ahead and then fail: that takes quadratic time.
_NO_PROSE = re.compile(
    r"""(?<![`\\])(`++)(?:[^\n]|\n(?![ \t\r]*\n)){1,1000}?(?<!`)\1(?!`)  # Code
    | %%(?:[^%]|%(?!%))*+%% | <!--.*?(?:-->|\Z)                         # Comments
    | \$\$[^$]*+\$\$ | \$(?=\S)[^$\n]*+(?<=\S)\$(?!\d)                  # Formulas
    | \[\[[^\[\]\n]*+\]\] | \[[^\[\]\n]*+\]\([^()\n]*+\)                # Links
    | ^[ ]{0,3}\[[^\[\]^\n]++\]:[^\n]*+
    | <[A-Za-z%][^<>]*+>                                                # HTML and templates
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_HIDDEN = "\0"
_BULLET = r"[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]+)?"
_LABEL = re.compile(rf"{_BULLET}[*_]*+\w++(?: \w++)?[*_]*+::?[*_]*+[ \t]*")  # As in `Tags: `.
_MARKER = re.compile(_BULLET)
_BETWEEN_TAGS = re.compile(r"[ \t,;|]*")
_SENTENCE_END = re.compile(r"""[.!?\u2026\u3002\uff01\uff1f]["')\]\u201d\u2019*_]*$""")
_BLOCK_START = re.compile(r"[ \t>]*+(?:#|```|~~~|---|===|\*\*\*|___)")


@dataclass(frozen=True)
class InlineTag:
    """`start` is that of the #. A tag that `stands_apart` is no part of a sentence."""

    name: str
    start: int
    end: int
    line: int  # From 0, in the body.
    stands_apart: bool


class Body:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tags: list[InlineTag] = []
        self._lines: list[tuple[int, int]] = []
        if "#" not in text or not _TAG.search(text):
            return
        start = 0
        for found in LINE_END.finditer(text):
            self._lines.append((start, found.start()))
            start = found.end()
        self._lines.append((start, len(text)))
        prose = self._prose()
        for line, (start, end) in enumerate(self._lines):
            if in_line := list(_TAG.finditer(prose, start, end)):
                first_apart = self._first_apart(line, in_line)
                for k, found in enumerate(in_line):
                    self.tags.append(InlineTag(found[1], *found.span(), line, k >= first_apart))

    def without_tags(self) -> str:
        """The text to learn from, which must neither give the tags away nor change with them."""
        return self.changed(dict.fromkeys(self.tags)) if self.tags else self.text

    def changed(self, names: Mapping[InlineTag, str | None]) -> str:
        """The text with new names for some tags. Those that get None are taken out."""
        splices: list[Splice] = []
        for line, group in groupby(self.tags, lambda tag: tag.line):
            splices += self._splices(line, list(group), names)
        return spliced(self.text, splices)

    def _splices(
        self, line: int, tags: list[InlineTag], names: Mapping[InlineTag, str | None]
    ) -> Iterator[Splice]:
        start, end = self._lines[line]
        new = [names.get(tag, tag.name) for tag in tags]
        is_whole_line = tags[0].stands_apart and _MARKER.fullmatch(self.text, start, tags[0].start)
        if is_whole_line and not any(new):
            # A paragraph of its own goes with the blank line after it.
            is_paragraph = self._is_blank(line - 1) and self._is_blank(line + 1)
            if is_paragraph and line + 2 >= len(self._lines) and line > 1:
                start = self._lines[line - 1][0]
            following = line + (2 if is_paragraph else 1)
            end = self._lines[following][0] if following < len(self._lines) else len(self.text)
            yield start, end, ""
            return
        last_kept = max((k for k, name in enumerate(new) if name), default=-1)
        for k, tag in enumerate(tags):
            if new[k]:
                yield tag.start, tag.end, f"#{new[k]}"
            elif not tag.stands_apart:
                yield tag.start, tag.end, ""
            elif k < last_kept:
                yield tag.start, tags[k + 1].start, ""
            elif k and tags[k - 1].stands_apart:
                yield tags[k - 1].end, tag.end, ""
            else:
                yield start + len(self.text[start : tag.start].rstrip()), tag.end, ""

    def _prose(self) -> str:
        """The text with all that can hold no tags covered over, and every character in place."""
        covered = []
        for token in _block_parser().parse(self.text):
            is_heading = token.type == "heading_open" and token.markup.startswith("#")
            if token.map and (is_heading or token.type in ("fence", "code_block", "html_block")):
                start = self._lines[token.map[0]][0]
                end = self._lines[token.map[1] - 1][1]
                covered.append((start, end, _HIDDEN * (end - start)))
        return _NO_PROSE.sub(lambda found: _HIDDEN * len(found[0]), spliced(self.text, covered))

    def _first_apart(self, line: int, tags: list[re.Match[str]]) -> int:
        """The first of the tags that end a line after a sentence or a label, or that fill it."""
        start, end = self._lines[line]
        first = len(tags)
        while first and _BETWEEN_TAGS.fullmatch(self.text, tags[first - 1].end(), end):
            first -= 1
            end = tags[first].start()
        before = self.text[start:end]
        if before.strip(" \t>"):
            is_list = _LABEL.fullmatch(before) or _MARKER.fullmatch(before)
            is_apart = bool(is_list or _SENTENCE_END.search(before.rstrip()[-10:]))
        else:  # A sentence may be wrapped around the line.
            is_apart = self._ends_thought(line - 1) and not self._line(line + 1)[:1].islower()
        return first if is_apart else len(tags)

    def _ends_thought(self, line: int) -> bool:
        text = self._line(line)
        is_own_block = _BLOCK_START.match(text) or _LABEL.match(text)
        return not text or bool(is_own_block or _SENTENCE_END.search(text[-10:]))

    def _is_blank(self, line: int) -> bool:
        return not 0 <= line < len(self._lines) or not self.text[slice(*self._lines[line])].strip()

    def _line(self, line: int) -> str:
        return "" if self._is_blank(line) else self.text[slice(*self._lines[line])].strip(" \t>")


def can_stand_inline(name: str) -> bool:
    return bool(_TAG.fullmatch(f"#{name}"))


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")
