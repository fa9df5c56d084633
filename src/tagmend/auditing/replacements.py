"""Which removal and which addition on one row are offered together, as a replacement."""

from typing import Protocol

import numpy as np

from tagmend.arrays import Array, Sparse, dense
from tagmend.detection.candidates import CandidateCells

_LEAST_RATIO = 0.5  # Each half must be at least this likely beside the other.
_SURE_ABOVE = 0.5  # Two such changes are a replacement whatever their tags.
_LEAST_MEETINGS = 2  # Tags that chance would bring together less often can't be seen to be rivals.


class Offers(Protocol):
    """Some candidates, which of them may be suggested, and their probabilities of an error."""

    @property
    def candidates(self) -> CandidateCells: ...

    @property
    def offered(self) -> Array: ...

    @property
    def probabilities(self) -> Array: ...


def other_halves(state: Offers, cells: Array, counted: tuple[Sparse, int] | None = None) -> Array:
    """For each of some candidates, the position of the other half of its replacement, or -1.

    A row has at most one replacement: its likeliest open removal and its likeliest open addition.
    `counted` is how often each two labels met in so many other rows, for a check of a few.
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
    is_unsure = is_pair & (chances.min(axis=0) <= _SURE_ABOVE)
    is_pair[is_unsure] = _stand_in(candidates, removals[is_unsure], additions[is_unsure], counted)

    removal = np.where(is_pair, removals, -1)[row_of_cell]
    addition = np.where(is_pair, additions, -1)[row_of_cell]
    return np.select([cells == removal, cells == addition], [addition, removal], -1)


def _stand_in(
    candidates: CandidateCells,
    removals: Array,
    additions: Array,
    counted: tuple[Sparse, int] | None,
) -> Array:
    """Whether each added tag can take the place of the removed one, and isn't of another kind.

    It can if the row has no other tag, or if the two meet half as often as chance would have it.
    """
    if not len(removals):
        return np.zeros(0, bool)
    n_rows = int(candidates.rows[-1]) + 1
    tags = candidates.as_matrix(candidates.given, candidates.given, n_rows).astype(np.int32)
    is_only_tag = tags.getnnz(axis=1)[candidates.rows[removals]] == 1

    removed = candidates.labels[removals]
    added = candidates.labels[additions]
    together, n_rows = counted or (tags.T @ tags, n_rows)
    meetings = dense(together[removed, added]).ravel()
    uses = together.diagonal()
    by_chance = uses[removed] / n_rows * uses[added]
    return is_only_tag | ((by_chance >= _LEAST_MEETINGS) & (meetings < by_chance / 2))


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
