"""Copies are found as an exact count of the shared words and pairs would find them."""

import random
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from tagmend.data.features import Features
from tagmend.data.fingerprints import Fingerprints


def shared(one, other):
    first, second = ({*words, *pairwise(words)} for words in (one, other))
    return len(first & second) / len(first | second)


def test_texts_are_copies_by_the_share_of_their_words_and_pairs():
    draw = random.Random(0)
    known = [[f"w{draw.randrange(3000)}" for _ in range(draw.randint(10, 200))] for _ in range(600)]
    rates = [draw.uniform(0, 0.5) for _ in known]
    edited = [
        [f"x{draw.randrange(3000)}" if draw.random() < rate else word for word in words]
        for words, rate in zip(known, rates, strict=True)
    ]
    prints = Fingerprints.of(Features([" ".join(words) for words in known]))
    copies = prints.copies_among(Features([" ".join(words) for words in edited]))
    shares = np.array(list(map(shared, known, edited)))
    assert (copies.of == np.arange(600))[shares > 0.85].mean() > 0.99
    assert (copies.of == -1)[shares < 0.5].mean() > 0.99
    assert copies.is_exact.tolist() == [a == b for a, b in zip(known, edited, strict=True)]


def test_case_and_punctuation_make_near_copies_and_empty_texts_none():
    prints = Fingerprints.of(Features(["", "My parcel is late", "荷物がまだ届いていません"]))
    copies = prints.copies_among(Features(["", "my parcel is LATE!", "荷物がまだ届いていませんよ"]))
    assert copies.of.tolist() == [-1, 1, 2]
    assert not copies.is_exact.any()


def test_numbers_that_were_saved_with_fewer_digits_are_near_copies():
    values = np.random.default_rng(0).normal(size=(200, 40))
    prints = Fingerprints.of(Features(values[:100]))
    copies = prints.copies_among(Features(sp.csr_matrix(values.round(5))))
    assert (copies.of[:100] == np.arange(100)).mean() > 0.95
    assert (copies.of[100:] == -1).all()
