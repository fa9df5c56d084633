"""Whether a row's text is an edit of an earlier one, or another text that has got its id."""

import re
from functools import cached_property

from tagmend.data.dataset import Dataset
from tagmend.data.features import caption_of

_COMPARED_CHARACTERS = 300
_LEAST_OVERLAP = 0.5  # That of a text and its first third.
_NEAR_COPY_FROM = 0.75
_N_RIVALS = 40
_MOST_CLOSER_RIVALS = 1


class Likeness:
    def __init__(self, data: Dataset) -> None:
        self._texts = data.X if isinstance(data.X, list) else []

    def can_tell(self, earlier: str) -> bool:
        return bool(earlier and self._texts)

    def text_of(self, row: int) -> str:
        return caption_of(self._texts[row]) if self._texts else ""

    def is_edit(self, row: int, earlier: str) -> bool:
        """Texts from a template are all alike, so the row must also be closer than other rows."""
        if not self.can_tell(earlier):
            return False
        before = _trigrams(earlier)
        own = _overlap(before, _trigrams(self.text_of(row)))
        if own < _LEAST_OVERLAP:
            return False
        closer = [n for n, rival in self._rivals.items() if _overlap(before, rival) >= own]
        # The old text may have had any number of copies, which say nothing against the edit.
        others = [n for n in closer if n != row and _words(self.text_of(n)) != _words(earlier)]
        return len(others) <= _MOST_CLOSER_RIVALS

    def are_near_copies(self, row: int, other: int) -> bool:
        one, two = (_trigrams(self.text_of(each)) for each in (row, other))
        return _overlap(one, two) >= _NEAR_COPY_FROM

    @cached_property
    def _rivals(self) -> dict[int, set[str]]:
        n_rows = len(self._texts)
        rows = range(0, n_rows, n_rows // _N_RIVALS + 1)
        return {row: _trigrams(self.text_of(row)) for row in rows}


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _trigrams(text: str) -> set[str]:
    padded = f" {_words(text[:_COMPARED_CHARACTERS])} "
    return {padded[start : start + 3] for start in range(len(padded) - 2)}


def _overlap(one: set[str], other: set[str]) -> float:
    """Dice's coefficient."""
    return 2 * len(one & other) / max(len(one) + len(other), 1)
