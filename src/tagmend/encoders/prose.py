"""Which words of a text count, and how much. Saved models depend on these rules, as on tokens."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from tagmend.settings import EVIDENCE
from tagmend.storage import State

_LONGEST_TITLE = 150
_SHORTEST_TEMPLATE = 30
_ADDRESS = re.compile(r"\b(?:https?://|www\.|pic\.twitter\.com/)(?:www\.)?([^\s<>\"')\]]+)")
_ELEMENTS = "a|b|blockquote|br|code|div|em|h[1-6]|i|iframe|img|li|ol|p|pre|script|span|strong|ul"
_MARKUP = re.compile(rf"</?(?:{_ELEMENTS})(?:\s[^<>]*|/)?>|&(?:[a-z]{{2,6}}|#\d+);")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"\b(?:\d{{4}}-\d\d-\d\d|{_MONTH} \d\d?(?:st|nd|rd|th)?, \d{{4}}|\d\d? {_MONTH} \d{{4}})\b"
)
_NO_DIGITS = str.maketrans("", "", "0123456789")


def title_of(text: str) -> str:
    """The first line, if it is short and more follows."""
    first, _, rest = text.partition("\n")
    return first if rest.strip() and len(first) <= _LONGEST_TITLE else ""


@dataclass(frozen=True)
class Prose:
    """A title counts several times. Links, HTML, and a body's dates and templates don't count.

    Attributes:
        templates: the checksums of the long lines that many training texts share.
    """

    title_weight: int
    templates: frozenset[int]

    @classmethod
    def fit(cls, texts: Iterable[str]) -> Self:
        texts_with: Counter[int] = Counter()
        for text in {text for text in texts if "\n" in text}:
            lines = text.split("\n")[1:]
            texts_with.update({_checksum(one) for one in lines if len(one) >= _SHORTEST_TEMPLATE})
        shared = (line for line, n in texts_with.items() if n >= EVIDENCE.template_rows)
        return cls(EVIDENCE.title_weight, frozenset(shared))

    def weighted(self, text: str) -> str:
        """A text whose word counts are the weighted ones."""
        first, _, body = text.partition("\n")
        if body:
            title = f"{title_of(text)}\n" * (self.title_weight - 1)
            text = f"{first}\n{title}{_DATE.sub(' ', self._own_part(body))}"
        addresses = set(_ADDRESS.findall(text)) if "http" in text or "www." in text else set()
        if "<" in text or "&" in text:
            text = _MARKUP.sub(" ", text)
        if not addresses:
            return text
        # A text with one address is often about that address, as a bookmark is.
        return _ADDRESS.sub(r" \1" if len(addresses) == 1 else " ", text)

    def _own_part(self, body: str) -> str:
        if not self.templates:
            return body
        own = "\n".join(line for line in body.split("\n") if not self._is_template(line))
        # Where a text is mostly made of shared lines, they are what it says.
        return own if 2 * len(own) >= len(body) else body

    def _is_template(self, line: str) -> bool:
        return len(line) >= _SHORTEST_TEMPLATE and _checksum(line) in self.templates

    def to_state(self) -> State:
        return {"title_weight": self.title_weight, "templates": sorted(self.templates)}

    @classmethod
    def from_state(cls, state: State | None) -> Self | None:
        """Models before format version 3 count every word once, and have no state."""
        if state is None:
            return None
        if state["title_weight"] not in range(1, 100):
            raise ValueError("the weight of a title is out of range")
        return cls(int(state["title_weight"]), frozenset(state["templates"]))


def _checksum(line: str) -> int:
    """The same for each issue of a series, whatever its number is."""
    return zlib.crc32(line.strip().translate(_NO_DIGITS).encode(errors="replace"))
