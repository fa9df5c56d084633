"""Numeric features, scaled so that one ridge strength and one kernel width suit all data."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from tagmend.arrays import Array, Matrix, column_sums, dense
from tagmend.storage import State

_SPARSE_BELOW = 0.3
# Standard scores are clipped, so that one wild cell can't make a row's scores wild too.
_MOST_DEVIATIONS = 8


@dataclass(frozen=True)
class Scaling:
    """Standard scores for full matrices; unit-length rows for those that are mostly zeros.

    The choice follows the values and not their container, so both give the same result.
    """

    centre: Array | None
    factors: Array

    @classmethod
    def fit_transform(cls, values: Matrix) -> tuple[Self, Matrix]:
        n_rows, n_features = values.shape
        rows_with = column_sums(values != 0)
        if rows_with.sum() < _SPARSE_BELOW * n_rows * n_features:
            fitted = cls(None, _inverse_typical_size(values, rows_with))
        else:
            full = dense(values)
            varies = full.min(axis=0) < full.max(axis=0)
            spread = np.where(varies, full.std(axis=0), np.inf)
            fitted = cls(full.mean(axis=0), 1 / np.maximum(spread, np.finfo(np.float32).tiny))
        return fitted, fitted.transform(values)

    def transform(self, values: Matrix) -> Matrix:
        if self.centre is None:
            rows = sp.csr_matrix(sp.csr_matrix(values) @ sp.diags(self.factors))
            rows.sort_indices()
            return normalize(rows).astype(np.float32)
        scores = (dense(values) - self.centre) * self.factors
        scores = scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        varying = max(int(np.count_nonzero(self.factors)), 1)
        return np.ascontiguousarray(scores / np.sqrt(varying), dtype=np.float32)

    def to_state(self) -> State:
        return {"centre": self.centre, "factors": self.factors}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["centre"], state["factors"])


def _inverse_typical_size(values: Matrix, rows_with: Array) -> Array:
    """Shrinks columns in large units, such as a price among 0/1 columns, and leaves the rest."""
    typical = column_sums(abs(values)) / np.maximum(rows_with, 1)
    ceiling = 3 * np.median(typical[typical > 0]) if typical.any() else 1.0
    return ceiling / np.maximum(typical, ceiling)
