"""Tells a folder that tagmend wrote, and may replace, from one that holds somebody's work.

The checksums stand in the user's cache, so that the folder itself gets no further file. Where
they are lost, the folder counts as somebody's work.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tagmend.errors import InputError
from tagmend.storage.access import PRIVATE
from tagmend.storage.cache import cache_folder
from tagmend.storage.files import failure_explained, write_file

# A file manager leaves these in any folder that it shows.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", ".directory"}


def remember_folder(folder: Path) -> None:
    with suppress(InputError, OSError):
        checksums = {name: _checksum(folder / name) for name in _files(folder)}
        write_file(_record_of(folder), json.dumps(checksums).encode(), PRIVATE)


def check_replaceable_folder(folder: Path) -> None:
    """Refuse a folder with any file that isn't as `remember_folder` last saw it."""
    checksums = {}
    with suppress(OSError, ValueError):
        checksums = json.loads(_record_of(folder).read_bytes())
    with failure_explained(folder):
        for name in _files(folder):
            if name not in checksums:
                raise InputError(
                    f"{folder} holds other files, such as {name!r}, which tagmend doesn't know "
                    "from an earlier copy. Name a new or an empty folder."
                )
            if _checksum(folder / name) != checksums[name]:
                raise InputError(
                    f"{folder / name} has changed since tagmend wrote it, and that change would be "
                    f"lost. Move or delete {folder}, or name another folder."
                )


def _files(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        if path.name not in _LITTER and (path.is_symlink() or not path.is_dir()):
            yield path.relative_to(folder).as_posix()


def _checksum(path: Path) -> str:
    if path.is_symlink():
        return f"a link to {path.readlink()}"
    if not path.is_file():
        return "a device"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _record_of(folder: Path) -> Path:
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()
    return cache_folder() / "copies" / f"{name}.json"
