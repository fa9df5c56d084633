"""Mends the source itself, or prints the same changes as a patch that `git apply` takes."""

import os
from pathlib import Path

from tagmend import storage
from tagmend.arrays import Sparse
from tagmend.data.dataset import Dataset
from tagmend.errors import InputError
from tagmend.mending.unified_diff import unified_diff
from tagmend.sources.formats.detection import binary_format
from tagmend.sources.formats.table import Rewritten, Table
from tagmend.sources.writing import folder_of, tagged_source
from tagmend.storage.files import is_read_only, remove_stale_files
from tagmend.wording import listed

_MOST_NAMED = 10


def write_in_place(data: Dataset, Y: Sparse) -> None:
    """Give the files behind `data` the tags `Y`. If any of them can't be written, none is."""
    table, changed = _changed_files(data, Y)
    _check_unchanged(table)
    _check_replaceable(table, list(changed))
    # A run that was killed may also have left some beside files that it had finished.
    remove_stale_files([path.resolve() for path in table.paths()])
    storage.write_files(changed, storage.PUBLIC, must_keep_owner=True)


def patch(data: Dataset, Y: Sparse) -> bytes:
    """A unified diff that gives the files behind `data` the tags `Y`."""
    table, changed = _changed_files(data, Y)
    stored = table.as_read()
    folder = patch_folder(data).resolve()
    lines: list[bytes] = []
    for path, chunks in changed.items():
        if storage.compression_of(stored[path]) or binary_format(path, stored[path]):
            raise InputError(f"{path} is no text, so it has no diff. Use --out or --in-place.")
        name = path.resolve().relative_to(folder)
        lines += unified_diff(name, stored[path], b"".join(chunks))
    return b"".join(lines)


def patch_folder(data: Dataset) -> Path:
    """Where the patch must be applied: here, unless the data lies elsewhere."""
    source, _ = tagged_source(data)
    paths = source.table.paths()
    folder = Path(os.path.commonpath([path.resolve() for path in (paths[0].parent, *paths)]))
    return Path.cwd() if folder.is_relative_to(Path.cwd().resolve()) else folder


def _changed_files(data: Dataset, Y: Sparse) -> tuple[Table, Rewritten]:
    source, tags = tagged_source(data)
    for path in source.table.paths():
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is no file that could be changed. Write a copy with --out.")
    return source.table, tags.rewritten(Y, with_original=False)


def _check_unchanged(table: Table) -> None:
    stored = table.as_read()
    outdated = [path for path in stored if not path.exists() or path.read_bytes() != stored[path]]
    if outdated:
        names = listed((path.name for path in outdated[1:]), 3)
        others = f" (as have {names})" if outdated[1:] else ""
        raise InputError(
            f"{outdated[0]} has changed since it was read{others}, so nothing was written. Read "
            "the data and fix it again."
        )


def _check_replaceable(table: Table, paths: list[Path]) -> None:
    problems = [f"{path} {problem}" for path in paths if (problem := _obstacle(table, path))]
    if len(problems) > _MOST_NAMED:
        problems[_MOST_NAMED:] = [f"and {len(problems) - _MOST_NAMED:,} more"]
    if problems:
        raise InputError("\n  ".join(["Nothing was written. --out would write a copy.", *problems]))


def _obstacle(table: Table, path: Path) -> str | None:
    """A file is replaced by a new one, so that a run that is killed leaves none half written."""
    with path.open("rb") as file:
        compression = storage.compression_of(file.read(16))
    if compression not in (None, path.suffix.lower()):
        return f"is compressed, but not named so. End its name with {compression}."
    if path.is_symlink() and folder_of(table) is not None:
        return "is a link, and other programs may rely on the file that it leads to."
    if path.stat().st_nlink > 1:
        return "has a hard link, whose other name would keep the old tags. Remove that link."
    if is_read_only(path):
        return "is read-only. Make it writable."
    return None
