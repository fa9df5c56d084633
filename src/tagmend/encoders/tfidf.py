"""TF-IDF of words and, where there is little text, of their character 4-grams."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, normalize
from tagmend.encoders.counting import Counts, count_grams, count_words
from tagmend.encoders.fields import Fields
from tagmend.encoders.prose import Prose
from tagmend.storage import State

# The 4-grams take four times the work of the words, and add less the more text there is.
_MOST_WORDS_FOR_GRAMS = 300_000
_MOST_TERMS = 200_000


@dataclass(frozen=True)
class _Vocabulary:
    terms: list[str]
    idf: Array

    @classmethod
    def fit(cls, counted: Counts) -> Self:
        """The terms that occur in two rows or more."""
        counts, terms, _ = counted
        rows_with = np.bincount(counts.indices, minlength=len(terms))
        commonest = np.argsort(-rows_with, kind="stable")[:_MOST_TERMS]
        kept = commonest[rows_with[commonest] >= 2]
        idf = np.log((1 + counts.shape[0]) / (1 + rows_with[kept])) + 1
        return cls([terms[column] for column in kept.tolist()], idf.astype(np.float32))

    def weigh(self, counted: Counts) -> Sparse:
        """Unit-length rows in this vocabulary."""
        counts, terms, _ = counted
        targets = np.fromiter(map(self._columns.get, terms, repeat(-1)), np.int32, len(terms))
        columns = targets[counts.indices]
        known = columns >= 0
        starts = np.append(0, np.cumsum(known))[counts.indptr]
        shape = counts.shape[0], len(self.terms)
        weights = sp.csr_matrix((counts.data[known], columns[known], starts), shape)
        weights = weights.tocsc().tocsr()  # It sorts the indices in a third of the time.
        weights.data = (1 + np.log(weights.data)) * self.idf[weights.indices]
        return normalize(weights, copy=False) if weights.nnz else weights

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms)}


@dataclass(frozen=True)
class Tfidf:
    """Words and 4-grams each make up half of a row's squared length."""

    words: _Vocabulary
    grams: _Vocabulary | None
    fields: Fields | None = None  # Their columns come after those of the words and 4-grams.
    prose: Prose | None = None

    @classmethod
    def fit_transform(
        cls, texts: Sequence[str], counts: Counts | None = None
    ) -> tuple[Self, Sparse]:
        """`counts` are those of the texts' words, if the caller has them."""
        fields = Fields.fit(texts)
        prose = None if counts is None else counts.prose
        if fields:
            counts = count_words(fields.prose(texts), prose)
        elif counts is None:
            counts = count_words(texts)
        grams = count_grams(counts) if counts.matrix.nnz <= _MOST_WORDS_FOR_GRAMS else None
        fitted = cls(_Vocabulary.fit(counts), grams and _Vocabulary.fit(grams), fields, prose)
        rows = fitted._weigh(counts, grams)
        return fitted, fields.appended(rows, texts) if fields else rows

    def transform(self, values: Sequence[str]) -> Sparse:
        fields = self.fields
        rows = self._weigh(count_words(fields.prose(values) if fields else values, self.prose))
        return fields.appended(rows, values) if fields else rows

    def of_prose(self, values: Sequence[str]) -> Sparse:
        """The first columns of `transform`, for texts that have no other fields."""
        return self._weigh(count_words(values, self.prose))

    def to_state(self) -> State:
        parts = {"words": self.words, "grams": self.grams}
        state = {
            name: part and {"terms": part.terms, "idf": part.idf} for name, part in parts.items()
        }
        return state | {
            "fields": self.fields and self.fields.to_state(),
            "prose": self.prose and self.prose.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        of_grams = state["grams"] and _Vocabulary(**state["grams"])
        fields = Fields.from_state(state["fields"]) if state.get("fields") else None
        prose = Prose.from_state(state.get("prose"))
        return cls(_Vocabulary(**state["words"]), of_grams, fields, prose)

    def _weigh(self, counts: Counts, grams: Counts | None = None) -> Sparse:
        rows = self.words.weigh(counts)
        if self.grams is None:
            return rows
        both = sp.hstack([rows, self.grams.weigh(grams or count_grams(counts))], format="csr")
        return normalize(both, copy=False) if both.nnz else both


def weighted_words(counts: Counts) -> tuple[Tfidf, Sparse]:
    """TF-IDF of the words alone, and its rows."""
    vocabulary = _Vocabulary.fit(counts)
    return Tfidf(vocabulary, None, prose=counts.prose), vocabulary.weigh(counts)
