"""The end of a live review: the changes that its answers make, and the copy that has them."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tagmend.arrays import row_entries
from tagmend.auditing.reviewing.standing import Standing
from tagmend.data.access import access_of
from tagmend.data.dataset import Dataset
from tagmend.decisions.journal import Journal
from tagmend.decisions.review_folder import JOURNAL_FILE
from tagmend.errors import InputError
from tagmend.large.fix import excerpt_to_fix
from tagmend.mending.fix import Mending, fix
from tagmend.report.content import Decided
from tagmend.sources.pieces.large_data import LargeData
from tagmend.sources.source import source_of
from tagmend.sources.writing import check_retagged_target, written_files
from tagmend.storage.files import failure_explained
from tagmend.storage.names import free_names
from tagmend.storage.own_folders import check_replaceable_folder


class MendedCopy:
    """`data` is as it was read, and `options` are further keywords for `fix`.

    If `data` is an excerpt, `large` is the whole.
    """

    def __init__(
        self, data: Dataset, path: Path, options: Mapping[str, Any], large: LargeData | None = None
    ) -> None:
        self.data = data
        self.path = path
        self.options = options
        self._large = large
        self._as_read = self._versions()

    def preview(self, standing: Standing, *, auto: bool) -> "Preview":
        return Preview(self._fix(standing, auto, None))

    def save(self, standing: Standing, *, auto: bool) -> Path | None:
        """An earlier copy that someone has edited gets another name, which is returned."""
        for path, version in self._versions().items():
            if version != self._as_read[path]:
                raise InputError(
                    f"{path} has changed since the review began, and a copy would lack that "
                    "change. Run tagmend review again: it keeps all your answers."
                )
        journal = Journal(self.path.with_name(JOURNAL_FILE), access_of(self.data))
        edited = self._edited(journal)
        with _set_aside(edited) as kept:
            self._fix(standing, auto, self.path)
        for path in self._files():
            journal.note_export(_checksum(path))
        return kept[0] if kept else None

    def _files(self) -> list[Path]:
        """Those of a copy that is there, and isn't a folder."""
        if self.path.is_dir():
            return []
        return [path for path in written_files(self.data, self.path) if path.is_file()]

    def _edited(self, journal: Journal) -> list[Path]:
        """All parts of the earlier copy, if any isn't as it was saved."""
        if self.path.is_dir():
            try:
                check_replaceable_folder(self.path)
            except InputError:
                return [self.path]
        files = self._files()
        return [] if all(journal.has_exported(_checksum(path)) for path in files) else files

    def _fix(self, standing: Standing, auto: bool, out: Path | None) -> Mending:
        data = self.data
        options = {**self.options, "rules": standing.start.scope.rules.text}
        if out is not None and self._large is not None:  # The rules reach beyond the excerpt.
            data, options = excerpt_to_fix(self._large, standing.table, options)
        return fix(data, standing.table, out=out, auto=auto, **options)

    def _versions(self) -> dict[Path, tuple[int, int] | None]:
        source = source_of(self.data)
        paths = source.table.paths() if source else []
        found = {path: path.stat() if path.is_file() else None for path in paths}
        return {path: stat and (stat.st_size, stat.st_mtime_ns) for path, stat in found.items()}


def check_copy_path(data: Dataset, path: Path) -> None:
    """Refuse, before any work, a place where no copy can be saved. An earlier copy may be there."""
    check_retagged_target(data, _free_name(path) if path.is_dir() else path)


@contextmanager
def _set_aside(paths: list[Path]) -> Iterator[list[Path]]:
    """Renames files or folders, and undoes that if what follows fails."""
    moved = {}
    try:
        for path in paths:
            with failure_explained(path):
                moved[path] = path.rename(_free_name(path))
        yield list(moved.values())
    except BaseException:
        for path, kept in moved.items():
            if not path.exists():
                kept.rename(path)
        raise


def _free_name(path: Path) -> Path:
    """As tickets.mended-1.csv is for tickets.mended.csv."""
    before, word, after = path.name.rpartition("mended")
    return next(free_names(path.parent, before + word, after))


def _checksum(path: Path) -> bytes:
    with failure_explained(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


@dataclass(frozen=True)
class Preview:
    mending: Mending

    @cached_property
    def rows(self) -> list[int]:
        """Those whose tags change."""
        change = self.mending._change
        return np.unique((change.Y != change.data.Y).nonzero()[0]).tolist()

    def change_in(self, row: int) -> dict[str, Any]:
        """The `tags` and `decided` of a row, such that the page shows the difference."""
        change = self.mending._change
        names = change.data.label_names
        before = [names[column] for column in row_entries(change.data.Y, row)]
        after = [names[column] for column in row_entries(change.Y, row)]
        changed = sorted({*before} ^ {*after})
        decided: list[Decided] = [{"label": x, "has_tag": x in after, "by": []} for x in changed]
        return {"tags": before, "decided": decided}
