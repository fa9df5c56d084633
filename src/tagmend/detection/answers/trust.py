"""How far a reader is trusted before any person has answered.

A reader of rows never sees the out-of-fold evidence, so its skill shows in how well the two agree.
A tag that is really missing has evidence like that of the rows that have the label, and a tag that
is really wrong has evidence like that of the rows that lack it. A suggestion on a random row has
the evidence of any other. Where the suggestions stand between these two is the share of them that
comes from reading. Each is compared within its label, so knowing the common labels earns nothing.
"""

from typing import NamedTuple

import numpy as np

from tagmend.arrays import Array
from tagmend.detection.answers.opinions import RECALL, Said, strength
from tagmend.detection.candidates import CandidateCells
from tagmend.odds import clipped_logit

_LEAST_P_TRUE = 0.01  # Below it, a cell may be no candidate, and all count alike.

# The agreement's prior: most readers are capable, some guess, and some lie between.
_AGREEMENTS = np.linspace(0, 1.4, 29)
_PRIOR = np.where(_AGREEMENTS < 0.6, 0.1 / 11, 0.85 / 17)
_PRIOR[0] = 0.05
_AGREEMENT_DEVIATION = 0.15  # The two ends of the comparison are themselves only so exact.
_FULL_AGREEMENT = 0.7  # The recorded readings of a capable model reach 0.7 to 1.2.
_LEAST_TRUST = 0.1
_UNTESTED_TRUST = 0.95
_FEWEST_TO_JUDGE = 15  # A few suggestions may all be of a kind that the statistics can't see.

_LIKELY = 0.1  # A thorough reader names a third or more of the cells that are so likely wrong.
_THOROUGH_SHARE = 0.3
_PRIOR_CELLS = 5
_MOST_SURE_CHANGES = 0.15  # For each tag, beyond twice the errors that the statistics expect.


class Skill(NamedTuple):
    """`agreement` is 0 for suggestions at random, and about 1 for true errors."""

    trust: float
    recall: float
    restraint: float
    agreement: float | None


def skill_of(said: Said, read_rows: Array, candidates: CandidateCells, n_rows: int) -> Skill:
    """`said` holds the changes that a reader suggests to the `read_rows`."""
    if not len(said.rows):  # A reader who is always content may not have read at all.
        return Skill(trust=0, recall=0, restraint=1, agreement=None)
    is_read = np.isin(candidates.rows, read_rows)
    trust, agreement = _trust(said, candidates, is_read, len(read_rows), n_rows)

    # Silence says the less, the fewer of the likely errors the reader has named.
    places, found = candidates.find(said.rows, said.labels)
    is_likely = is_read & candidates.assessed & (candidates.p_error > _LIKELY)
    named = is_likely[places[found]].sum() + _PRIOR_CELLS * _THOROUGH_SHARE
    thoroughness = min(named / (is_likely.sum() + _PRIOR_CELLS) / _THOROUGH_SHARE, 1)
    recall = RECALL * trust * thoroughness

    # A reader who is sure of everything can't be right as often as one who is seldom sure.
    plausible = _MOST_SURE_CHANGES * np.sum(is_read & candidates.given)
    plausible += 2 * candidates.p_error[is_read].sum() + _PRIOR_CELLS
    restraint = plausible / max(strength(said.confidence).sum(), plausible)
    return Skill(trust, float(recall), float(restraint), agreement)


def _trust(
    said: Said, candidates: CandidateCells, is_read: Array, n_read: int, n_rows: int
) -> tuple[float, float | None]:
    """The trust that the agreement's posterior expects, and the agreement if it can be told."""
    evidence = clipped_logit(candidates.p_true.clip(_LEAST_P_TRUE, 1 - _LEAST_P_TRUE))
    evidence = (evidence - clipped_logit(np.array(_LEAST_P_TRUE))).astype(float)
    means, _ = _moments(candidates, evidence, np.ones(len(evidence), bool), n_rows)
    read_means, read_variances = _moments(candidates, evidence, is_read, n_read)

    places, found = candidates.find(said.rows, said.labels)
    own = np.zeros(len(found))
    own[found] = evidence[places[found]]
    is_given = (~said.fits).astype(int)
    at_random = read_means[is_given, said.labels]
    if_right = means[1 - is_given, said.labels]
    signed = said.confidence * np.where(said.fits, 1, -1)
    observed = signed @ (own - at_random)
    expected = signed @ (if_right - at_random)

    variances = signed**2 @ read_variances[is_given, said.labels] + 1e-9
    variances += _AGREEMENTS * (signed**2 @ (if_right - at_random) ** 2) / 2
    variances += (_AGREEMENT_DEVIATION * _AGREEMENTS * expected) ** 2
    if expected <= np.sqrt(variances[0]) or len(said.rows) < _FEWEST_TO_JUDGE:
        return _UNTESTED_TRUST, None

    agreement = float(observed / expected)
    misses = (max(agreement, 0) - _AGREEMENTS) * expected
    log_likelihoods = -(misses**2 / variances + np.log(variances)) / 2
    posterior = _PRIOR * np.exp(log_likelihoods - log_likelihoods.max())
    trust = posterior @ np.minimum(_AGREEMENTS / _FULL_AGREEMENT, 1) / posterior.sum()
    return (float(trust) if trust >= _LEAST_TRUST else 0.0), agreement


def _moments(
    candidates: CandidateCells, evidence: Array, among: Array, n_rows: int
) -> tuple[Array, Array]:
    """(2, labels): the evidence's mean and variance in each label's absent and given cells."""
    n_given, _ = candidates.by_label(among)
    counts = np.maximum([n_rows - n_given, n_given], 1)
    sums, squares = (np.array(candidates.by_label(among * evidence**n))[::-1] for n in (1, 2))
    means = sums / counts
    return means, np.maximum(squares / counts - means**2, 0)
