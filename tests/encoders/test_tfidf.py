import re
from collections import Counter

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from tagmend.encoders.counting import count_words
from tagmend.encoders.tfidf import Tfidf
from tagmend.encoders.tokens import grams, words


def test_similarities_equal_scikit_learns(tickets):
    old, new = tickets.X[:100], [*tickets.X[100:130], "", "unheardof refunding"]
    analyzers = (words, lambda text: [gram for word in words(text) for gram in grams(word)])
    parts = [TfidfVectorizer(analyzer=a, sublinear_tf=True, min_df=2).fit(old) for a in analyzers]

    def reference(texts):
        return normalize(sp.hstack([part.transform(texts) for part in parts]))

    fitted, rows = Tfidf.fit_transform(old)
    np.testing.assert_allclose(
        (fitted.transform(new) @ rows.T).toarray(),
        (reference(new) @ reference(old).T).toarray(),
        atol=1e-5,
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Can't log_in!", ["can", "log_in", "!"]),
        ("Größe 😀", ["grösse", "😀"]),
        ("किताब पढ़ो", ["किताब", "पढ़ो"]),
        ("ok退款了", ["ok", "退", "款", "了", "退款", "款了", "退款了"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@given(st.lists(st.text(st.characters(max_codepoint=127), max_size=30), max_size=5))
def test_ascii_words_are_those_of_the_plain_pattern(texts):
    expected = [re.findall(r"\w\w+|[?!]", text.lower()) for text in texts]
    assert list(map(words, texts)) == expected
    counts = count_words(texts)
    for row, listed in zip(counts.matrix.toarray(), expected, strict=True):
        assert Counter(dict(zip(counts.terms, row, strict=True))) == Counter(listed)
