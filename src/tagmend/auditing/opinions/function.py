"""A `reader=` function: which cells it is asked about, and how far it is trusted.

It gets the likeliest errors. Those were picked for disagreeing with their given tags, so the given
tags can't tell how good it is on them. Its skill is measured on control cells instead, which are
mixed into its questions: tags that are surely right, and tags that are surely absent.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
import scipy.sparse as sp

from tagmend.arrays import Array, dense, row_entries
from tagmend.auditing.opinions.choosing import readable_rows
from tagmend.auditing.state import AuditState
from tagmend.curating.scope import Scope
from tagmend.data.dataset import definitions_of
from tagmend.detection.answers.counting import lots
from tagmend.detection.answers.opinions import Opinions, Said
from tagmend.errors import InputError
from tagmend.odds import sigmoid
from tagmend.sources.source import texts_of
from tagmend.wording import counted, shortened

Reader: TypeAlias = Callable[[pl.DataFrame], Any]

_CONTROL_SHARE = 0.16  # Of the questions, within the next bounds.
_CONTROLS = (40, 200)
_SURELY_ABSENT = 0.02  # An absent control cell is less likely to be an error.
_KIND_SHARE = 0.25  # Of the other questions, the least for each kind of error.
_LEAST_Z = 2.33  # One guessing reader in a hundred passes this, with little trust.
_NEUTRAL_CONFIDENCE = 0.6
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


class Questions(NamedTuple):
    """Cells to ask about. `truth` is 1 or 0 for a control cell, and NaN for any other."""

    rows: Array
    labels: Array
    truth: Array


def ask_function(reader: Reader, state: AuditState, limit: int) -> Opinions:
    """Put up to `limit` questions to the reader, in one call."""
    questions = _choose(state, readable_rows(state.scope), limit)
    probabilities = np.zeros(0)
    reasons: list[str] = []
    if len(questions.rows):
        reply = reader(_as_table(questions, state.scope, texts_of(state.scope.whole)))
        probabilities, reasons = _checked(reply, len(questions.rows))
    candidates = state.scores.candidates
    places, found = candidates.find(questions.rows, questions.labels)
    found[found] = candidates.given[places[found]]
    return weighed(questions, found, probabilities, reasons)


def weighed(
    questions: Questions, is_given: Array, probabilities: Array, reasons: list[str]
) -> Opinions:
    """The trust is the reader's correlation with the truth of the control cells."""
    answered = ~np.isnan(probabilities)
    is_control = ~np.isnan(questions.truth)
    truth = questions.truth[answered & is_control]
    on_controls = probabilities[answered & is_control]
    trust = 0.0
    if len(set(truth)) > 1 and len(set(on_controls)) > 1:
        correlation = float(np.corrcoef(on_controls, truth)[0, 1])
        if correlation * np.sqrt(len(truth)) > _LEAST_Z:
            trust = correlation

    # The probabilities needn't be calibrated, so the control cells set their scale.
    leans = 2 * probabilities - 1
    if trust:
        leans = (probabilities - on_controls.mean()) / on_controls.std()
    fits = leans > 0
    confidence = np.abs(leans).clip(max=1)
    # A slight lean towards a change should leave a doubtful cell about where it is.
    lifted = _NEUTRAL_CONFIDENCE + (1 - _NEUTRAL_CONFIDENCE) * confidence
    confidence = np.where((fits != is_given) & (trust > 0), lifted, confidence)
    said = Said(
        questions.rows,
        questions.labels,
        fits,
        confidence,
        trust=trust * ~is_control,
        restraint=np.ones(len(fits)),
        reasons=np.array(reasons, object),
    )
    is_right = np.where(truth == 1, on_controls > 0.5, on_controls < 0.5)
    details = {
        "asked": len(answered),
        "answered": int(answered.sum()),
        "controls": len(truth),
        "controls_right": int(is_right.sum()),
        "trust": round(trust, 2),
        "beats_chance": trust > 0,
    }
    return Opinions(Said(*(column[answered] for column in said)), details=details)


def _choose(state: AuditState, readable: Array, limit: int) -> Questions:
    """The likeliest errors and the control cells, in a random order.

    They are ranked without a person's answers. So an audit that is repeated with more decisions,
    or with a higher limit, asks much the same questions, whose answers are cached.
    """
    candidates, prior = state.scores.candidates, state.unanswered.recalibrator.prior
    unanswered = replace(state, opinions=None).with_answers(
        sp.csr_matrix(state.scope.whole.Y.shape)
    )
    usable = readable[candidates.rows] & unanswered.offered
    ranked = np.flatnonzero(usable)[np.argsort(-prior[usable], kind="stable")]

    fewest, most = _CONTROLS
    n_controls = min(np.clip(int(_CONTROL_SHARE * limit), fewest, most), limit // 2)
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
    is_reserved = in_its_kind <= _KIND_SHARE * room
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
        fits[found] &= p_error[places[found]] < _SURELY_ABSENT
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
