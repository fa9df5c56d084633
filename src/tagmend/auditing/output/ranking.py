"""Which cells the list of suggestions holds, and in which order.

The likeliest errors come first. But a person judges an audit by its first page, and ten versions
of one mistake say no more than three do, so that page is kept varied.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from tagmend.arrays import Array, dense, normalize, row_entries
from tagmend.auditing.duplicates import is_empty
from tagmend.auditing.policy import GatedScores
from tagmend.data.dataset import features_of
from tagmend.settings import AUTO_ABOVE

FIRST_PAGE = 30
_LISTED_FROM = 0.2
_MIN_UNSURE = 100  # The list goes on until so many lines are at 0.5 or below,
_MIN_PER_KIND = 50  # and has so many additions and so many removals.
# On the first page:
_MIN_PER_KIND_ON_PAGE = 3
_MAX_PER_LABEL = 8
_MAX_PER_FAMILY = 3  # A family is a row and its near-duplicates.
_FAMILY_COSINE = 0.8
_CONSIDERED_FOR_VARIETY, _CONSIDERED_FOR_PAGE = 5_000, 300
# A removal and an addition on one row are a replacement if each is this likely beside the other.
_REPLACEMENT_RATIO = 0.5


class Ranking(NamedTuple):
    """
    Attributes:
        cells: positions among the state's candidates, in the order of the list.
        copies: for a listed row, its exact duplicates with the same tags, which aren't listed.
    """

    cells: Array
    copies: dict[int, list[int]]


def above(gated: GatedScores, min_probability: float) -> Array:
    """Every cell from a probability on, likeliest error first."""
    return _in_order(gated, gated.scored & (gated.probabilities >= min_probability))


def default_list(gated: GatedScores, given: bool | None = None) -> Ranking:
    """The list that a person reviews; with `given`, only its removals or only its additions.

    Decided cells stay listed.
    """
    candidates = gated.state.candidates
    wanted = np.ones(len(candidates.rows), bool) if given is None else candidates.given == given
    is_open = wanted & ~candidates.answered & (gated.probabilities > 0)
    # A label that the features can't predict gives no ground for calling its tags wrong.
    is_open &= ~(candidates.given & gated.state.scores.unpredictable[candidates.labels])
    listed = is_open & (gated.probabilities >= _LISTED_FROM)
    listed[_best(gated, is_open & (gated.probabilities <= AUTO_ABOVE), _MIN_UNSURE)] = True
    for kind in (candidates.given, ~candidates.given):
        listed[_best(gated, is_open & kind, _MIN_PER_KIND if given is None else _MIN_UNSURE)] = True
    # And enough lines of other labels to vary the first page with.
    best = _in_order(gated, _best(gated, is_open, _CONSIDERED_FOR_VARIETY))
    listed[best[_ranks(candidates.labels[best]) < _MAX_PER_LABEL][:FIRST_PAGE]] = True

    partners = replacements(gated, is_open)
    listed[partners[listed & (partners >= 0)]] = True
    copies = exact_copies(gated, np.unique(candidates.rows[listed]))
    listed &= ~_on_a_listed_copy(gated, listed, copies)
    order = _with_partners(
        gated, _in_order(gated, listed | (wanted & candidates.answered)), partners
    )
    return Ranking(_with_a_varied_page(gated, order, partners), copies)


def replacements(gated: GatedScores, is_open: Array) -> Array:
    """For each candidate, the other half of its replacement, or -1.

    It pairs a row's likeliest removal with its likeliest addition.
    """
    candidates, p = gated.state.candidates, gated.state.candidates.p_error
    n_rows = gated.state.cells.given.shape[0]
    best = np.full((2, n_rows), -1)
    for of_kind, kind in zip(best, (candidates.given, ~candidates.given), strict=True):
        cells = np.flatnonzero(is_open & kind)
        highest = np.zeros(n_rows)
        np.maximum.at(highest, candidates.rows[cells], p[cells])
        cells = cells[p[cells] == highest[candidates.rows[cells]]]
        of_kind[candidates.rows[cells]] = cells
    pairs = best[:, (best >= 0).all(axis=0)]
    removals, additions = pairs[
        :, p[pairs].min(axis=0) >= _REPLACEMENT_RATIO * p[pairs].max(axis=0)
    ]
    partners = np.full(len(p), -1)
    partners[removals], partners[additions] = additions, removals
    return partners


def starts_a_replacement() -> pl.Expr:
    """Of the list's table: whether a line is a removal, and the next an addition to its row."""
    row, action, is_open = pl.col("row"), pl.col("action"), pl.col("decision") == ""
    is_pair = (row == row.shift(-1)) & (action == "remove") & (action.shift(-1) == "add")
    return (is_pair & is_open & is_open.shift(-1)).fill_null(False)


