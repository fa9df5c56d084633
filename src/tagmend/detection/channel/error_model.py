"""From the fitted noise model to each cell's probability of being an error.

A tag that the features can't explain may be noise, or may be true for a reason that the
classifier misses. The given tags can hardly tell the two apart. So Bayes' rule is applied under
two hypotheses, and the results are averaged:

- light noise: the tags are right but for rare slips, at fixed prior rates. A slip adds a tag,
  drops one, or swaps one for another.
- heavy noise: tags are added and dropped at the rates that the noise model has fitted.

The weight of the second hypothesis is in `fitted_noise.py`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tagmend.arrays import Array
from tagmend.data.training import TrainingLabels
from tagmend.detection.candidates import BlockScores
from tagmend.detection.channel.context import ContextWeights, LabelContext
from tagmend.detection.channel.fitted_noise import FittedNoise, summarise_noise
from tagmend.detection.channel.likelihood import Block, Parameters, Posterior
from tagmend.detection.channel.noise_model import NoiseModel
from tagmend.detection.channel.oof_scores import OutOfFoldScores, Stacking
from tagmend.evidence.base import Scores
from tagmend.logistic import fit_logistic
from tagmend.odds import sigmoid
from tagmend.settings import SETTINGS, Settings
from tagmend.storage import State

_N_OWN_FEATURES = 3  # Of `_features`, those that don't depend on the row's other tags.
_LARGEST_LOG_ODDS = 25


@dataclass(frozen=True)
class ErrorWeights:
    """All that is fitted, which is enough to score rows that the fit never saw.

    `alone`, `light` and `heavy` weigh `_features`, for the log odds that a tag is true. The first
    are without the row's other tags. The others are with them, under each hypothesis.
    """

    stacking: Stacking
    channel: Parameters
    context: ContextWeights
    alone: Array
    light: Array
    heavy: Array
    noise: FittedNoise
    n_rows: int

    def to_state(self) -> State:
        return {
            "stacking": self.stacking.to_state(),
            "channel": self.channel.to_state(),
            "context": {"labels": self.context.labels, "of_folds": self.context.of_folds},
            "alone": self.alone,
            "light": self.light,
            "heavy": self.heavy,
            "noise": self.noise.to_state(),
            "n_rows": self.n_rows,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            stacking=Stacking.from_state(state["stacking"]),
            channel=Parameters.from_state(state["channel"]),
            context=ContextWeights(state["context"]["labels"], state["context"]["of_folds"]),
            alone=state["alone"],
            light=state["light"],
            heavy=state["heavy"],
            noise=FittedNoise(**state["noise"]),
            n_rows=state["n_rows"],
        )


@dataclass(frozen=True)
class ErrorModel:
    """The weights with the rows that they are to score: the training rows, or new ones."""

    weights: ErrorWeights
    scores: OutOfFoldScores
    context: LabelContext
    settings: Settings = SETTINGS

    @classmethod
    def fit(cls, noise_model: NoiseModel, folds: Array) -> Self:
        scores = noise_model.scores
        parameters = noise_model.parameters
        p_no_tag = np.empty(len(folds))  # That a row has no true tag at all.

        def p_given(rows: slice) -> Array:
            block = scores.block(rows)[0]
            fitted = block.posterior(parameters)
            p_untrue = np.where(block.sign > 0, fitted.p_error, 1 - fitted.p_error)
            p_no_tag[rows] = p_untrue.prod(axis=1, where=block.weights > 0)
            return fitted.p_given

        context = LabelContext.fit(p_given, scores.cells, folds)
        blocks = [(block, block.posterior(parameters)) for block in noise_model.sample]

        def sampled(of_block: Callable[[Block, Posterior], Array]) -> Array:
            """The values of the sample's assessed cells, along the last axis."""
            parts = [
                (of_block(block, fitted) * np.ones_like(block.sign))[..., block.sign != 0]
                for block, fitted in blocks
            ]
            return np.concatenate(parts, axis=-1)

        features = sampled(lambda block, fitted: _features(block, fitted, context))
        features = features.astype(np.float64)  # Once, for the three regressions.
        given = sampled(lambda block, _: block.sign) > 0
        weights = sampled(lambda block, _: block.weights)
        fitted = Posterior(*sampled(lambda _, fitted: np.array(np.broadcast_arrays(*fitted))))
        alone = fit_logistic(features[:_N_OWN_FEATURES], given, weights)
        light = fit_logistic(features, given, weights, start=alone)
        heavy = fit_logistic(features, given, weights, fitted.add_rate, fitted.drop_rate)
        error_weights = ErrorWeights(
            stacking=scores.stacking,
            channel=parameters,
            context=context.weights,
            alone=alone,
            light=light,
            heavy=heavy,
            noise=summarise_noise(noise_model, fitted, given, weights, p_no_tag),
            n_rows=len(folds),
        )
        return cls(error_weights, scores, context)

    @classmethod
    def of_new_rows(
        cls, weights: ErrorWeights, sources: Sequence[Scores], cells: TrainingLabels, folds: Array
    ) -> Self:
        """`folds` is -1 for a new row, and else the fold of the row's copy in the training set."""
        scores = OutOfFoldScores(sources, cells, weights.stacking)

        def p_given(rows: slice) -> Array:
            return scores.block(rows)[0].posterior(weights.channel).p_given

        return cls(weights, scores, LabelContext.fit(p_given, cells, folds, weights.context))

    @property
    def noise(self) -> FittedNoise:
        return self.weights.noise

    def error_proba(self, rows: slice) -> BlockScores:
        block, stacked = self.scores.block(rows)
        fitted = block.posterior(self.weights.channel)
        features = _features(block, fitted, self.context)

        p_error = self._under_light_noise(block, features)
        if heavy_weight := self.noise.heavy_weight(self.settings):
            heavy = self._under_heavy_noise(block, features, fitted)
            p_error += heavy_weight * (heavy - p_error)
        p_true = sigmoid(fitted.log_odds)
        if (by_meaning := self.scores.zero_shot_odds(rows)) is not None:
            p_overlooked = self._overlooked(block, by_meaning)
            p_error = p_error + (1 - p_error) * p_overlooked
            p_true = p_true + (1 - p_true) * p_overlooked
        return BlockScores(p_error, p_true, stacked, features[_N_OWN_FEATURES])

    def _under_light_noise(self, block: Block, features: Array) -> Array:
        # However unlike a label's other rows a row is, the tag may be a new use of the label.
        uses = block.frequencies * self.weights.n_rows
        novel = self.settings.novel_use * block.frequencies / (uses + 1) * (block.sign > 0)
        alone = _odds(self.weights.alone, features) + novel
        in_context = _odds(self.weights.light, features) + novel

        of_all_labels = self.weights.stacking.frequencies
        add, drop, swap = slip_rates(len(of_all_labels), self.settings)
        losses = self.noise.loss_factor(self.settings)
        drop *= losses
        swap *= losses / of_all_labels.sum()
        return slip_posterior(block.sign, alone, in_context, block.frequencies, add, drop, swap)

    def _under_heavy_noise(self, block: Block, features: Array, fitted: Posterior) -> Array:
        alone = _odds(np.ones(1), features)  # The channel's own.
        in_context = _odds(self.weights.heavy, features)
        return channel_posterior(block.sign, alone, in_context, fitted.add_rate, fitted.drop_rate)

    def _overlooked(self, block: Block, by_meaning: Array) -> Array:
        """That an absent tag is true, and was overlooked since its taggers hardly knew of it."""
        n_rows = self.weights.n_rows
        uses = block.frequencies * n_rows
        prior = self.settings.overlooked_rows / np.square(uses + 0.5) / n_rows
        odds = prior * by_meaning / block.frequencies
        return (block.sign <= 0) * (1 - 1 / (1 + odds))


