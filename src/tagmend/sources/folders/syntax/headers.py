"""Headers without a fence, in which each line is a key and a string.

Pelican, Logseq, reStructuredText, AsciiDoc and Org differ only in the signs around the key.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tagmend.sources.folders.syntax.entries import (
    Entry,
    Route,
    SyntaxFault,
    line_end,
    line_number,
    line_start,
    repeated_key_matters,
)


@dataclass(frozen=True)
class Header:
    """
    Attributes:
        key: matches a line up to its value, with the groups `lead`, `key` and `sign`.
        more: matches a line that continues the value above it.
        usual: how a key is written, with {} for its name.
        separator: what stands between tags, where a value doesn't show it.
        brackets: what can stand around a tag that holds the separator.
    """

    key: re.Pattern[str]
    more: re.Pattern[str]
    usual: str
    separator: str = ","
    brackets: tuple[str, str] = ("", "")
    name: str = "header"

    def end(self, text: str, start: int) -> int:
        """Where the lines end that make a header from `start`."""
        position = start
        while position < len(text) and (
            self.key.match(text, position) or (position > start and self.more.match(text, position))
        ):
            _, position = line_end(text, position)
        return position

    def entries(self, text: str) -> dict[Route, Entry]:
        whole = Entry("block mapping", (0, 0), 0, len(text))
        entry = whole
        position = 0
        while position < len(text):
            end, following = line_end(text, position)
            end = position + len(text[position:end].rstrip())
            if found := self.key.match(text, position):
                key = found["key"]
                if key in whole.members and repeated_key_matters(key):
                    raise SyntaxFault(line_number(text, position), f"the key {key!r} stands twice")
                entry = Entry("scalar", found.span("key"), found.end(), max(end, found.end()))
                whole.members[key] = entry
            elif end > position:
                entry.end = end
            position = following
        return {(): whole} | {(key,): entry for key, entry in whole.members.items()}

    def load(self, text: str) -> dict[str, str | None]:
        members = self.entries(text)[()].members
        return {key: text[entry.start : entry.end] or None for key, entry in members.items()}

    def with_value(
        self, text: str, key: str, value: str, follows: Sequence[str], newline: str
    ) -> str:
        """A missing key is put after the first of `follows` that there is, or else last."""
        members = self.entries(text)[()].members
        if key in members:
            entry = members[key]
            before = text[: entry.start]
            if not value:
                before = before.rstrip(" \t")
            elif entry.start == entry.end and not before.endswith((" ", "\t")):
                before += " "
            return before + value + text[entry.end :]
        if not members:
            return self.usual.format(key) + value + newline
        anchor = next((members[k] for k in follows if k in members), list(members.values())[-1])
        # In a list's item, the later keys stand below the first one.
        lead = text[line_start(text, anchor.key[0]) : anchor.key[0]].replace("-", " ")
        sign = self.usual.partition("{}")[2]
        end, _ = line_end(text, anchor.end)
        return text[:end] + newline + lead + key + sign + value + text[end:]


def _key(lead: str, sign: str, name: str = r"\w[\w-]*+") -> re.Pattern[str]:
    return re.compile(rf"(?P<lead>{lead})(?P<key>{name})(?P<sign>{sign}[ \t]*)")


# An unindented dash belongs to a value too, so that a YAML list is not cut from its key.
_INDENTED = re.compile(r"[ \t]+\S|- ")
_BLANK_LINE = re.compile(r"[\r\n]")
_NOTHING = re.compile(r"(?!)")

PLAIN = Header(_key("", ":(?![:/])", r"\w[\w-]*+(?: \w++){0,2}"), _INDENTED, "{}: ")
LOGSEQ = Header(_key("(?:- |  )?", "::"), _NOTHING, "{}:: ", brackets=("[[", "]]"))
FIELD_LIST = Header(_key(r"[ \t]*+:", r":(?!\S)"), _INDENTED, ":{}: ")
COMMENTS = Header(_key(r"\.\. ", "::?"), _INDENTED, ".. {}: ")
ORG = Header(_key(r"#\+", ":", r"\w++(?:\[\])?"), _BLANK_LINE, "#+{}: ", " ")
