"""Every accepted form of `X`, turned into texts or a float matrix."""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix
from tagmend.data.missing import is_missing
from tagmend.data.pictures import Picture
from tagmend.errors import InputError

_LARGEST = float(np.finfo(np.float32).max)


class JoinedText(str):
    """A row's cells as one text, which remembers them, so that a view can tell them apart."""

    __slots__ = ("columns", "parts")
    columns: tuple[str, ...]
    parts: tuple[str, ...]


class TextWithPicture(JoinedText):
    """A row's text, which may be empty, and its picture. It goes wherever a text can."""

    __slots__ = ("picture",)
    picture: Picture


@dataclass(frozen=True)
class Features:
    values: list[str] | Matrix
    names: list[str] | None = None
    categorical: tuple[int, ...] = ()  # Columns whose numbers stand for categories.

    def __len__(self) -> int:
        return len(self.values) if isinstance(self.values, list) else self.values.shape[0]

    def take(self, rows: slice | Sequence[int] | Array) -> "Features":
        """Some of the rows, given as a slice or by their positions."""
        values = self.values
        if isinstance(rows, slice):
            return replace(self, values=values[rows])
        if isinstance(values, list):
            return replace(self, values=[values[row] for row in rows])
        return replace(self, values=values[np.asarray(rows, np.int64)])

    def digests(self, rows: Iterable[int] | None = None, *, by_path: bool = False) -> list[bytes]:
        """A hash of each row, the same whether it is stored dense or sparse.

        With `by_path`, a picture is known by its path, and its file isn't needed.
        Stored decisions are matched by these, so the recipe must never change.
        """
        if by_path and has_pictures(self.values):
            return self._hashed(range(len(self)) if rows is None else rows, by_path)
        if rows is None:
            return list(self._digests)
        return [self._digests[r] for r in rows] if "_digests" in vars(self) else self._hashed(rows)

    def duplicate_groups(self) -> Array:
        """A number for each row, from 0; rows with the same features share theirs."""
        numbers: dict[bytes, int] = {}
        return np.array([numbers.setdefault(key, len(numbers)) for key in self._digests])

    @cached_property
    def _digests(self) -> list[bytes]:
        """An audit asks for them at several steps."""
        return self._hashed(range(len(self)))

    def _hashed(self, rows: Iterable[int], by_path: bool = False) -> list[bytes]:
        contents = self._contents(rows, by_path)
        return [hashlib.blake2b(content, digest_size=16).digest() for content in contents]

    def _contents(self, rows: Iterable[int], by_path: bool = False) -> Iterator[bytes]:
        values = self.values
        if isinstance(values, list):
            # Saving a file again may change its white space and how accents are composed.
            for row in rows:
                text = unicodedata.normalize("NFC", " ".join(values[row].split()))
                if isinstance(own := values[row], TextWithPicture):
                    text += "\0" + ((not by_path and own.picture.digest) or own.picture.name)
                yield text.encode("utf-8", "replace")
            return
        for row in rows:
            if isinstance(values, np.ndarray):
                columns = np.flatnonzero(values[row])
                numbers = values[row, columns]
            else:
                span = slice(values.indptr[row], values.indptr[row + 1])
                columns, numbers = values.indices[span], values.data[span]
            yield columns.astype("<i4").tobytes() + numbers.astype("<f4").tobytes()


def joined_texts(columns: Mapping[str, list[str]]) -> list[str]:
    names, texts = tuple(columns), list[str]()
    if len(names) == 1:
        return columns[names[0]]
    for parts in zip(*columns.values(), strict=True):
        text = JoinedText("\n".join(filter(None, parts)))
        text.columns, text.parts = names, parts
        texts.append(text)
    return texts


def with_pictures(texts: Features, pictures: list[Picture]) -> Features:
    rows, columns = list[str](), tuple(texts.names or ())
    for text, picture in zip(texts.values, pictures, strict=True):
        row = TextWithPicture(text)
        row.columns, row.picture = columns, picture
        row.parts = text.parts if isinstance(text, JoinedText) else (text,) * len(columns)
        rows.append(row)
    return Features(rows, texts.names)


def has_pictures(values: object) -> bool:
    return isinstance(values, list) and bool(values) and isinstance(values[0], TextWithPicture)


def pictures_in(values: Any) -> list[Picture]:
    """One for each row, or none at all."""
    if not has_pictures(values):
        return []
    if not all(isinstance(row, TextWithPicture) for row in values):
        raise InputError("X mixes rows that have pictures with plain texts. Read them as one file.")
    return [row.picture for row in values]


def caption_of(text: str) -> str:
    """What stands for a row in a list: its text, or else the path of its picture."""
    return text.picture.name if isinstance(text, TextWithPicture) and not text.strip() else text


def float_matrix(values: Matrix) -> Matrix:
    """A float64 array in C order, or a CSR matrix that stores each nonzero cell once."""
    if not sp.issparse(values):
        return np.ascontiguousarray(values, dtype=np.float64)
    matrix = sp.csr_matrix(values, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def first_unusable(matrix: Matrix) -> tuple[int, int, float] | None:
    """The row, column and value of the first cell that is NaN, infinite or too large."""
    if (np.abs(matrix.data if sp.issparse(matrix) else matrix) <= _LARGEST).all():
        return None
    cells = sp.coo_matrix(matrix)
    first = np.flatnonzero(~(np.abs(cells.data) <= _LARGEST))[0]
    return int(cells.row[first]), int(cells.col[first]), float(cells.data[first])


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
    texts = {name: _checked_texts(c) for name, c in columns.items() if _holds_text(c)}
    if not texts:
        return Features(_checked_numbers(frame.to_numpy()), names)
    for name in columns.keys() - texts.keys():
        texts[name] = ["" if is_missing(cell) else str(cell) for cell in columns[name]]
    return Features(joined_texts({name: texts[name] for name in names}), names)


def _holds_text(values: Sequence[Any] | Array) -> bool:
    if isinstance(values, np.ndarray) and (values.ndim != 1 or values.dtype.kind not in "OUT"):
        return False
    return any(isinstance(value, str) for value in values)


def _checked_texts(values: Iterable[Any]) -> list[str]:
    texts = []
    for row, value in enumerate(values):
        if not isinstance(value, str) and not is_missing(value):
            raise InputError(f"X[{row}] is {value!r}, among texts. Make every row a string.")
        text = value if isinstance(value, str) else ""
        texts.append(text if isinstance(text, JoinedText) else str(text))
    return texts


def _checked_numbers(X: Any) -> Matrix:
    from sklearn.utils import check_array  # Slow to import, and reading a file doesn't need it.

    try:
        matrix = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    except ValueError as error:
        raise InputError(f"X must be texts, or rows of numbers. {error}") from None
    matrix = float_matrix(matrix)
    if unusable := first_unusable(matrix):
        row, column, value = unusable
        raise InputError(
            f"X[{row}, {column}] is {value}. Features can't be NaN, infinite or beyond 3e38: "
            "fill those cells in, or drop the column."
        )
    return matrix
