"""Evidence from kernel ridge regression with exact leave-one-out, for small dense data."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from tagmend import progress
from tagmend.arrays import Array, Matrix, dense, row_blocks, row_entries
from tagmend.data.training import TrainingLabels
from tagmend.evidence.base import Rows, Scores, TrainingData
from tagmend.neighbours import group_members
from tagmend.settings import EVIDENCE
from tagmend.storage import State

_MAX_ROWS = 4000  # The kernel is dense in rows x rows: 128 MB here.
_BLOCK_CELLS = 4_000_000


@dataclass(frozen=True)
class KernelRidge:
    kind: ClassVar[str] = "kernel"
    per_view: ClassVar[bool] = True
    predicts: ClassVar[bool] = True

    rows: Array
    coefficients: Array
    means: Array

    @classmethod
    def fit(cls, data: TrainingData) -> tuple[Self, Scores] | None:
        """Each row is scored as if its whole group had been left out."""
        from scipy.linalg import lapack  # Slow to import, and only a fit needs it.

        rows = data.view
        cells = data.labels
        groups = data.groups
        if not (data.keep_rows and isinstance(rows, np.ndarray) and len(rows) <= _MAX_ROWS):
            return None
        used = _fully_known(cells, groups)
        if not rows.size or 2 * used.sum() < len(rows) or len(np.unique(groups[used])) < 2:
            return None
        targets = dense(cells.targets[used])
        means = targets.mean(axis=0)
        centred = targets - means
        with progress.step("Fitting a kernel model"):
            # With K + strength I = LL', the inverse is R'R, where R is the inverse of L.
            system = _kernel(rows[used], rows[used], np.float32)  # The penalty keeps it well posed.
            system[np.diag_indices_from(system)] += EVIDENCE.kernel_alpha
            factor, _ = lapack.spotrf(system.T, lower=True, overwrite_a=True)
            root, _ = lapack.strtri(factor, lower=True, overwrite_c=True)
            coefficients = root.T @ (root @ centred)
        model = cls(rows[used], coefficients.astype(np.float32), means.astype(np.float32))

        # Left out, a group's residuals are its coefficients over its block of the inverse.
        residuals = coefficients / np.einsum("ij,ij->j", root, root)[:, None]
        members = group_members(groups[used])
        for group in np.flatnonzero(np.diff(members.indptr) > 1).tolist():
            part = row_entries(members, group)
            residuals[part] = np.linalg.solve(root[:, part].T @ root[:, part], coefficients[part])
        scores = np.empty(cells.targets.shape, np.float32)
        scores[used] = targets - residuals
        if not used.all():
            scores[~used] = model.scores(rows[~used])
        return model, Scores(scores)

    def predict(self, rows: Rows) -> Scores:
        return Scores(self.scores(rows.view))

    def to_state(self) -> State:
        return {"rows": self.rows, "coefficients": self.coefficients, "means": self.means}

    def scores(self, rows: Matrix) -> Array:
        blocks = row_blocks((rows.shape[0], len(self.rows)), _BLOCK_CELLS)
        parts = [_kernel(rows[block], self.rows) @ self.coefficients for block in blocks]
        return np.concatenate(parts) + self.means


def _fully_known(cells: TrainingLabels, groups: Array) -> Array:
    """All labels share one kernel, so only groups with no unassessed cell can be fitted."""
    return ~np.isin(groups, groups[np.diff(cells.unknown.indptr) > 0])


def _kernel(left: Array, right: Array, dtype: type = np.float64) -> Array:
    left = left.astype(dtype)
    right = right.astype(dtype)
    exponents = left @ (2 / EVIDENCE.kernel_width * right.T)
    exponents -= (left * left).sum(axis=1)[:, None] / EVIDENCE.kernel_width
    exponents -= (right * right).sum(axis=1) / EVIDENCE.kernel_width
    return np.exp(exponents, out=exponents)
