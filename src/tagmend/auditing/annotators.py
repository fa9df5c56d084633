"""Which annotators make the most errors, and how many, where there are grounds to say."""

from typing import Any

import numpy as np
import polars as pl

from tagmend.arrays import Array
from tagmend.auditing.state import AuditState
from tagmend.data.training import numbered
from tagmend.settings import ANSWERS

_MIN_FOR_A_RATE = 10  # Rows, and also tags.


def by_annotator(annotators: Any, state: AuditState) -> pl.DataFrame:
    """The annotators, the most error-prone first. Figures without grounds are null.

    The given tags alone show far too few errors, though they rank the annotators well. The
    grounds for a rate are other annotators' tags on the same items, or a random sample of answers.
    """
    n_rows = state.cells.given.shape[0]
    names, who = numbered(annotators, n_rows, "annotators")
    rows = np.bincount(who)
    given = np.bincount(who, state.cells.given.getnnz(axis=1))

    errors = _expected_errors(state, who, np.ones(n_rows, bool))
    has_grounds = np.zeros(len(names), bool)
    if state.has_sample:
        errors = _counted_errors(state, who)
        has_grounds = np.minimum(given, rows) >= _MIN_FOR_A_RATE
    if state.copies.are_items:
        is_shared = state.copies.is_shared
        shared_tags = np.bincount(who, state.cells.given.getnnz(axis=1) * is_shared)
        shared_rows = np.bincount(who, is_shared)
        has_votes = np.minimum(shared_tags, shared_rows) >= _MIN_FOR_A_RATE
        # The rows that others have tagged too stand for all of an annotator's rows.
        scaled = _expected_errors(state, who, is_shared) * rows / np.maximum(shared_rows, 1)
        errors = np.where(has_votes, scaled, errors)
        has_grounds |= has_votes

    missing, wrong = errors
    wrong = np.minimum(wrong, given)
    # An annotator with few rows is ranked near the middle.
    prior = ANSWERS.annotator_prior_errors
    usual = rows * errors.sum() / n_rows
    suspicion = (wrong + missing + prior) / (usual + prior)
    figures = {
        "wrong": wrong,
        "missing": missing,
        "wrong_rate": wrong / np.maximum(given, 1),
        "missing_rate": missing / np.maximum(given - wrong + missing, 1),
    }
    columns = {"annotator": names, "rows": rows, "given": given.astype(np.int64)}
    columns |= {name: np.where(has_grounds, values, np.nan) for name, values in figures.items()}
    table = pl.DataFrame(columns).fill_nan(None)[np.argsort(-suspicion, kind="stable")]
    return table.with_columns(rank=pl.int_range(1, pl.len() + 1))


def _expected_errors(state: AuditState, who: Array, in_rows: Array) -> Array:
    """(2, annotators): the sums of the probabilities of missing tags, and of wrong ones."""
    cells = state.candidates
    size = who.max() + 1
    counted = state.probabilities * cells.assessed * in_rows[cells.rows]
    return np.bincount(who[cells.rows] + size * cells.given, counted, 2 * size).reshape(2, size)


def _counted_errors(state: AuditState, who: Array) -> Array:
    """As `_expected_errors`, but calibrated on the random sample."""
    cells = state.scores.candidates
    size = who.max() + 1
    counts = state.counter.count(who[cells.rows] + size * cells.given, 2 * size)
    return counts[:, 0].reshape(2, size)
