"""Finds other spellings of a name: punctuation, plurals, word forms and typos."""

import re
from collections.abc import Callable, Iterable, Iterator

from rapidfuzz.distance import OSA

from tagmend.curating.merges.links import (
    ACCENTS,
    BRITISH,
    PLURAL,
    PUNCTUATION,
    REASONS,
    RELATED,
    TYPO,
    WORD_FORM,
    WORD_ORDER,
    Link,
    in_buckets,
    pairs_among,
    support_for,
)
from tagmend.curating.merges.usage import Usage
from tagmend.curating.names import (
    Name,
    accented_letters,
    name_of_tag,
    one_letter_less,
    singular,
    stem,
    verb_of,
)

_SHORTEST_TYPO = 4
_SHORTEST_SURE_TYPO = 7
_MOST_ROWS_OF_A_TYPO = 2
_RARITY_OF_A_TYPO = 0.1
_SIGNS_IN_WORDS = (("++", "plusplus"), ("++", "pp"), ("#", "sharp"), ("&", "and"), (".", "dot"))
_ACRONYM = re.compile("[A-Z]{2,5}")
_SMALL_WORDS = ("and", "of", "the")


def spelling_links(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """Punctuation, plurals, and British and American spellings."""
    left = dict(names)
    ever_looser: dict[str, Callable[[Name], list[str]]] = {
        PUNCTUATION: lambda name: [name.plain],
        PLURAL: lambda name: [name.singular],
        BRITISH: lambda name: [name.american],
    }
    for reason, forms in ever_looser.items():
        buckets = in_buckets(left, forms)
        for label, other in _with_commonest(buckets.values(), usage):
            # A leading dot makes another name: `.net` isn't `net`.
            dots = {usage.names[j].startswith(".") for j in (label, other)}
            is_sure = len(dots) == 1 or len(names[label].words + names[other].words) > 2
            if reason == PLURAL:  # The S of `OGRS` stands for a word.
                is_sure &= not all(_ACRONYM.fullmatch(usage.names[j]) for j in (label, other))
            accents = [accented_letters(usage.names[j]) for j in (label, other)]
            if accents[0] == accents[1]:
                yield Link(label, other, reason, is_sure)
            else:
                # An accent is often left off, but another accent makes another word or language.
                is_sure &= accents[0] <= accents[1] or accents[1] <= accents[0]
                yield Link(label, other, max(reason, ACCENTS, key=REASONS.index), is_sure)
            del left[label]


def sign_links(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """A sign that is spelt out, as in `c++` and `cpp`, or words in another order."""
    by_form = in_buckets(names, lambda name: [name.singular])
    for label in names:
        for sign, word in _SIGNS_IN_WORDS:
            if sign in (tag := usage.names[label]):
                spelt_out = name_of_tag(tag.replace(sign, f" {word} ").strip()).singular
                others = by_form.get(spelt_out, [])
                yield from (Link(j, label, PUNCTUATION, True) for j in others if j != label)

    by_words = in_buckets(names, lambda name: [tuple(sorted(map(singular, name.main_words)))])
    by_words.pop((), None)
    for label, other in _with_commonest(by_words.values(), usage):
        # `the` is left out freely, but `for kids` isn't `with kids`, and the order may matter.
        bare = [[w for w in names[j].words if w not in _SMALL_WORDS] for j in (label, other)]
        if bare[0] == bare[1] and len(bare[0]) > 1:
            yield Link(label, other, PUNCTUATION, True)
        elif not any("to" in words for words in bare):  # As in `image to text`.
            yield Link(label, other, WORD_ORDER, False)


def _with_commonest(buckets: Iterable[list[int]], usage: Usage) -> Iterator[tuple[int, int]]:
    """Each tag of a bucket with the commonest one. Of equals, that with the most words leads."""
    for labels in buckets:
        if len(labels) > 1:
            ranks = [(usage.counts[j], len(name_of_tag(usage.names[j]).words)) for j in labels]
            first = labels[ranks.index(max(ranks))]
            yield from ((label, first) for label in labels if label != first)


def word_form_links(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """Words with one stem. A stemmer also joins `engine` and `engineering`, so the rows decide."""

    def stems(name: Name) -> set[str]:
        if not (name.plain.isascii() and name.words[-1].isalpha()):
            return set()
        words = [stem(re.sub(r"(?<=\w{4})[eo]rs?$", "ing", word)) for word in name.words]
        return {"".join(words), "".join(map(stem, name.words))}

    for labels in in_buckets(names, stems).values():
        for label, other in pairs_among(labels):
            pair = names[label], names[other]
            is_phrase = min(len(name.words) for name in pair) > 1
            verbs = {"".join(verb_of(singular(word)) for word in name.words) for name in pair}
            # A last e alone makes another word: `local` and `locale`.
            endings_differ = len({name.singular.removesuffix("e") for name in pair}) > 1
            is_one_verb = len(verbs) == 1 and endings_differ
            is_supported = usage.likeness(label, other) > 0
            is_supported = is_supported and support_for(usage, label, other) >= RELATED
            # More words leave less room for another meaning, and so does an ending such as -ing.
            n_signs = is_phrase + is_one_verb + is_supported
            if n_signs:
                yield Link(label, other, WORD_FORM, n_signs >= 2)


def typo_links(names: dict[int, Name], usage: Usage) -> Iterator[Link]:
    """One slip from another tag, in a word that no text uses, on rows that suit the other tag."""
    long_enough = {j: name for j, name in names.items() if len(name.plain) >= _SHORTEST_TYPO}
    buckets = in_buckets(long_enough, lambda name: one_letter_less(name.plain))
    pairs = {pair for labels in buckets.values() if len(labels) > 1 for pair in pairs_among(labels)}
    for one, two in sorted(pairs):
        for label, other in ((one, two), (two, one)):
            typed = names[label]
            meant = names[other]
            rows = usage.counts[label]
            other_rows = usage.counts[other]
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
