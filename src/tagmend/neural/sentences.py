"""Reads marked bags (see `tagmend.data.bags`) into words and the places of the two entities."""

import re
from dataclasses import dataclass

from tagmend.data.bags import HEAD_MARKS, TAIL_MARKS
from tagmend.errors import InputError

_MARKS = (*HEAD_MARKS, *TAIL_MARKS)
# Saved models depend on this rule. Han and kana have no spaces, so each sign is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile("|".join([*map(re.escape, _MARKS), rf"[^\W{_UNSPACED}]+", r"\S"]))


@dataclass(frozen=True)
class Sentence:
    """`head` and `tail` are the positions of each entity's first and last word."""

    words: list[str]
    head: tuple[int, int]
    tail: tuple[int, int]


def read_bag(text: str, row: int) -> list[Sentence]:
    lines = [line for line in text.split("\n") if line.strip()] or [""]
    return [_sentence(line, row) for line in lines]


def _sentence(line: str, row: int) -> Sentence:
    words: list[str] = []
    places: dict[str, int] = {}
    for token in _TOKEN.findall(line):
        if token in _MARKS:
            places.setdefault(token, len(words))
        else:
            words.append(token.lower())
    if len(places) < len(_MARKS) or not words:
        raise InputError(
            f"a line doesn't have both entities marked: {line[:60]!r}. The pcnn backbone needs "
            "<h>...</h> and <t>...</t> in each line. Read a file in the NYT10 layout, or choose "
            "another backbone.",
            row=row,
        )

    def span(opening: str, closing: str) -> tuple[int, int]:
        first = min(places[opening], len(words) - 1)
        return first, max(first, places[closing] - 1)

    return Sentence(words, span(*HEAD_MARKS), span(*TAIL_MARKS))
