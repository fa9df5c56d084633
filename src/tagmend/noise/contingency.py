"""Tests of independence on many 2 x 2 tables at once."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from tagmend.arrays import Array

_TERMS_AT_ONCE = 1_000_000
# Tables that are equally probable must count as such, despite rounding.
_TIE = 1e-7


class Tables(NamedTuple):
    """For each table: its rows, and those with the first event, the second, and both."""

    rows: Array
    first: Array
    second: Array
    both: Array

    def take(self, which: Array | tuple[Array, ...]) -> "Tables":
        return Tables(*(counts[which] for counts in self))

    def expected(self) -> Array:
        """`both`, if the events were independent."""
        return self.first * (self.second / np.maximum(self.rows, 1))

    def testable(self) -> Array:
        """Where each event happens in some rows but not in all."""
        rows, first, second, _ = self
        return (np.minimum(first, second) > 0) & (np.maximum(first, second) < rows)


def chi_square(tables: Tables) -> Array:
    """Pearson's statistic for testable tables, without continuity correction."""
    rows, first, second, both = (counts.astype(np.float64) for counts in tables)
    margins = first * (rows - first) * second * (rows - second)
    return rows * (rows * both - first * second) ** 2 / margins


def fisher_log_p(tables: Tables) -> Array:
    """Fisher's two-sided exact test. Logarithms keep the order of p-values under 1e-308."""
    log_factorial = gammaln(np.arange(tables.rows.max(initial=0) + 1) + 1)
    terms = np.cumsum(np.minimum(tables.first, tables.second) + 1)
    starts = np.flatnonzero(np.diff(terms // _TERMS_AT_ONCE)) + 1
    pieces = np.split(np.arange(len(terms)), starts)
    return np.concatenate([_fisher_log_p(tables.take(piece), log_factorial) for piece in pieces])


def _fisher_log_p(tables: Tables, log_factorial: Array) -> Array:
    """Sums the chances of all tables with the same margins that are no more probable."""
    rows, first, second, _ = tables
    fewest = np.maximum(first + second - rows, 0)
    sizes = np.minimum(first, second) - fewest + 1
    owner = np.repeat(np.arange(len(rows)), sizes)
    both = np.arange(len(owner)) - (np.cumsum(sizes) - sizes - fewest)[owner]

    def log_weight(of: Tables) -> Array:
        neither = of.rows - of.first - of.second + of.both
        cells = (of.both, of.first - of.both, of.second - of.both, neither)
        return -np.sum([log_factorial[cell] for cell in cells], axis=0)

    observed = log_weight(tables)
    ratios = log_weight(tables.take(owner)._replace(both=both)) - observed[owner]
    counts = ratios <= _TIE
    total = np.bincount(owner[counts], np.exp(ratios[counts]), minlength=len(rows))
    margins = sum(log_factorial[count] for count in (first, rows - first, second, rows - second))
    return np.minimum(observed + margins - log_factorial[rows] + np.log(total), 0)


def discoveries(ascending_p: Array, tested: int, level: float) -> int:
    """How many of the p-values Benjamini and Hochberg's rule rejects, of `tested` in all.

    Those above `level` may be left out, since they are never rejected.
    """
    ranks = np.arange(1, len(ascending_p) + 1)
    return int(ranks[ascending_p * tested <= level * ranks].max(initial=0))
