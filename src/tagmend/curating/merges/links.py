"""A pair of tags that may be one, and what all finders of such pairs use.

Tags are put into buckets by a form of their name, so that no two are compared without cause.
Where the names leave a doubt, the rows decide whether a pair is recommended.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from tagmend.curating.merges.usage import Usage
from tagmend.curating.names import Name

CASE = "case"
PUNCTUATION = "punctuation"
ACCENTS = "accents"
PLURAL = "plural"
BRITISH = "British and American"
WORD_FORM = "word form"
WORD_ORDER = "word order"
TYPO = "typo"
ABBREVIATION = "abbreviation"
SYNONYM = "synonym"
SIMILAR_ROWS = "similar rows"
# From the smallest difference to the largest. A group is named after its largest.
REASONS = (
    *(CASE, PUNCTUATION, ACCENTS, PLURAL, BRITISH, WORD_FORM, WORD_ORDER),
    *(TYPO, ABBREVIATION, SYNONYM, SIMILAR_ROWS),
)

LARGEST_BUCKET = 12  # A form that more tags share says nothing about any two of them.
# Levels of `support_for`.
RELATED = 0.03
ALIKE = 0.1
VERY_ALIKE = 0.2


class Link(NamedTuple):
    """`label` is the one to give up, if the reason tells: the typo, or the shorter name."""

    label: int
    other: int
    reason: str
    is_sure: bool


def in_buckets(
    names: dict[int, Name], forms: Callable[[Name], Iterable[Hashable]]
) -> dict[Hashable, list[int]]:
    buckets = defaultdict(list)
    for label, name in names.items():
        for form in forms(name):
            buckets[form].append(label)
    return buckets


def pairs_among(labels: list[int]) -> Iterator[tuple[int, int]]:
    if len(labels) <= LARGEST_BUCKET:
        yield from ((one, other) for one, other in product(labels, labels) if one < other)


def support_for(usage: Usage, label: int, other: int) -> float:
    """How far the rows bear out that two tags mean the same."""
    is_said = usage.says(label, usage.names[other]) or usage.says(other, usage.names[label])
    is_shared = usage.together(label, other) >= min(usage.counts[label], usage.counts[other]) / 2
    return usage.likeness(label, other) + ALIKE * is_said + ALIKE * is_shared
