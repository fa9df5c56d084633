"""Writes that happen whole or not at all."""

import bz2
import os
import re
import secrets
import shutil
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from tagmend.errors import InputError

DRAFT = re.compile(r"\..*\.[0-9a-f]{8}\.tmp")
COMPRESSIONS = {
    ".gz": re.compile(rb"\x1f\x8b"),
    ".bz2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"),
}
_PACKERS: dict[str, Callable[[], Any]] = {
    ".gz": lambda: zlib.compressobj(6, wbits=31),  # With gzip's header, and no date in it.
    ".bz2": bz2.BZ2Compressor,
}


def compression_of(content: bytes) -> str | None:
    return next((suffix for suffix, start in COMPRESSIONS.items() if start.match(content)), None)


def write_file(path: Path, content: bytes) -> None:
    """Write `content`, compressed if the name ends in .gz or .bz2."""
    write_files({path: content})


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write several files; none replaces its predecessor until all are on disk."""
    with _drafts(contents) as drafts:
        for path, content in contents.items():
            is_packed = compression_of(content) == path.suffix.lower()
            with _appending(path, drafts[path], compress=not is_packed) as append:
                append(content)


@contextmanager
def writing_files(paths: Collection[Path]) -> Iterator[dict[Path, Callable[[bytes], None]]]:
    """As `write_files`, bit by bit: gives a function for each file that appends to it."""
    with _drafts(paths) as drafts, ExitStack() as files:
        yield {
            path: files.enter_context(_appending(path, draft, compress=True))
            for path, draft in drafts.items()
        }


@contextmanager
def _drafts(paths: Collection[Path]) -> Iterator[dict[Path, Path]]:
    """A name to write under for each path, which it replaces if all goes well."""
    drafts = {path: draft_beside(path.resolve()) for path in paths}
    try:
        for path, draft in drafts.items():
            check_file_target(path)
            with failure_explained(path):
                draft.parent.mkdir(parents=True, exist_ok=True)
        yield drafts
        for path, draft in drafts.items():
            with failure_explained(path):
                if path.exists():
                    shutil.copymode(path, draft)
                draft.replace(path.resolve())
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


@contextmanager
def _appending(path: Path, draft: Path, *, compress: bool) -> Iterator[Callable[[bytes], None]]:
    new_packer = _PACKERS.get(path.suffix.lower()) if compress else None
    packer = new_packer and new_packer()
    with failure_explained(path):
        file = draft.open("xb")

    def append(content: bytes) -> None:
        with failure_explained(path):
            file.write(packer.compress(content) if packer else content)

    try:
        yield append
        with failure_explained(path):
            file.write(packer.flush() if packer else b"")
            file.flush()
            os.fsync(file.fileno())
    finally:
        with suppress(OSError):  # On a full disk, closing would fail as the writing did.
            file.close()


def check_file_target(path: Path, *inputs: Path) -> None:
    """Refuse an output that can't be written, or that is one of `inputs`, before any work."""
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "a device"
        raise InputError(f"{path} is {kind}. Give the name of a file to write.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and is never written over. Choose another --out.")
    check_folder_target(path.parent)


def check_folder_target(path: Path) -> None:
    nearest = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where a folder is needed. Choose another --out.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} can't be written to. Choose another --out.")


def draft_beside(path: Path) -> Path:
    return path.parent / f".{path.name[:100]}.{secrets.token_hex(4)}.tmp"


@contextmanager
def failure_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} can't be written: {error.strerror or error}. Choose another place."
        ) from None
