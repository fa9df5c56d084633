"""Gets the opinions of an audit's readers, at once or while a review goes on."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from tagmend.auditing.opinions.choosing import briefed_collection, rows_to_read
from tagmend.auditing.opinions.function import Reader, ask_function
from tagmend.auditing.opinions.readings import Readings
from tagmend.auditing.state import AuditState
from tagmend.curating.scope import Scope
from tagmend.detection.answers.opinions import Opinions, Said
from tagmend.errors import InputError
from tagmend.llm.collection import Changes, RowReader

_SECONDS_BETWEEN_NEWS = 3  # Each piece of news makes a review rank all cells again.


def check_reader(reader: Any, limit: Any) -> None:
    if reader is not None and not callable(reader) and not isinstance(reader, RowReader):
        raise InputError(
            f"reader can't be {reader!r}. Pass a function that takes a table of questions, and "
            "returns a probability for each."
        )
    if not isinstance(limit, Integral) or limit < 1:
        raise InputError(f"reader_limit can't be {limit!r}. Give a number such as 500.")


def with_opinions(
    state: AuditState, given: Readings | None, reader: Reader | RowReader | None, limit: int
) -> AuditState:
    """`limit` counts the rows of a `RowReader`, and the lines of a function."""
    if given is not None:
        state = replace(state, opinions=given.weighed(state.scores.candidates))
    if reader is None:
        return state
    if isinstance(reader, RowReader):
        return replace(state, opinions=read_rows(state, reader, limit))
    asked = ask_function(reader, state, limit)
    return replace(state, opinions=state.opinions.joined(asked) if state.opinions else asked)


def read_rows(
    state: AuditState,
    reader: RowReader,
    limit: int,
    on_news: Callable[[Opinions, int, int], None] | None = None,
) -> Opinions:
    """The state's own opinions, with those of `reader` on up to `limit` other rows.

    Every few seconds, `on_news` gets the opinions so far, the rows read, and the rows to read.
    """
    rows = rows_to_read(state, limit)
    last_news = -math.inf
    latest: Changes = {}

    def opinions_of(readings: Readings) -> Opinions:
        own = readings.weighed(state.scores.candidates)
        return own if state.opinions is None else state.opinions.joined(own)

    def tell(changes: Changes) -> None:
        nonlocal last_news, latest
        latest = changes
        if on_news is not None and time.monotonic() - last_news >= _SECONDS_BETWEEN_NEWS:
            on_news(opinions_of(Readings(dict(changes), state.scope)), len(changes), len(rows))
            last_news = time.monotonic()

    try:
        changes = reader.read_rows(briefed_collection(state, rows), rows.tolist(), tell)
    except InputError:
        if on_news is not None and latest:  # What was read before the failure still counts.
            on_news(opinions_of(Readings(latest, state.scope)), len(latest), len(rows))
        raise
    readings = Readings(changes, state.scope)
    readings.warn_of_unknown_tags("The language model")
    return opinions_of(readings)


def carried_over(opinions: Opinions, old: Scope, new: Scope) -> Opinions:
    """For the same data under other rules. A change to a tag that was merged is left out."""
    if new is old:
        return opinions
    n_old, n_new = (
        np.bincount(scope.rules.targets, minlength=len(scope.rules.names)) for scope in (old, new)
    )
    targets = new.rules.targets[: len(old.rules.targets)]  # Answers may have added labels.
    is_same = n_old[old.rules.targets] == n_new[targets]
    label_of_column = np.full(len(new.rules.names), -1)
    label_of_column[new.columns] = np.arange(len(new.columns))
    new_labels = np.full(len(old.rules.names), -1)
    new_labels[old.rules.targets[is_same]] = label_of_column[targets[is_same]]

    said = opinions.said._replace(labels=new_labels[old.columns[opinions.said.labels]])
    return replace(opinions, said=Said(*(column[said.labels >= 0] for column in said)))
