"""Checks the arguments of the functions in `tagmend.led`. NumPy would broadcast most slips."""

import numpy as np

from tagmend.arrays import Array
from tagmend.errors import InputError

_FROM_0_TO_1 = ("probabilities", "metric", "clean")
_ROUNDING = 1e-5


def check_arrays(tags: Array, **others: Array) -> None:
    for name, values in {"tags": tags, **others}.items():
        if not (isinstance(values, np.ndarray) and values.ndim == 2 and values.size):
            raise InputError(
                f"{name} must be a NumPy array of rows x labels. A sparse matrix has .toarray()."
            )
        if values.shape != tags.shape:
            raise InputError(f"{name} has the shape {values.shape}. Give it that of tags.")
        if name in _FROM_0_TO_1 and not -_ROUNDING <= values.min() <= values.max() <= 1 + _ROUNDING:
            raise InputError(f"{name} must lie between 0 and 1. Scale or clip the values.")
    if not ((tags == 0) | (tags == 1) | np.isnan(tags)).all():
        raise InputError("tags must hold only 1 (given), 0 (absent) and NaN (not assessed).")
