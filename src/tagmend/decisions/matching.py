"""Matches people's decisions to the cells of a data set, and keeps those that match none."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
import scipy.sparse as sp

from tagmend.arrays import Sparse, cells_to_matrix, row_entries
from tagmend.curating.rules import RulesSource
from tagmend.curating.scope import Scope
from tagmend.data.dataset import Dataset, labels_by_number, labels_of, name_of, positions_of
from tagmend.data.labels import tag_key
from tagmend.decisions.facts import VERSION, Fact
from tagmend.decisions.keys import has_ids
from tagmend.decisions.label_matching import LabelMatch, match_labels
from tagmend.decisions.lines import DecisionsFile, Line, read_decisions
from tagmend.decisions.mistakes import (
    check_copied_lines,
    check_meant_for,
    check_tags_still_exist,
    check_typed_positions,
)
from tagmend.decisions.outcome import Outcome
from tagmend.decisions.row_index import RowIndex
from tagmend.decisions.row_matching import RowMatch, match_rows
from tagmend.decisions.table import answers_table, row_details
from tagmend.errors import InputError, warn
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.source import source_of
from tagmend.wording import counted, did_you_mean, listed, shortened

Cell: TypeAlias = tuple[int, int]
_FIRST_WITH_INLINE_TAGS = 3
_SAME_DATA = "Use the data that was audited, with the same --text, --images and --id."
_LEAST_PROBABILITY = 1e-9  # A sparse matrix would drop an allowed line whose probability reads 0.


class Conflict(NamedTuple):
    row: int
    first: Fact
    second: Fact


class Carried(NamedTuple):
    """A fact as a new list states it. `cell` is None unless the scope has its row and label."""

    fact: Fact
    cell: Cell | None
    is_error: bool  # Whether the data says otherwise.
    row: int | None = None  # Its index in the data, where `fact.row` is its place in the file.


@dataclass
class Decisions:
    """What some answers say about a data set. Cells are those of `scope.whole`.

    Attributes:
        data: the data before the rules merge any tags, with the new tags that were accepted.
        placed: the facts by row and by the `tag_key` of their label, which the data may lack.
        unplaced: the facts whose row the data lacks, or whose row or label is in doubt.
        undecided: the lines that propose a change.
        conflicts: answers that contradict each other. Of each, the first is in `placed`.
        doubts: a sentence for each answer that could mean several rows or labels.
        unmatched: how many lines apply nowhere.
    """

    data: Dataset
    scope: Scope
    placed: dict[tuple[int, str], Fact] = field(default_factory=dict)
    unplaced: list[Fact] = field(default_factory=list)
    undecided: dict[Cell, Line] = field(default_factory=dict)
    conflicts: list[Conflict] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    unmatched: int = 0

    def column_of(self, label: str) -> int | None:
        """The column that holds a label, or what the rules have made of it."""
        return self._columns.get(label, self._columns.get(tag_key(label)))

    @cached_property
    def decided(self) -> dict[Cell, Fact]:
        """The fact that settles each cell. A row has a merged tag if it has any of its parts."""
        decided: dict[Cell, Fact] = {}
        for (row, _), fact in self.placed.items():
            column = self.column_of(fact.label)
            if column is None or self._overlooked_inline_tag(row, fact):
                continue
            if fact.has_tag or self._denies(row, column, fact):
                earlier = decided.setdefault((row, column), fact)
                if (fact.has_tag, fact.accepted) > (earlier.has_tag, earlier.accepted):
                    decided[row, column] = fact
        return decided

    def verified(self) -> Sparse:
        """+1 where a person found the tag true, and -1 where they found it untrue."""
        return self._matrix(self.decided)

    def accepted(self) -> Sparse:
        """As `verified`, for the accepted changes alone."""
        return self._matrix({cell: fact for cell, fact in self.decided.items() if fact.accepted})

    def binding(self) -> Sparse:
        """As `verified`, for the answers that `fix` makes the data agree with."""
        cells = self.decided.items()
        return self._matrix({cell: f for cell, f in cells if f.accepted or f.version > 1})

    def overridden(self) -> list[Fact]:
        """The rejected changes that have been made in the data all the same."""
        given = self.scope.whole.Y
        return [
            fact
            for (row, column), fact in self.decided.items()
            if not fact.accepted and not fact.is_for_copy
            if fact.has_tag != (column in row_entries(given, row))
        ]

    def proposals(self, min_probability: float | None = None) -> Sparse:
        """The probabilities of the undecided lines that `--auto` takes; negative for a removal.

        Those are the allowed lines, or else all that are above `min_probability`.
        """
        lines = {cell: line for cell, line in self.undecided.items() if cell not in self.decided}
        if min_probability is None:
            lines = {cell: line for cell, line in lines.items() if line.is_allowed()}
        else:
            lines = {c: x for c, x in lines.items() if x.probability_value() > min_probability}
        signs = np.array([1 if line.fact.has_tag else -1 for line in lines.values()])
        probabilities = np.array([line.probability_value() for line in lines.values()])
        signed = signs * probabilities.clip(min=_LEAST_PROBABILITY)
        rows, labels = np.array(list(lines), int).reshape(-1, 2).T
        return sp.csr_matrix((signed, (rows, labels)), self.scope.whole.Y.shape, float)

    def table(self) -> pl.DataFrame:
        """A decided line for every fact, with the columns of a list."""
        carried = list(self.carried())
        facts = [one.fact for one in carried]
        return answers_table(self.data, facts, [float(one.is_error) for one in carried])

    def carried(self) -> Iterator[Carried]:
        """Every fact, described by its row as that is now, so that edits don't add up."""
        whole = self.scope.whole
        rows = sorted({row for row, _ in self.placed})
        details = dict(zip(rows, row_details(whole, rows).iter_rows(named=True), strict=True))
        for (row, name), fact in self.placed.items():
            column = self.column_of(fact.label)
            cell = None
            is_error = False
            if column is not None and self.decided.get((row, column)) is fact:
                is_error = fact.has_tag != (column in row_entries(whole.Y, row))
                if tag_key(whole.label_names[column]) == name:
                    cell = row, column
                fact = fact._replace(version=VERSION)
            fact = fact._replace(row=int(positions_of(whole, row)), **details[row])
            yield Carried(fact, cell, is_error, row)
        distinct: dict[tuple[object, ...], Fact] = {}
        for fact in self.unplaced:
            same = fact.key, fact.id, fact.tags, tag_key(fact.label), fact.has_tag
            distinct[same] = distinct.get(same, fact).merged_with(fact)
        yield from (Carried(fact._replace(row=None), None, False) for fact in distinct.values())

    @cached_property
    def _columns(self) -> dict[str, int]:
        names = self.data.label_names
        targets = self.scope.rules.targets.tolist()
        columns = {name: column for column, name in enumerate(self.scope.whole.label_names)}
        columns |= dict(zip(names, targets, strict=True))
        return {tag_key(name): column for name, column in columns.items()} | columns

    def _overlooked_inline_tag(self, row: int, fact: Fact) -> bool:
        """Older lists didn't see a note's #tags, so their refusal to add one mustn't remove it."""
        if fact.version >= _FIRST_WITH_INLINE_TAGS or fact.has_tag or fact.had_tag:
            return False
        source = source_of(self.data)
        if source is None or not isinstance(source.table, FolderTable):
            return False
        return tag_key(fact.label) in map(tag_key, source.table.records[row].inline)

    def _denies(self, row: int, column: int, fact: Fact) -> bool:
        """Whether a row that hasn't the fact's tag also lacks what the rules merge it into."""
        if self.scope.rules.path is None:
            return True
        names = self.data.label_names
        targets = self.scope.rules.targets
        parts = {tag_key(names[j]) for j in row_entries(self.data.Y, row) if targets[j] == column}
        others_stay = any((row, part) not in self.placed for part in parts)
        if tag_key(fact.label) == tag_key(self.scope.whole.label_names[column]):
            return fact.accepted or not others_stay
        return tag_key(fact.label) in parts and not others_stay

    def _matrix(self, facts: dict[Cell, Fact]) -> Sparse:
        rows = [row for row, _ in facts]
        labels = [label for _, label in facts]
        signs = [1 if fact.has_tag else -1 for fact in facts.values()]
        return cells_to_matrix(rows, labels, self.scope.whole.Y.shape, signs)


