"""Logistic regression on tags that were flipped at known rates."""

import numpy as np

from tagmend.arrays import Array
from tagmend.odds import sigmoid

ALPHA = 0.5
_MAX_STEPS = 30
_TOLERANCE = 0.1  # In log-likelihood.


def fit_logistic(
    features: Array,
    given: Array,
    weights: Array,
    add: Array | float = 1e-6,
    drop: Array | float = 1e-3,
    start: Array | None = None,
    offsets: Array | float = 0,
) -> Array:
    """The coefficients b for which p = sigmoid(offset + b . features) best explains the tags.

    A tag is given with the probability p (1 - drop) + (1 - p) add. The penalty is ALPHA |b|^2 / 2.
    Fisher scoring finds the optimum in a few steps, from `start` or from the first feature alone.

    Args:
        features: shape (features, cells).
        weights: how many cells each stands for.
    """
    features = features.astype(np.float64, copy=False)
    b = np.zeros(len(features))
    first = np.ones(1) if start is None else start
    b[: len(first)] = first
    # The chance of what was seen is `if_untrue + kept * p`, whether the tag was given or not.
    if_untrue = np.where(given, add, 1 - add)
    kept = np.where(given, 1 - drop - add, drop + add - 1)

    def evaluate(b: Array) -> tuple[float, Array, Array]:
        p = sigmoid(offsets + b @ features)
        seen = (if_untrue + kept * p).clip(1e-12, 1 - 1e-12)
        return ALPHA * (b @ b) / 2 - weights @ np.log(seen), p, seen

    loss, p, seen = evaluate(b)
    for _ in range(_MAX_STEPS):
        slope = kept * p * (1 - p)
        by_log_odds = weights * slope / seen
        information = (features * (by_log_odds * slope / (1 - seen))) @ features.T
        gradient = ALPHA * b - features @ by_log_odds
        step = np.linalg.solve(information + ALPHA * np.eye(len(b)), gradient)
        while (trial := evaluate(b - step))[0] > loss and np.abs(step).max() > 1e-6:
            step /= 2
        b = b - step
        gain = loss - trial[0]
        loss, p, seen = trial
        if gain < _TOLERANCE:
            break
    return b
