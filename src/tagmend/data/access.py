"""Who may read the files that are made from a data set."""

from pathlib import Path
from typing import Any

from tagmend.data.dataset import Dataset, origin_of
from tagmend.storage import PUBLIC, Access


def access_of(data: Any) -> Access:
    """Those who can read the files behind `data`. Data from memory sets no limit."""
    origin = origin_of(data) if isinstance(data, Dataset) else None
    if origin is None:
        return PUBLIC
    return access_of_files(origin.path, origin.paths())


def access_of_files(path: Path, files: list[Path]) -> Access:
    """`files` are those that were read for `path`, which may be a folder."""
    # A closed folder within the data hides its pages, whatever their own permissions are.
    folders = {folder for file in files for folder in file.parents}
    within = [folder for folder in folders if folder.is_relative_to(path)]
    return Access.of([*files, *within])
