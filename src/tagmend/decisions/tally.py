"""What a journal's steps add up to: the answers that stand, and the cells that are disputed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple, Self, TypeAlias

from tagmend.data.labels import tag_key
from tagmend.decisions.facts import Fact
from tagmend.decisions.journal import Entry, Step
from tagmend.decisions.lines import Line
from tagmend.decisions.row_index import RowIndex
from tagmend.decisions.row_matching import match_rows

Cell: TypeAlias = tuple[int, str]  # A row, and the `tag_key` of a label.
_Lost: TypeAlias = tuple[tuple[str, str, str | None], str]  # The same for a row that is gone.
Claim: TypeAlias = tuple[Cell | _Lost, bool]  # A cell, and whether its row has the tag.

_OVERRULING = ("settle", "merge")
_UNASKED = ("edit", "bulk", "merge")


class PlacedStep(NamedTuple):
    """A step with the rows that each of its entries means now."""

    step: Step
    rows: Sequence[Sequence[int]]

    def cells(self) -> Iterator[tuple[Cell | _Lost, Entry]]:
        for entry, rows in zip(self.step.entries, self.rows, strict=True):
            fact = entry.fact
            if not rows:
                yield ((fact.key, fact.id, fact.tags), tag_key(fact.label)), entry
            for row in rows:
                yield (row, tag_key(fact.label)), entry


def place_steps(index: RowIndex, steps: Mapping[int, Step]) -> dict[int, PlacedStep]:
    """The answers on one version of the data are matched together, as those of one file are."""
    lines: defaultdict[str, list[Line]] = defaultdict(list)
    for step in steps.values():
        lines[step.data_digest] += [Line(entry.fact) for entry in step.entries]
    matches = {digest: iter(match_rows(index, some)) for digest, some in lines.items()}
    return {
        number: PlacedStep(step, [next(matches[step.data_digest]).rows for _ in step.entries])
        for number, step in steps.items()
    }


def in_force(steps: Mapping[int, PlacedStep]) -> dict[int, PlacedStep]:
    """The steps that haven't been undone, without those that undo."""
    undone = {placed.step.undoes for placed in steps.values()}
    return {n: one for n, one in steps.items() if n not in undone and one.step.kind != "undo"}


def claims_of(steps: Iterable[PlacedStep]) -> set[Claim]:
    """All that some steps have said, whether or not it still stands."""
    entries = (pair for placed in steps for pair in placed.cells())
    return {(cell, entry.fact.has_tag) for cell, entry in entries if not entry.withdrawn}


class _Opinion(NamedTuple):
    fact: Fact
    was_asked: bool


@dataclass(frozen=True)
class Tally:
    """Each reviewer's last word on each cell.

    Attributes:
        agreed: one fact for each cell on which all who answered agree.
        disputed: each reviewer's fact, for the cells on which they don't.
        unasked: the agreed cells that were only edited by hand, or decided with others.
    """

    agreed: dict[Cell, Fact] = field(default_factory=dict)
    disputed: dict[Cell, list[Fact]] = field(default_factory=dict)
    unasked: set[Cell] = field(default_factory=set)
    _lost: dict[_Lost, list[Fact]] = field(default_factory=dict)
    _opinions: dict[Cell | _Lost, dict[str, _Opinion]] = field(default_factory=dict)

    @property
    def unplaced(self) -> list[Fact]:
        """The undisputed facts on rows that the data lacks."""
        return [fact for facts in self._lost.values() for fact in facts]

    def after(self, steps: Iterable[PlacedStep]) -> Self:
        """These answers, followed by further steps."""
        tally = type(self)(**{name: part.copy() for name, part in vars(self).items()})
        for placed in steps:
            kind = placed.step.kind
            for cell, (fact, withdrawn, is_copy) in placed.cells():
                opinions = {} if kind in _OVERRULING else {**tally._opinions.get(cell, {})}
                if withdrawn:
                    opinions.pop(fact.reviewer, None)
                else:
                    opinions[fact.reviewer] = _Opinion(fact, kind not in _UNASKED and not is_copy)
                tally._opinions[cell] = opinions
                tally._classify(cell, opinions.values())
        return tally

    def _classify(self, cell: Cell | _Lost, opinions: Collection[_Opinion]) -> None:
        row, label = cell
        facts = [opinion.fact for opinion in opinions]
        all_agree = len({fact.has_tag for fact in facts}) == 1
        if not isinstance(row, int):
            self._lost[row, label] = facts if all_agree else []
            return
        self.agreed.pop((row, label), None)
        self.disputed.pop((row, label), None)
        self.unasked.discard((row, label))
        if all_agree:
            self.agreed[row, label] = reduce(Fact.merged_with, facts)
            if not any(opinion.was_asked for opinion in opinions):
                self.unasked.add((row, label))
        elif facts:
            self.disputed[row, label] = facts
