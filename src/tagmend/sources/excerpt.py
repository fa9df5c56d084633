"""Some rows of a data set that is too large to hold, as a table that knows where they stand."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from tagmend.arrays import Array
from tagmend.sources.folders.many_files import ManyFiles
from tagmend.sources.formats.table import Cell, CellTable, Changes, Rewritten


class RowCells(NamedTuple):
    """Cells by column. `positions` count the rows of the whole data from 0, and ascend."""

    positions: Array
    lines: Array
    columns: dict[str, list[Cell]]

    def take(self, rows: Array) -> "RowCells":
        some = rows.tolist()
        columns = {name: [cells[row] for row in some] for name, cells in self.columns.items()}
        return RowCells(self.positions[rows], self.lines[rows], columns)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> "RowCells":
        """Each row of `parts` once. A column that a part lacks is empty there."""
        names = dict.fromkeys(name for part in parts for name in part.columns)
        columns = {
            name: list(chain(*(p.columns.get(name) or [None] * len(p.lines) for p in parts)))
            for name in names
        }
        positions, lines = (np.concatenate([part[n] for part in parts]) for n in (0, 1))
        return cls(positions, lines, columns).take(np.unique(positions, return_index=True)[1])


class Whole(Protocol):
    """What an excerpt asks of the data that it is from. `partitions` provides it."""

    @property
    def folder(self) -> ManyFiles | None:
        """For shards, a table without rows that lists their folder."""

    @property
    def n_rows(self) -> int: ...

    def paths(self) -> list[Path]: ...

    def place(self, position: int, line: int) -> str: ...

    def rewritten(self, changes: Changes) -> Rewritten: ...

    def copied(self, path: Path, target: Path) -> Iterable[bytes]: ...


@dataclass(kw_only=True)
class Excerpt(CellTable):
    """
    Attributes:
        key_suffixes: by row, what tells it from its duplicates, if some of those aren't here.
        sample: for an audit, how the rows were chosen, as JSON values for summary.json.
    """

    whole: Whole
    positions: Array
    key_suffixes: Mapping[int, str] | None = None
    sample: dict[str, Any] = field(default_factory=dict)

    def paths(self) -> list[Path]:
        return self.whole.paths()

    def copies(self, out: Path) -> dict[Path, Path]:
        folder = self.whole.folder
        return super().copies(out) if folder is None else folder.copies(out)

    def as_read(self) -> dict[Path, bytes]:
        """Nothing is kept. The contents check that the files are unchanged as they are written."""
        return {}

    def copied(self, targets: Mapping[Path, Path]) -> Rewritten:
        return {path: self.whole.copied(path, target) for path, target in targets.items()}

    def place(self, row: int) -> str:
        return self.whole.place(int(self.positions[row]), self.lines[row])

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        assert new_column is None
        placed = {int(self.positions[row]): cells for row, cells in changes.items()}
        return self.whole.rewritten(placed)


class ExcerptWithLists(Excerpt):
    holds_lists = True
