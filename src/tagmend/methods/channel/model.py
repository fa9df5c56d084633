"""The channel: how scores become true tags, and true tags become given ones.

    P(true)             p[i,j] = sigmoid(exp(a[j]) w . features[i,j] + b + b[j] + v log pi[j])
    P(absent | true)    m[j]   = 0.9 sigmoid(m0 + d[j])
    P(given | untrue)   f[i,j] = (1 - m[j]) q[i,j],   q = r / (1 + r / 0.9)
                        r[i,j] = exp(g[j]) (exp(c0) pi[j] + exp(c1) pull[i,j])

pi is the label's frequency, and `pull` how strongly the row's likely tags draw the label. The form
of f keeps m + f below 1, so a given tag always speaks for the tag.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from tagmend.arrays import Array, Sparse, dense
from tagmend.methods.cells import Cells

FEATURES_A_SCORE = 3
_MOST_DROPPED = 0.9
_MOST_ADDED = 0.9
_LARGEST_LOG_ODDS = 30


@dataclass(frozen=True)
class Parameters:
    """The formula's symbols stand beside each field. Shared values are arrays of length 1."""

    weights: Array  # w
    bias: Array  # b
    frequency_weight: Array  # v
    drop: Array  # m0
    add_at_random: Array  # c0
    add_related: Array  # c1
    label_gain: Array  # a[j]
    label_bias: Array  # b[j]
    label_drop: Array  # d[j]
    label_add: Array  # g[j]

    def flat(self) -> Array:
        return np.concatenate(astuple(self), dtype=np.float64)

    def like(self, vector: Array) -> Self:
        """The inverse of `flat`, for parameters of this one's sizes."""
        ends = np.cumsum([len(part) for part in vars(self).values()])
        return type(self)(*np.split(vector, ends[:-1]))


def score_features(scores: Sequence[Array], frequencies: Array) -> Array:
    """Each score, its logarithm, and its gap to the row's best; (features, rows, labels)."""
    features = []
    for score in scores:
        logarithm = 0.3 * np.log(np.maximum(score, 0) + 0.3 * frequencies)
        features += [score, logarithm, score - score.max(axis=1, keepdims=True)]
    return np.stack(features)


def log_odds(parameters: Parameters, features: Array, frequencies: Array) -> Array:
    """That each tag is true, from the features alone; shape (rows, labels)."""
    return _evidence(parameters, features) + _offsets(parameters, frequencies)


def _evidence(parameters: Parameters, features: Array) -> Array:
    weighted = parameters.weights @ features.reshape(len(features), -1)
    return weighted.reshape(features.shape[1:]) * np.exp(parameters.label_gain)


def _offsets(parameters: Parameters, frequencies: Array) -> Array:
    by_frequency = parameters.frequency_weight * np.log(frequencies)
    return parameters.bias + parameters.label_bias + by_frequency


class Reading(NamedTuple):
    """What a fitted channel says of some rows, whatever a person has answered."""

    errors: Array  # By Bayes' rule: that a given tag is untrue, or an absent one true.
    given: Array  # That the tag would be given.
    dropped: Array  # m, for each label.


class _Forward(NamedTuple):
    evidence: Array
    p: Array
    m: Array
    at_random: Array  # The two terms of r.
    related: Array
    q_over_r: Array
    q: Array
    if_true: Array  # P(what is given | the tag is true)
    if_untrue: Array
    and_true: Array  # P(what is given, and the tag is true)
    and_untrue: Array


