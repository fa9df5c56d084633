"""Tagged data that is too large to hold: its columns' roles, its labels, and any of its rows.

The roles and the syntax of the tags are settled once, so that no piece is read in its own way.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from tagmend.arrays import Array, column_sums
from tagmend.data import limits
from tagmend.data.dataset import Dataset
from tagmend.data.labels import Labels, no_labels, tag_key
from tagmend.errors import NeedsWholeError
from tagmend.sources.columns.continuation import continuing_lines
from tagmend.sources.columns.long_layout import ONE_TAG_A_LINE, with_lines_joined
from tagmend.sources.columns.roles import Choices, ColumnRoles, assign_roles, read_tags
from tagmend.sources.columns.survey import Survey
from tagmend.sources.excerpt import Excerpt, RowCells
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.pieces import PieceSize
from tagmend.sources.formats.table import cell_text
from tagmend.sources.pieces.partitions import Partitioned
from tagmend.sources.source import check_whole, read_source, warn_of_encoding
from tagmend.sources.stored_reading import recalled
from tagmend.sources.tags.base import Tags
from tagmend.sources.tags.list_columns import ListColumns
from tagmend.sources.tags.vector_column import VectorColumn

Shared = TypeVar("Shared")

PIECE_SIZE = PieceSize(rows=20_000, characters=8_000_000)
_PILOT_ROWS = 10_000
_MOST_READINGS = 3
_BYTES_A_CELL = 150
_NEED_ALL_ROWS = ("features", "probabilities", "images")


class Census(NamedTuple):
    """
    Attributes:
        uses: how many tags each label has, by its `tag_key`. "" counts the rows without any.
        examples: a row with each label, and one without any if there is one.
    """

    uses: Counter[str]
    examples: RowCells


@dataclass(eq=False)
class LargeData:
    """
    Attributes:
        pilot: the rows from which the roles and the syntax were guessed.
        label_names: all labels of the data. Every `Dataset` from here has these columns.
    """

    files: Partitioned
    choices: Choices
    roles: ColumnRoles
    pilot: RowCells
    census: Census = field(init=False)
    label_names: list[str] = field(default_factory=list)

    @classmethod
    def open(
        cls, path: Path, size: PieceSize = PIECE_SIZE, n_pilot: int = _PILOT_ROWS, **options: Any
    ) -> Self:
        """`options` are those of `read`. It takes two passes, or more if the pilot misleads."""
        for name in (name for name in _NEED_ALL_ROWS if options.get(name) is not None):
            raise NeedsWholeError(f"--{name} needs all the rows at once")
        layout = layout_in(options)
        files, pilot = Partitioned.open(path, layout, size, n_pilot)
        options = recalled(options, files.table(pilot))
        choices = Choices(**{f.name: options[f.name] for f in fields(Choices) if f.name in options})
        data = cls(files, choices, assign_roles(_PilotSurvey(files, pilot), choices), pilot)
        if data.roles.tags is None or isinstance(data.roles.tags, VectorColumn):
            raise NeedsWholeError(f"{path} has its tags neither by name nor in a column each")
        data._check_one_line_a_row(pilot)
        if files.folder is None and continuing_lines(
            next(iter(files.partitions[0].pieces)), data.roles
        ):
            raise NeedsWholeError(f"some lines of {path} continue the row above them")
        if files.folder is not None:
            warn_of_encoding(files.head, [])

        for _ in range(_MOST_READINGS):
            data.census = data._count()
            # A separator that the pilot lacks shows in the labels that the census has found.
            data.pilot = RowCells.joined([data.pilot, data.census.examples])
            table = files.table(data.pilot)
            as_counted, anew = data._tags(table), data._tags(table, is_guessed=True)
            data.roles = replace(data.roles, tags=anew)
            if _are_same(as_counted.labels, anew.labels):
                data.label_names = anew.labels.names
                return data
        raise NeedsWholeError(f"the tags of {path} are written in several ways")

    @property
    def uses(self) -> Array:
        """How many tags each of `label_names` has."""
        return np.array([self.census.uses[tag_key(name)] for name in self.label_names], int)

    def labels(self, rows: RowCells) -> Labels:
        return self._tags(self.files.table(rows)).labels.in_columns(self.label_names)

    def untagged(self, rows: RowCells) -> Dataset:
        """The rows' ids and features alone, which is quicker."""
        source = read_source(self.files.table(rows), replace(self.roles, tags=None), self.choices)
        return Dataset(source.features, no_labels(len(rows.lines)), source)

    def dataset(self, rows: RowCells, *, is_checked: bool = False) -> Dataset:
        """With `is_checked`, whatever looks misread in these rows is warned of."""
        table = self.files.table(rows)
        tags = self._tags(table)
        source = read_source(table, replace(self.roles, tags=tags), self.choices)
        if is_checked:
            self._check_one_line_a_row(rows)
            check_whole(source)
        labels = tags.labels.in_columns(self.label_names).with_untagged(self.choices.untagged)
        return Dataset(source.features, labels, source, None, self.choices.untagged)

    def select(
        self, which: Callable[[Self, Shared, RowCells], Array], shared: Shared, description: str
    ) -> RowCells:
        """The rows that `which` marks in each piece. It is a module's own function."""
        parts, n_cells = [], 0
        for part in self.files.scan(_selected, (self, which, shared), description):
            parts.append(part)
            n_cells += len(part.lines) * (len(part.columns) + 1)
            limits.check_memory(f"Holding the rows of {self.path}", _BYTES_A_CELL * n_cells)
        return RowCells.joined(parts)

    @property
    def path(self) -> Path:
        return self.files.head.file.path

    def _tags(self, table: Excerpt, *, is_guessed: bool = False) -> Tags:
        like = self.roles.tags
        assert like is not None
        key = like.key if isinstance(like, ListColumns) else None
        return read_tags(table, like.columns, self.choices, key, None if is_guessed else like)

    def _count(self) -> Census:
        uses: Counter[str] = Counter()
        examples = []
        for part in self.files.scan(_census, self, "Counting the tags"):
            if new := [row for key, row in part.first_rows.items() if key not in uses]:
                examples.append(part.rows.take(np.unique(new)))
            uses.update(part.uses)
            limits.check_count(self.path, len(uses), "label", limits.MOST_LABELS)
        return Census(uses, RowCells.joined(examples))

    def _check_one_line_a_row(self, rows: RowCells) -> None:
        table = self.files.table(rows)
        roles = replace(self.roles, tags=self._tags(table), doubts=[])
        if any(
            ONE_TAG_A_LINE in d for d in with_lines_joined(table, roles, self.choices)[1].doubts
        ):
            raise NeedsWholeError(f"{self.path} seems to have a line for each tag of a row")