def match_facts(data: Dataset, facts: Iterable[Fact], rules: RulesSource = None) -> Decisions:
    """Like `match_decisions`, but it only records what is amiss, and neither warns nor refuses."""
    return _match(data, [DecisionsFile("", list(map(Line, facts)))], rules)[0]


def match_decisions(
    data: Dataset, decisions: Any, rules: RulesSource = None, *, undecided_too: bool = True
) -> Decisions:
    """`decisions` is a path, a data frame, a list of those, or None for no decisions."""
    files = read_decisions(decisions, undecided_too=undecided_too)
    matched, outcomes, index = _match(data, files, rules)
    if matched.doubts:
        _refuse(matched.doubts, f"{len(matched.doubts):,} decisions can't be placed.")
    for file, outcome in zip(files, outcomes, strict=True):
        check_typed_positions(data, [line.fact for line in file.lines])
        check_copied_lines(data, [fact for _, fact in outcome.found])
        check_meant_for(index, file.name, file.readings, outcome.found, outcome.lost, _SAME_DATA)
        check_tags_still_exist(matched.scope, outcome.found)
        if file.lines and not outcome.n_matched:
            raise InputError(
                f"{file.name} was made for other data: none of its lines matches a row and a label "
                f"of {name_of(data)}. {_SAME_DATA}"
            )
    if matched.conflicts:
        _refuse(
            [_in_words(data, conflict) for conflict in matched.conflicts],
            f"{len(matched.conflicts):,} decisions contradict others.",
        )
    for file, outcome in zip(files, outcomes, strict=True):
        for note in outcome.notes(index):
            warn(f"{file.name}: {note}")
        if not undecided_too and not any(line.is_decided for line in file.lines):
            warn(f"{file.name} has no accept or reject, so it changes nothing.")
    brought = matched.data.label_names[len(data.label_names) :]
    if new := [name for name in brought if name in matched.scope.whole.label_names]:
        hint = did_you_mean(new[0], data.label_names)
        warn(f"The decisions bring in {counted(len(new), 'new tag')}: {listed(new)}.{hint}")
    return matched


