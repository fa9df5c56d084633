"""From the scores XW to probabilities.

Matching the scores to the given tags would give the probability that a tag is *given*, and make
every surprise look like an error. The channel method's model tells true tags from given ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from tagmend import parallel
from tagmend.arrays import BLOCK_CELLS, Array, row_blocks
from tagmend.detection.channel.likelihood import Parameters, log_odds, score_features
from tagmend.detection.channel.noise_model import NoiseModel
from tagmend.evidence.base import Scores
from tagmend.storage import State

_QUANTILES = expit(np.linspace(-12, 12, 97))  # Dense in the tails, where the tags are.


@dataclass(frozen=True)
class Calibration:
    """Scores are on the scale of the labels, -1 to +1.

    The channel's view of a single label can be wrong where XW is right, and the reverse. So cells
    are put in the order of the two together, and each takes the channel's log odds of that rank.
    """

    parameters: Parameters
    frequencies: Array
    blends: Array
    log_odds_at_blends: Array

    @classmethod
    def fit(cls, held_out: Array, channel: NoiseModel) -> Self:
        """`channel` was fitted to the `shares_of` these scores alone."""
        parameters, frequencies = channel.parameters, channel.scores.cells.frequencies
        odds = _channel_log_odds(held_out, parameters, frequencies)
        blends = np.quantile(_blend(held_out, odds), _QUANTILES)
        blends, distinct = np.unique(blends, return_index=True)
        return cls(parameters, frequencies, blends, np.quantile(odds, _QUANTILES[distinct]))

    def log_odds(self, scores: Array) -> Array:
        """That each tag is true."""
        blend = _blend(scores, _channel_log_odds(scores, self.parameters, self.frequencies))
        beyond = blend - blend.clip(self.blends[0], self.blends[-1])  # Keeps the order out there.
        return untied(np.interp(blend, self.blends, self.log_odds_at_blends) + beyond)

    def to_state(self) -> State:
        return {
            "parameters": self.parameters.to_state(),
            "frequencies": self.frequencies,
            "blends": self.blends,
            "log_odds_at_blends": self.log_odds_at_blends,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**{**state, "parameters": Parameters.from_state(state["parameters"])})


def shares_of(held_out: Array) -> Scores:
    """The scores as evidence for the noise model, which expects them between 0 and 1."""
    return Scores((held_out + 1) / 2)


def untied(scores: Array) -> Array:
    """Labels that are always given together tie, unless rounding parts them. The earlier wins."""
    return scores - 1e-9 * np.arange(scores.shape[1])


def _blend(scores: Array, odds: Array) -> Array:
    return scores / 2 + expit(odds)


def _channel_log_odds(scores: Array, parameters: Parameters, frequencies: Array) -> Array:
    def of_block(rows: slice) -> Array:
        shares = (scores[rows].astype(np.float64) + 1) / 2
        return log_odds(parameters, score_features([(shares, None)], frequencies), frequencies)

    return np.concatenate(list(parallel.each(of_block, row_blocks(scores.shape, BLOCK_CELLS))))
