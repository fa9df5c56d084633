"""One account of a review, as plain data. The page writes every claim from it."""

from typing import TypedDict

import numpy as np

from tagmend.arrays import Array
from tagmend.auditing.estimates import all_errors_left
from tagmend.auditing.policy import Kind, Permission
from tagmend.auditing.reviewing.goals import next_cells
from tagmend.auditing.state import AuditState
from tagmend.settings import COUNT, SPOT_CHECK


class Count(TypedDict):
    """The random sample: its answers, those `needed` for an estimate, and those `wanted` in all."""

    answered: int
    needed: int
    wanted: int
    done: bool


class Range(TypedDict):
    estimate: float
    low: float
    high: float


class Untagged(TypedDict):
    """The rows without tags that are still to be asked about, and the tags that they should get.

    They `are_apart` if they were taken as not tagged yet. No other figure then includes them.
    """

    rows: int
    expected_tags: float
    are_apart: bool


class Account(TypedDict):
    """
    Attributes:
        answered, found: how many cells are decided, and how many of them were errors.
        next_50: the errors to expect in the next 50 cells of the goal "errors".
        errors_left: among the undecided cells, with the 90% range; None until they are counted.
        precision, confidence: what a spot check that passes has shown.
    """

    answered: int
    found: int
    next_50: float
    count: Count
    errors_left: Range | None
    untagged: Untagged
    precision: float
    confidence: float
    kinds: dict[str, Kind]


def account_of(
    permission: Permission, is_open: Array, to_tag: Array, answered: int, found: int
) -> Account:
    """`is_open` masks the candidates that are still undecided, and `to_tag` is from `cells_to_tag`.

    The state knows fewer answers than that, since it doesn't learn from edits made by hand.
    """
    state = permission.state
    candidates = state.candidates
    ahead = next_cells(state, 50, "errors", ~is_open)
    next_50 = float(state.probabilities[ahead].sum())

    errors_left = None
    if state.has_sample:
        is_edited = ~is_open & ~candidates.answered & candidates.assessed
        left = all_errors_left(state) - state.probabilities[is_edited].sum()
        estimate, low, high = left.clip(min=0).tolist()
        errors_left = Range(estimate=estimate, low=low, high=high)
        next_50 = min(next_50, estimate)

    return Account(
        answered=answered,
        found=found,
        next_50=next_50,
        count=_count(state),
        errors_left=errors_left,
        untagged=Untagged(
            rows=len(np.unique(candidates.rows[to_tag])),
            expected_tags=float(state.probabilities[to_tag].sum()),
            are_apart=state.cells.suggest_for_untagged,
        ),
        precision=state.precision,
        confidence=SPOT_CHECK.confidence,
        kinds=permission.kinds(is_open),
    )


def _count(state: AuditState) -> Count:
    n_cells = int(state.scores.candidates.assessed.sum())
    answered = len(state.sample.cells)
    wanted = min(COUNT.sample_size, n_cells)
    needed = min(COUNT.min_sample, n_cells)
    return Count(
        answered=min(answered, wanted), needed=needed, wanted=wanted, done=answered >= wanted
    )