def _match(
    data: Dataset, files: Sequence[DecisionsFile], rules: RulesSource
) -> tuple[Decisions, list[Outcome], RowIndex]:
    if label_of := labels_by_number(data):
        files = [f._replace(lines=[_by_name(line, label_of) for line in f.lines]) for f in files]
    labels = [match_labels(data.label_names, file.lines) for file in files]
    lines = [list(map(_respelled, f.lines, names)) for f, names in zip(files, labels, strict=True)]
    data = _with_new_tags(data, [line for some in lines for line in some])
    matched = Decisions(data, Scope.of(data, rules))
    index = RowIndex(data, matched.scope.whole)
    outcomes = []
    for file, its_lines, its_labels in zip(files, lines, labels, strict=True):
        outcome = _place(matched, its_lines, its_labels, match_rows(index, its_lines))
        typed = zip(file.lines, its_labels, strict=True)
        outcome.altered = {line.fact.label: one.name for line, one in typed if one.was_altered}
        matched.unmatched += outcome.without_row.total() + len(outcome.without_label)
        outcomes.append(outcome)
    return matched, outcomes, index


def _by_name(line: Line, label_of: dict[str, str]) -> Line:
    fact = line.fact
    tags = fact.tags and "; ".join(label_of.get(tag, tag) for tag in fact.tags.split("; "))
    return line._replace(fact=fact._replace(label=label_of.get(fact.label, fact.label), tags=tags))


def _respelled(line: Line, label: LabelMatch) -> Line:
    if label.name == line.fact.label:
        return line
    return line._replace(fact=line.fact._replace(label=label.name))