def with_replacements_named(table: pl.DataFrame) -> pl.DataFrame:
    """Both lines of a replacement say so at the start of their reason."""
    starts, label = starts_a_replacement(), pl.col("label")
    named = pl.when(starts).then(pl.format("replace '{}' with '{}'; ", label, label.shift(-1)))
    return table.with_columns(
        reason=pl.coalesce(named, named.shift(1), pl.lit("")) + pl.col("reason")
    )


def exact_copies(gated: GatedScores, rows: Array) -> dict[int, list[int]]:
    """Of these rows, the first of each set with the same features and tags, and the others."""
    data, groups = gated.state.scope.whole, defaultdict(list)
    digests = features_of(data).digests(rows.tolist())
    uses = Counter(digests)
    for row, digest in zip(rows.tolist(), digests, strict=True):
        if uses[digest] > 1 and not is_empty(data, row):  # Empty rows differ in unseen ways.
            tags = (frozenset(row_entries(m, row).tolist()) for m in (data.Y, data.unassessed))
            groups[digest, *tags].append(row)
    return {first: others for first, *others in groups.values() if others}


def _on_a_listed_copy(gated: GatedScores, listed: Array, copies: dict[int, list[int]]) -> Array:
    """The cells for which the same cell of the first copy stands."""
    candidates = gated.state.candidates
    first = np.arange(gated.state.cells.given.shape[0])
    for row, others in copies.items():
        first[others] = row
    cells = np.flatnonzero(listed & (first[candidates.rows] != candidates.rows))
    places, found = candidates.find(first[candidates.rows[cells]], candidates.labels[cells])
    repeated = np.zeros(len(listed), bool)
    repeated[cells[found]] = listed[places[found]]
    return repeated


def _best(gated: GatedScores, among: Array, n: int) -> Array:
    cells = np.flatnonzero(among)
    return cells if len(cells) <= n else cells[np.argpartition(-gated.probabilities[cells], n)[:n]]


def _in_order(gated: GatedScores, cells: Array) -> Array:
    """`cells` are positions, or a mask."""
    cells = np.flatnonzero(cells) if cells.dtype == bool else np.sort(cells)
    return cells[np.argsort(-gated.probabilities[cells], kind="stable")]


def _ranks(values: Array) -> Array:
    """How often each value has occurred before."""
    return (
        pl.DataFrame({"value": values})
        .select(pl.int_range(pl.len()).over("value"))
        .to_series()
        .to_numpy()
    )


def _with_partners(gated: GatedScores, order: Array, partners: Array) -> Array:
    """Both halves of a replacement take the place of the likelier one, the removal first."""
    places = np.full(len(partners) + 1, len(order))  # The last serves the partner -1.
    places[order] = np.arange(len(order))
    together = np.minimum(places[order], places[partners[order]])
    return order[np.lexsort((~gated.state.candidates.given[order], together))]


def _with_a_varied_page(gated: GatedScores, order: Array, partners: Array) -> Array:
    """Lines that would make the first page monotonous move to just behind it."""
    candidates = gated.state.candidates
    undecided = order[~candidates.answered[order]]
    considered = undecided[_ranks(candidates.labels[undecided]) < FIRST_PAGE][:_CONSIDERED_FOR_PAGE]
    if not len(considered):
        return order
    rows = candidates.rows[considered]
    related = rows[:, None] == rows
    if (vectors := gated.state.scores.explainer.rows[rows]).shape[1]:
        vectors = normalize(vectors)
        related |= dense(vectors @ vectors.T) > _FAMILY_COSINE

    page: set[int] = set()

    def take(cell: int) -> None:
        page.update({cell, int(partners[cell])} - {-1})

    for kind in (True, False):
        for cell in undecided[candidates.given[undecided] == kind][:_MIN_PER_KIND_ON_PAGE].tolist():
            take(cell)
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
