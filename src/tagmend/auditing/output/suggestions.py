"""The table of suggestions, which also carries every earlier answer on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from tagmend.arrays import Array, dense
from tagmend.auditing.policy import Permission
from tagmend.auditing.replacements import other_halves
from tagmend.auditing.state import AuditState
from tagmend.data.dataset import Dataset, positions_of
from tagmend.decisions.keys import spell_copies
from tagmend.decisions.matching import Carried, Decisions
from tagmend.decisions.table import answers_table, list_table, row_details
from tagmend.detection.answers.opinions import Opinion
from tagmend.detection.reasons.explain import Explanations


class Suggestions(NamedTuple):
    table: pl.DataFrame
    reasons: Explanations  # One for each line of the table.
    rows: Array  # As the data counts them. In an excerpt, the table has those of the file.
    labels: Array  # As the method numbers them.
    carried: pl.DataFrame  # The answers that have no line in the table.
    partners: Array  # For each line, the line with the other half of its replacement, or -1.
    opinions: Mapping[int, Opinion]  # A second reader's, by line.
    votes: Mapping[int, tuple[int, int]]  # By line: the item's annotators with the tag, and all.

    @property
    def whole(self) -> pl.DataFrame:
        """The list as users get it."""
        return pl.concat([self.table, self.carried])

    def with_replacements_named(self) -> Self:
        """Both lines of a replacement say so at the start of their reason."""
        own = pl.col("label")
        other = own.gather(self.partners)
        is_removal = pl.col("action") == "remove"
        old = pl.when(is_removal).then(own).otherwise(other)
        new = pl.when(is_removal).then(other).otherwise(own)
        named = pl.format("replace '{}' with '{}'; {}", old, new, "reason")
        reason = pl.when(pl.Series(self.partners >= 0)).then(named).otherwise("reason")
        return self._replace(table=self.table.with_columns(reason=reason))


def list_suggestions(
    permission: Permission,
    chosen: Array,
    decisions: Decisions | None = None,
    *,
    for_copies: bool = False,
) -> Suggestions:
    """A line for each of the `chosen` candidates, and for each other fact of `decisions`.

    With `for_copies`, an undecided line stands for its row's copies too, except those that have
    an answer. It always stands for the other annotators' rows of its item.
    """
    state = permission.state
    scope = state.scope
    candidates = state.candidates
    facts = list(decisions.carried()) if decisions else []
    by_cell = {one.cell: one for one in facts if one.cell}
    if decisions:
        # An answer about a tag that the rules have merged is carried under its own name.
        answered = np.flatnonzero(candidates.answered[chosen])
        has_fact = [cell in by_cell for cell in _cells(state, chosen[answered])]
        chosen = np.delete(chosen, answered[~np.array(has_fact, bool)])

    data = scope.whole
    rows = candidates.rows[chosen]
    labels = candidates.labels[chosen]
    decided = candidates.answered[chosen]
    accepted = candidates.answers[chosen] == 1
    reasons = state.explain(chosen)
    lines = pl.DataFrame(
        {
            "row": positions_of(data, rows),
            "label": pl.Series(data.label_names, dtype=pl.String)[scope.columns[labels]],
            "action": pl.Series(["add", "remove"])[candidates.given[chosen].astype(int)],
            "probability": state.probabilities[chosen],
            "auto": permission.allowed[chosen],
            "decision": np.select([accepted, decided], ["accept", "reject"], ""),
            "reason": replace(reasons, examples=positions_of(data, reasons.examples)).short(),
        }
    )
    if opinions := _by_line(state, chosen):
        said = [f"{lines['reason'][n]}; {opinion.in_words}" for n, opinion in opinions.items()]
        lines = lines.with_columns(lines["reason"].scatter(list(opinions), said))
    if votes := _votes(state, rows, labels):
        said = [
            f"given by {with_tag} of this item's {voters} annotators; {lines['reason'][line]}"
            for line, (with_tag, voters) in votes.items()
        ]
        lines = lines.with_columns(lines["reason"].scatter(list(votes), said))
    distinct, of_line = np.unique(rows, return_inverse=True)
    table = list_table(data, lines.hstack(row_details(data, distinct.tolist())[of_line]))
    if for_copies or state.copies.are_items:
        table = _with_copies(table, state, chosen)
    listed = _cells(state, chosen[decided]) if decisions else []
    if listed:
        # In a mended file, an accepted change must not be restated as a rejected reversal.
        own = _table_of(data, [by_cell[cell] for cell in listed])
        places = np.flatnonzero(decided)
        names = ("action", "decision", "reviewer")
        table = table.with_columns(table[name].scatter(places, own[name]) for name in names)
    shown = set(listed)
    carried = _table_of(data, [fact for fact in facts if fact.cell not in shown])
    return Suggestions(
        table, reasons, rows, labels, carried, _partners(state, chosen), opinions, votes
    )


def _partners(state: AuditState, chosen: Array) -> Array:
    line_of = {cell: line for line, cell in enumerate(chosen.tolist())}
    return np.array([line_of.get(half, -1) for half in other_halves(state, chosen).tolist()], int)


def _by_line(state: AuditState, chosen: Array) -> dict[int, Opinion]:
    if state.opinions is None:
        return {}
    own = state.candidates
    columns = (column[chosen].tolist() for column in (own.rows, own.labels, own.given))
    opinions = map(state.opinions.about, *columns)
    return {line: opinion for line, opinion in enumerate(opinions) if opinion}


def _cells(state: AuditState, chosen: Array) -> list[tuple[int, int]]:
    candidates = state.candidates
    columns = state.scope.columns
    rows = candidates.rows[chosen]
    labels = columns[candidates.labels[chosen]]
    return list(zip(rows.tolist(), labels.tolist(), strict=True))


def _table_of(data: Dataset, facts: list[Carried]) -> pl.DataFrame:
    return answers_table(data, [one.fact for one in facts], [float(one.is_error) for one in facts])


def _with_copies(table: pl.DataFrame, state: AuditState, chosen: Array) -> pl.DataFrame:
    candidates = state.candidates
    is_shared = state.copies.is_shared[candidates.rows[chosen]]
    lines = np.flatnonzero(is_shared & ~candidates.answered[chosen])
    if not len(lines):
        return table
    answered = set(_cells(state, np.flatnonzero(candidates.answered)))
    others = [
        [copy for copy in state.copies.of(row) if (copy, column) not in answered]
        for row, column in _cells(state, chosen[lines])
    ]
    rows = sorted({copy for copies in others for copy in copies})
    spelled = dict(zip(rows, spell_copies(state.scope.whole, rows), strict=True))
    keys = [
        " ".join([key, *(spelled[copy] for copy in copies)])
        for key, copies in zip(table["key"][lines], others, strict=True)
    ]
    counts = [len(copies) or None for copies in others]
    return table.with_columns(
        table["key"].scatter(lines, pl.Series(keys, dtype=pl.String)),
        table["copies"].scatter(lines, pl.Series(counts, dtype=pl.Int64)),
    )


def _votes(state: AuditState, rows: Array, labels: Array) -> dict[int, tuple[int, int]]:
    """By line, how many annotators gave the tag to the line's item, and how many assessed it."""
    lines = np.flatnonzero(state.copies.is_shared[rows] & state.copies.are_items)
    if not len(lines):
        return {}
    data = state.scope.audited()
    members = state.copies.members
    places = state.copies.first[rows[lines]], labels[lines]
    with_tag = dense((members @ data.Y)[places]).ravel()
    voters = members.getnnz(axis=1)[places[0]] - dense((members @ data.unassessed)[places]).ravel()
    counts = zip(with_tag.astype(int).tolist(), voters.astype(int).tolist(), strict=True)
    return dict(zip(lines.tolist(), counts, strict=True))
