"""A spot check, which decides from a few answers which changes may be made unseen.

The removals, and likewise the additions, are cut into bands by their rank. Random cells of the
first band are asked about until it passes or fails, and then those of the next band. A band passes
once it is likely enough that most of its unanswered changes are right.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import betaincc

from tagmend.arrays import Array
from tagmend.detection.answers.counting import answered_start
from tagmend.detection.answers.recalibration import Answers
from tagmend.settings import SETTINGS


def spot_check_bands(
    given: Array, prior: Array, eligible: Array, draws: Array
) -> list[list[Array]]:
    """The bands of the removals and those of the additions. Each band is in a random order."""
    ends = np.unique(np.ceil(np.array(SETTINGS.band_ends) * given.sum()).astype(int))
    of_kinds = []
    for kind in (given, ~given):
        cells = np.flatnonzero(kind & eligible)
        ranked = cells[np.argsort(-prior[cells], kind="stable")]
        bands = [ranked[start:end] for start, end in pairwise([0, *ends])]
        of_kinds.append([band[np.argsort(draws[band])] for band in bands if len(band)])
    return of_kinds


@dataclass(frozen=True)
class SpotCheck:
    """Of one kind of change. Cells are given by their positions among the scores' candidates.

    Attributes:
        passed: the cells of the bands that have passed.
        to_ask: the unanswered cells of the band that is being checked, in the order to ask them.
        wanted: how many of those the next verdict needs; 0 once the check has ended.
        asked, confirmed: how many random cells of the passed bands were answered, and accepted.
    """

    passed: Array
    to_ask: Array
    wanted: int
    asked: int
    confirmed: int

    @classmethod
    def judge(cls, bands: list[Array], answers: Answers) -> Self:
        passed, asked, confirmed = [np.zeros(0, int)], 0, 0
        precision = SETTINGS.auto_precision
        for band in bands:
            is_answered = np.isin(band, answers.cells)
            is_error = np.isin(band, answers.cells[answers.errors])
            start = answered_start(is_answered)
            sample = is_error[:start][is_answered[:start]]
            # Other answers have taken the best of the band. The sample still speaks for all of it.
            taken, n_open = is_error[start:].sum(), np.count_nonzero(~is_answered)
            rest = len(band) - len(sample)
            needed = (taken + precision * n_open) / rest if rest else precision
            least = 0 if asked else SETTINGS.first_band_answers
            budget = SETTINGS.spot_check_answers - asked
            size, has_passed = _verdict(sample, needed, len(band), least, budget)
            if not has_passed:
                wanted = max(size - len(sample), 0)
                return cls(np.concatenate(passed), band[~is_answered], wanted, asked, confirmed)
            passed.append(band)
            asked, confirmed = asked + size, confirmed + int(sample[:size].sum())
        return cls(np.concatenate(passed), passed[0], 0, asked, confirmed)


def _verdict(
    sample: Array, needed: float, n_cells: int, least: int, budget: int
) -> tuple[int, bool]:
    """How many answers the verdict rests on, or has to wait for, and whether the band passes."""
    size = 0
    for look in SETTINGS.spot_check_looks:
        size = min(max(look, least), n_cells, budget)
        if len(sample) < size:
            break
        right = sample[:size].sum()
        # The probability that the precision is above the needed one, under a flat prior.
        confidence = betaincc(1 + right, 1 + size - right, needed)
        # Of a band that is all answered, it only matters whether the next is worth checking.
        if confidence > (0.5 if size == n_cells else SETTINGS.auto_confidence):
            return size, True
        if confidence < 1 - SETTINGS.auto_confidence:
            break
    return size, False
