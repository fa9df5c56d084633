"""A page's id is its path, so a page that has moved is known by its contents alone."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from tagmend.data.dataset import Dataset
from tagmend.data.features import Features
from tagmend.decisions.facts import Fact
from tagmend.decisions.keys import key_of
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.source import source_of

_OPENING_CHARACTERS = 100
_MOST_TRIED = 200


class MovedPages:
    """It finds nothing in data that isn't a folder of pages."""

    def __init__(self, data: Dataset) -> None:
        source = source_of(data)
        is_folder = source is not None and isinstance(source.table, FolderTable)
        self._texts = data.X if is_folder and isinstance(data.X, list) else []
        self._by_name = defaultdict(list)
        self._by_opening = defaultdict(list)
        for row, text in enumerate(self._texts):
            self._by_name[PurePosixPath(data.ids[row]).name].append(row)
            self._by_opening[_opening(text)].append(row)

    def find(self, fact: Fact) -> list[int]:
        """The pages that hold just what the fact's page held; those of its name, if any."""
        path = PurePosixPath(fact.id)
        title = fact.text.partition("\n")[0]
        # A note without a title has the name of its file for one, which a renaming changes.
        is_titled_by_name = title == re.sub("[-_]", " ", path.stem)

        def has_its_key(row: int) -> bool:
            text = self._texts[row]
            if is_titled_by_name and "\n" in text:
                text = title + text[text.index("\n") :]
            return key_of(Features([text]).digests()[0], fact.id) == fact.key

        for rows in (self._by_name[path.name], self._by_opening[_opening(fact.text)]):
            if same := list(filter(has_its_key, rows[:_MOST_TRIED])):
                return same
        return []


def _opening(text: str) -> str:
    """What follows the title."""
    rest = text.partition("\n")[2] or text
    return " ".join(rest[:_OPENING_CHARACTERS].split())
