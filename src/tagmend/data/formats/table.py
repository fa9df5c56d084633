"""What every format is read into: named columns that remember where each row came from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from tagmend.data.formats.text_file import TextFile
from tagmend.errors import InputError, error_at

Cell: TypeAlias = Any  # A string in CSV; any JSON value in JSON Lines, and None for a missing key.


@dataclass
class Table(ABC):
    file: TextFile
    columns: dict[str, list[Cell]] = field(default_factory=dict)
    lines: list[int] = field(default_factory=list)  # Where each row starts, from 1.
    spans: list[tuple[int, int]] = field(default_factory=list)  # Each row's place in file.text.
    notes: list[str] = field(default_factory=list)

    @property
    @abstractmethod
    def format(self) -> str:
        """The format's name, for people."""

    @property
    def holds_lists(self) -> bool:
        """Whether a cell can be a list, rather than a string that spells one."""
        return False

    @abstractmethod
    def _patched(self, record: str, cells: Mapping[str, Cell]) -> str:
        """One row's text with `cells` replaced, and every other character kept."""

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, column: str, problem: str) -> InputError:
        return error_at(self.file.path, self.lines[row], f"column {column!r} {problem}")

    def rewritten(self, changes: Mapping[int, Mapping[str, Cell]]) -> bytes:
        """The file with new values in some cells, given as {row: {column: value}}."""
        text, pieces, copied = self.file.text, [], 0
        for row in sorted(changes):
            start, end = self.spans[row]
            pieces += [text[copied:start], self._patched(text[start:end], changes[row])]
            copied = end
        return self.file.encoded("".join([*pieces, text[copied:]]))


def cell_text(cell: Cell) -> str:
    return "" if cell is None else str(cell).strip()
