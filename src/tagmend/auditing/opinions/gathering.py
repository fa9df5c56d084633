"""Gets the opinions of an audit's readers, at once or while a review goes on."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Protocol, runtime_checkable

from tagmend.auditing.opinions.choosing import briefed_collection, rows_to_read
from tagmend.auditing.opinions.function import Reader, ask_function
from tagmend.auditing.opinions.readings import Readings
from tagmend.auditing.state import AuditState
from tagmend.detection.answers.opinions import Opinions
from tagmend.errors import InputError
from tagmend.llm.collection import Changes, Collection

_SECONDS_BETWEEN_NEWS = 3  # Each piece of news makes a review rank all cells again.


@runtime_checkable
class RowReader(Protocol):
    """What `llm.reader.LanguageModel` is to an audit."""

    def read_rows(
        self, collection: Collection, rows: Sequence[int], on_news: Callable[[Changes], None]
    ) -> Changes: ...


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
    last_news = -float(_SECONDS_BETWEEN_NEWS)

    def opinions_of(readings: Readings) -> Opinions:
        own = readings.weighed(state.scores.candidates)
        return own if state.opinions is None else state.opinions.joined(own)

    def tell(changes: Changes) -> None:
        nonlocal last_news
        if on_news is not None and time.monotonic() - last_news >= _SECONDS_BETWEEN_NEWS:
            on_news(opinions_of(Readings(dict(changes), state.scope)), len(changes), len(rows))
            last_news = time.monotonic()

    changes = reader.read_rows(briefed_collection(state, rows), rows.tolist(), tell)
    readings = Readings(changes, state.scope)
    readings.warn_of_unknown_tags("The language model")
    return opinions_of(readings)
