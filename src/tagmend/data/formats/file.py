"""A file's bytes, out of gzip or bzip2."""

import bz2
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tagmend import storage
from tagmend.data import limits
from tagmend.errors import InputError, TagmendError

_CHUNK = 1 << 24


@dataclass(frozen=True)
class File:
    path: Path
    compression: str | None  # The suffix that stands for it.
    stored: bytes = field(repr=False)  # As on disk; empty for plain text, which is kept as text.
    size: int


def format_suffix(path: Path) -> str:
    """'.csv' for both a.csv and a.CSV.gz."""
    return Path(without_compression(path).lower()).suffix


def without_compression(path: Path) -> str:
    return path.stem if path.suffix.lower() in storage.COMPRESSIONS else path.name


def read_file(path: Path) -> tuple[File, bytes]:
    """The file, and its contents after any decompression."""
    stored = _read_bytes(path)
    file = File(path, storage.compression_of(stored), stored, len(stored))
    if file.compression is None:
        return file, stored
    name, opened = ("gzip", gzip.open) if file.compression == ".gz" else ("bzip2", bz2.open)
    contents = io.BytesIO()
    try:
        with opened(io.BytesIO(stored)) as stream:
            while chunk := stream.read(_CHUNK):
                contents.write(chunk)
                limits.check_expansion(path, len(stored), contents.tell())
    except (OSError, EOFError, zlib.error):
        raise InputError(
            f"{path}: the {name} data is damaged or cut short. Copy or compress it again."
        ) from None
    return file, contents.getvalue()


def open_zip(file: File, contents: bytes) -> zipfile.ZipFile:
    """The archive, if its members keep within the limit. None yields more than it declares."""
    archive = zipfile.ZipFile(io.BytesIO(contents))
    declared = sum(member.file_size for member in archive.infolist())
    limits.check_expansion(file.path, file.size, declared)
    return archive


def zip_with(contents: bytes, members: Mapping[str, bytes]) -> bytes:
    """A copy of an archive in which `members` are replaced or added."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(contents)) as old, zipfile.ZipFile(copy, "w") as new:
        for entry in old.infolist():
            name = entry.filename
            new.writestr(entry, members[name] if name in members else old.read(entry))
        for name in sorted(members.keys() - set(old.namelist())):
            new.writestr(zipfile.ZipInfo(name), members[name], zipfile.ZIP_DEFLATED)
    return copy.getvalue()


@contextmanager
def damage_explained(path: Path, kind: str) -> Iterator[None]:
    """Report whatever a library raises while it takes a file apart as damage to the file."""
    try:
        yield
    except (TagmendError, MemoryError):
        raise
    except Exception as error:  # These libraries pass on the errors of all that they use.
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(
            f"{path}: this {kind} is damaged or cut short ({detail}). Copy or save it again."
        ) from None


def _read_bytes(path: Path) -> bytes:
    try:
        if path.is_char_device():
            raise InputError(f"{path}: this is a device. Give the path of a file.")
        limits.check_memory(f"Reading {path}", 2 * path.stat().st_size)
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except OSError as error:
        problem = "this is a folder" if isinstance(error, IsADirectoryError) else error.strerror
        raise InputError(f"{path}: {problem}. Give the path of a readable file.") from None
