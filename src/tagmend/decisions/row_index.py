"""The rows of a data set, by what a line may know them by."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import TypeVar

from tagmend.arrays import row_entries
from tagmend.data.dataset import Dataset
from tagmend.data.labels import tag_key
from tagmend.decisions.keys import row_keys
from tagmend.decisions.label_matching import as_number
from tagmend.decisions.likeness import Likeness
from tagmend.decisions.moved_pages import MovedPages
from tagmend.sources.source import as_read_earlier

_Value = TypeVar("_Value")


class RowIndex:
    """`merged` is the same data with the tags of the rules."""

    def __init__(self, data: Dataset, merged: Dataset) -> None:
        self.data = data
        self.likeness = Likeness(data)
        self._versions = (data,) if merged is data else (data, merged)

    @cached_property
    def by_key(self) -> dict[str, list[int]]:
        return _grouped(row_keys(self.data, range(len(self.data))))

    @cached_property
    def earlier(self) -> list["RowIndex"]:
        """The same rows under the keys of older versions, if other features were guessed then."""
        return [RowIndex(data, self._versions[-1]) for data in as_read_earlier(self.data)]

    @cached_property
    def by_id(self) -> dict[str, list[int]]:
        return _grouped(self.data.ids)

    @cached_property
    def by_id_as_number(self) -> dict[object, list[int]]:
        return _grouped(map(as_number, self.data.ids))

    @cached_property
    def tag_keys(self) -> set[str]:
        return {tag_key(name) for data in self._versions for name in data.label_names}

    @cached_property
    def moved_pages(self) -> MovedPages:
        return MovedPages(self.data)

    def has_tags(self, row: int, tags: str | None, apart_from: frozenset[str]) -> bool:
        """Whether a row's tags are those in a line's cell `tags`, apart from some labels."""
        if tags is None:
            return True
        for data in self._versions:
            present = "; ".join(data.label_names[column] for column in row_entries(data.Y, row))
            if tag_set(present) ^ tag_set(tags) <= apart_from:
                return True
        return False


@lru_cache(maxsize=10_000)
def tag_set(tags: str) -> frozenset[str]:
    return frozenset(tag_key(tag) for tag in tags.split("; ") if tag)


def _grouped(values: Iterable[_Value]) -> dict[_Value, list[int]]:
    rows: dict[_Value, list[int]] = {}
    for row, value in enumerate(values):
        rows.setdefault(value, []).append(row)
    return rows
