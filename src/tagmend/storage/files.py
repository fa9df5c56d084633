"""Writes files whole or not at all: each is written under a temporary name, and then renamed."""

import bz2
import os
import re
import secrets
import shutil
import stat
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import psutil

from tagmend.errors import InputError
from tagmend.storage.access import PRIVATE, PUBLIC, Access, copy_identity

# The first release left the process out of the name.
TEMPORARY = re.compile(r"\.(?P<target>.*)\.(tagmend-(?P<process>\d{1,9})-)?[0-9a-f]{8}\.tmp")
COMPRESSIONS = {
    ".gz": re.compile(rb"\x1f\x8b"),
    ".bz2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"),
}
_COMPRESSORS: dict[str, Callable[[], Any]] = {
    ".gz": lambda: zlib.compressobj(6, wbits=31),  # With gzip's header, and no date in it.
    ".bz2": bz2.BZ2Compressor,
}
_WRITABLE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_SECONDS_UNTIL_STALE = 24 * 60 * 60
_NAME_CHARACTERS = 50  # Of the target's name in a temporary one, which may have 255 bytes.


def compression_of(content: bytes) -> str | None:
    return next((suffix for suffix, start in COMPRESSIONS.items() if start.match(content)), None)


def write_file(path: Path, content: bytes, access: Access = PUBLIC) -> None:
    """Write `content`, compressed if the name ends in .gz or .bz2."""
    write_files({path: content}, access)


def write_files(
    contents: Mapping[Path, bytes | Iterable[bytes]],
    access: Access = PUBLIC,
    *,
    must_keep_owner: bool = False,
) -> None:
    """Write several files, and put them in place in order. If one fails, none is changed.

    A file's contents may come in chunks. A file that is replaced keeps its owner, its extended
    attributes and its permissions, as far as `access` allows those.
    """
    with _replacing(contents, access, must_keep_owner=must_keep_owner) as temporary:
        for path, content in contents.items():
            chunks = filter(None, [content] if isinstance(content, bytes) else content)
            first = next(chunks, b"")
            is_compressed = compression_of(first) == path.suffix.lower()
            with _appending(path, temporary[path], compress=not is_compressed) as append:
                for chunk in chain([first], chunks):
                    append(chunk)


@contextmanager
def writing_files(
    paths: Collection[Path], access: Access = PUBLIC
) -> Iterator[dict[Path, Callable[[bytes], None]]]:
    """Like `write_files`, but gives a function for each file that appends to it."""
    with _replacing(paths, access) as temporary, ExitStack() as files:
        yield {
            path: files.enter_context(_appending(path, temporary[path], compress=True))
            for path in paths
        }


def check_file_target(path: Path, *inputs: Path) -> None:
    """Refuse an output that can't be written, or that is one of `inputs`, before any work."""
    with failure_explained(path):
        exists = path.exists()
    if exists and not path.is_file():
        kind = "a folder" if path.is_dir() else "a device"
        raise InputError(f"{path} is {kind}. Give the name of a file to write.")
    # Unlike Path.exists, this is false for an input that can't be reached. Its reader says why.
    if exists and any(map(path.samefile, filter(os.path.exists, inputs))):
        raise InputError(f"{path} is an input, and is never written over. Choose another --out.")
    if exists and is_read_only(path):
        raise InputError(f"{path} is read-only. Make it writable, or write elsewhere with --out.")
    check_folder_target(path.parent)


def is_read_only(path: Path) -> bool:
    # os.access alone would let an administrator write over anything.
    return not (path.stat().st_mode & _WRITABLE and os.access(path, os.W_OK))


def check_folder_target(path: Path) -> None:
    with failure_explained(path):
        nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed. Choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You have no permission to write in {nearest}. Choose another --out.")


@contextmanager
def failure_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "Choose another place."
        if isinstance(error, PermissionError):  # Windows says this of a file that is open, too.
            remedy = "Check the permissions, and close any program that has it open."
        raise InputError(f"{path} can't be written: {error.strerror or error}. {remedy}") from None


