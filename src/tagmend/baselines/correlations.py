"""Multi-T's estimate of the noise. Errors in one label blur its ties to each of the others.

For a label and a partner, let E[a, b] be the share of rows where they are given as a and b, and
M[a, b] = P(the partner is given as b | the label is truly a), which the label's clean rows show.
With the label's prior p and transitions T, E = T' diag(p) M. So each partner gives a T.
"""

import numpy as np

from tagmend.arrays import Array
from tagmend.baselines.transitions import from_anchors, from_rates

_FEWEST_CLEAN = 50
_SLACK = 0.3  # Over the number of labels: how far below zero a rate is still read as zero.


def from_correlations(tags: Array, is_clean: Array, probabilities: Array) -> Array:
    """Transitions (labels, 2, 2). Where no partner gives valid ones, they come from anchors."""
    kinds = np.stack([tags == 0, tags == 1], axis=-1).astype(np.float32)
    clean = kinds * is_clean[..., None]
    # Both are (label, partner, a, b).
    counts, clean_counts = (
        np.tensordot(rows, kinds, (0, 0)).transpose(0, 2, 1, 3) for rows in (kinds, clean)
    )
    wrong, missing = _fallback(probabilities, tags)
    n_labels = tags.shape[1]
    for label in np.flatnonzero(clean.sum(axis=0).min(axis=1) >= _FEWEST_CLEAN):
        others = np.arange(n_labels) != label
        candidates = _candidates(counts[label, others], clean_counts[label, others])
        if (chosen := _most_central(*candidates, _SLACK / n_labels)) is not None:
            wrong[label], missing[label] = chosen
    return from_rates(wrong, missing)


def _candidates(counts: Array, clean_counts: Array) -> tuple[Array, Array, Array]:
    """The wrong and missing rates (partners, 2), the priors (partners, 2), and their weights."""
    M = _shares(clean_counts, 2)
    determinants = np.linalg.det(M)
    usable = np.abs(determinants) > 1e-9
    B = _shares(counts[usable], (1, 2)) @ np.linalg.inv(M[usable])
    priors = B.sum(axis=1)
    rates = B[:, [1, 0], [0, 1]] / np.where(priors == 0, 1, priors)
    return rates, priors, np.abs(determinants[usable] * priors.prod(axis=1))


def _most_central(rates: Array, priors: Array, weights: Array, slack: float) -> Array | None:
    """Of the valid rates, those nearest to all of them, valid or not."""
    rates = np.where((-slack < rates) & (rates < 0), 0, rates)
    valid = rates[(priors > 0).all(axis=1) & (rates >= 0).all(axis=1) & (rates.sum(axis=1) < 1)]
    if not len(valid):
        return None
    return valid[np.argmin(np.abs(valid[:, None] - rates).sum(axis=2) @ weights)]


def _fallback(probabilities: Array, tags: Array) -> tuple[Array, Array]:
    """In two steps: from the truth to the network's guess, and from that to the given tag."""
    guesses = probabilities > 0.5
    counts = [[((guesses == a) & (tags == b)).sum(axis=0) for b in (0, 1)] for a in (0, 1)]
    to_tags = _shares(np.array(counts).transpose(2, 0, 1), 2)
    # A guess that is never made says nothing of the tags.
    to_tags = np.where(to_tags.any(axis=2, keepdims=True), to_tags, np.eye(2))
    transitions = from_anchors(probabilities, tags, 100) @ to_tags
    return transitions[:, 0, 1], transitions[:, 1, 0]


def _shares(counts: Array, axis: int | tuple[int, int]) -> Array:
    return counts / np.maximum(counts.sum(axis=axis, keepdims=True, dtype=np.float64), 1)
