"""Rows that are scored on, although a model has learnt from them or from their copies."""

from typing import Any

import numpy as np

from tagmend.data.dataset import Dataset, features_of, positions_of
from tagmend.data.fingerprints import Copies, Fingerprints
from tagmend.data.splits import SPLITS, rows_of, take
from tagmend.wording import listed

_MOST_NAMED = 5


def leaks_of(data: Dataset) -> list[dict[str, Any]]:
    """Each validation or test row that copies a row of an earlier split, with that row."""
    leaks: list[dict[str, Any]] = []
    earlier = np.zeros(0, int)
    for split in SPLITS:
        rows = rows_of(data, split)
        if len(rows) and len(earlier):
            later = take(data, rows)
            known = Fingerprints.of(features_of(data).take(earlier))
            copies = known.copies_among(features_of(later))
            originals = earlier[copies.of[copies.rows]].tolist()
            for leak, original in zip(described(later, copies), originals, strict=True):
                leaks.append(leak | {"copy_of": _about(data, original)})
        earlier = np.append(earlier, rows)
    return leaks


def described(data: Dataset, copies: Copies) -> list[dict[str, Any]]:
    return [_about(data, row) | {"exact": bool(copies.is_exact[row])} for row in copies.rows]


def in_words(copies: list[dict[str, Any]]) -> str:
    """As in "2 exact and 1 near: 'a', 'b', 'c'", with the rows' ids."""
    n_exact = sum(one["exact"] for one in copies)
    ids = listed((one["id"] for one in copies), _MOST_NAMED)
    return f"{n_exact:,} exact and {len(copies) - n_exact:,} near: {ids}"


def _about(data: Dataset, row: int) -> dict[str, Any]:
    return {"row": int(positions_of(data, row)), "id": data.ids[row]}
