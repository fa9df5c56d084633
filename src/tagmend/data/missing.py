"""What stands for "no value" in Python, NumPy and pandas."""

from typing import Any

import numpy as np


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas.NA. A string never is, even "None" or "nan"."""
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(value != value)
    # Those of pandas are known by name, since it is no dependency.
    return value is None or type(value).__name__ in ("NAType", "NaTType")
