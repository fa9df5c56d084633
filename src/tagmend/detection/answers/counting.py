"""How many errors there are, with 90% ranges.

Answers to cells that were chosen for being likely errors say little about the other cells. So the
candidates are put into one random order, and the answers at its start form a random sample. The
error probabilities are calibrated on that sample, by their global features, and are summed.
"""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from tagmend.arrays import Array, column_sums, dense
from tagmend.detection.answers.recalibration import Answers, Recalibrator, posterior_mode
from tagmend.detection.candidates import CandidateCells
from tagmend.odds import sigmoid
from tagmend.settings import COUNT

_NINETY_PERCENT = 1.645
_MAX_SKIPPED = 0.1  # The share of a sample's cells that may have been left unanswered.


def lots(candidates: CandidateCells, *seeds: int) -> Array:
    """A uniform random number for each cell, the same whichever other cells are candidates."""
    salt = np.random.SeedSequence([len(seeds), *seeds]).generate_state(1, np.uint64)
    bits = candidates.numbers.astype(np.uint64) + salt
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return ((bits >> np.uint64(11)) + 0.5) / 2.0**53


def sampling_order(recalibrator: Recalibrator, draws: Array) -> Array:
    """The assessed candidates in a random order, in which the doubtful ones tend to come early."""
    candidates = recalibrator.candidates
    p = sigmoid(recalibrator.prior)
    given = candidates.given
    share = COUNT.sample_given_share
    of_absent = (candidates.p_true + p) ** COUNT.sample_flattening + 1e-9
    weights = np.where(given, np.sqrt(p * (1 - p)) + COUNT.sample_given_floor, of_absent)
    totals = np.maximum(np.bincount(given, weights * candidates.assessed, 2), 1e-12)
    weights = weights * (np.array([1 - share, share]) / totals)[given.view(np.int8)]
    order = np.argsort(draws / weights)
    return order[candidates.assessed[order]]


def answered_start(is_answered: Array) -> int:
    """How far a random order has been answered, but for a few skipped cells."""
    places = np.flatnonzero(is_answered)
    skipped = places - np.arange(len(places))
    within = places[skipped <= _MAX_SKIPPED * (places + 1)]
    return int(within[-1]) + 1 if len(within) else 0


class ErrorCounter:
    """Counts the errors, those among the `answers` included, by Laplace's approximation."""

    def __init__(self, recalibrator: Recalibrator, answers: Answers, *, is_sample: bool) -> None:
        self._candidates = recalibrator.candidates
        self._design = recalibrator.global_design
        prior = recalibrator.prior
        if is_sample:
            # Most errors hide among the unlikely cells, where a method is surer than it should be.
            prior = np.maximum(prior, COUNT.unlikely_slope * prior)
        asked = self._design[answers.cells]
        offsets = prior[answers.cells]
        weights = posterior_mode(asked, offsets, answers.errors)
        self._log_odds = prior + self._design @ weights
        self._open = self._candidates.assessed.copy()
        self._open[answers.cells] = False
        self._found = answers.cells[answers.errors]
        # The weights that no answer touches keep their prior.
        self._learnt = np.unique(asked.indices)
        asked = asked[:, self._learnt]
        p = expit(self._log_odds[answers.cells])
        curvature = dense(asked.T @ sp.diags(p * (1 - p)) @ asked) + np.eye(len(self._learnt))
        self._covariance = np.linalg.inv(curvature)

    def count(self, groups: Array, n_groups: int) -> Array:
        """(groups, 3): the errors among each group's candidates, and the ends of their range.

        To first order, a group's count moves with the correction of its typical cell.
        """

        def sums(values: Array) -> Array:
            return np.bincount(groups, values, n_groups)

        p = sigmoid(self._log_odds) * self._open
        expected = sums(p)
        variance = sums(p * (1 - p))
        shares = p * (1 - p) / np.maximum(variance, 1e-12).astype(np.float32)[groups]
        typical = self._design.sums(groups, n_groups, shares)
        part = typical[:, self._learnt]
        unlearnt = column_sums(typical.multiply(typical).T) - column_sums(part.multiply(part).T)
        learnt = column_sums(part.multiply(part @ self._covariance).T) if part.nnz else 0
        reach = (_NINETY_PERCENT * np.sqrt(np.maximum(unlearnt + learnt, 0))).astype(np.float32)
        columns = [expected]
        for sign in (-1, 1):
            shifted = sums(sigmoid(self._log_odds + sign * reach[groups]) * self._open)
            width = np.hypot(shifted - expected, _NINETY_PERCENT * np.sqrt(variance))
            columns.append((expected + sign * width).clip(0, sums(self._open)))
        return (
            np.column_stack(columns) + np.bincount(groups[self._found], minlength=n_groups)[:, None]
        )
