"""What a reader is shown of a collection, and what it says of a row."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

from tagmend.arrays import Array, Sparse, column_sums, row_entries
from tagmend.data.labels import tag_key

SUREST = 9  # Confidences go from 1 to this.
UNSTATED_CONFIDENCE = 5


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
    """

    texts: Sequence[str]
    tags: Sparse
    names: Sequence[str]
    definitions: Sequence[str]
    numbers: Array
    uses: Sequence[int] | None = None
    examples: Mapping[int, Sequence[int]] = field(default_factory=dict)
    likely: Callable[[int], Sequence[int]] = lambda row: ()

    @cached_property
    def counts(self) -> list[int]:
        return list(self.uses or column_sums(self.tags).astype(int).tolist())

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
