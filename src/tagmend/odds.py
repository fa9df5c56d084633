"""Between probabilities and log odds. In float32 these are several times quicker than SciPy's."""

import numpy as np

from tagmend.arrays import Array

_SUREST = 1e-6
_LARGEST_EXPONENT = 80


def sigmoid(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(np.minimum(-log_odds, _LARGEST_EXPONENT)))


def clipped_logit(probabilities: Array) -> Array:
    clipped = np.clip(probabilities, _SUREST, 1 - _SUREST)
    return np.log(clipped / (1 - clipped))
