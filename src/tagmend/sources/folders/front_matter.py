"""Finds the keys at the top of a page: between fences, or in a header without any."""

import json
import re
from dataclasses import dataclass, replace
from typing import TypeAlias

from tagmend.sources.column_names import plain
from tagmend.sources.folders import keys
from tagmend.sources.folders.syntax.entries import (
    LINE_END,
    Syntax,
    SyntaxFault,
    line_end,
    line_number,
    newline_of,
)
from tagmend.sources.folders.syntax.headers import (
    COMMENTS,
    FIELD_LIST,
    LOGSEQ,
    ORG,
    PLAIN,
    Header,
)
from tagmend.sources.folders.syntax.toml_json import JSON, TOML
from tagmend.sources.folders.syntax.yaml_text import YAML

AnySyntax: TypeAlias = Syntax | Header

SYNTAXES = {syntax.name: syntax for syntax in (YAML, TOML, JSON)}
# In these languages, a header has its own signs, and follows the title and perhaps other lines.
HEADERS_OF_SUFFIX = {
    **dict.fromkeys([".rst", ".rest"], (FIELD_LIST, COMMENTS)),
    **dict.fromkeys([".adoc", ".asciidoc", ".ad"], (FIELD_LIST,)),
    ".org": (ORG, COMMENTS),
}
_OTHER_HEADERS = (LOGSEQ, PLAIN, COMMENTS)
_MOST_LINES_ABOVE = 12
# Where keys of an unknown form are looked for.
_TOP_LINES = 25
_TOP_CHARACTERS = 3000

_OPENING = re.compile(
    r"\s*+(?P<fence>---|\+\+\+)[ \t]*+(?P<language>[A-Za-z]++)?[ \t]*+(?:#[^\r\n]*+)?(?:\r\n|\n|\r)"
)
_CLOSING = {
    "---": re.compile(r"(?<=[\r\n])(?:-{3,}|\.\.\.)[ \t]*(?![^\r\n])"),
    "+++": re.compile(r"(?<=[\r\n])\+{3,}[ \t]*(?![^\r\n])"),
}
_JSON_OPENING = re.compile(r'\s*+(?=\{\s*")')  # Hugo's JSON has no fence.
# Hexo lets the opening fence be left out.
_ONLY_CLOSED = re.compile(
    r"[a-z]\w*+:(?=\s)[^\n]*+\n(?:(?!-{3})[ \t]*+\S[^\n]*+\n|\s*\n(?=[\w-]+:))*+"
    r"(?=-{3,}[ \t]*\r?$)",
    re.MULTILINE,
)
_FIELD = re.compile(r"""(?:^|\r)[ \t{]*+["']?[\w$@][\w .-]*+["']?[ \t]*[:=]""", re.MULTILINE)
_ONLY_COMMENTS = re.compile(r"(?:\s|#[^\r\n]*)*+")
_ABOVE_A_HEADER = re.compile(r"\s*+(?:# [^\r\n]*+|<!--)?\s*")
_PAGE_KEY = re.compile(r"title|date|slug|authors?|summary|alias|layout")

