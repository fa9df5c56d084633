"""Ridge regression for a few thousand texts, kept as a coefficient for each row and label.

The weights of ridge regression are a combination of the training rows. Texts have far more terms
than there are rows, and a model keeps the rows anyway, so this form is much the smaller.
"""

from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from tagmend.arrays import BLOCK_CELLS, Array, Sparse, dense, row_blocks
from tagmend.evidence.base import Rows, Scores, TrainingData
from tagmend.evidence.ridge import fold_means, is_smaller_as_dual
from tagmend.storage import State
from tagmend.storage.packing import rounded

_JITTER = 1e-3  # Copies of a row would make the system singular.
_BITS = 10


class DualRidge:
    """The mean of the fold models, as in `Ridge`.

    A fit gives only the `fitted` scores of the rows. The `coefficients` that reproduce those are
    found when they are first needed, since most audits never predict.
    """

    kind: ClassVar[str] = "dual ridge"
    per_view: ClassVar[bool] = True
    predicts: ClassVar[bool] = True

    def __init__(
        self,
        rows: Sparse,
        intercepts: Array,
        coefficients: Array | None = None,
        fitted: Array | None = None,
    ) -> None:
        self.rows = rows
        self.intercepts = intercepts
        self._fitted = fitted
        if coefficients is not None:
            self.coefficients = coefficients

    @classmethod
    def fit(cls, data: TrainingData) -> tuple[Self, Scores] | None:
        if not is_smaller_as_dual(data):
            return None
        rows = data.unit_rows  # The neighbours' own, and so stored once.
        scores = np.empty(data.labels.targets.shape, np.float32)
        fitted = []
        intercepts = []
        for weights, own_intercepts in fold_means(data.view, data.labels, data.folds, scores):
            fitted.append(rows @ weights)
            intercepts.append(own_intercepts)
        return cls(rows, np.concatenate(intercepts), fitted=np.hstack(fitted)), Scores(scores)

    @cached_property
    def coefficients(self) -> Array:
        """(rows, labels)"""
        from scipy.linalg import solve  # Slow to import, and only a fit needs these.
        from threadpoolctl import threadpool_limits

        n_rows = self.rows.shape[0]
        blocks = row_blocks((n_rows, n_rows), BLOCK_CELLS)
        parts = [dense(self.rows[some] @ self._by_term) for some in blocks]
        products = np.vstack(parts, dtype=np.float64)
        products[np.diag_indices_from(products)] += _JITTER
        with threadpool_limits(1):  # For the same bits with any number of cores.
            solution = solve(products, self._fitted, assume_a="pos", overwrite_a=True)
        return rounded(solution, _BITS)

    def predict(self, rows: Rows) -> Scores:
        view = rows.view
        scores = np.zeros((view.shape[0], len(self.intercepts)), view.dtype)
        if (view != 0).sum():  # A fit asks for the scores of an empty text.
            for some in row_blocks((view.shape[0], self.rows.shape[0]), BLOCK_CELLS):
                scores[some] = view[some] @ self._by_term @ self.coefficients
        return Scores(scores + self.intercepts)

    def to_state(self) -> State:
        return {"rows": self.rows, "intercepts": self.intercepts, "coefficients": self.coefficients}

    @cached_property
    def _by_term(self) -> Sparse:
        return self.rows.T.tocsr()
