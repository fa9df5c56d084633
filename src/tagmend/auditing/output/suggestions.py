"""The table of suggestions, which also carries every earlier answer on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from tagmend.arrays import Array
from tagmend.auditing.policy import GatedScores
from tagmend.data.dataset import positions_of
from tagmend.decisions.facts import VERSION
from tagmend.decisions.keys import spell_copies
from tagmend.decisions.matching import Carried, Decisions
from tagmend.decisions.table import FORMAT, SCHEMA, facts_table, row_details
from tagmend.detection.answers.second_reader import Opinion, Opinions
from tagmend.detection.reasons.explain import Explanations
from tagmend.settings import AUTO_ABOVE

Copies: TypeAlias = Mapping[int, Sequence[int]]  # A listed row, and the others that it stands for.


class Suggestions(NamedTuple):
    table: pl.DataFrame
    reasons: Explanations  # One for each line of the table.
    labels: Array  # As the method numbers them.
    carried: pl.DataFrame  # The answers that have no line in the table.
    uncapped: Array  # Each line's probability, as in `GatedScores.uncapped`.
    opinions: Mapping[int, Opinion]  # A second reader's, by line.

    @property
    def whole(self) -> pl.DataFrame:
        """The list as users get it."""
        return pl.concat([self.table, self.carried])


def list_suggestions(
    gated: GatedScores,
    chosen: Array,
    copies: Copies | None = None,
    decisions: Decisions | None = None,
) -> Suggestions:
    """A line for each of the `chosen` candidates, and for each other fact of `decisions`.

    An undecided line stands for its row's `copies` too, except those that have an answer.
    """
    scope, candidates = gated.state.scope, gated.state.candidates
    facts = list(decisions.carried()) if decisions else []
    by_cell = {one.cell: one for one in facts if one.cell}
    if decisions:
        # An answer about a tag that the rules have merged is carried under its own name.
        answered = np.flatnonzero(candidates.answered[chosen])
        has_fact = [cell in by_cell for cell in _cells(gated, chosen[answered])]
        chosen = np.delete(chosen, answered[~np.array(has_fact, bool)])

    probabilities, decided = gated.probabilities[chosen], candidates.answered[chosen]
    rows, labels = candidates.rows[chosen], candidates.labels[chosen]
    data, reasons = scope.whole, gated.state.explain(chosen)
    lines = pl.DataFrame(
        {
            "row": positions_of(data, rows),
            "label": pl.Series(data.label_names, dtype=pl.String)[scope.columns[labels]],
            "action": pl.Series(["add", "remove"])[candidates.given[chosen].astype(int)],
            "probability": probabilities,
            "decision": pl.Series(["", "reject", "accept"])[
                decided * (1 + (probabilities > AUTO_ABOVE))
            ],
            "reason": replace(reasons, examples=positions_of(data, reasons.examples)).short(),
        }
    )
    if opinions := _by_line(gated.state.opinions, rows, labels):
        said = [f"{lines['reason'][n]}; {_in_words(opinion)}" for n, opinion in opinions.items()]
        lines = lines.with_columns(lines["reason"].scatter(list(opinions), said))
    distinct, of_line = np.unique(rows, return_inverse=True)
    table = (
        lines.hstack(row_details(data, distinct.tolist())[of_line])
        .with_columns(copies=None, reviewer=pl.lit(""), format=pl.lit(FORMAT.format(VERSION)))
        .select(pl.col(name).cast(kind) for name, kind in SCHEMA.items())
    )
    if copies:
        table = _with_copies(table, gated, chosen, copies)
    listed = _cells(gated, chosen[decided]) if decisions else []
    if listed:
        # In a mended file, an accepted change must not be restated as a rejected reversal.
        own, places = _table_of([by_cell[cell] for cell in listed]), np.flatnonzero(decided)
        names = ("action", "decision", "reviewer")
        table = table.with_columns(table[name].scatter(places, own[name]) for name in names)
    shown = set(listed)
    carried = _table_of([fact for fact in facts if fact.cell not in shown])
    return Suggestions(table, reasons, labels, carried, gated.uncapped[chosen], opinions)


def _by_line(opinions: Opinions | None, rows: Array, labels: Array) -> dict[int, Opinion]:
    if opinions is None:
        return {}
    cells = enumerate(zip(rows.tolist(), labels.tolist(), strict=True))
    return {line: opinions.by_cell[cell] for line, cell in cells if cell in opinions.by_cell}


def _in_words(opinion: Opinion) -> str:
    said = f"a model says that the tag {opinion.verdict}"
    return f"{said}: {opinion.reason}" if opinion.reason else said


def _cells(gated: GatedScores, chosen: Array) -> list[tuple[int, int]]:
    candidates, columns = gated.state.candidates, gated.state.scope.columns
    rows, labels = candidates.rows[chosen], columns[candidates.labels[chosen]]
    return list(zip(rows.tolist(), labels.tolist(), strict=True))


def _table_of(facts: list[Carried]) -> pl.DataFrame:
    return facts_table([one.fact for one in facts], [float(one.is_error) for one in facts])


def _with_copies(
    table: pl.DataFrame, gated: GatedScores, chosen: Array, copies: Copies
) -> pl.DataFrame:
    candidates = gated.state.candidates
    places = np.flatnonzero(
        np.isin(candidates.rows[chosen], list(copies)) & ~candidates.answered[chosen]
    )
    cells = _cells(gated, chosen[places])
    rows = sorted({int(copy) for row in {row for row, _ in cells} for copy in copies[row]})
    spelled = dict(zip(rows, spell_copies(gated.state.scope.whole, rows), strict=True))
    answered = set(_cells(gated, np.flatnonzero(candidates.answered)))
    others = [[spelled[c] for c in copies[row] if (c, j) not in answered] for row, j in cells]
    keys = [" ".join([key, *rest]) for key, rest in zip(table["key"][places], others, strict=True)]
    counts = [len(rest) or None for rest in others]
    return table.with_columns(
        table["key"].scatter(places, pl.Series(keys, dtype=pl.String)),
        table["copies"].scatter(places, pl.Series(counts, dtype=pl.Int64)),
    )
