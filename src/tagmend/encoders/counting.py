"""How often each word occurs in each text. A fit counts once, and all its steps share that."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Sparse
from tagmend.encoders.prose import Prose
from tagmend.encoders.tokens import grams, is_word, pieces


class Counts(NamedTuple):
    matrix: Sparse  # (texts, terms)
    terms: list[str]
    prose: Prose | None = None  # How the texts were weighted, and so how later ones must be.


def count_words(texts: Iterable[str], prose: Prose | None = None) -> Counts:
    if prose is not None:
        texts = map(prose.weighted, texts)
    matrix, terms, _ = _count(map(pieces, texts))
    kept = [column for column, term in enumerate(terms) if is_word(term)]
    return Counts(matrix[:, kept], [terms[column] for column in kept], prose)


def count_grams(word_counts: Counts) -> Counts:
    """Each distinct word is cut up once; a product then gives every row's counts."""
    of_words = _count(map(grams, word_counts.terms))
    return Counts(word_counts.matrix @ of_words.matrix, of_words.terms)


def _count(rows: Iterable[list[str]]) -> Counts:
    column_of: defaultdict[str, int] = defaultdict(count().__next__)
    columns = array("i")
    ends = [0]
    for terms in rows:
        columns.extend(map(column_of.__getitem__, terms))
        ends.append(len(columns))
    ones = np.ones(len(columns), np.float32)
    counts = sp.csr_matrix((ones, np.array(columns), ends), shape=(len(ends) - 1, len(column_of)))
    counts.sum_duplicates()
    return Counts(counts, list(column_of))
