"""A spot check, which decides from a few answers which changes may be made unseen.

The removals, and likewise the additions, are cut into bands by their rank. Random cells of the
first band are asked about until it passes or fails, and then those of the next band. A band passes
once it is likely enough that the wanted share of its unanswered changes is right.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from scipy.special import betaln

from tagmend.arrays import Array
from tagmend.detection.answers.counting import answered_start
from tagmend.detection.answers.recalibration import Answers
from tagmend.detection.ordering import highest
from tagmend.errors import InputError
from tagmend.settings import SPOT_CHECK

Outcome: TypeAlias = Literal["open", "passed", "failed", "used up"]


def check_precision(precision: Any) -> None:
    # Below one half, the changes would make more errors than they remove.
    if not isinstance(precision, Real) or not 0.5 <= float(precision) <= 0.99:
        raise InputError(
            f"--precision can't be {precision!r}. Give a share from 0.5 to 0.99, such as 0.8."
        )


def spot_check_bands(
    given: Array, prior: Array, eligible: Array, draws: Array
) -> list[list[Array]]:
    """The bands of the removals and those of the additions. Each band is in a random order."""
    ends = np.unique(np.ceil(np.array(SPOT_CHECK.band_ends) * given.sum()).astype(int))
    # A sample would use up a tiny band, and leave nothing to allow.
    ends = ends[ends >= min(SPOT_CHECK.smallest_band, ends[-1])]
    of_kinds = []
    for kind in (given, ~given):
        cells = np.flatnonzero(kind & eligible)
        ranked = highest(cells, prior, ends[-1])
        bands = [ranked[start:end] for start, end in pairwise([0, *ends])]
        of_kinds.append([band[np.argsort(draws[band])] for band in bands if len(band)])
    return of_kinds


@dataclass
class SpotCheck:
    """Of one kind of change. Cells are given by their positions among the candidates.

    Attributes:
        passed: the unanswered cells of the bands that have passed.
        to_ask: the unanswered cells of the band that is being checked, in the order to ask them.
        wanted: how many of those the next verdict needs; 0 once the check has ended.
        asked, right: how many random cells were answered, and how many were accepted.
        has_failed: whether the check has ended at a band with too few right answers.
    """

    passed: Array
    to_ask: Array
    wanted: int = 0
    asked: int = 0
    right: int = 0
    has_failed: bool = False

    @classmethod
    def judge(cls, bands: list[Array], answers: Answers, precision: float) -> Self:
        # A higher precision takes longer runs of right answers to show.
        stretch = max(math.log(SPOT_CHECK.precision) / math.log(precision), 1)
        looks = np.ceil(stretch * np.array(SPOT_CHECK.looks)).astype(int)
        budget = math.ceil(stretch * SPOT_CHECK.max_answers)

        check = cls(np.zeros(0, int), np.zeros(0, int))
        for band in bands:
            sizes = np.unique(looks.clip(max=min(len(band), budget)))
            if sizes[-1] < min(looks[0], len(band)):
                break
            is_answered = np.isin(band, answers.cells)
            is_right = np.isin(band, answers.cells[answers.errors])
            drawn = answered_start(is_answered)
            check.asked += int(is_answered[:drawn].sum())
            check.right += int(is_right[:drawn].sum())

            size, verdict = _verdict(is_answered, is_right, drawn, sizes.tolist(), precision)
            budget -= size
            if verdict == "open":
                check.to_ask = band[~is_answered]
                check.wanted = max(int(np.count_nonzero(~is_answered[drawn:size])), 1)
                break
            if verdict == "failed":
                check.has_failed = True
                break
            if verdict == "passed":
                # A cell that was skipped in the sample stays out, since a person had doubts.
                check.passed = np.append(check.passed, band[drawn:][~is_answered[drawn:]])
        return check


def _verdict(
    is_answered: Array, is_right: Array, drawn: int, sizes: list[int], precision: float
) -> tuple[int, Outcome]:
    """How many cells a band's verdict rests on or has to wait for, and that verdict.

    The first `drawn` cells are the sample so far, in which a skipped cell counts as wrong. The band
    is judged at each of the `sizes`. It is used up if other answers have taken the best of it.
    """
    n_chosen = np.count_nonzero(is_answered[drawn:])
    taken = np.count_nonzero(is_right[drawn:])
    for size in sizes:
        if drawn < size and not is_answered[drawn:].all():
            return size, "open"
        right = int(is_right[:size].sum())
        rest = len(is_right) - size
        if is_answered[min(drawn, size) :].all():
            return size, "used up" if is_right.mean() >= precision else "failed"
        needed = taken + precision * (rest - n_chosen)
        if _is_likely(needed, rest, right, size):
            return size, "passed"
        more = sizes[-1] - size
        if not _is_likely(needed - precision * more, rest - more, right + more, size + more):
            break  # Not even a run of right answers could save it.
    return size, "used up" if _is_likely(precision * rest, rest, right, size) else "failed"


def _is_likely(needed: float, rest: int, right: int, size: int) -> bool:
    """Whether at least `needed` of the `rest` are right, given a sample with `right` of `size`.

    Under a flat prior on the band's precision, their number is beta-binomial.
    """
    counts = np.arange(max(math.ceil(needed - 1e-9), 0), rest + 1)
    wrong = size - right
    log_ways = -np.log(rest + 1) - betaln(counts + 1, rest - counts + 1)
    log_chances = betaln(1 + right + counts, 1 + wrong + rest - counts) - betaln(
        1 + right, 1 + wrong
    )
    return bool(np.exp(log_ways + log_chances).sum() > SPOT_CHECK.confidence)
