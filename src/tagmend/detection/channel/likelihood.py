"""The channel: how scores become true tags, and true tags become given ones.

    P(true)             p[i,j] = sigmoid(exp(a[j]) w . features[i,j] + b + b[j] + v log pi[j])
    P(absent | true)    m[j]   = 0.9 sigmoid(m0 + d[j])
    P(given | untrue)   f[i,j] = (1 - m[j]) q[i,j],   q = r / (1 + r / 0.9)
                        r[i,j] = exp(g[j]) (exp(c0) pi[j] + exp(c1) related_label_rate[i,j])

pi is the label's frequency, and `related_label_rate` how strongly the row's likely tags draw it.
The form of f keeps m + f below 1, so a given tag always speaks for the tag.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from tagmend.arrays import Array
from tagmend.settings import SETTINGS
from tagmend.storage import State

_LARGEST_LOG_ODDS = 30
# The keys of `Parameters`' fields in saved models, in their order.
_SAVED_AS = (
    *("weights", "bias", "frequency_weight", "drop", "add_at_random", "add_related"),
    *("label_gain", "label_bias", "label_drop", "label_add"),
)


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

    def to_state(self) -> State:
        return dict(zip(_SAVED_AS, vars(self).values(), strict=True))

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(*(state[key] for key in _SAVED_AS))

    def flat(self) -> Array:
        return np.concatenate(list(vars(self).values()), dtype=np.float64)

    def like(self, vector: Array) -> Self:
        """The inverse of `flat`, for parameters of this one's sizes."""
        ends = np.cumsum([len(part) for part in vars(self).values()])
        return type(self)(*np.split(vector, ends[:-1]))

    def of_labels(self, labels: Array) -> Self:
        """With a value for each of `labels` in place of one for every label."""
        own = {name: part[labels] for name, part in vars(self).items() if name.startswith("label_")}
        return replace(self, **own)


def score_features(scores: Sequence[tuple[Array, Array | None]], frequencies: Array) -> Array:
    """Each score, its logarithm, and its gap to the row's best; (features, rows, labels).

    A source that covers only some cells has zeros in the others, and its mask as a fourth feature.
    """
    features = []
    for score, covered in scores:
        floored = np.maximum(score, 0) + SETTINGS.log_score_floor * frequencies
        logarithm = SETTINGS.log_score_scale * np.log(floored)
        own = [score, logarithm, score - score.max(axis=1, keepdims=True)]
        features += own if covered is None else [*(part * covered for part in own), covered]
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


class Posterior(NamedTuple):
    """What a fitted channel says of some rows, whatever a person has answered."""

    p_error: Array  # By Bayes' rule: that a given tag is untrue, or an absent one true.
    p_given: Array  # That the tag would be given.
    log_odds: Array  # Of p.
    add_rate: Array  # f
    drop_rate: Array  # m, for each column.


class _Forward(NamedTuple):
    evidence: Array
    log_odds: Array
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


