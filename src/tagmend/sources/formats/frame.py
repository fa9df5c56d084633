"""A pandas or polars data frame, as a table whose columns get their roles like those of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tagmend.data.missing import is_missing
from tagmend.errors import InputError
from tagmend.sources.formats.file import File
from tagmend.sources.formats.places import numbers
from tagmend.sources.formats.table import Cell, CellTable, Changes, Copy, Rewritten

_NO_FILE = (
    "This data was read from a data frame, so there is no file to write again. Take the mended "
    "tags from the result of fix without out=, or save the frame and read that file."
)


@dataclass
class FrameTable(CellTable):
    holds_lists = True
    row_word = "row"

    def paths(self) -> list[Path]:
        return []

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        raise InputError(_NO_FILE)

    def copies(self, out: Path) -> dict[Path, Path]:
        raise InputError(_NO_FILE)

    def can_replace_rows(self) -> bool:
        return True

    def with_rows_replaced(self, replacements: Mapping[int, Sequence[Copy]]) -> bytes:
        raise InputError(_NO_FILE)


def read_frame(frame: Any) -> FrameTable:
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        raise InputError("The data frame repeats a column name. Give every column its own name.")
    columns = {str(name): list(map(_cell, frame[name].to_list())) for name in frame.columns}
    file = File(Path("The data frame"), None, b"", 0)
    return FrameTable(file, "data frame", columns, numbers(range(len(frame))))


def _cell(value: Any) -> Cell:
    """The value as JSON would give it."""
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return None if is_missing(value) else list(value) if isinstance(value, tuple) else value