_CODE_FENCE = re.compile(r"^[ \t>]*+(?:```|~~~)", re.MULTILINE)
# Such as `;;;`, `----` or a fence below a comment, and then a key; or Pandoc's title block.
_OTHER_FRONT_MATTER = re.compile(
    r"""(?:\s*+(?:<!--.*?-->|\{/\*.*?\*/\}|\{\#.*?\#\}|(?:import|\#!)[^\n]*+))*+ \s*+
    (?P<start> (?:[-+;=~{\u2013\u2014]{3}|=\ \w+\ =|\u2014)[^\n]*+\n
               [\s{]*+["']?\w[\w-]*+["']?[ \t]*[:=]
             | %\ \S | export\ const\ (?:meta|front[mM]atter) )""",
    re.VERBOSE | re.DOTALL,
)
# Keys above a closing fence, or within a comment.
_OTHER_KEY = re.compile(
    r"""^(?P<start>[^\w\n]*+(?:title|"Title|layout)["']?[ \t]*[:=])
    [^\n]*+\n (?:[^\n]++\n)*? (?:[-+;~]{3} | [} ]*+(?:-->|\*/))""",
    re.VERBOSE | re.MULTILINE,
)
_OTHER_TAGS = re.compile(
    r"""(?:^[^\w\n]*+|[{,][ \t"']*+)(?:(?:file|page-)?tags?|categor(?:y|ies))["'*_ ]*+[:=]
    | <meta\s+name=["']tags""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Parts:
    """A file's text in three parts. `syntax` is None for a page without keys."""

    head: str
    fields: str
    tail: str
    syntax: AnySyntax | None
    body_start: int = 0  # In the tail.

    @property
    def text(self) -> str:
        return self.head + self.fields + self.tail

    @property
    def body(self) -> str:
        return self.tail[self.body_start :]

    def line_at(self, position: int) -> int:
        """The file's line for a position that counts from the start of the fields."""
        return line_number(self.text, len(self.head) + position)

    def line_in_body(self, position: int) -> int:
        return self.line_at(len(self.fields) + self.body_start + position)

    def with_body(self, body: str) -> "Parts":
        return replace(self, tail=self.tail[: self.body_start] + body)

    def with_front_matter(self, syntax: AnySyntax, newline: str) -> "Parts":
        if isinstance(syntax, Header):
            return Parts(self.head, "", newline + self.tail, syntax)
        fence = "+++" if syntax is TOML else "---"
        opening = fence + newline
        syntax = TOML if syntax is TOML else YAML
        return Parts(self.head + opening, "", opening + self.tail, syntax, len(fence))


def page_parts(text: str, start: int, suffix: str, *, needs_tags: bool) -> Parts:
    """Raises `SyntaxFault` for front matter that can't be read.

    Args:
        start: where the text starts, after any byte-order mark.
        needs_tags: whether lines such as `Title: x` are a header only if they give tags.
    """
    parts = _fenced(text, start) or _json_object(text, start) or _only_closed(text, start)
    parts = parts or _header(text, start, suffix, needs_tags)
    return parts or Parts(text[:start], "", text[start:], None)


def unknown_front_matter(text: str) -> int | None:
    """The line of what looks like front matter, in a page in which none was found.

    New front matter above it would turn it into text.
    """
    top = _top(text)
    found = _OTHER_FRONT_MATTER.match(top) or _OTHER_KEY.search(top)
    return line_number(top, found.start("start")) if found else None


def second_front_matter(body: str) -> int | None:
    """The line of tags in further front matter, which follows a page's first and so is text."""
    return unknown_tags(body) if _OPENING.match(body) and unknown_front_matter(body) else None


def unknown_tags(text: str) -> int | None:
    """The line of what looks like tags, in a page in which none were found."""
    top = _top(text)
    found = _OTHER_TAGS.search(top)
    return line_number(top, found.start()) if found else None


def _top(text: str) -> str:
    lines = LINE_END.split(text[:_TOP_CHARACTERS].removeprefix("\ufeff"))[:_TOP_LINES]
    return _CODE_FENCE.split("\n".join(lines), maxsplit=1)[0]


def _fenced(text: str, start: int) -> Parts | None:
    opening = _OPENING.match(text, start)
    if opening is None:
        return None
    fence = opening["fence"]
    line = line_number(text, opening.start("fence"))
    language = (opening["language"] or {"---": "yaml", "+++": "toml"}[fence]).upper()
    closing = _CLOSING[fence].search(text, opening.end())
    if closing is None:
        if _FIELD.match(text[opening.end() :].lstrip()):
            raise SyntaxFault(line, f"the front matter never ends. Close it with a line {fence}.")
        return None
    fields = text[opening.end() : closing.start()]
    # Where prose follows after a blank line, the dashes are a horizontal rule.
    is_rule = fields.startswith(newline_of(text)) and not opening["language"]
    if is_rule and not (_FIELD.search(fields) or _ONLY_COMMENTS.fullmatch(fields)):
        return None
    if language not in SYNTAXES:
        problem = f"the front matter is in {opening['language']!r}, which isn't read."
        raise SyntaxFault(line, f"{problem} Write it in YAML, TOML or JSON.")
    if language == YAML.name and _is_json(fields):  # Some programs parse it as that.
        language = JSON.name
    head = text[: opening.end()]
    return Parts(head, fields, text[closing.start() :], SYNTAXES[language], len(closing[0]))


def _is_json(fields: str) -> bool:
    try:
        return bool(_JSON_OPENING.match(fields) and JSON.load(fields))
    except SyntaxFault:
        return False


def _json_object(text: str, start: int) -> Parts | None:
    opening = _JSON_OPENING.match(text, start)
    if opening is None:
        return None
    try:
        _, end = json.JSONDecoder().raw_decode(text, opening.end())
    except (ValueError, RecursionError):  # Loading it tells where and why.
        end = len(text)
    return Parts(text[: opening.end()], text[opening.end() : end], text[end:], JSON)


def _only_closed(text: str, start: int) -> Parts | None:
    found = _ONLY_CLOSED.match(text, start)
    if found is None or not _describe_a_page(re.findall(r"(?m)^(\w+):", found[0])):
        return None
    end, _ = line_end(text, found.end())
    return Parts(text[:start], found[0], text[found.end() :], YAML, end - found.end())


def _header(text: str, start: int, suffix: str, needs_tags: bool) -> Parts | None:
    """The first run of keys near the top that gives tags, or else one that describes a page."""
    is_marked = suffix in HEADERS_OF_SUFFIX
    untagged = None
    position = start
    for _ in range(_MOST_LINES_ABOVE):
        above = text[start:position]
        if position == len(text) or not (is_marked or _ABOVE_A_HEADER.fullmatch(above)):
            break
        _, following = line_end(text, position)
        for header in HEADERS_OF_SUFFIX.get(suffix, _OTHER_HEADERS):
            end = header.end(text, position)
            is_commented_out = above.strip() == "<!--" and header is not COMMENTS
            if end == position or is_commented_out or _is_example(text, position):
                continue
            parts = Parts(text[:position], text[position:end], text[end:], header)
            fields = [
                found for line in parts.fields.splitlines() if (found := header.key.match(line))
            ]
            tags = [found for found in fields if _is_tag_key(found["key"])]
            if header is PLAIN and any(found.string.startswith("#", found.end()) for found in tags):
                return None  # These are a note's inline tags.
            if tags:
                return parts
            is_page = header is LOGSEQ or _describe_a_page([found["key"] for found in fields])
            if is_marked or (is_page and not needs_tags and not above.strip().startswith("#")):
                untagged = untagged or parts
            if header is not COMMENTS:  # A directive's options may be a header of their own.
                following = end
            break
        position = following
    return untagged


def _is_example(text: str, position: int) -> bool:
    """Whether a line is indented below a blank one, as code is."""
    return text[position] in " \t" and bool(re.search(r"\n[ \t\r]*\n\Z", text[:position]))


def _is_tag_key(key: str) -> bool:
    return keys.family((key,)) in keys.TAXONOMIES


def _describe_a_page(names: list[str]) -> bool:
    """One line with a colon may well be prose."""
    return len(names) > 1 or any(_is_tag_key(n) or _PAGE_KEY.fullmatch(plain(n)) for n in names)
