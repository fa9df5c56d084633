"""Which removal and which addition on one row are offered together, as a replacement."""

from typing import Protocol

import numpy as np

from tagmend.arrays import Array
from tagmend.detection.candidates import CandidateCells

_LEAST_RATIO = 0.5  # Each half must be at least this likely beside the other.


class Offers(Protocol):
    """Some candidates, which of them may be suggested, and their probabilities of an error."""

    @property
    def candidates(self) -> CandidateCells: ...

    @property
    def offered(self) -> Array: ...

    @property
    def probabilities(self) -> Array: ...


def other_halves(state: Offers, cells: Array) -> Array:
    """For each of some candidates, the position of the other half of its replacement, or -1.

    A row has at most one replacement: its likeliest open removal and its likeliest open addition.
    """
    candidates = state.candidates
    rows, row_of_cell = np.unique(candidates.rows[cells], return_inverse=True)
    in_rows = np.flatnonzero(state.offered & np.isin(candidates.rows, rows))
    is_removal = candidates.given[in_rows]
    removals = _likeliest_in_each(state, rows, in_rows[is_removal])
    additions = _likeliest_in_each(state, rows, in_rows[~is_removal])

    chances = state.probabilities[[removals, additions]]
    is_pair = (removals >= 0) & (additions >= 0)
    is_pair &= chances.min(axis=0) >= _LEAST_RATIO * chances.max(axis=0)

    removal = np.where(is_pair, removals, -1)[row_of_cell]
    addition = np.where(is_pair, additions, -1)[row_of_cell]
    return np.select([cells == removal, cells == addition], [addition, removal], -1)


def _likeliest_in_each(state: Offers, rows: Array, cells: Array) -> Array:
    """For each of the sorted `rows`, the likeliest error among `cells`, or -1."""
    places = np.searchsorted(rows, state.candidates.rows[cells])
    chances = state.probabilities[cells]
    highest = np.zeros(len(rows))
    np.maximum.at(highest, places, chances)
    is_highest = chances == highest[places]
    likeliest = np.full(len(rows), -1)
    likeliest[places[is_highest]] = cells[is_highest]
    return likeliest
