"""Which tags are given in place of which."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tagmend.arrays import Sparse

_MAX_LISTED = 20
_MIN_ROWS = 1


def likeliest_confusions(
    scores: Sparse, given: Sparse, names: Sequence[str]
) -> list[dict[str, Any]]:
    """Pairs of labels, with the expected number of rows where one is wrong and the other missing.

    Within a row, the two errors are taken to be independent.
    """
    wrong = scores.multiply(given)
    pairs = (wrong.T @ (scores - wrong)).tocoo()
    order = np.lexsort((pairs.col, pairs.row, -pairs.data))[:_MAX_LISTED]
    return [
        {"given": names[pairs.row[n]], "true": names[pairs.col[n]], "rows": round(float(rows), 1)}
        for n, rows in zip(order, pairs.data[order], strict=True)
        if rows >= _MIN_ROWS
    ]
