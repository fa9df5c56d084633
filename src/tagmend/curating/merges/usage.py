"""What the rows say of two tags: whether they go to like rows, and whether a text has a name."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from functools import cached_property, lru_cache

import numpy as np

from tagmend.arrays import Sparse, column_sums, row_entries
from tagmend.curating.names import name_of_tag, singular, without_accents

# These keep the work for a tag the same, however large the data is.
_ROWS_OF_A_TAG = 20
_ROWS_FOR_WORD_COUNTS = 2000
_CHARACTERS_OF_A_ROW = 3000
_LEAST_ROOM = 0.1
_ROWS_OF_A_CHILD = 3
_ABOVE_CHANCE = 0.02
_WORD = re.compile(r"[^\W_]+")

Profile = dict[str | int, float]


class Usage:
    """Only the rows of the tags that it is asked about are read. `texts` may be None."""

    def __init__(self, Y: Sparse, names: list[str], texts: list[str] | None) -> None:
        self.names = names
        self.counts: list[int] = column_sums(Y).astype(int).tolist()
        self._by_row = Y.tocsr()
        self._by_label = Y.tocsc()
        self._texts = texts
        self._like_the_whole: dict[int, float] = {}
        self._profiles: dict[int, Profile] = {}

    def together(self, one: int, other: int) -> int:
        """How many rows have both tags."""
        rows = row_entries(self._by_label, one), row_entries(self._by_label, other)
        return len(np.intersect1d(*rows, assume_unique=True))

    def says(self, label: int, name: str) -> bool:
        """Whether a text of the label's rows holds the name."""
        form = name_of_tag(name)
        phrases = {" ".join(map(singular, form.words)), form.singular}
        texts = (f" {' '.join(self._words(row))} " for row in self._rows(label))
        return any(f" {phrase} " in text for text in texts for phrase in phrases)

    def is_written(self, word: str) -> bool:
        """Whether the texts use a word, which a misspelling they hardly do."""
        return singular(word) in self._rows_with_word

    def likeness(self, one: int, other: int) -> float:
        """How alike the words and other tags of two labels' rows are: 0 by chance, and up to 1."""
        first = self._profile(one)
        second = self._profile(other)
        # The names' own words would make any two look-alikes seem alike.
        own = {singular(word) for j in (one, other) for word in name_of_tag(self.names[j]).words}
        cosine = _product(first, second, own)
        # Common tags are on all kinds of rows, so both resemble the whole, and so each other.
        by_chance = self._like_the_whole[one] * self._like_the_whole[other]
        return (cosine - by_chance) / max(1 - by_chance, _LEAST_ROOM)

    def is_child(self, label: int, parent: int) -> bool:
        """Whether a tag mostly comes with a far commoner one."""
        rows = self.counts[label]
        is_rarer = _ROWS_OF_A_CHILD <= rows < self.counts[parent] / 2
        return is_rarer and self.together(label, parent) > rows / 2

    def are_interchangeable(self, one: int, other: int) -> bool:
        """Whether the rows allow that two tags with unrelated names mean the same."""
        is_nested = self.is_child(one, other) or self.is_child(other, one)
        return not is_nested and self.likeness(one, other) >= _ABOVE_CHANCE

    def _rows(self, label: int) -> list[int]:
        rows = row_entries(self._by_label, label)
        return rows[:: math.ceil(len(rows) / _ROWS_OF_A_TAG) or 1].tolist()

    def _words(self, row: int) -> list[str]:
        return [] if self._texts is None else _words_in(self._texts[row][:_CHARACTERS_OF_A_ROW])

    @cached_property
    def _sample(self) -> range:
        n_rows = self._by_row.shape[0]
        return range(0, n_rows, math.ceil(n_rows / _ROWS_FOR_WORD_COUNTS) or 1)

    @cached_property
    def _rows_with_word(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row in self._sample:
            for word in set(self._words(row)):
                rows[word].append(row)
        return dict(rows)

    @cached_property
    def _whole(self) -> Profile:
        return self._profile_of_rows(self._sample, None)

    def _profile(self, label: int) -> Profile:
        if label not in self._profiles:
            self._profiles[label] = self._profile_of_rows(self._rows(label), label)
            self._like_the_whole[label] = _product(self._profiles[label], self._whole)
        return self._profiles[label]

    def _profile_of_rows(self, rows: Sequence[int], label: int | None) -> Profile:
        """Words and tags other than `label` count half each, and both by their rarity."""
        words = Counter(word for row in rows for word in set(self._words(row)))
        tags = Counter(tag for row in rows for tag in row_entries(self._by_row, row).tolist())
        del tags[label]
        n_rows = 1 + len(self._sample)
        by_word: Profile = {
            word: count * math.log(n_rows / len(self._rows_with_word.get(word, [word])))
            for word, count in words.items()
        }
        by_tag: Profile = {
            tag: count * math.log((1 + self._by_row.shape[0]) / self.counts[tag])
            for tag, count in tags.items()
        }
        return _unit(_unit(by_word) | _unit(by_tag))


@lru_cache(2 * _ROWS_FOR_WORD_COUNTS)  # A review asks again after each change of the tags.
def _words_in(text: str) -> list[str]:
    return list(map(singular, _WORD.findall(without_accents(text).casefold())))


def _product(one: Profile, other: Profile, without: Container[str | int] = ()) -> float:
    small, large = sorted((one, other), key=len)
    return sum(value * large.get(key, 0) for key, value in small.items() if key not in without)


def _unit(profile: Profile) -> Profile:
    length = math.hypot(*profile.values())
    return {key: value / length for key, value in profile.items()} if length else {}
