"""Pairs of tags that may be one, each with a reason.

Tags are put into buckets by a form of their name, so that no two are compared without cause.
Where the names leave a doubt, the rows decide whether a pair is recommended.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from rapidfuzz.distance import OSA

from tagmend.curating.merges.usage import Usage
from tagmend.curating.names import (
    Name,
    accented_letters,
    name_of_tag,
    one_letter_less,
    singular,
    stem,
)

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

_LARGEST_BUCKET = 12  # A form that more tags share says nothing about any two of them.
_LONGEST_NAME = 60
_FEW_VARIANTS = 0.01
_ROWS_OF_A_SETTLED_TAG = 5
_RELATED = 0.03
_ALIKE = 0.1
_VERY_ALIKE = 0.2
_SHORTEST_TYPO = 4
_SHORTEST_SURE_TYPO = 7
_MOST_ROWS_OF_A_TYPO = 2
_RARITY_OF_A_TYPO = 0.1
_SHORTEST_CUT = 3
_MOST_WORDS_CUT = 3
_SIGNS_IN_WORDS = (("++", "plusplus"), ("++", "pp"), ("#", "sharp"), ("&", "and"), (".", "dot"))
# They say what kind of thing a name is, and don't make it another thing.
_KIND_OF_THING = re.compile(r"(?<=..)(?:js|lang|language)$")
_VERB_ENDING = re.compile(r"(?<=...)(?:ing|ed|ment|(?<=iz)ation|ion|e)$")


class Link(NamedTuple):
    """`label` is the one to give up, if the reason tells: the typo, or the shorter name."""

    label: int
    other: int
    reason: str
    is_sure: bool


def find_links(usage: Usage, labels: Iterable[int]) -> list[Link]:
    tags = ((label, usage.names[label]) for label in labels)
    names = {label: name_of_tag(tag) for label, tag in tags if len(tag) <= _LONGEST_NAME}
    links = list(_spellings(names, usage))
    is_tidy = len(links) < _FEW_VARIANTS * len(names)
    # One tag of each spelling stands for the others, so that `vm` doesn't meet two long forms.
    for link in links:
        del names[link.label]
    shortenings = (_initials, _numeronyms, _cut_words, _kinds)
    for finder in (_signs, _word_forms, _typos, *shortenings):
        links += finder(names, usage)
    if is_tidy:
        return [
            link._replace(is_sure=False) if _is_deliberate(link, usage) else link for link in links
        ]
    return links


def _is_deliberate(link: Link, usage: Usage) -> bool:
    """Whoever keeps variants out has let `juice` and `juicing` in on purpose.

    The same goes for `window` and `windows`, if each has its own kind of rows.
    """
    if link.reason == PLURAL and usage.counts[link.label] >= _ROWS_OF_A_SETTLED_TAG:
        return usage.likeness(link.label, link.other) < _RELATED
    return link.reason == WORD_FORM


def _buckets(
    names: dict[int, Name], forms: Callable[[Name], Iterable[Hashable]]
) -> dict[Hashable, list[int]]:
    buckets = defaultdict(list)
    for label, name in names.items():
        for form in forms(name):
            buckets[form].append(label)
    return buckets


def _with_commonest(buckets: Iterable[list[int]], usage: Usage) -> Iterator[tuple[int, int]]:
    """Each tag of a bucket with the commonest one. Of equals, that with the most words leads."""
    for labels in buckets:
        if len(labels) > 1:
            ranks = [(usage.counts[j], len(name_of_tag(usage.names[j]).words)) for j in labels]
            first = labels[ranks.index(max(ranks))]
            yield from ((label, first) for label in labels if label != first)


def _spellings(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """Punctuation, plurals, and British and American spellings."""
    left = dict(names)
    for reason, form in ((PUNCTUATION, "plain"), (PLURAL, "singular"), (BRITISH, "american")):
        buckets = _buckets(left, lambda name: [getattr(name, form)])  # noqa: B023
        for label, other in _with_commonest(buckets.values(), usage):
            # A leading dot makes another name: `.net` isn't `net`.
            dots = {usage.names[j].startswith(".") for j in (label, other)}
            is_sure = len(dots) == 1 or len(names[label].words + names[other].words) > 2
            accents = [accented_letters(usage.names[j]) for j in (label, other)]
            if accents[0] == accents[1]:
                yield Link(label, other, reason, is_sure)
            else:
                # An accent is often left off, but another accent makes another word or language.
                is_sure &= accents[0] <= accents[1] or accents[1] <= accents[0]
                yield Link(label, other, max(reason, ACCENTS, key=REASONS.index), is_sure)
            del left[label]


def _signs(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """A sign that is spelt out, as in `c++` and `cpp`, or words in another order."""
    by_form = _buckets(names, lambda name: [name.singular])
    for label in names:
        for sign, word in _SIGNS_IN_WORDS:
            if sign in (tag := usage.names[label]):
                spelt_out = name_of_tag(tag.replace(sign, f" {word} ").strip()).singular
                others = by_form.get(spelt_out, [])
                yield from (Link(j, label, PUNCTUATION, True) for j in others if j != label)

    by_words = _buckets(names, lambda name: [tuple(sorted(map(singular, name.main_words)))])
    by_words.pop((), None)
    for label, other in _with_commonest(by_words.values(), usage):
        # `image to text` isn't `text to image`, and nor is `chocolate milk` `milk chocolate`.
        is_in_order = names[label].main_words == names[other].main_words
        if is_in_order or not any("to" in names[j].words for j in (label, other)):
            is_sure = is_in_order or usage.likeness(label, other) >= _VERY_ALIKE
            is_sure &= len(names[label].main_words) > 1
            yield Link(label, other, WORD_ORDER, is_sure)


def _word_forms(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """Words with one stem. A stemmer also joins `engine` and `engineering`, so the rows decide."""

    def stems(name: Name) -> set[str]:
        if not (name.plain.isascii() and name.words[-1].isalpha()):
            return set()
        words = [stem(re.sub(r"(?<=\w{4})[eo]rs?$", "ing", word)) for word in name.words]
        return {"".join(words), "".join(map(stem, name.words))}

    for labels in _buckets(names, stems).values():
        for label, other in _pairs(labels):
            pair = names[label], names[other]
            is_phrase = min(len(name.words) for name in pair) > 1
            is_one_verb = len({_verb(name.singular) for name in pair}) == 1
            support = _support(usage, label, other)
            if is_phrase or is_one_verb or support >= _RELATED:
                is_sure = is_phrase or (is_one_verb and support >= _RELATED)
                yield Link(label, other, WORD_FORM, is_sure)


def _verb(word: str) -> str:
    """One form for `tag` and `tagging`, or for `animate`, `animated` and `animation`."""
    bare = _VERB_ENDING.sub("", word)
    return re.sub(r"(.)\1$", r"\1", bare)


def _pairs(labels: list[int]) -> Iterator[tuple[int, int]]:
    if len(labels) <= _LARGEST_BUCKET:
        yield from ((one, other) for one, other in product(labels, labels) if one < other)


def _typos(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """One slip from another tag, in a word that no text uses, on rows that suit the other tag."""
    long_enough = {j: name for j, name in names.items() if len(name.plain) >= _SHORTEST_TYPO}
    buckets = _buckets(long_enough, lambda name: one_letter_less(name.plain))
    pairs = {pair for labels in buckets.values() if len(labels) > 1 for pair in _pairs(labels)}
    for one, two in sorted(pairs):
        for label, other in ((one, two), (two, one)):
            typed, meant = names[label], names[other]
            rows, other_rows = usage.counts[label], usage.counts[other]
            is_rare = rows <= max(_MOST_ROWS_OF_A_TYPO, _RARITY_OF_A_TYPO * other_rows)
            if not is_rare or rows > other_rows or not _is_slip(typed, meant):
                continue
            odd_words = set(typed.words) - set(meant.words)
            if all(map(usage.is_written, odd_words)) or usage.says(label, usage.names[label]):
                continue
            if usage.together(label, other):
                continue
            is_meant = usage.says(label, usage.names[other])
            is_long = len(meant.plain) >= _SHORTEST_SURE_TYPO
            is_exchange = sorted(typed.plain) == sorted(meant.plain)
            is_replaced = len(typed.plain) == len(meant.plain) and not is_exchange
            is_likely = is_long and other_rows > rows
            if is_meant or is_likely:
                is_sure = (is_meant and is_long) or not is_replaced
                yield Link(label, other, TYPO, is_sure and rows <= _MOST_ROWS_OF_A_TYPO)


def _is_slip(typed: Name, meant: Name) -> bool:
    """A first letter, a digit or a letter that is a word of its own is there on purpose."""
    odd_words = set(typed.words) ^ set(meant.words)
    return (
        OSA.distance(typed.plain, meant.plain) == 1
        and typed.plain[0] == meant.plain[0]
        and re.findall(r"[\W\d]", typed.plain) == re.findall(r"[\W\d]", meant.plain)
        and min(map(len, odd_words), default=0) >= _SHORTEST_TYPO - 1
        and max(map(len, odd_words)) >= _SHORTEST_TYPO
        and ord(max(typed.plain)) < 0x2E80  # In Chinese or Japanese, one character is a word.
    )


def _initials(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """`ml` for `machine learning`. Letters fit by chance too, so the rows must bear them out."""

    def initials(name: Name) -> set[str]:
        if len(name.main_words) < 2:
            return set()
        in_digits = [{"to": "2", "for": "4"}.get(word, word) for word in name.words]
        return {
            "".join(word[0] for word in some) for some in (name.words, name.main_words, in_digits)
        }

    long_forms = _buckets(names, initials)
    for label, name in names.items():
        others = long_forms.get(name.plain) or long_forms.get(name.singular) or []
        others = [other for other in others if name.plain not in names[other].words]
        others = sorted(others, key=lambda other: -usage.counts[other])[:_LARGEST_BUCKET]
        if not others or len(name.main_words) > 1:
            continue
        support = {other: _support(usage, label, other) for other in others}
        best = max(others, key=support.__getitem__)
        needed = _VERY_ALIKE if len(name.singular) == 2 else _ALIKE
        if support[best] >= needed / 2 or len(name.singular) > 2:
            yield Link(label, best, ABBREVIATION, support[best] >= needed)


def _support(usage: Usage, label: int, other: int) -> float:
    """How far the rows bear out that two tags mean the same."""
    is_said = usage.says(label, usage.names[other]) or usage.says(other, usage.names[label])
    is_shared = usage.together(label, other) >= min(usage.counts[label], usage.counts[other]) / 2
    return usage.likeness(label, other) + _ALIKE * is_said + _ALIKE * is_shared


def _numeronyms(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """A first and a last letter with the number of those between, as in `i18n`."""
    words = {j: name for j, name in names.items() if len(name.words) == 1 and name.plain.isalpha()}
    long_forms = _buckets(words, lambda n: [f"{n.plain[0]}{len(n.plain) - 2}{n.plain[-1]}"])
    for label, name in names.items():
        if others := long_forms.get(name.plain, [])[:_LARGEST_BUCKET]:
            best = max(others, key=lambda other: _support(usage, label, other))
            is_long = len(name.plain) > len("k8s")
            if (support := _support(usage, label, best)) >= _ALIKE or is_long:
                is_sure = support >= _VERY_ALIKE or (is_long and len(others) == 1)
                yield Link(label, best, ABBREVIATION, is_sure or (is_long and support >= _ALIKE))


def _cut_words(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """Words that are cut short, as in `webdev` and `stats`."""
    by_form = _buckets(names, lambda name: [name.singular])
    for other, name in names.items():
        words = list(map(singular, name.words))
        if len(words) > _MOST_WORDS_CUT or not name.plain.isalpha():
            continue
        for parts in product(*map(_cuts, words)):
            for label in by_form.get("".join(parts), []):
                if label != other and (link := _cut_link(label, other, names, usage)):
                    yield link


def _cut_link(label: int, other: int, names: dict[int, Name], usage: Usage) -> Link | None:
    short, long = names[label], names[other]
    has_same_stems = len(long.words) > 1 and [*map(stem, short.words)] == [*map(stem, long.words)]
    if has_same_stems or _verb(short.singular) == _verb(long.singular):
        return None  # These are word forms.
    if len(long.words) > 1:
        # The starts of two words often spell a third by chance, as in `cont` and `act`.
        first, *_, last = map(singular, long.words)
        has_whole_word = short.singular.endswith(last) or short.singular.startswith(first)
        has_whole_word &= short.singular not in (first, last)
        support = _support(usage, label, other)
        is_sure = support >= _ALIKE or (has_whole_word and len(short.words) == 1)
        return Link(label, other, ABBREVIATION, is_sure) if is_sure or has_whole_word else None
    # `git` isn't short for `github`: what is left over is a word of its own.
    if usage.is_written(long.singular[len(short.singular) :]):
        return None
    is_named = usage.together(label, other) or usage.says(label, usage.names[other])
    keeps_plural = all(name.plain != name.singular for name in (short, long))
    keeps_plural &= short.plain.endswith("s")
    if not (is_named or keeps_plural) or _support(usage, label, other) < _VERY_ALIKE:
        return None
    return Link(label, other, ABBREVIATION, keeps_plural)


def _cuts(word: str) -> list[str]:
    """A word, and its starts. A word that loses just one letter isn't shortened on purpose."""
    ends = range(_SHORTEST_CUT, min(len(word) - 1, 9))
    return [word, *(word[:end] for end in ends)]


def _kinds(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """A name with a word for its kind, as in `vue.js` and `golang`."""
    by_form = _buckets(names, lambda name: [name.plain])
    for other, name in names.items():
        bare = _KIND_OF_THING.sub("", name.plain)
        for label in by_form.get(bare, []) if bare != name.plain else []:
            is_alike = _support(usage, label, other) >= _VERY_ALIKE
            if is_alike or not name.plain.endswith("language"):
                yield Link(label, other, ABBREVIATION, True)
