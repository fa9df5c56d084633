"""What a reader is shown of a collection, and what it says of a row."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np

from tagmend.arrays import Array, Sparse, column_sums, row_entries
from tagmend.data.labels import tag_key

SUREST = 9  # Confidences go from 1 to this.
UNSTATED_CONFIDENCE = 5
MOST_EXAMPLES = 2  # For each label.
_HABIT_USES = 5
_HABIT_SHARE = 0.8


class Change(NamedTuple):
    tag: str  # As the reader spelled it.
    action: str  # "add", "remove", or "new" for a tag that the collection should have.
    confidence: float
    reason: str = ""


# The changes to each row that was read. A row with none was found right.
Changes: TypeAlias = dict[int, list[Change]]


@dataclass(frozen=True)
class Collection:
    """Rows and labels are numbered as in `tags`, of the shape (rows, labels).

    Attributes:
        numbers: what people and readers call each row.
        uses: how many rows have each label, if that isn't what `tags` shows.
        examples: for some labels, rows that surely have them, the best first.
        likely: gives the labels that a row may lack, for a shortlist of a large vocabulary.
        longest_text: the most characters of a row to show.
    """

    texts: Sequence[str]
    tags: Sparse
    names: Sequence[str]
    definitions: Sequence[str]
    numbers: Array
    uses: Sequence[int] | None = None
    examples: Mapping[int, Sequence[int]] = field(default_factory=dict)
    likely: Callable[[int], Sequence[int]] = lambda row: ()
    longest_text: int = 2_000

    @cached_property
    def counts(self) -> list[int]:
        return list(self.uses or column_sums(self.tags).astype(int).tolist())

    @cached_property
    def companions(self) -> dict[int, list[int]]:
        """For some labels, up to two others that their rows nearly always have."""
        tags = self.tags.astype(np.int32)
        together = (tags.T @ tags).tocoo()
        uses = together.diagonal()[together.row]
        is_habit = (together.data >= _HABIT_SHARE * uses) & (uses >= _HABIT_USES)
        is_habit &= together.row != together.col
        companions = defaultdict(list)
        for pair in np.flatnonzero(is_habit)[np.argsort(-together.data[is_habit], kind="stable")]:
            companions[int(together.row[pair])].append(int(together.col[pair]))
        return {label: others[:2] for label, others in companions.items()}

    def labels_of(self, row: int) -> list[int]:
        return sorted(row_entries(self.tags, row).tolist())

    def digest(self, row: int) -> str:
        """The same while a row keeps its text and its tags. Folders of `ask` store it."""
        tags = sorted(tag_key(self.names[label]) for label in self.labels_of(row))
        text = " ".join(self.texts[row].split())
        return hashlib.sha256(json.dumps([text, tags]).encode()).hexdigest()[:24]


@runtime_checkable
class RowReader(Protocol):
    """What `reader.LanguageModel` is to an audit and to a check."""

    def read_rows(
        self, collection: Collection, rows: Sequence[int], on_news: Callable[[Changes], None] = ...
    ) -> Changes: ...
