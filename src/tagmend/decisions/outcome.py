"""What became of the lines of one decisions file, and the warnings that tell of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from tagmend.decisions.facts import Fact
from tagmend.decisions.keys import has_ids
from tagmend.decisions.mistakes import reused_ids
from tagmend.decisions.row_index import RowIndex
from tagmend.wording import counted, listed


@dataclass
class Outcome:
    n_matched: int = 0
    found: list[tuple[int, Fact]] = field(default_factory=list)  # With the row of each.
    lost: list[Fact] = field(default_factory=list)
    without_row: Counter[bool] = field(default_factory=Counter)  # By whether they are decided.
    without_label: list[str] = field(default_factory=list)
    changed_ids: list[str] = field(default_factory=list)
    altered: dict[str, str] = field(default_factory=dict)
    n_spread: int = 0
    has_typed_ids: bool = False

    def notes(self, index: RowIndex) -> Iterator[str]:
        if n_lines := self.without_row.total():
            n_decided = self.without_row[True]
            decided = f" ({n_decided:,} decided)" if n_decided else ""
            note = f"left out {counted(n_lines, 'line')}{decided} for rows that the data lacks."
            if ids := reused_ids(index, self.lost):
                note += (
                    f" The rows with the ids {listed(ids)} hold something else now. If a line "
                    "applies all the same, empty its key."
                )
            yield note
        if self.without_label:
            yield (
                f"left out {counted(len(self.without_label), 'line')} for tags that the data "
                f"lacks: {listed(sorted(set(self.without_label)))}. If a spreadsheet has altered "
                "them, restore them."
            )
        if ids := list(dict.fromkeys(self.changed_ids)):
            yield (
                f"matched {counted(len(ids), 'row')} by id, since the row has changed after it was "
                f"decided: {listed(ids)}. Check that the decisions still hold."
            )
        if self.altered:
            pairs = ", ".join(f"{typed!r} as {name!r}" for typed, name in self.altered.items())
            yield f"read {pairs}, since a spreadsheet seems to have altered the tags."
        if self.n_spread:
            yield (
                f"applied {counted(self.n_spread, 'decision')} to several rows each, which have "
                "the same features and tags, and can't be told apart."
            )
        if self.has_typed_ids and not has_ids(index.data):
            yield "the data has no id column, so the ids are taken as positions, counted from 0."
