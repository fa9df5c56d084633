"""Reads the data for a check, and finds the rows that git or pre-commit says have changed."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tagmend.arrays import Array
from tagmend.checking.history import History
from tagmend.cli.model_input import read_for
from tagmend.cli.options.reading import Reading
from tagmend.data.dataset import Dataset
from tagmend.methods.method import Method
from tagmend.sources.source import source_of


def read_changes(
    model: Method,
    origin: Path,
    data: Path,
    reading: Reading,
    *,
    since: str | None,
    staged: bool,
    files: Sequence[Path],
) -> tuple[Dataset, Array | None]:
    """The data, and the rows to check; None for all. `files` are those that pre-commit names."""

    def read(path: Path, options: Reading = reading) -> Dataset:
        return read_for(model, path, options, origin=origin, may_lack_tags=True)

    if staged and since is None and (start := os.environ.get("PRE_COMMIT_FROM_REF")):
        since = start  # pre-commit run --from-ref
    if since is None and not staged:
        return read(data), None

    history = History.since(since or "HEAD", data, staged=staged)
    # pre-commit names a file that isn't staged only when told to, as with --all-files.
    if since is None and not all(file.is_symlink() or history.has_changed(file) for file in files):
        dataset = read(data)
        return dataset, history.rows_in(dataset, files)

    anchored = _with_absolute_side_files(reading)
    with history.as_checked(data) as place:
        dataset = read(place, reading if place is data else anchored)
    source = source_of(dataset)
    assert source is not None

    def reread(earlier: Callable[[Path], Path]) -> Dataset:
        own = set(source.table.paths())
        labels = [str(earlier(Path(n))) if Path(n) in own else n for n in reading.labels or []]
        as_before = replace(reading, labels=labels or None)
        return read_for(model, earlier(data), as_before, may_lack_tags=True)

    return dataset, history.changed_rows(dataset, reread)


def _with_absolute_side_files(reading: Reading) -> Reading:
    return replace(
        reading,
        features=reading.features and reading.features.absolute(),
        probabilities=reading.probabilities and reading.probabilities.absolute(),
    )