def slip_rates(n_labels: int, settings: Settings = SETTINGS) -> tuple[float, float, float]:
    """The prior rates of adding, dropping and swapping a tag.

    People overlook tags in a large vocabulary. In a small one they have every tag in view.
    """
    size = min(n_labels / settings.large_vocabulary, 1)
    return settings.slip_add, settings.slip_drop * size**2, settings.slip_swap


def slip_posterior(
    sign: Array,
    odds_alone: Array,
    odds_in_context: Array,
    frequencies: Array,
    add: float,
    drop: float,
    swap: float,
) -> Array:
    """Each cell's probability of being an error, where slips are rare; shape (rows, labels).

    A cell is compared with the true tags that one slip would have turned into the given ones. A
    slip picks a label as often as that label is used, so a rare tag isn't suspect for being rare.
    A swap leaves the number of tags as it is, and is judged without the context: a row's only
    tag must compete with the tag that it may have replaced.

    Args:
        sign: +1 for a given tag, -1 for an absent one, and 0 for one that wasn't assessed.
        odds_alone, odds_in_context: that each tag is true, without and with the row's other tags.
        swap: divided by the sum of all labels' frequencies.
    """
    given = sign > 0
    single = np.where(given, add * frequencies / odds_in_context, drop * odds_in_context)
    leaves = swap * frequencies / odds_alone * given
    enters = odds_alone * (sign < 0)
    all_leave = leaves.sum(axis=1, keepdims=True)
    all_enter = enters.sum(axis=1, keepdims=True)
    return (single + leaves * all_enter + enters * all_leave) / (1 + single + all_leave * all_enter)


def channel_posterior(
    sign: Array, odds_alone: Array, odds_in_context: Array, add: Array, drop: Array
) -> Array:
    """As `slip_posterior`, where each cell is flipped by itself, at the rates `add` and `drop`.

    Without the row's other tags, true tags that explain each other look like noise. With them, a
    wrong tag can hide the missing one that it has replaced. The two results are averaged.
    """
    odds = np.array([odds_alone, odds_in_context])
    error_odds = np.where(sign > 0, add / (1 - drop) / odds, drop / (1 - add) * odds)
    return (error_odds / (1 + error_odds)).mean(axis=0)


def _odds(weights: Array, features: Array) -> Array:
    """`weights` are those of the first few `features`."""
    log_odds = np.tensordot(weights.astype(np.float32), features[: len(weights)], 1)
    return np.exp(log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS), dtype=np.float64)


def _features(block: Block, fitted: Posterior, context: LabelContext) -> Array:
    """Of the log odds that a tag is true; shape (features, *cells)."""
    others = context.other_tags(block.rows, block.tags(fitted.p_given))
    own = fitted.log_odds, np.log(block.frequencies), 1
    in_context = (
        context.cooccurrence_logit(block.rows, block.labels),
        np.log1p(others),
        others < 0.5,
    )
    return np.array(np.broadcast_arrays(*own, *in_context), np.float32)
