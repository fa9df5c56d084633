"""From the fitted channel to each cell's probability of being an error.

A weak classifier and noisy tags look alike to the channel. So its verdict counts for less, and
a tag's plain unexpectedness for more, the weaker the classifier is. `weakness` is one minus the
micro-F1 that the classifier expects of itself. The constants were chosen on the benchmark.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tagmend import parallel
from tagmend.arrays import Array, column_sums, dense
from tagmend.methods.cells import Cells
from tagmend.methods.channel import context
from tagmend.methods.channel.fitting import fit_channel
from tagmend.methods.channel.model import Block, Parameters, Reading
from tagmend.methods.review import clipped_logit

# On true tags, the channel still finds errors: about weakness^2 of the tags on either side.
# These multiples of that must be passed before a drop rate, or any change, is believed.
_DROP_ALLOWANCE = 2.5
_NOISE_ALLOWANCE = 1.5
_UNSEEN_DROPS = 0.12  # A weak classifier can't rule drops out either.
_SUREST = 0.99  # Beyond this, the channel's order is an accident of the fit.
_SURPRISE_WEIGHT = 1.2
# The log odds of an error in a cell that is as likely given as not.
_WRONG_AT_EVENS, _MISSING_AT_EVENS = -2.0, -1.0
# The tail is the share of the tags that belong to labels with under 10 uses.
USES_IN_THE_TAIL, _SHORT_TAIL, LONG_TAIL = 10, 0.06, 0.15


class Judgement(NamedTuple):
    errors: list[tuple[slice, Array]]
    expected: Array  # That each tag is given, from the features alone.
    support: Array
    confident: bool  # Whether the data supports a change that nobody has checked.


def judge(
    blocks: Sequence[Block], fitted: Parameters, cells: Cells, folds: Array, weakness: float
) -> Judgement:
    """Reads the channel twice: as `fitted`, and fitted again with the row's other tags.

    The first reading takes tags that explain each other for noise. The second lets a swapped tag
    explain away the one that it replaced. Their mean does better than either.
    """
    alone = list(parallel.each(lambda block: block.read(fitted), blocks))
    expected = np.concatenate([reading.given for reading in alone])
    support, crowding = context.support(expected, cells, folds), context.crowding(expected, cells)
    for block in blocks:
        block.add_features([support, crowding])
    refitted = fit_channel(blocks, cells, fitted)

    uses = column_sums(cells.targets)
    tail = uses[uses < USES_IN_THE_TAIL].sum() / uses.sum()
    # Beside a long tail, a tag that is unlike its few other uses is nothing unusual.
    familiar = (uses + 1) / (uses + 1 + 100 * max(tail - _SHORT_TAIL, 0))

    def judge_block(pair: tuple[Block, Reading]) -> tuple[Array, float]:
        block, first = pair
        both = zip(first, block.read(refitted), strict=True)
        mean = Reading(*((one + other) / 2 for one, other in both))
        given, assessed = dense(cells.given[block.rows]) > 0, dense(cells.unknown[block.rows]) == 0
        errors = tempered(mean, given, crowding[block.rows], weakness)
        errors = np.where(given, errors * familiar, errors).astype(np.float32)
        return errors, float((mean.errors * assessed).sum(dtype=np.float64))

    errors, noise = zip(
        *parallel.each(judge_block, list(zip(blocks, alone, strict=True))), strict=True
    )
    confident = tail < LONG_TAIL and sum(noise) > _NOISE_ALLOWANCE * weakness**2 * uses.sum()
    by_rows = [(block.rows, part) for block, part in zip(blocks, errors, strict=True)]
    return Judgement(by_rows, expected, support, bool(confident))


def tempered(reading: Reading, given: Array, crowding: Array, weakness: float) -> Array:
    cubed = reading.dropped**3
    real_drops = cubed / (cubed + (_DROP_ALLOWANCE * weakness**2) ** 3)
    missing = np.maximum(reading.errors * real_drops, _UNSEEN_DROPS * weakness**4)
    channel = clipped_logit(np.minimum(np.where(given, reading.errors, missing), _SUREST))
    expected = clipped_logit(reading.given)
    surprise = np.where(given, _WRONG_AT_EVENS - expected + crowding, _MISSING_AT_EVENS + expected)
    weight = min(_SURPRISE_WEIGHT * weakness, 0.9)
    return expit((1 - weight) * channel + weight * surprise)
