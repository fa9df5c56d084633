"""How much noise the noise model finds in the data as a whole, and whether to believe it."""

from typing import NamedTuple

import numpy as np

from tagmend.arrays import Array, column_sums
from tagmend.detection.channel.likelihood import Posterior
from tagmend.detection.channel.noise_model import NoiseModel
from tagmend.odds import sigmoid
from tagmend.settings import SETTINGS, Settings
from tagmend.storage import State


class FittedNoise(NamedTuple):
    """
    Attributes:
        wrong, missing: how many errors the model finds for each given tag.
        expected_f1: the micro-F1 that the classifier expects of itself.
        tail: the share of the tags that belong to rare labels.
        drops_are_even: whether even the surest tags are absent as often as the drop rate says.
            If they aren't, the model has taken a limit of the classifier for noise.
        emptied: how many tagged rows the model leaves without any true tag, for each wrong tag.
            Noise adds tags beside a row's true ones or in their place, and so empties few rows.
    """

    wrong: float
    missing: float
    expected_f1: float
    tail: float
    drops_are_even: bool
    emptied: float

    def spurious(self, overrated_by: float = 0, settings: Settings = SETTINGS) -> float:
        """About how many errors the model would find for each tag, if all tags were true."""
        return max((1 - self.expected_f1 + overrated_by) ** 2, settings.min_spurious)

    def heavy_weight(self, settings: Settings = SETTINGS) -> float:
        """The share of the fitted noise that is real."""
        # The classifier misses the tags of rare labels, and can't know that it does.
        spurious = self.spurious(settings.tail_weight * self.tail, settings)
        found = max(self.wrong / settings.spurious_wrong, self.missing / settings.spurious_missing)
        return 1 - spurious / found if self.drops_are_even and found > spurious else 0.0

    def loss_factor(self, settings: Settings = SETTINGS) -> float:
        """How much rarer than usual the slips that lose a tag are: 1, or less.

        It is less where the noise is real, and nearly all of it is extra tags.
        """
        usual = settings.lopsided_noise * self.wrong
        return self.missing / usual if self.heavy_weight(settings) and self.missing < usual else 1.0

    def to_state(self) -> State:
        return {
            "wrong": self.wrong,
            "missing": self.missing,
            "expected_f1": self.expected_f1,
            "tail": self.tail,
            "drops_are_even": self.drops_are_even,
            "emptied": self.emptied,
        }


def summarise_noise(
    model: NoiseModel, fitted: Posterior, given: Array, weights: Array, p_no_tag: Array
) -> FittedNoise:
    """`p_no_tag` has a value for each row, and the others for each cell of the model's sample."""
    uses = column_sums(model.scores.cells.targets)
    missing, wrong = (np.bincount(given, fitted.p_error * weights, 2) / uses.sum()).tolist()
    tail = float(uses[uses < SETTINGS.tail_uses].sum() / uses.sum())
    cells = model.scores.cells
    tagged = np.diff(cells.given.indptr) > 0
    unassessed = np.diff(cells.unassessed.indptr) > 0
    # Where some rows have no tag by right, such rows get their share of the wrong tags.
    emptied = p_no_tag[tagged].sum() / max(wrong * uses.sum(), 1) - np.mean(~tagged & ~unassessed)
    even = _drops_are_even(fitted, given, weights)
    return FittedNoise(wrong, missing, model.expected_f1, tail, even, float(emptied))


def _drops_are_even(fitted: Posterior, given: Array, weights: Array) -> bool:
    """Noise drops the surest tags too. Where a keyword only suggests a tag, those are there."""
    order = np.argsort(-fitted.log_odds)
    dropped = np.cumsum((weights * sigmoid(fitted.log_odds) * fitted.drop_rate)[order])
    surest = order[dropped <= SETTINGS.surest_share * dropped[-1:].sum()]
    weights = weights[surest]
    p_absent = 1 - fitted.p_given[surest]
    expected = weights @ p_absent
    deviation = np.sqrt(np.square(weights) @ p_absent)
    least = min(expected - 2 * deviation, SETTINGS.min_surest_drops * expected)
    return bool(weights @ ~given[surest] >= least)
