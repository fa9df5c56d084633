"""Which cells the list of suggestions holds, and in which order.

The likeliest errors come first. But a person judges an audit by its first page, and ten versions
of one mistake say no more than three do, so that page is kept varied.
"""

import numpy as np
import polars as pl

from tagmend.arrays import Array, dense, normalize
from tagmend.auditing.policy import Permission
from tagmend.auditing.replacements import other_halves
from tagmend.auditing.state import AuditState
from tagmend.encoders.prose import title_of
from tagmend.settings import AUTO_ABOVE

FIRST_PAGE = 30
UNLIKELY = 0.1  # A suggestion below this is never moved up for the sake of variety.
_LISTED_FROM = 0.2
_MIN_UNSURE = 100  # The list goes on until so many lines are at 0.5 or below,
_MIN_PER_KIND = 50  # and has so many additions and so many removals.
# On the first page:
_MAX_PER_LABEL = 8
_MAX_PER_FAMILY = 3  # A family is a row with its near-duplicates, or a series.
_FAMILY_COSINE = 0.8
_CONSIDERED_FOR_VARIETY = 5_000
_CONSIDERED_FOR_PAGE = 300


def above(state: AuditState, min_probability: float) -> Array:
    """Every offered or decided cell from a probability on, likeliest error first."""
    may_be_listed = state.scored & (state.offered | state.candidates.answered)
    cells = _in_order(state, may_be_listed & (state.probabilities >= min_probability))
    return state.each_item_once(cells)


def default_list(permission: Permission, given: bool | None = None) -> Array:
    """The list that a person reviews; with `given`, only its removals or only its additions.

    It holds positions among the state's candidates. Decided cells stay listed, and of a row's
    copies only one is.
    """
    state = permission.state
    candidates = state.candidates
    wanted = np.ones(len(candidates.rows), bool) if given is None else candidates.given == given
    is_open = wanted & state.offered & (state.leaders == np.arange(len(wanted), dtype=np.int32))
    listed = is_open & ((state.probabilities >= _LISTED_FROM) | permission.allowed)
    listed[_best(state, is_open & (state.probabilities <= AUTO_ABOVE), _MIN_UNSURE)] = True
    for kind in (candidates.given, ~candidates.given):
        listed[_best(state, is_open & kind, _MIN_PER_KIND if given is None else _MIN_UNSURE)] = True
    # And enough lines of other labels to vary the first page with.
    best = _in_order(state, _best(state, is_open, _CONSIDERED_FOR_VARIETY))
    listed[best[_ranks(candidates.labels[best]) < _MAX_PER_LABEL][:FIRST_PAGE]] = True

    partners = np.full(len(listed), -1, np.int32)
    if given is None:
        halves = other_halves(state, np.flatnonzero(listed))
        halves = halves[halves >= 0]
        listed[halves] = is_open[halves]
        partners[listed] = other_halves(state, np.flatnonzero(listed))
        partners[~listed[partners]] = -1
    order = _in_order(state, listed | (wanted & candidates.answered))
    order = _with_partners(state, order, partners)
    return _with_a_varied_page(state, order, partners)


def _best(state: AuditState, among: Array, n: int) -> Array:
    cells = np.flatnonzero(among)
    return cells if len(cells) <= n else cells[np.argpartition(-state.probabilities[cells], n)[:n]]


def _in_order(state: AuditState, cells: Array) -> Array:
    """`cells` are positions, or a mask."""
    cells = np.flatnonzero(cells) if cells.dtype == bool else np.sort(cells)
    return cells[np.argsort(-state.probabilities[cells], kind="stable")]


def _ranks(values: Array) -> Array:
    """How often each value has occurred before."""
    return (
        pl.DataFrame({"value": values})
        .select(pl.int_range(pl.len()).over("value"))
        .to_series()
        .to_numpy()
    )


def _with_partners(state: AuditState, order: Array, partners: Array) -> Array:
    """Both halves of a replacement take the place of the likelier one, the removal first."""
    places = np.full(len(partners) + 1, len(order), np.int32)  # The last serves the partner -1.
    places[order] = np.arange(len(order))
    together = np.minimum(places[order], places[partners[order]])
    return order[np.lexsort((~state.candidates.given[order], together))]


def _with_a_varied_page(state: AuditState, order: Array, partners: Array) -> Array:
    """Lines that would make the first page monotonous move to just behind it."""
    candidates = state.candidates
    undecided = order[~candidates.answered[order]]
    least = state.probabilities[undecided[:FIRST_PAGE]].min(initial=UNLIKELY)
    undecided = undecided[state.probabilities[undecided] >= least]
    considered = undecided[_ranks(candidates.labels[undecided]) < FIRST_PAGE][:_CONSIDERED_FOR_PAGE]
    if not len(considered):
        return order
    related = _are_related(state, candidates.rows[considered])

    page: set[int] = set()

    def take(cell: int) -> None:
        page.update({cell, int(partners[cell])} - {-1})

    for is_strict in (True, False):
        for place, cell in enumerate(considered.tolist()):
            if len(page) >= FIRST_PAGE:
                break
            same_label = (candidates.labels[list(page)] == candidates.labels[cell]).sum()
            family = related[place, np.isin(considered, list(page))].sum()
            if not is_strict or (same_label < _MAX_PER_LABEL and family < _MAX_PER_FAMILY):
                take(cell)
    on_page = np.isin(order, list(page))
    return np.concatenate([order[on_page], order[~on_page]])


def _are_related(state: AuditState, rows: Array) -> Array:
    """For each two of some rows, whether they are of one family."""
    related = rows[:, None] == rows
    if (vectors := state.scores.explainer.rows[rows]).shape[1]:
        vectors = normalize(vectors)
        related |= dense(vectors @ vectors.T) > _FAMILY_COSINE
    texts = state.scope.whole.X
    if isinstance(texts, list):
        # The titles of a series, such as a weekly digest, differ only in their numbers.
        titles = [title_of(texts[row]).casefold() for row in rows.tolist()]
        series = np.array(["".join(filter(str.isalpha, title)) for title in titles], object)
        related |= (series[:, None] == series) & (series != "")
    return np.asarray(related)
