"""Two-component Gaussian mixtures, one for each label, fitted together."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from tagmend import parallel
from tagmend.arrays import Array

VARIANCE_FLOOR = 5e-4
LEAST_FLOOR = 1e-6  # scikit-learn's default, which only keeps a variance from being zero.
_TOLERANCE = 1e-3
_MAX_ROUNDS = 100
_BLOCK_CELLS = 131_072  # A block's working arrays stay in the processor's cache.


@dataclass(frozen=True)
class Mixtures:
    """Arrays of shape (2, labels): first the clean component, which has the lower mean.

    A label whose values can't be split has all its weight on the clean component.
    """

    weights: Array
    means: Array
    variances: Array

    def clean_probabilities(self, metric: Array, *, hold_level: bool = True) -> Array:
        """The clean component's posterior for (rows, labels) values.

        The wider component would win in both tails, so with `hold_level` the posterior stays
        level beyond its turning point, and never rises with the values.
        """
        a, b, c = _noisy_log_odds(self.weights, self.means, self.variances)
        if hold_level:
            turn = -b / np.where(a == 0, 1, 2 * a)
            metric = np.clip(metric, np.where(a > 0, turn, -np.inf), np.where(a < 0, turn, np.inf))
        return np.where(self.weights[1] > 0, expit(-((a * metric + b) * metric + c)), 1)


def fit_mixtures(metric: Array, members: Array, floor: float = VARIANCE_FLOOR) -> Mixtures:
    """For each column of `metric`, which runs from 0 to 1, a mixture of its `members` cells.

    This is the EM of scikit-learn's `GaussianMixture(2, reg_covar=floor)`, with its stopping
    rule. It starts from the best split in two, of which k-means finds an approximation.
    """
    members = np.asarray(members, bool)
    sizes = members.sum(axis=0)
    fitted = np.zeros((3, 2, len(sizes)))
    fitted[0, 0] = 1
    fitted[2] = floor

    def fit_block(labels: Array) -> None:
        values = np.where(members.T[labels], metric.T[labels], np.inf).astype(np.float32)
        values = np.sort(values)[:, : sizes[labels].max()]
        varies = values[:, 0] < values[np.arange(len(labels)), sizes[labels] - 1]
        fitted[:, :, labels[varies]] = _fit_sorted(values[varies], sizes[labels[varies]], floor)

    list(parallel.each(fit_block, _blocks_of_like_size(sizes)))
    lower_first = np.argsort(fitted[1], axis=0, kind="stable")
    return Mixtures(*np.take_along_axis(fitted, lower_first[None], axis=1))


def _blocks_of_like_size(sizes: Array) -> list[Array]:
    waiting = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]
    blocks = []
    while len(waiting):
        count = max(1, _BLOCK_CELLS // sizes[waiting[0]])
        blocks.append(waiting[:count])
        waiting = waiting[count:]
    return blocks


def _fit_sorted(values: Array, sizes: Array, floor: float) -> Array:
    """Weights, means and variances, (3, 2, labels), from rows of `sizes` ascending values."""
    present = np.arange(values.shape[1]) < sizes[:, None]
    values = np.where(present, values, np.float32(0))
    powers = np.stack([present, values, values * values], axis=1, dtype=np.float32)
    totals = powers.sum(axis=2, dtype=np.float64).T
    fitted = _maximise(powers, totals, _upper_part(values, sizes), floor)

    active, likelihood = np.arange(len(sizes)), np.full(len(sizes), -np.inf)
    for _ in range(_MAX_ROUNDS):
        if not len(active):
            break
        earlier = likelihood
        noisy, likelihood = _expect(powers, totals, fitted[:, :, active])
        fitted[:, :, active] = _maximise(powers, totals, noisy, floor)
        moving = np.abs(likelihood - earlier) >= _TOLERANCE
        if not moving.all():
            active, likelihood = active[moving], likelihood[moving]
            powers, totals = powers[moving], totals[:, moving]
    return fitted


def _upper_part(values: Array, sizes: Array) -> Array:
    """1 above the split that leaves the least variance within its two parts."""
    sums = np.cumsum(values, axis=1, dtype=np.float64)
    below = np.arange(1, values.shape[1] + 1)
    above = sizes[:, None] - below
    excess = sums - below * (sums[:, -1:] / sizes[:, None])
    between = np.where(above > 0, excess * excess / (below * np.maximum(above, 1)), -1)
    return (below > between.argmax(axis=1)[:, None] + 1).astype(np.float32)


def _expect(powers: Array, totals: Array, fitted: Array) -> tuple[Array, Array]:
    """Each value's share in the second component, and each label's mean log likelihood."""
    present, values = powers[:, 0], powers[:, 1]
    a, b, c = _noisy_log_odds(*fitted).astype(np.float32)[:, :, None]
    log_odds = (a * values + b) * values + c
    # One tanh gives both the posterior and log(1 + odds), and never overflows.
    lean = np.tanh(log_odds / 2) / 2
    lift = np.maximum(log_odds, 0) - np.log(0.5 + np.abs(lean))
    weight, mean, variance = fitted[:, 0]
    spread = (totals[2] - 2 * mean * totals[1]) / totals[0] + mean * mean
    first = np.log(weight) - (np.log(2 * np.pi * variance) + spread / variance) / 2
    return 0.5 + lean, first + np.vecdot(lift, present) / totals[0]


def _maximise(powers: Array, totals: Array, noisy: Array, floor: float) -> Array:
    # The second component is often tiny, so it is summed, and the first is what remains.
    second = np.vecdot(powers, noisy[:, None]).T
    counts, sums, squares = np.stack([totals - second, second], axis=1)
    counts = np.maximum(counts, 1e-6)
    means = sums / counts
    variances = np.maximum(squares / counts - means * means, 0) + floor
    return np.stack([counts / totals[0], means, variances])


def _noisy_log_odds(weights: Array, means: Array, variances: Array) -> Array:
    """a, b and c, such that the second component's log odds at x are a x^2 + b x + c."""
    heights = np.log(np.maximum(weights, 1e-300)) - (np.log(variances) + means**2 / variances) / 2
    terms = np.stack([-0.5 / variances, means / variances, heights])
    return terms[:, 1] - terms[:, 0]
