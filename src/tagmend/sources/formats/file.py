"""A file's bytes, out of gzip or bzip2."""

import bz2
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from tagmend import storage
from tagmend.data import limits
from tagmend.errors import InputError, TagmendError

FORMAT_OF_SUFFIX = {
    ".csv": "CSV",
    ".tsv": "TSV",
    ".tab": "TSV",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
    ".json": "JSON",
    ".bib": "BibTeX",
    ".xlsx": "Excel",
    ".parquet": "Parquet",
    ".arff": "ARFF",
    ".svm": "LIBSVM",
    ".libsvm": "LIBSVM",
    ".mat": "MATLAB",
    ".npz": "NumPy",
    ".npy": "NumPy",
}
_CHUNK = 1 << 24


@dataclass(frozen=True)
class File:
    path: Path
    compression: str | None  # The suffix that stands for it.
    stored: bytes = field(repr=False)  # As on disk; empty for a file that is left there.
    size: int


def format_suffix(path: Path) -> str:
    """'.csv' for both a.csv and a.CSV.gz."""
    return Path(without_compression(path).lower()).suffix


def without_compression(path: Path) -> str:
    return path.stem if path.suffix.lower() in storage.COMPRESSIONS else path.name


def read_file(path: Path) -> tuple[File, bytes]:
    """The file, and its contents after any decompression."""
    with _unreadable_explained(path):
        if path.is_char_device():
            raise InputError(f"{path}: this is a device. Give the path of a file.")
        limits.check_memory(f"Reading {path}", 2 * path.stat().st_size)
        stored = path.read_bytes()
    file = File(path, storage.compression_of(stored), stored, len(stored))
    if file.compression is None:
        return file, stored
    contents = io.BytesIO()
    for chunk in chunks_of(file, _CHUNK):
        contents.write(chunk)
        limits.check_memory(f"Reading {path}", contents.tell())
    return file, contents.getvalue()


def file_on_disk(path: Path) -> File | None:
    """The file, left unread. None if it is one, such as a pipe, that can't be read twice."""
    with _unreadable_explained(path):
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            return File(path, storage.compression_of(stream.read(16)), b"", path.stat().st_size)


def chunks_of(file: File, size: int) -> Iterator[bytes]:
    """The contents after any decompression, `size` bytes at a time."""
    path, done = file.path, 0
    with (
        _unreadable_explained(path),
        io.BytesIO(file.stored) if file.stored else path.open("rb") as stored,
    ):
        if file.compression is None:
            yield from iter(lambda: stored.read(size), b"")
            return
        name, opened = ("gzip", gzip.open) if file.compression == ".gz" else ("bzip2", bz2.open)
        try:
            with opened(stored) as stream:
                while chunk := stream.read(size):
                    done += len(chunk)
                    limits.check_ratio(path, file.size, done)
                    yield chunk
        except (OSError, EOFError, zlib.error):
            raise InputError(
                f"{path}: the {name} data is damaged or cut short. Copy or compress it again."
            ) from None


def copy_of(path: Path, target: Path, stored: bytes | None = None) -> Iterator[bytes]:
    """A file's bytes for `target`, from the disk unless they are given as `stored`.

    They stay packed where the target's name allows it, since packing anew could give other bytes.
    """
    if stored is None:
        file = file_on_disk(path) or read_file(path)[0]
    else:
        file = File(path, storage.compression_of(stored), stored, len(stored))
    if target.suffix.lower() in (file.compression, path.suffix.lower()):
        file = replace(file, compression=None)
    if file.size:
        yield from chunks_of(file, _CHUNK)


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
        if isinstance(error, ImportError) or "unexpected keyword argument" in str(error):
            raise _library_fault(path, kind, error) from error
        raise InputError(
            f"{path}: this {kind} is damaged or cut short ({_detail(error)}). "
            "Copy or save it again."
        ) from None


@contextmanager
def writing_explained(path: Path, kind: str) -> Iterator[None]:
    """A file that was read whole is sound, so a library that can't write it is itself at fault."""
    try:
        yield
    except (TagmendError, MemoryError):
        raise
    except Exception as error:
        raise _library_fault(path, kind, error) from error


def _library_fault(path: Path, kind: str, error: Exception) -> InputError:
    return InputError(
        f"{path}: the library that handles a {kind} failed ({_detail(error)}), and nothing was "
        "written. Upgrade that library, or save the data in another format."
    )


def _detail(error: Exception) -> str:
    return " ".join(str(error).split())[:120] or type(error).__name__


@contextmanager
def _unreadable_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the path.") from None
    except OSError as error:
        problem = "this is a folder" if isinstance(error, IsADirectoryError) else error.strerror
        raise InputError(f"{path}: {problem}. Give the path of a readable file.") from None
