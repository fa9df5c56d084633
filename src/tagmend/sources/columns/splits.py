"""Which rows are for training, for validation and for testing."""

import re
from collections.abc import Sequence

from tagmend.sources.column_names import SPLIT, named
from tagmend.sources.columns.survey import Survey
from tagmend.sources.folders.shards import Shards
from tagmend.sources.formats.table import Table, cell_text
from tagmend.wording import shortened

_SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training", "trn"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development", "eval"), "validation"),
    **dict.fromkeys(("test", "testing", "tst", "holdout"), "test"),
}


def guess_split(survey: Survey, columns: Sequence[str]) -> str | None:
    """A column with a usual name, most of whose cells name a split."""
    for column in named(SPLIT, columns):
        splits = [_split_in(cell_text(cell)) for cell in survey.sample[column]]
        if 2 * sum(map(bool, splits)) > len(splits):
            return column
    return None


def read_splits(table: Table, column: str | None, *, is_chosen: bool) -> list[str] | None:
    """Each row's split: "train", "validation" or "test". None if the data has no splits.

    They are in `column`, or else in the names of the files. A row of any other split trains,
    unless the user chose the column, and so would want to know.
    """
    if column is None:
        return _splits_of_files(table) if isinstance(table, Shards) else None
    cells = list(map(cell_text, table.columns[column]))
    split_of = {cell: _split_in(cell) for cell in dict.fromkeys(cells)}
    for cell, split in split_of.items():
        if is_chosen and cell and split is None:
            problem = f"holds {shortened(cell, 40)!r}, and must say train, validation or test."
            raise table.error(cells.index(cell), column, problem)
    return [split_of[cell] or "train" for cell in cells]


def _splits_of_files(table: Shards) -> list[str] | None:
    names = (shard.file.path.relative_to(table.root).as_posix() for shard in table.shards)
    splits = list(map(_split_in, names))
    if not any(splits) or (len(splits) > 1 and not all(splits)) or len(table.file_names) < 2:
        return None
    pairs = zip(splits, table.shards, strict=True)
    return [split or "train" for split, shard in pairs for _ in range(len(shard))]


def _split_in(name: str) -> str | None:
    """For `dev`, `test_matched` and `data/train-00001.parquet`. None if it names none, or two."""
    found = {_SPLIT_OF_WORD.get(word) for word in re.findall("[a-z]+", name.casefold())} - {None}
    return found.pop() if len(found) == 1 else None
