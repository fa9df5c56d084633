"""Every accepted form of `X`, turned into texts or a float matrix."""

import hashlib
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix
from tagmend.errors import InputError
from tagmend.wording import listed

_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Features:
    values: list[str] | Matrix
    names: list[str] | None = None

    def __len__(self) -> int:
        return len(self.values) if isinstance(self.values, list) else self.values.shape[0]

    def digests(self, rows: Iterable[int] | None = None) -> list[bytes]:
        """A hash of each row, the same whether it is stored dense or sparse.

        Stored decisions are matched by these, so the recipe must never change.
        """
        rows = range(len(self)) if rows is None else rows
        return [hashlib.blake2b(self._content(row), digest_size=16).digest() for row in rows]

    def duplicate_groups(self) -> Array:
        """A number for each row, from 0; rows with the same features share theirs."""
        numbers: dict[bytes, int] = {}
        return np.array([numbers.setdefault(digest, len(numbers)) for digest in self.digests()])

    def _content(self, row: int) -> bytes:
        values = self.values
        if isinstance(values, list):
            # Saving a file again may change its white space and how accents are composed.
            text = unicodedata.normalize("NFC", " ".join(values[row].split()))
            return text.encode("utf-8", errors="replace")
        if isinstance(values, np.ndarray):
            columns = np.flatnonzero(values[row])
            numbers = values[row, columns]
        else:
            span = slice(values.indptr[row], values.indptr[row + 1])
            columns, numbers = values.indices[span], values.data[span]
        return bytes(columns.astype("<i4").tobytes() + numbers.astype("<f4").tobytes())


def joined_texts(columns: Sequence[Sequence[str]]) -> list[str]:
    return ["\n".join(part for part in parts if part) for parts in zip(*columns, strict=True)]


def as_features(X: Any) -> Features:
    """Read strings, a dense array, a sparse matrix or a data frame."""
    if isinstance(X, str | bytes):
        raise InputError(
            "X is one string. Pass a list of texts, or open a file with tagmend.read(path)."
        )
    if sp.issparse(X):
        return Features(_checked_numbers(X))
    if hasattr(X, "columns"):
        return _from_frame(X)
    if hasattr(X, "to_list"):
        X = X.to_list()
    elif hasattr(X, "__array__"):
        X = np.asarray(X)
        is_text_column = X.ndim == 2 and X.shape[1] == 1 and X.dtype.kind in "OUT"
        X = X[:, 0] if is_text_column and _holds_text(X[:, 0]) else X
    elif isinstance(X, Iterable):
        X = list(X)
    if isinstance(X, list | np.ndarray) and _holds_text(X):
        return Features(_checked_texts(X))
    return Features(_checked_numbers(X))


def _from_frame(frame: Any) -> Features:
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        raise InputError("X repeats a column name. Give every column a name of its own.")
    columns = dict(zip(names, (frame[name].to_numpy() for name in frame.columns), strict=True))
    texts = [name for name, column in columns.items() if _holds_text(column)]
    if not texts:
        return Features(_checked_numbers(frame.to_numpy()), names)
    if len(texts) < len(names):
        raise InputError(
            f"X mixes text columns ({listed(texts)}) with others. "
            "Pass the text columns alone, or the numeric ones alone."
        )
    return Features(joined_texts([_checked_texts(c) for c in columns.values()]), names)


def _holds_text(values: Sequence[Any] | Array) -> bool:
    if isinstance(values, np.ndarray) and (values.ndim != 1 or values.dtype.kind not in "OUT"):
        return False
    return any(isinstance(value, str) for value in values)


def _checked_texts(values: Iterable[Any]) -> list[str]:
    texts = []
    for row, value in enumerate(values):
        if not isinstance(value, str) and str(value) not in ("None", "nan", "<NA>"):
            raise InputError(f"X[{row}] is {value!r}, among texts. Make every row a string.")
        texts.append(str(value) if isinstance(value, str) else "")
    return texts


def _checked_numbers(X: Any) -> Matrix:
    from sklearn.utils import check_array  # Slow to import, and reading a file doesn't need it.

    try:
        matrix = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(f"X must be texts, or rows of numbers. {error}") from None
    if sp.issparse(matrix):
        matrix = sp.csr_matrix(matrix, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if not (np.abs(matrix.data if sp.issparse(matrix) else matrix) <= _LARGEST).all():
        cells = sp.coo_matrix(matrix)
        first = np.flatnonzero(~(np.abs(cells.data) <= _LARGEST))[0]
        raise InputError(
            f"X[{cells.row[first]}, {cells.col[first]}] is {cells.data[first]}. Features can't be "
            "NaN, infinite or beyond 3e38: fill those cells in, or drop the column."
        )
    return matrix
