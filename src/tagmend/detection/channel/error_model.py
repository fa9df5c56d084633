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
from tagmend.detection.odds import sigmoid
from tagmend.evidence.base import Scores
from tagmend.logistic import fit_logistic
from tagmend.settings import SETTINGS, Settings
from tagmend.storage import State

_N_OWN_FEATURES = 3  # Of `_features`, those that don't depend on the row's other tags.
_LARGEST_LOG_ODDS = 25


@dataclass(frozen=True)
class ErrorWeights:
    """All that is fitted, which is enough to score rows that the fit never saw.

    `alone`, `light` and `heavy` weigh `_features`, for the log odds that a tag is true. The first
    are without the row's other tags. The others are with them, under each hypothesis. `plain`
    weighs `_plain_features`, for the same log odds by a regression that knows of no noise.
    """

    stacking: Stacking
    channel: Parameters
    context: ContextWeights
    alone: Array
    light: Array
    heavy: Array
    plain: Array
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
            "plain": self.plain,
            "noise": self.noise.to_state(),
            "n_rows": self.n_rows,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            Stacking.from_state(state["stacking"]),
            Parameters.from_state(state["channel"]),
            ContextWeights(state["context"]["labels"], state["context"]["of_folds"]),
            state["alone"],
            state["light"],
            state["heavy"],
            state["plain"],
            FittedNoise(**state["noise"]),
            state["n_rows"],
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
        scores, parameters = noise_model.scores, noise_model.parameters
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
        given, weights = sampled(lambda b, _: b.sign) > 0, sampled(lambda b, _: b.weights)
        fitted = Posterior(*sampled(lambda _, fitted: np.array(np.broadcast_arrays(*fitted))))
        alone = fit_logistic(features[:_N_OWN_FEATURES], given, weights)
        light = fit_logistic(features, given, weights, start=alone)
        heavy = fit_logistic(features, given, weights, fitted.add_rate, fitted.drop_rate)
        plain = fit_logistic(sampled(lambda block, _: _plain_features(block)), given, weights)

        noise = summarise_noise(noise_model, fitted, given, weights, p_no_tag)
        parts = scores.stacking, parameters, context.weights, alone, light, heavy, plain, noise
        return cls(ErrorWeights(*parts, n_rows=len(folds)), scores, context)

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
        model, (block, stacked) = self.weights, self.scores.block(rows)
        fitted = block.posterior(model.channel)
        features = _features(block, fitted, self.context)

        def odds(weights: Array, features: Array = features) -> Array:
            log_odds = np.tensordot(weights.astype(np.float32), features[: len(weights)], 1)
            return np.exp(log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS), dtype=np.float64)

        alone, light, given = odds(model.alone), odds(model.light), block.sign > 0
        # A channel that has found much noise can be far too sure against a tag. Where noise is
        # light, a given tag gets the benefit of the doubt from a plain regression.
        doubt = np.maximum(odds(model.plain, _plain_features(block)[:, given]) / alone[given], 1)
        # However unlike a label's other rows a row is, the tag may be a new use of the label.
        uses = block.frequencies * model.n_rows
        novel = self.settings.novel_use * block.frequencies / (uses + 1)
        novel = np.broadcast_to(novel, given.shape)[given]
        alone[given], light[given] = doubt * alone[given] + novel, doubt * light[given] + novel
        of_labels = model.stacking.frequencies
        add, drop, swap = slip_rates(len(of_labels), self.settings)
        rates = add, drop, swap / of_labels.sum()
        p_error = slip_posterior(block.sign, alone, light, block.frequencies, *rates)
        if heavy_weight := self.noise.heavy_weight(self.settings):
            own, rates_of_cells = odds(np.ones(1)), (fitted.add_rate, fitted.drop_rate)
            heavy = channel_posterior(block.sign, own, odds(model.heavy), *rates_of_cells)
            p_error += heavy_weight * (heavy - p_error)
        p_true = sigmoid(fitted.log_odds)
        if (by_meaning := self.scores.zero_shot_odds(rows)) is not None:
            # The rarer a label is, the likelier it is that its taggers hardly knew of it.
            overlooked = self.settings.overlooked_rows / np.square(uses + 0.5) / model.n_rows
            p_overlooked = ~given * (1 - 1 / (1 + overlooked * by_meaning / block.frequencies))
            p_error, p_true = (p + (1 - p) * p_overlooked for p in (p_error, p_true))
        return BlockScores(p_error, p_true, stacked, features[_N_OWN_FEATURES])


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
    all_leave, all_enter = (part.sum(axis=1, keepdims=True) for part in (leaves, enters))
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


def _plain_features(block: Block) -> Array:
    """The sources' own features, with weights that all labels share; shape (features, *cells)."""
    return np.array(np.broadcast_arrays(*block.features, np.log(block.frequencies), 1), np.float32)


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
