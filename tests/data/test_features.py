import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

from tagmend import InputError
from tagmend.data.features import as_features

TEXTS = ["one", None, "three"]


@pytest.mark.parametrize(
    "X",
    [
        TEXTS,
        iter(TEXTS),
        np.array(TEXTS)[:, None],
        pd.Series(TEXTS, index=[9, 8, 7]),
        pl.Series(TEXTS),
        pd.DataFrame({"t": TEXTS}),
        pl.DataFrame({"t": TEXTS}),
    ],
)
def test_texts_in_any_container(X):
    assert as_features(X).values == ["one", "", "three"]


def test_text_columns_are_joined():
    assert as_features(pl.DataFrame({"a": ["x", None], "b": ["y", "z"]})).values == ["x\ny", "z"]


def test_dense_and_sparse_rows_hash_alike():
    X = np.array([[0, 1.5], [2, 0], [-0.0, 1.5]])
    assert as_features(X).digests() == as_features(sp.csc_matrix(X)).digests()
    assert as_features(X).duplicate_groups().tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.array([[1, 2], [3, np.nan]]), r"X\[1, 1\] is nan"),
        (sp.csr_matrix([[0, np.inf]]), r"X\[0, 1\] is inf"),
        (["a", 3], r"X\[1\] is 3"),
        ([1, 2, 3], "rows of numbers"),
        ("data.csv", "tagmend.read"),
    ],
)
def test_refusals(X, message):
    with pytest.raises(InputError, match=message):
        as_features(X)
