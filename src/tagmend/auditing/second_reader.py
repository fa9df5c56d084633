"""Which cells a second reader is asked about, and the table in which it gets them."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tagmend.arrays import Array, dense, row_entries
from tagmend.auditing.state import AuditState
from tagmend.curating.scope import Scope
from tagmend.data.dataset import definitions_of
from tagmend.detection.answers.counting import lots
from tagmend.detection.answers.second_reader import Opinions, Questions
from tagmend.detection.odds import sigmoid
from tagmend.errors import InputError
from tagmend.settings import SETTINGS
from tagmend.sources.source import texts_of
from tagmend.wording import counted, shortened

Reader: TypeAlias = Callable[[pl.DataFrame], Any]

_REASON_LENGTH = 300
_TRIES_FOR_AN_ABSENT_CONTROL = 30
_CELLS_THAT_CONTROLS_RESEMBLE = 200
_SCHEMA = {
    "row": pl.Int64,
    "text": pl.String,
    "label": pl.String,
    "definition": pl.String,
    "other_tags": pl.List(pl.String),
}


def check_reader(reader: Any, limit: Any) -> None:
    if reader is not None and not callable(reader):
        raise InputError(
            f"reader can't be {reader!r}. Pass a function that takes a table of questions, and "
            "returns a probability for each."
        )
    if not isinstance(limit, Integral) or limit < 1:
        raise InputError(f"reader_limit can't be {limit!r}. Give a number such as 500.")


def ask(reader: Reader, state: AuditState, limit: int) -> Opinions:
    """Put up to `limit` questions to the reader, in one call."""
    texts = texts_of(state.scope.whole)
    has_text = np.array([bool(text.strip()) for text in texts or []], bool)
    # Without any text, a reader of the user's own can still look a row up by its number.
    readable = has_text if has_text.any() else np.ones(len(state.scope.whole), bool)
    questions = _choose(state, readable, limit)
    if not len(questions.rows):
        return Opinions.weigh(questions, np.zeros(0), [])
    reply = reader(_as_table(questions, state.scope, texts))
    return Opinions.weigh(questions, *_checked(reply, len(questions.rows)))


def _choose(state: AuditState, readable: Array, limit: int) -> Questions:
    """The likeliest errors and the control cells, in a random order.

    They are ranked without a person's answers. So an audit that is repeated with more decisions,
    or with a higher limit, asks much the same questions, whose answers are cached.
    """
    candidates, prior = state.scores.candidates, state.unanswered.recalibrator.prior
    usable = readable[candidates.rows] & (candidates.p_error > 0)
    usable &= ~(candidates.given & state.scores.unpredictable[candidates.labels])
    ranked = np.flatnonzero(usable)[np.argsort(-prior[usable], kind="stable")]

    fewest, most = SETTINGS.reader_controls
    n_controls = min(np.clip(int(SETTINGS.reader_control_share * limit), fewest, most), limit // 2)
    like = candidates.labels[ranked[:_CELLS_THAT_CONTROLS_RESEMBLE]]
    controls = _controls(state, readable, like, n_controls // 2)
    room = limit - len(controls.rows)

    places, found = candidates.find(controls.rows, controls.labels)
    ranked = ranked[~np.isin(ranked, places[found])]
    # Decided cells only serve to measure the reader, so they get half of the room at most.
    decided = state.candidates.answered[state.positions(ranked)]
    ranked = ranked[~decided | (np.cumsum(decided) <= room // 2)]
    # The given tags can't tell which kind of error is the commoner, so each kind has a share.
    given = candidates.given[ranked]
    in_its_kind = np.where(given, np.cumsum(given), np.cumsum(~given))
    is_reserved = in_its_kind <= SETTINGS.reader_kind_share * room
    chosen = ranked[np.argsort(~is_reserved, kind="stable")[:room]]

    suspects = candidates.rows[chosen], candidates.labels[chosen], np.full(len(chosen), np.nan)
    order = np.random.default_rng(state.unanswered.seed).permutation(limit - room + len(chosen))
    return Questions(
        *(np.concatenate(parts)[order] for parts in zip(suspects, controls, strict=True))
    )


def _controls(state: AuditState, readable: Array, like: Array, n_pairs: int) -> Questions:
    """Pairs of cells with one label: a tag that is surely right, and one that is surely absent.

    The labels come about as often as in `like`. Since each comes with both answers, a reader
    can't seem skilled by knowing which labels are common.
    """
    candidates, cells, seed = state.scores.candidates, state.cells, state.unanswered.seed
    p_error, n_labels = sigmoid(state.unanswered.recalibrator.prior), cells.given.shape[1]
    given = np.flatnonzero(candidates.given & readable[candidates.rows])
    sure = given[p_error[given] <= np.median(p_error[given])] if len(given) else given
    labels = candidates.labels[sure]
    wanted = np.bincount(like, minlength=n_labels) + 1 / n_labels
    weights = wanted[labels] / np.bincount(labels, minlength=n_labels)[labels]
    drawn = sure[np.argsort(lots(candidates, seed, 1)[sure] / weights)[: 2 * n_pairs]]

    truths: dict[tuple[int, int], float] = {}
    for row, label in zip(
        *(part[drawn].tolist() for part in (candidates.rows, candidates.labels)), strict=True
    ):
        rng = np.random.default_rng([seed, row, label])
        rows = rng.integers(len(readable), size=_TRIES_FOR_AN_ABSENT_CONTROL)
        column = np.full(len(rows), label)
        places, found = candidates.find(rows, column)
        fits = readable[rows] & (dense(cells.unassessed[rows, column]).ravel() == 0)
        fits[found] &= ~candidates.given[places[found]]
        fits[found] &= p_error[places[found]] < SETTINGS.reader_surely_absent
        absent = [other for other in rows[fits].tolist() if (other, label) not in truths]
        if absent and len(truths) < 2 * n_pairs:
            truths |= {(row, label): 1, (absent[0], label): 0}
    cell_rows, cell_labels = np.array(list(truths), np.int32).reshape(-1, 2).T
    return Questions(cell_rows, cell_labels, np.array(list(truths.values()), float))


def _as_table(questions: Questions, scope: Scope, texts: list[str] | None) -> pl.DataFrame:
    data, names = scope.whole, scope.whole.label_names
    meanings = definitions_of(data)
    lines = [
        (
            row,
            texts[row].encode(errors="replace").decode() if texts else "",
            names[label],
            meanings[label],
            [names[other] for other in sorted(row_entries(data.Y, row)) if other != label],
        )
        for row, label in zip(questions.rows.tolist(), scope.columns[questions.labels], strict=True)
    ]
    return pl.DataFrame(lines, _SCHEMA, orient="row")  # type: ignore[arg-type]


def _checked(reply: Any, n_questions: int) -> tuple[Array, list[str]]:
    """The probabilities and the reasons in what a reader has returned."""
    columns = getattr(reply, "columns", ())
    values = reply["probability"] if "probability" in columns else reply
    remedy = "It must return a probability from 0 to 1 for each question, or NaN for no answer."
    try:
        probabilities = np.array(list(values), float)
    except (TypeError, ValueError):
        raise InputError(f"The reader returned {shortened(repr(reply), 60)}. {remedy}") from None
    if probabilities.shape != (n_questions,):
        raise InputError(
            f"The reader returned values of the shape {probabilities.shape} for "
            f"{counted(n_questions, 'question')}. {remedy}"
        )
    if (outside := (probabilities < 0) | (probabilities > 1)).any():
        raise InputError(f"The reader returned {probabilities[outside][0]:g}. {remedy}")
    reasons = list(reply["reason"]) if "reason" in columns else [""] * n_questions
    lines = [shortened(one, _REASON_LENGTH) if isinstance(one, str) else "" for one in reasons]
    return probabilities, lines