@contextmanager
def _replacing(
    paths: Collection[Path], access: Access, *, must_keep_owner: bool = False
) -> Iterator[dict[Path, Path]]:
    """Gives a temporary file for each path, which takes its place if the block succeeds."""
    for path in paths:
        check_file_target(path)
    remove_stale_files([path.resolve() for path in paths])
    new = {path: _temporary_beside(path) for path in paths}
    # Once the last file is in place there is nothing to roll back, so that one needs no backup.
    backups = {path: _temporary_beside(path) for path in list(paths)[:-1] if path.exists()}
    try:
        for path in paths:
            with failure_explained(path):
                new[path].parent.mkdir(parents=True, exist_ok=True)
                # The file that is replaced may be more private than `access` asks.
                (PRIVATE if path.exists() else access).create(new[path])
        yield new
        for path in filter(Path.exists, paths):
            with failure_explained(path):
                _take_over(path, new[path], must_keep_owner=must_keep_owner)
                access.restrict(new[path])
                if path in backups:
                    PRIVATE.create(backups[path])
                    shutil.copyfile(path, backups[path])
                    copy_identity(path, backups[path])
        _rename_all(new, backups)
    finally:
        _remove([*new.values(), *backups.values()])


def _take_over(path: Path, new: Path, *, must_keep_owner: bool) -> None:
    """Make `new` the same file as `path` in all but its contents and its time."""
    if not copy_identity(path, new):
        if must_keep_owner:
            raise InputError(
                f"{path} has an owner or a group that only an administrator could give to the "
                "mended file, so nothing was written. Run this as its owner, or use --out."
            )
        Access.like(path).restrict(new)  # Its permissions were meant for another group.
    os.utime(new)


def _rename_all(new: Mapping[Path, Path], backups: dict[Path, Path]) -> None:
    try:
        for path, temporary in new.items():
            with failure_explained(path):
                temporary.replace(path.resolve())
    except BaseException:  # Ctrl-C is rolled back too.
        renamed = [path for path, temporary in new.items() if not temporary.exists()]
        for path in reversed(renamed) if len(renamed) < len(new) else ():
            with failure_explained(path):
                if path in backups:
                    # Taken off the list first, so that it isn't deleted if it can't be put back.
                    backups.pop(path).replace(path.resolve())
                else:
                    path.resolve().unlink()
        raise


@contextmanager
def _appending(path: Path, temporary: Path, *, compress: bool) -> Iterator[Callable[[bytes], None]]:
    new_compressor = _COMPRESSORS.get(path.suffix.lower()) if compress else None
    compressor = new_compressor and new_compressor()
    with failure_explained(path):
        file = temporary.open("r+b")

    def append(content: bytes) -> None:
        with failure_explained(path):
            file.write(compressor.compress(content) if compressor else content)

    try:
        yield append
        with failure_explained(path):
            file.write(compressor.flush() if compressor else b"")
            file.flush()
            os.fsync(file.fileno())
    finally:
        with suppress(OSError):  # On a full disk, closing would fail as the writing did.
            file.close()


def _temporary_beside(path: Path) -> Path:
    target = path.resolve()
    unique = f"tagmend-{os.getpid()}-{secrets.token_hex(4)}"
    return target.parent / f".{target.name[:_NAME_CHARACTERS]}.{unique}.tmp"


def remove_stale_files(targets: Collection[Path]) -> None:
    """Delete the temporary files that killed runs have left in the folders of `targets`.

    Another machine may be writing to the same folder, and its processes can't be seen from here.
    So a file for another target is only deleted once nothing has touched it for a day.
    """
    names = {target.name[:_NAME_CHARACTERS] for target in targets}
    for folder in {target.parent for target in targets}:
        with suppress(OSError):
            for entry in folder.glob(".*.tmp"):
                if found := TEMPORARY.fullmatch(entry.name):
                    process = int(found["process"] or 0)
                    is_running = process and psutil.pid_exists(process)
                    is_old = time.time() - entry.stat().st_ctime > _SECONDS_UNTIL_STALE
                    if (found["target"] in names and not is_running) or (process and is_old):
                        _remove([entry])


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()
