"""Which rows a reader reads first, and what it is shown with them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral

import numpy as np

from tagmend.arrays import Array
from tagmend.auditing.state import AuditState
from tagmend.curating.scope import Scope
from tagmend.data.dataset import definitions_of, name_of, positions_of, unread_rows
from tagmend.detection.candidates import CandidateCells
from tagmend.errors import InputError
from tagmend.llm.collection import MOST_EXAMPLES, Collection
from tagmend.odds import sigmoid
from tagmend.sources.source import texts_of

_USES_FOR_AN_EXAMPLE = 3  # With fewer, nothing shows that a tag is right.
_SAME_START = 12  # Texts of one series often start alike, and would say the same.
_SURELY_RIGHT = 0.2  # An example's tag is less likely than this to be wrong.
_LIKELY_LABELS = 10


def rows_to_read(state: AuditState, n: int) -> Array:
    """The rows with the most expected errors first, but for those that a reader has read.

    A person's answers play no part. So an audit that is repeated with more decisions chooses the
    same rows, whose readings are cached.
    """
    if not isinstance(n, Integral) or n < 0:
        raise InputError(f"Can't choose {n!r} rows to read. Give a number such as 500.")
    is_wanted = readable_rows(state.scope)
    if state.opinions is not None:
        is_wanted[list(state.opinions.recalls)] = False
    p_error = sigmoid(state.unanswered.recalibrator.prior)
    return likeliest_rows(state.scores.candidates.rows, p_error, is_wanted)[:n]


def likeliest_rows(rows: Array, p_error: Array, is_wanted: Array) -> Array:
    """The wanted rows, by the chance that any of their cells is an error."""
    surprises = np.bincount(rows, -np.log1p(-p_error.clip(max=0.999)), len(is_wanted))
    order = np.argsort(-surprises, kind="stable")
    return order[is_wanted[order]]


def readable_rows(scope: Scope) -> Array:
    """Those with a text. Without any text, a reader can still look a row up by its number."""
    data = scope.whole
    is_readable = np.array([bool(text.strip()) for text in texts_of(data) or []], bool)
    if not is_readable.any():
        is_readable = np.ones(len(data), bool)
    is_readable[list(unread_rows(data))] = False
    return is_readable


def collection_of(scope: Scope) -> Collection:
    data = scope.whole
    texts = texts_of(data)
    if not texts or not any(text.strip() for text in texts):
        raise InputError(
            f"{name_of(data)} has no text for a language model to read. Name a column with --text."
        )
    numbers = positions_of(data, np.arange(len(data)))
    return Collection(texts, data.Y, data.label_names, definitions_of(data), numbers)


def briefed_collection(state: AuditState, rows: Array) -> Collection:
    """With examples of each label, and with each row's likely labels, for a reader of `rows`."""
    collection = collection_of(state.scope)
    candidates = state.scores.candidates
    labels = state.scope.columns[candidates.labels]

    # An example vouches for its tag, so the rows that are to be judged are the last choice.
    sure = np.flatnonzero(candidates.given & (candidates.p_error < _SURELY_RIGHT))
    sure = sure[readable_rows(state.scope)[candidates.rows[sure]]]
    sure = sure[state.scope.uses[labels[sure]] >= _USES_FOR_AN_EXAMPLE]
    sure = sure[np.lexsort((-candidates.p_true[sure], np.isin(candidates.rows[sure], rows)))]
    examples: dict[int, list[int]] = defaultdict(list)
    starts = set()
    for row, label in zip(candidates.rows[sure].tolist(), labels[sure].tolist(), strict=True):
        start = label, collection.texts[row][:_SAME_START]
        if len(examples[label]) < MOST_EXAMPLES and start not in starts:
            examples[label].append(row)
            starts.add(start)
    likely = likely_labels(candidates, state.scope.columns)
    return replace(collection, examples=dict(examples), likely=likely)


def likely_labels(candidates: CandidateCells, columns: Array) -> Callable[[int], list[int]]:
    """Gives the columns that a row most likely lacks. A label with the column -1 has none."""

    def of_row(row: int) -> list[int]:
        start, end = np.searchsorted(candidates.rows, np.array([row, row + 1], np.int32))
        cells = start + np.flatnonzero(~candidates.given[start:end])
        best = cells[np.argsort(-candidates.p_true[cells])[:_LIKELY_LABELS]]
        return [column for column in columns[candidates.labels[best]].tolist() if column >= 0]

    return of_row