def layout_in(options: dict[str, Any]) -> Layout:
    return Layout(**{f.name: options[f.name] for f in fields(Layout) if f.name in options})


class _PilotSurvey(Survey):
    """An id is part of a row's key, so it must be guessed as it is in the whole data."""

    def __init__(self, files: Partitioned, pilot: RowCells) -> None:
        super().__init__([files.table(pilot)])
        self._files = files

    def has_no_value_twice(self, column: str) -> bool:
        if not super().has_no_value_twice(column):
            return False
        hashes = np.concatenate(list(self._files.scan(_hashes, column, "Checking the ids")))
        hashes.sort()
        return bool((hashes[1:] != hashes[:-1]).all())


def _hashes(column: str, rows: RowCells) -> Array:
    cells: Iterable[Any] = rows.columns.get(column) or [None] * len(rows.lines)
    texts = [cell_text(cell).encode(errors="replace") for cell in cells]
    return pl.Series(texts, dtype=pl.Binary).hash().to_numpy()


class _Counted(NamedTuple):
    uses: dict[str, int]  # The key "" stands for the rows without tags.
    first_rows: dict[str, int]
    rows: RowCells


def _census(data: LargeData, rows: RowCells) -> _Counted:
    labels = data._tags(data.files.table(rows)).labels
    keys, by_label = list(map(tag_key, labels.names)), labels.given.tocsc().sorted_indices()
    uses = dict(zip(keys, column_sums(labels.given).astype(int).tolist(), strict=True))
    first = {key: by_label.indices[by_label.indptr[j]] for j, key in enumerate(keys) if uses[key]}
    if len(untagged := np.flatnonzero(np.diff(labels.given.indptr) == 0)):
        uses[""], first[""] = len(untagged), untagged[0]
    kept, places = np.unique(np.array(list(first.values()), int), return_inverse=True)
    first_rows = dict(zip(first, places.tolist(), strict=True))
    return _Counted({key: uses[key] for key in first}, first_rows, rows.take(kept))


def _selected(job: tuple[LargeData, Callable[..., Array], Any], rows: RowCells) -> RowCells:
    data, which, shared = job
    return rows.take(np.flatnonzero(which(data, shared, rows)))


def _are_same(one: Labels, other: Labels) -> bool:
    if one.outside(other.names) or other.outside(one.names):
        return False
    return not (one.in_columns(other.names).given != other.given).nnz
