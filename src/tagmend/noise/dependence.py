"""Tests every pair of labels for a dependence between two kinds of event in a row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, column_sums, dense, row_blocks
from tagmend.noise.contingency import Tables, discoveries, fisher_log_p

_BLOCK_PAIRS = 1_000_000


class Events(NamedTuple):
    """Disjoint 0/1 matrices (rows, labels): where an event happened, and where it could not."""

    happened: Sparse
    excluded: Sparse


@dataclass(frozen=True)
class PairTests:
    """The pairs whose events ever meet, or avoid each other; the smallest p-value comes first."""

    first: Array
    second: Array
    tables: Tables
    p_values: Array
    significant: Array
    tested: int


def pair_tests(first: Events, second: Events | None, level: float) -> PairTests:
    """Fisher's test of each label's `first` event against each other label's `second` one.

    Without `second`, the events in `first` are tested against each other, once a pair. A table
    counts the rows where both events could happen. `level` is the false discovery rate.
    """
    symmetric = second is None
    left, right = _by_label(first), _by_label(first if second is None else second)
    n_labels = first.happened.shape[1]
    labels = np.arange(n_labels)
    tested, found = 0, []
    for block in row_blocks((n_labels, n_labels), _BLOCK_PAIRS):
        tables = _tables(Events(left.happened[block], left.excluded[block]), right)
        distinct = labels[block, None] < labels if symmetric else labels[block, None] != labels
        testable = distinct & tables.testable()
        tested += int(testable.sum())
        # Events that never meet have p >= P(both = 0) >= 1 - expected. Most pairs end here.
        pairs = np.nonzero(testable & ((tables.both > 0) | (1 - tables.expected() <= level)))
        kept = tables.take(pairs)
        found.append((pairs[0] + block.start, pairs[1], fisher_log_p(kept), *kept))

    firsts, seconds, log_p, *counts = map(np.concatenate, zip(*found, strict=True))
    tables = Tables(*counts)
    order = np.argsort(log_p, kind="stable")
    order = order[(tables.both[order] > 0) | (log_p[order] <= np.log(level))]
    p_values = np.exp(log_p[order])
    significant = np.arange(len(order)) < discoveries(p_values, tested, level)
    return PairTests(
        firsts[order], seconds[order], tables.take(order), p_values, significant, tested
    )


def _by_label(events: Events) -> Events:
    return Events(*(sp.csr_matrix(cells.T, dtype=np.int64) for cells in events))


def _tables(left: Events, right: Events) -> Tables:
    """Counts of shape (left labels, right labels), from events that are stored by label."""

    def totals(cells: Sparse) -> Array:
        return column_sums(cells.T).astype(np.int64)

    def shared(these: Sparse, those: Sparse) -> Array:
        return dense(these @ those.T)

    excluded = totals(left.excluded)[:, None] + totals(right.excluded)
    return Tables(
        rows=left.happened.shape[1] - excluded + shared(left.excluded, right.excluded),
        first=totals(left.happened)[:, None] - shared(left.happened, right.excluded),
        second=totals(right.happened) - shared(left.excluded, right.happened),
        both=shared(left.happened, right.happened),
    )
