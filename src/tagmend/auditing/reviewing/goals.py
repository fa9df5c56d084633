"""Which cells a live review asks about next."""

from typing import Literal, TypeAlias

import numpy as np

from tagmend.arrays import Array
from tagmend.auditing.state import AuditState
from tagmend.odds import clipped_logit
from tagmend.settings import ANSWERS, COUNT

Goal: TypeAlias = Literal["errors", "auto", "estimate", "untagged"]


def next_cells(state: AuditState, n: int, goal: Goal, exclude: Array | None = None) -> Array:
    """Positions in `state.candidates` of up to `n` unanswered cells; none once the goal is met.

    `exclude` is a mask of the candidates that were skipped, or that another reviewer holds.
    The cells of the goal "untagged" are in `untagged.py`.
    """
    candidates = state.candidates
    is_open = ~candidates.answered if exclude is None else ~candidates.answered & ~exclude

    def first_open(cells: Array, wanted: int) -> Array:
        cells = cells[: wanted + np.count_nonzero(~is_open)]
        return state.each_item_once(cells[is_open[cells]][: max(wanted, 0)])

    if goal == "estimate":
        wanted = COUNT.sample_size - len(state.sample.cells)
        start = state.unanswered.sampling_order[: n + np.count_nonzero(~is_open)]
        return first_open(state.positions(start), max(min(n, wanted), 0))
    if goal == "auto":
        return np.concatenate([first_open(c.to_ask, c.wanted) for c in state.spot_checks])[:n]

    is_open &= state.offered & candidates.assessed  # Rows that wait for tags have their own goal.
    if state.copies.are_items:
        is_open &= state.leaders == np.arange(len(is_open))
    cells = []
    priorities = []
    is_removal_asked = state.scores.candidates.given[state.answers.cells]
    for is_removal in (True, False):
        among = is_open & (candidates.given == is_removal)
        likeliest = _likeliest(state.probabilities, among, n)
        # Only answers can tell whether wrong or missing tags are the commoner, so both are tried.
        turns = np.count_nonzero(is_removal_asked == is_removal) + np.arange(len(likeliest))
        bonus = ANSWERS.exploration / np.sqrt(turns + 1)
        cells.append(likeliest)
        priorities.append(clipped_logit(state.probabilities[likeliest]) + bonus)
    order = np.argsort(-np.concatenate(priorities), kind="stable")
    return np.concatenate(cells)[order[:n]]


def _likeliest(p_error: Array, among: Array, n: int) -> Array:
    cells = np.flatnonzero(among) if n else np.zeros(0, int)
    if len(cells) > n:
        cells = np.sort(cells[np.argpartition(-p_error[cells], n)[:n]])
    return cells[np.argsort(-p_error[cells], kind="stable")]