class Block:
    """Some rows of the training set, ready for the likelihood."""

    def __init__(self, rows: slice, scores: Sequence[Array], cells: Cells, related: Sparse) -> None:
        self.rows, self._frequencies = rows, cells.frequencies
        scores = [score[rows] for score in scores]
        self.features = score_features(scores, cells.frequencies)
        likely = np.square(np.sum([score.clip(0, 1) for score in scores], axis=0))
        likely /= np.maximum(likely.sum(axis=1, keepdims=True), 1e-12)
        self._pull = np.ascontiguousarray(likely @ related)

        self._not_given = 1 - dense(cells.given[rows]).astype(self.features.dtype)
        # +1 for a given tag, -1 for an absent one, and 0 where nobody looked.
        self._sign = 1 - 2 * self._not_given + dense(cells.unassessed[rows])
        verified = cells.verified[rows]
        self._true, self._untrue = (verified > 0).nonzero(), (verified < 0).nonzero()

    def add_features(self, features: Sequence[Array]) -> None:
        """More features of p, each with a value for every cell of the training set."""
        self.features = np.concatenate([self.features, [part[self.rows] for part in features]])

    def read(self, parameters: Parameters) -> Reading:
        state = self._forward(parameters)
        and_true, and_untrue = state.and_true, state.and_untrue
        errors = np.where(self._not_given, and_true, and_untrue) / (and_true + and_untrue)
        return Reading(errors, (1 - state.m) * (state.p + (1 - state.p) * state.q), state.m)

    def loss_and_gradient(self, parameters: Parameters) -> tuple[float, Array]:
        """The negative log-likelihood of the given and the verified cells."""
        state = self._forward(parameters)
        state.and_true[self._untrue] = 0
        state.and_untrue[self._true] = 0
        likelihood = state.and_true + state.and_untrue
        true = state.and_true / likelihood

        by_log_odds = state.p - true
        by_f = -self._sign * state.and_untrue / (likelihood * state.if_untrue)
        by_m = (self._sign * true / state.if_true - by_f * state.q).sum(axis=0)
        by_r = by_f * (1 - state.m) * np.square(state.q_over_r)

        by_bias = by_log_odds.sum(axis=0)
        by_drop = by_m * state.m * (1 - state.m / _MOST_DROPPED)
        by_at_random = by_r.sum(axis=0) * state.at_random
        by_related = np.einsum("ij,ij->j", by_r, state.related)
        by_evidence = (by_log_odds * np.exp(parameters.label_gain)).ravel()
        gradient = Parameters(
            weights=self.features.reshape(len(self.features), -1) @ by_evidence,
            bias=by_bias.sum(keepdims=True),
            frequency_weight=(by_bias * np.log(self._frequencies)).sum(keepdims=True),
            drop=by_drop.sum(keepdims=True),
            add_at_random=by_at_random.sum(keepdims=True),
            add_related=by_related.sum(keepdims=True),
            label_gain=np.einsum("ij,ij->j", by_log_odds, state.evidence),
            label_bias=by_bias,
            label_drop=by_drop,
            label_add=by_at_random + by_related,
        )
        return -float(np.log(likelihood).sum(dtype=np.float64)), gradient.flat()

    def _forward(self, parameters: Parameters) -> _Forward:
        evidence = _evidence(parameters, self.features)
        offsets = _offsets(parameters, self._frequencies)
        odds = np.exp((evidence + offsets).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS))
        not_p = 1 / (1 + odds)  # 1 - p would round to 0 in float32.
        p = odds * not_p

        m = _MOST_DROPPED * expit(parameters.drop + parameters.label_drop)
        at_random = np.exp(parameters.add_at_random + parameters.label_add) * self._frequencies
        related = np.exp(parameters.add_related + parameters.label_add) * self._pull
        r = at_random + related
        q_over_r = _MOST_ADDED / (_MOST_ADDED + r)
        q = r * q_over_r

        kept = self._sign * (1 - m)
        if_true = np.maximum(self._not_given + kept, 1e-7)
        if_untrue = self._not_given + kept * q
        and_true, and_untrue = p * if_true, not_p * if_untrue
        return _Forward(
            evidence,
            p,
            m,
            at_random,
            related,
            q_over_r,
            q,
            if_true,
            if_untrue,
            and_true,
            and_untrue,
        )