@dataclass(frozen=True)
class Block:
    """A rectangle of cells, ready for the likelihood. Each column belongs to one label.

    Attributes:
        rows, labels: where the cells are; `rows` broadcasts to the rectangle.
        frequencies: pi, for each column.
        features: of p; shape (features, *rectangle).
        sign: +1 for a given tag, -1 for an absent one, and 0 where nobody looked.
        verified: +1 where a person found the tag true, and -1 where they found it untrue.
        weights: how many cells each stands for.
    """

    rows: Array
    labels: Array
    frequencies: Array
    features: Array
    related_label_rate: Array
    sign: Array
    verified: Array
    weights: Array

    def log_odds(self, parameters: Parameters) -> Array:
        return log_odds(parameters.of_labels(self.labels), self.features, self.frequencies)

    def tags(self, expected: Array) -> Array:
        """The best knowledge of the tags, with `expected` where there is none."""
        known = np.where(self.verified, self.verified, self.sign)
        return np.where(known, known > 0, expected)

    def posterior(self, parameters: Parameters) -> Posterior:
        state = self._forward(parameters.of_labels(self.labels))
        and_true = state.and_true
        and_untrue = state.and_untrue
        errors = np.where(self.sign > 0, and_untrue, and_true) / (and_true + and_untrue)
        add_rate = (1 - state.m) * state.q
        p_given = state.p * (1 - state.m) + (1 - state.p) * add_rate
        return Posterior(errors, p_given, state.log_odds, add_rate, state.m)

    def loss_and_gradient(self, parameters: Parameters) -> tuple[float, Array]:
        """The negative log-likelihood of the given and the verified cells."""
        own = parameters.of_labels(self.labels)
        state = self._forward(own)
        (verified_true, verified_untrue) = self._verified_cells
        state.and_true[verified_untrue] = 0
        state.and_untrue[verified_true] = 0
        likelihood = state.and_true + state.and_untrue
        true = state.and_true / likelihood

        by_log_odds = (state.p - true) * self.weights
        by_f = -self._weighted_sign * state.and_untrue / (likelihood * state.if_untrue)
        by_m = (self._weighted_sign * true / state.if_true - by_f * state.q).sum(axis=0)
        by_r = by_f * (1 - state.m) * np.square(state.q_over_r)

        def by_label(columns: Array) -> Array:
            return np.bincount(self.labels, columns, len(parameters.label_bias))

        by_bias = by_log_odds.sum(axis=0)
        by_drop = by_m * state.m * (1 - state.m / SETTINGS.max_dropped)
        by_at_random = by_r.sum(axis=0) * state.at_random
        by_related = np.einsum("ij,ij->j", by_r, state.related)
        by_evidence = (by_log_odds * np.exp(own.label_gain)).ravel()
        gradient = Parameters(
            weights=self.features.reshape(len(self.features), -1) @ by_evidence,
            bias=by_bias.sum(keepdims=True),
            frequency_weight=(by_bias * np.log(self.frequencies)).sum(keepdims=True),
            drop=by_drop.sum(keepdims=True),
            add_at_random=by_at_random.sum(keepdims=True),
            add_related=by_related.sum(keepdims=True),
            label_gain=by_label(np.einsum("ij,ij->j", by_log_odds, state.evidence)),
            label_bias=by_label(by_bias),
            label_drop=by_label(by_drop),
            label_add=by_label(by_at_random + by_related),
        )
        losses = np.einsum("ij,ij->j", np.log(likelihood), self.weights)
        return -float(losses.sum(dtype=np.float64)), gradient.flat()

    @cached_property
    def _not_given(self) -> Array:
        return (self.sign <= 0).astype(self.sign.dtype)

    @cached_property
    def _weighted_sign(self) -> Array:
        return self.sign * self.weights

    @cached_property
    def _verified_cells(self) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        return (self.verified > 0).nonzero(), (self.verified < 0).nonzero()

    def _forward(self, parameters: Parameters) -> _Forward:
        evidence = _evidence(parameters, self.features)
        offsets = _offsets(parameters, self.frequencies)
        clipped = (evidence + offsets).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        odds = np.exp(clipped)
        not_p = 1 / (1 + odds)  # 1 - p would round to 0 in float32.
        p = odds * not_p

        m = SETTINGS.max_dropped * expit(parameters.drop + parameters.label_drop)
        at_random = np.exp(parameters.add_at_random + parameters.label_add) * self.frequencies
        related = np.exp(parameters.add_related + parameters.label_add) * self.related_label_rate
        r = at_random + related
        q_over_r = SETTINGS.max_added / (SETTINGS.max_added + r)
        q = r * q_over_r

        kept = self.sign * (1 - m)
        if_true = np.maximum(self._not_given + kept, 1e-7)
        if_untrue = self._not_given + kept * q
        and_true = p * if_true
        and_untrue = not_p * if_untrue
        return _Forward(
            evidence,
            clipped,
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
