"""Bags of sentences about one pair of entities, written as plain texts.

A bag is a text with one sentence a line, in which the entities stand in <h>...</h> and
<t>...</t>. Being texts, bags work with every method and in every output.
"""

from collections.abc import Iterable
from typing import TypeAlias

Span: TypeAlias = tuple[int, int]

HEAD_MARKS = ("<h>", "</h>")
TAIL_MARKS = ("<t>", "</t>")


def marked_sentence(text: str, head: Span, tail: Span) -> str:
    """The sentence on one line, with marks around the two spans of characters."""
    marks = [*zip(head, HEAD_MARKS, strict=True), *zip(tail, TAIL_MARKS, strict=True)]
    # From the end, so that earlier positions stay valid; at one position, closing marks go first.
    for position, mark in sorted(marks, key=lambda m: (-m[0], m[1].startswith("</"))):
        text = text[:position] + mark + text[position:]
    return " ".join(text.split())


def bag_text(sentences: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(sentences))
