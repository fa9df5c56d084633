"""The estimated numbers of errors: in all and by label."""

from typing import Any

import numpy as np
import polars as pl

from tagmend.arrays import Array, column_sums
from tagmend.auditing.state import AuditState
from tagmend.settings import COUNT

# Estimates count as rough while the top of their range is this many times its bottom.
_WIDEST_FIRM_RANGE = 2.5
_FEW_ERRORS = 0.02
_MISSING = 0  # The kind's place in the first axis.


def errors_left(state: AuditState, *, by_label: bool = False) -> Array:
    """The errors among the unanswered cells: the estimate, and the ends of its 90% range.

    The shape is (2, labels or 1, 3), with the missing tags first and the wrong tags second.
    """
    own = state.scores.candidates
    size = len(own.left_out) if by_label else 1
    groups = own.given * np.int32(size) + (own.labels if by_label else 0)

    def per_group(cells: Array) -> Array:
        return np.bincount(groups[cells], minlength=2 * size).reshape(2, size)

    def per_label(values: Array) -> Array:
        return values if by_label else values.sum(keepdims=True)

    counts = state.counter.count(groups, 2 * size).reshape(2, size, 3)
    estimate, low, high = np.moveaxis(counts, -1, 0)

    # No sample reaches the missing tags beyond the candidates, so there may be none, or many more.
    beyond = per_label(own.left_out)
    high[_MISSING] += beyond + COUNT.unseen_share * estimate[_MISSING]
    estimate[_MISSING] += beyond
    if state.has_sample:  # Of a kind that the sample didn't show, there may be none at all.
        shown = per_group(state.sample.cells[state.sample.errors]).sum(axis=1)
        low[shown == 0] = 0

    found = per_group(state.answers.cells[state.answers.errors])
    estimate = estimate - found
    low = low - found
    high = high - found
    if not by_label:
        # A hunt may find more than the sample showed. Its next finds are then still to come.
        ahead = _errors_ahead(state)[:, None]
        estimate = np.maximum(estimate, ahead)
        high = np.maximum(high, ahead + 2 * np.sqrt(ahead))

    # There can't be more errors than unchecked cells, candidates or not.
    cells = state.cells
    unchecked = per_group(own.assessed) - per_group(state.answers.cells)
    accounted_for = cells.given + cells.unassessed + abs(cells.verified)
    unchecked[_MISSING] = per_label(cells.given.shape[0] - accounted_for.getnnz(axis=0))
    return np.stack([estimate, low, high], axis=-1).clip(0, unchecked[..., None])


def _errors_ahead(state: AuditState) -> Array:
    """The errors to expect among the 50 likeliest additions, and likewise the removals."""
    candidates = state.candidates
    is_open = state.offered & candidates.assessed
    sums = []
    for kind in (~candidates.given, candidates.given):
        probabilities = state.probabilities[is_open & kind]
        n_others = max(len(probabilities) - 50, 0)
        if n_others:
            probabilities = np.partition(probabilities, n_others)
        sums.append(probabilities[n_others:].sum())
    return np.array(sums)


def all_errors_left(state: AuditState) -> Array:
    """As `errors_left`, for both kinds together."""
    return errors_left(state)[:, 0].sum(axis=0)


def errors(state: AuditState, *, by_label: bool) -> Array:
    """As `errors_left`, with the errors that a person has found and the data still has."""
    candidates = state.candidates
    found = np.array(candidates.by_label(candidates.answers == 1))[::-1]
    if not by_label:
        found = found.sum(axis=1, keepdims=True)
    return errors_left(state, by_label=by_label) + found[..., None]


def in_all(state: AuditState) -> dict[str, Any]:
    missing, wrong = errors(state, by_label=False)[:, 0]
    _, low, high = wrong + missing
    verified = int(state.candidates.answered.sum())
    wide = high > _WIDEST_FIRM_RANGE * max(low, _FEW_ERRORS * state.cells.given.nnz)
    return {
        "estimated_wrong": round(float(wrong[0])),
        "estimated_missing": round(float(missing[0])),
        "estimated_wrong_range": _whole(wrong[1:]),
        "estimated_missing_range": _whole(missing[1:]),
        "estimates_known": state.has_sample,
        "estimates_are_rough": bool(verified < COUNT.enough_answers or wide),
        "verified_cells": verified,
    }


def by_label(state: AuditState) -> pl.DataFrame:
    data = state.scope.audited()
    missing, wrong = errors(state, by_label=True)
    return pl.DataFrame(
        {
            "label": data.label_names,
            "given": column_sums(data.Y).astype(np.int64),
            "wrong": wrong[:, 0],
            "missing": missing[:, 0],
            "wrong_low": wrong[:, 1],
            "wrong_high": wrong[:, 2],
            "missing_low": missing[:, 1],
            "missing_high": missing[:, 2],
            "too_rare": state.unanswered.too_rare,
        }
    )


def _whole(ends: Array) -> list[int]:
    return [int(np.floor(ends[0])), int(np.ceil(ends[1]))]
