"""Numeric and categorical columns beside a text, as further columns of the text's view."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix
from tagmend.data.features import JoinedText
from tagmend.data.numbers import number_in
from tagmend.encoders.scaling import Scaling
from tagmend.errors import InputError, warn
from tagmend.storage import State
from tagmend.wording import listed, shortened

_MOST_CATEGORIES = 200
_MOST_WORDS_IN_A_CATEGORY = 4
_ROWS_A_CATEGORY = 4
_SHARE = 0.25  # Of a row's squared length; the rest is the text's.
_NO_VALUE = ("", "?", "na", "n/a", "nan", "null")


@dataclass(frozen=True)
class Fields:
    """Each column's kind is settled in fitting, so that a single new row is read alike."""

    texts: list[str]
    numbers: list[str]
    categories: dict[str, list[str]]
    scaling: Scaling | None

    @classmethod
    def fit(cls, values: Sequence[str]) -> Self | None:
        """None unless the texts are joined from columns, of which some aren't text."""
        names = values[0].columns if isinstance(values[0], JoinedText) else ()
        texts = []
        numbers = []
        categories = {}
        for name in names:
            cells = Counter(map(_plain, _column(values, name)))
            filled = [cell for cell in cells if cell not in _NO_VALUE]
            if filled and all(np.isfinite(number_in(cell)) for cell in filled):
                numbers.append(name)
            elif _are_categories(cells):
                categories[name] = sorted(cells.keys() - {""})
            else:
                texts.append(name)
        if not numbers and not categories:
            return None
        scaling = Scaling.standard(_numbers(values, numbers)) if numbers else None
        return cls(texts, numbers, categories, scaling)

    def prose(self, values: Sequence[str]) -> list[str]:
        if not any(isinstance(text, JoinedText) for text in values):
            lacking = listed([*self.numbers, *self.categories])
            warn(f"The model was fitted on texts with the columns {lacking}, and gets none here.")
            return list(values)
        columns = [_column(values, name) for name in self.texts] or [[""] * len(values)]
        return ["\n".join(filter(None, parts)) for parts in zip(*columns, strict=True)]

    def appended(self, rows: Matrix, values: Sequence[str]) -> Matrix:
        """`rows`, the view of the prose, with the other columns after its own."""
        parts = []
        if self.scaling is not None:
            numbers = _numbers(values, self.numbers)
            filled = np.where(np.isnan(numbers), np.asarray(self.scaling.centre), numbers)
            parts.append(sp.csr_matrix(self.scaling.transform(filled) * len(self.numbers) ** 0.5))
        for name, levels in self.categories.items():
            position = {level: column for column, level in enumerate(levels)}
            columns = np.array([position.get(_plain(cell), -1) for cell in _column(values, name)])
            known = np.flatnonzero(columns >= 0)
            entries = np.ones(len(known)), (known, columns[known])
            parts.append(sp.csr_matrix(entries, shape=(len(values), len(levels))))
        share = _SHARE if self.texts else 1.0
        fields = sp.hstack(parts) * (share / (len(self.numbers) + len(self.categories))) ** 0.5
        rows = rows * (1 - share) ** 0.5
        if isinstance(rows, np.ndarray):
            return np.hstack([rows, fields.toarray()], dtype=np.float32)
        return sp.hstack([rows, fields], format="csr", dtype=np.float32)

    def column_names(self) -> list[str]:
        """The field behind each column that `appended` adds."""
        return self.numbers + [name for name, levels in self.categories.items() for _ in levels]

    def to_state(self) -> State:
        # The categories are listed, since a column's name can be anything and so is no safe key.
        return {
            "texts": self.texts,
            "numbers": self.numbers,
            "categories": [[name, levels] for name, levels in self.categories.items()],
            "scaling": self.scaling and self.scaling.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        scaling = state["scaling"] and Scaling.from_state(state["scaling"])
        return cls(state["texts"], state["numbers"], dict(state["categories"]), scaling)


def _are_categories(cells: Counter[str]) -> bool:
    few = 1 < len(cells) <= min(_MOST_CATEGORIES, cells.total() / _ROWS_A_CATEGORY)
    return few and all(len(cell.split()) <= _MOST_WORDS_IN_A_CATEGORY for cell in cells)


def _plain(cell: str) -> str:
    """Alike whether a file or a data frame spelled it."""
    return cell.strip().casefold().removesuffix(".0")


def _column(values: Sequence[str], name: str) -> list[str]:
    """Empty for a plain text."""
    try:
        return [t.parts[t.columns.index(name)] if isinstance(t, JoinedText) else "" for t in values]
    except ValueError:
        raise InputError(
            f"The data lacks {name!r}, one of the columns that the model was fitted on. Add it."
        ) from None


def _numbers(values: Sequence[str], names: list[str]) -> Array:
    """NaN where a cell is empty."""
    matrix = np.empty((len(values), len(names)))
    for index, name in enumerate(names):
        cells = _column(values, name)
        matrix[:, index] = [number_in(cell) for cell in cells]
        for row in np.flatnonzero(~np.isfinite(matrix[:, index])):
            if _plain(cells[row]) not in _NO_VALUE:
                raise InputError(
                    f"column {name!r} holds {shortened(cells[row], 40)!r} where the model needs "
                    "a number. Mend the cell, or empty it.",
                    row=int(row),
                )
    return matrix
