"""Finds the short forms of a name."""

import re
from collections.abc import Iterator
from itertools import product

from tagmend.curating.merges.links import (
    ABBREVIATION,
    ALIKE,
    LARGEST_BUCKET,
    VERY_ALIKE,
    Link,
    in_buckets,
    support_for,
)
from tagmend.curating.merges.usage import Usage
from tagmend.curating.names import (
    Name,
    singular,
    stem,
    verb_of,
)

_SHORTEST_CUT = 3
_MOST_WORDS_CUT = 3
# They say what kind of thing a name is, and don't make it another thing.
_KIND_OF_THING = re.compile(r"(?<=..)(?:js|lang|language)$")


def initials_links(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """`ml` for `machine learning`. Letters fit by chance too, so the rows must bear them out."""
    long_forms = in_buckets(names, lambda name: name.initials)
    for label, name in names.items():
        others = long_forms.get(name.plain) or long_forms.get(name.singular) or []
        others = [other for other in others if name.plain not in names[other].words]
        others = sorted(others, key=lambda other: -usage.counts[other])[:LARGEST_BUCKET]
        if not others or len(name.main_words) > 1:
            continue
        support = {other: support_for(usage, label, other) for other in others}
        best = max(others, key=support.__getitem__)
        needed = VERY_ALIKE if len(name.singular) == 2 else ALIKE
        if support[best] >= needed / 2 or len(name.singular) > 2:
            yield Link(label, best, ABBREVIATION, support[best] >= needed)


def numeronym_links(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """A first and a last letter with the number of those between, as in `i18n`."""
    words = {j: name for j, name in names.items() if len(name.words) == 1 and name.plain.isalpha()}
    long_forms = in_buckets(words, lambda n: [f"{n.plain[0]}{len(n.plain) - 2}{n.plain[-1]}"])
    for label, name in names.items():
        if others := long_forms.get(name.plain, [])[:LARGEST_BUCKET]:
            best = max(others, key=lambda other: support_for(usage, label, other))
            is_long = len(name.plain) > len("k8s")
            if (support := support_for(usage, label, best)) >= ALIKE or is_long:
                is_sure = support >= VERY_ALIKE or (is_long and len(others) == 1)
                yield Link(label, best, ABBREVIATION, is_sure or (is_long and support >= ALIKE))


def cut_word_links(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """Words that are cut short, as in `webdev` and `stats`."""
    by_form = in_buckets(names, lambda name: [name.singular])
    for other, name in names.items():
        words = list(map(singular, name.words))
        is_too_short = len(words) > 1 and len(words[0]) < _SHORTEST_CUT  # As the py of PyConAU.
        if len(words) > _MOST_WORDS_CUT or is_too_short or not name.plain.isalpha():
            continue
        for parts in product(*map(_cuts, words)):
            for label in by_form.get("".join(parts), []):
                if label != other and (link := _cut_link(label, other, names, usage)):
                    yield link


def _cut_link(label: int, other: int, names: dict[int, Name], usage: Usage) -> Link | None:
    short = names[label]
    long = names[other]
    has_same_stems = len(long.words) > 1 and [*map(stem, short.words)] == [*map(stem, long.words)]
    if has_same_stems or verb_of(short.singular) == verb_of(long.singular):
        return None  # These are word forms.
    if len(long.words) > 1:
        # The starts of two words often spell a third by chance, as in `cont` and `act`.
        first, *_, last = map(singular, long.words)
        has_whole_word = short.singular.endswith(last) or short.singular.startswith(first)
        has_whole_word &= short.singular not in (first, last)
        support = support_for(usage, label, other)
        is_sure = support >= ALIKE or (has_whole_word and len(short.words) == 1)
        return Link(label, other, ABBREVIATION, is_sure) if is_sure or has_whole_word else None
    # `git` isn't short for `github`: what is left over is a word of its own.
    if usage.is_written(long.singular[len(short.singular) :]):
        return None
    is_named = usage.together(label, other) or usage.says(label, usage.names[other])
    keeps_plural = short.plain.endswith("s") and long.plain.endswith("s")
    if not (is_named or keeps_plural) or support_for(usage, label, other) < VERY_ALIKE:
        return None
    return Link(label, other, ABBREVIATION, keeps_plural)


def _cuts(word: str) -> list[str]:
    """A word, and its starts. A word that loses just one letter isn't shortened on purpose."""
    ends = range(_SHORTEST_CUT, min(len(word) - 1, 9))
    return [word, *(word[:end] for end in ends)]


def kind_links(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """A name with a word for its kind, as in `vue.js` and `golang`."""
    by_form = in_buckets(names, lambda name: [name.plain])
    for other, name in names.items():
        bare = _KIND_OF_THING.sub("", name.plain)
        for label in by_form.get(bare, []) if bare != name.plain else []:
            is_alike = support_for(usage, label, other) >= VERY_ALIKE
            if is_alike or not name.plain.endswith("language"):
                # `shinyjs` is an add-on to `shiny`, and so stands beside it on a few of its rows.
                yield Link(label, other, ABBREVIATION, not usage.is_child(other, label))
