"""What several annotators' tags on one item say about each other.

A tag is taken to be true of an item if most annotators would give it. The share who would is
unknown. Its prior is a beta distribution around the model's probability, which saw none of the
item's rows, and each annotator's row is one more draw.
"""

from dataclasses import replace

import numpy as np
from scipy.special import betaincc

from tagmend.arrays import Array, Sparse, dense
from tagmend.detection.candidates import FLOOR, CandidateCells
from tagmend.neighbours import group_members

# With few disputed tags, two annotators' surprises are taken to correlate by one half.
_PRIOR_TAGS = 5


def with_votes(candidates: CandidateCells, items: Array, unassessed: Sparse) -> CandidateCells:
    """The candidates, with the votes in the error probabilities of the rows that share an item.

    Args:
        items: for each row, the first row of its item.
        unassessed: the cells that cast no vote.
    """
    members = group_members(items)
    is_shared = np.diff(members.indptr)[items] > 1

    # What is a candidate in one row of an item becomes one in all its rows.
    in_items = is_shared[candidates.rows]
    wanted = candidates.as_matrix(in_items, in_items, len(items))
    rows, labels = (members.T @ (members @ wanted)).nonzero()
    is_vote = dense(unassessed[rows, labels]).ravel() == 0
    candidates = candidates.including(rows[is_vote], labels[is_vote])

    cells = np.flatnonzero(is_shared[candidates.rows] & candidates.assessed)
    n_labels = len(candidates.left_out)
    numbers = items[candidates.rows[cells]].astype(np.int64) * n_labels + candidates.labels[cells]
    ballots = np.unique(numbers, return_inverse=True)[1]
    given = candidates.given[cells]
    voters = np.bincount(ballots)
    votes = np.bincount(ballots, given)
    prior = (np.bincount(ballots, candidates.p_true[cells]) / voters).clip(FLOOR, 1 - FLOOR)

    weight = _weight_of_the_prior(given - prior[ballots], ballots, voters)
    is_true = betaincc(weight * prior + votes, weight * (1 - prior) + voters - votes, 0.5)[ballots]
    p_error = candidates.p_error.copy()
    p_error[cells] = np.where(given, 1 - is_true, is_true)
    return replace(candidates, p_error=p_error)


def _weight_of_the_prior(surprises: Array, ballots: Array, voters: Array) -> float:
    """In votes. It is low if annotators agree with each other where they differ from the model."""
    squares = np.bincount(ballots, surprises**2)
    products = np.bincount(ballots, surprises) ** 2 - squares
    correlation = (products.sum() + _PRIOR_TAGS / 2) / (squares @ (voters - 1) + _PRIOR_TAGS)
    return float(1 / np.clip(correlation, 0.05, 0.95) - 1)