def _with_new_tags(data: Dataset, lines: list[Line]) -> Dataset:
    """`data` with an empty label for each accepted addition that it lacks."""
    known = set(map(tag_key, data.label_names))
    new: dict[str, str] = {}
    for fact in (line.fact for line in lines if line.is_decided):
        may_create = fact.accepted and fact.has_tag and (fact.version > 1 or not fact.key)
        if may_create and fact.label and tag_key(fact.label) not in known:
            new.setdefault(tag_key(fact.label), fact.label)
    if not new:
        return data
    labels = labels_of(data).in_columns([*data.label_names, *new.values()])
    p_true = data.probabilities
    p_true = None if p_true is None else np.pad(p_true, ((0, 0), (0, len(new))))
    return replace(data, _labels=labels, probabilities=p_true)


def _place(
    matched: Decisions, lines: list[Line], labels: list[LabelMatch], found: list[RowMatch]
) -> Outcome:
    outcome = Outcome()
    spread: set[tuple[object, ...]] = set()
    n_lines_about = Counter((line.fact.key, line.fact.label) for line in lines)
    for line, label, match in zip(lines, labels, found, strict=True):
        fact = line.fact
        doubt = label.doubt or match.doubt
        if match.rows:
            outcome.found.append((match.rows[0], fact))
        else:
            outcome.lost.append(fact)
        # An edit may have put right what a suggestion saw, so only a decision outlasts it.
        if doubt or not match.rows or (match.has_changed and not line.is_decided):
            outcome.without_row[line.is_decided] += 1
            outcome.n_matched += bool(match.rows)
            if line.is_decided:
                matched.unplaced.append(fact)
                matched.doubts += [f"{fact.place}: {doubt}."] if doubt else []
            continue
        column = matched.column_of(fact.label)
        # A label is gone from a mended file once all its tags have been removed.
        is_as_written = line.label_checksum is not None or (line.is_exact and bool(fact.key))
        is_gone = line.is_decided and not fact.has_tag and is_as_written
        if column is None and not is_gone:
            outcome.without_label.append(fact.label)
        outcome.n_matched += column is not None or is_gone
        if match.has_changed:
            outcome.changed_ids.append(fact.id)
        outcome.has_typed_ids |= not fact.key and fact.row is None
        if len(match.rows) > 1:
            # Each of a line's copies would reach all the others again.
            if (same := (fact.key, fact.tags, fact.label, fact.has_tag, line.is_decided)) in spread:
                continue
            spread.add(same)
            n_lines = n_lines_about[fact.key, fact.label]
            outcome.n_spread += line.is_decided and n_lines < len(match.rows)
        for row in match.rows:
            if line.is_decided:
                _record(matched, row, fact)
            elif column is not None and _is_named(matched.scope.whole, column, fact.label):
                matched.undecided[row, column] = line
    return outcome


def _is_named(data: Dataset, column: int, label: str) -> bool:
    """False for a tag that the rules have merged into another, on which it proposes nothing."""
    return tag_key(data.label_names[column]) == tag_key(label)


def _record(matched: Decisions, row: int, fact: Fact) -> None:
    cell = row, tag_key(fact.label)
    earlier = matched.placed.setdefault(cell, fact)
    if earlier.has_tag != fact.has_tag:
        matched.conflicts.append(Conflict(row, earlier, fact))
    elif earlier is not fact:
        matched.placed[cell] = earlier.merged_with(fact)


def _signed(fact: Fact) -> str:
    return f"{fact.place} ({shortened(fact.reviewer, 40)})" if fact.reviewer else fact.place


def _in_words(data: Dataset, conflict: Conflict) -> str:
    row, first, second = conflict
    row_id = f" (id {listed([data.ids[row]])})" if has_ids(data) else ""
    return (
        f"{_signed(second)} contradicts {_signed(first)}, on the tag {first.label!r} of row "
        f"{positions_of(data, row)}{row_id}. Keep one of the two decisions."
    )


def _refuse(problems: list[str], heading: str) -> None:
    raise InputError(problems[0] if len(problems) == 1 else "\n  ".join([heading, *problems]))
