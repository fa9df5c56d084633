"""The global features of all candidates, in under half the memory of a sparse matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse

_CELLS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Factor:
    """A feature such as the label: each cell has `value` in the column of its level."""

    levels: Array
    n_levels: int
    value: float


@dataclass(frozen=True)
class GlobalDesign:
    """A matrix of shape (cells, columns), with a column for each covariate and each level.

    Every column is there twice: first for the given cells, and then for the absent ones. The row
    of a cell that isn't assessed is 0.
    """

    covariates: Sequence[Array]
    factors: Sequence[Factor]
    given: Array
    assessed: Array

    def __getitem__(self, cells: Array) -> Sparse:
        return self._sums(cells, np.arange(len(cells)), len(cells), np.ones(len(cells), np.float32))

    def __matmul__(self, weights: Array) -> Array:
        pairs = weights.reshape(-1, 2)
        total = np.zeros(len(self.given), np.float32)
        for values, (of_given, of_absent) in zip(self.covariates, pairs, strict=False):
            total += values * np.where(self.given, of_given, of_absent)
        start = len(self.covariates)
        for factor in self.factors:
            own = factor.value * pairs[start : start + factor.n_levels].ravel()
            total += own[2 * factor.levels + ~self.given]
            start += factor.n_levels
        return total * self.assessed

    def sums(self, groups: Array, n_groups: int, shares: Array) -> Sparse:
        """For each group, the sum of the rows of its cells, each times its share."""
        starts = range(0, max(len(groups), 1), _CELLS_AT_ONCE)
        blocks = (slice(start, start + _CELLS_AT_ONCE) for start in starts)
        return reduce(add, (self._sums(b, groups[b], n_groups, shares[b]) for b in blocks))

    def _sums(self, cells: Array | slice, groups: Array, n_groups: int, shares: Array) -> Sparse:
        is_absent = ~self.given[cells]
        shares = shares * self.assessed[cells]
        halves = 2 * groups.astype(np.intp) + is_absent
        totals = (np.bincount(halves, shares * c[cells], 2 * n_groups) for c in self.covariates)
        parts = [sp.csr_matrix(total.reshape(n_groups, 2)) for total in totals]
        for factor in self.factors:
            places = groups, 2 * factor.levels[cells] + is_absent
            shape = n_groups, 2 * factor.n_levels
            parts.append(sp.csr_matrix((factor.value * shares, places), shape))
        return sp.hstack(parts, format="csr", dtype=np.float32)
