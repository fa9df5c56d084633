"""Mends the source itself, or prints the same changes as a patch that `git apply` takes."""

import difflib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from tagmend import storage
from tagmend.arrays import Sparse
from tagmend.data.dataset import Dataset
from tagmend.errors import InputError
from tagmend.sources.folders.many_files import ManyFiles
from tagmend.sources.formats.detection import binary_format
from tagmend.sources.formats.table import StreamedFiles
from tagmend.sources.formats.text_lines import TextLinesTable
from tagmend.sources.source import excerpt_of
from tagmend.sources.writing import folder_of, tagged_source
from tagmend.storage.files import remove_stale_files
from tagmend.wording import listed

_NEEDS_ESCAPE = re.compile(rb'[\x00-\x1f"\\\x7f]')


def write_in_place(data: Dataset, Y: Sparse) -> None:
    """Give the files behind `data` the tags `Y`. If any of them can't be written, none is."""
    if excerpt_of(data) is not None:  # Its contents check that the files are as they were read.
        streamed = tagged_source(data)[1].rewritten(Y, with_original=False)
        assert isinstance(streamed, StreamedFiles)
        for path in streamed.contents:
            with path.open("rb") as file:
                _check_replaceable(data, path, file.read(16))
        storage.write_files(streamed.contents)
        return
    stored, changed = _stored_and_changed(data, Y)
    for path in changed:
        _check_replaceable(data, path, stored[path])
    if outdated := [path for path, content in stored.items() if not _holds(path, content)]:
        others = f" (as have {listed((path.name for path in outdated[1:]), 3)})"
        raise InputError(
            f"{outdated[0]} has changed since it was read{others if outdated[1:] else ''}, so "
            "nothing was written. Read the data and fix it again."
        )
    # A run that was killed may also have left some beside files that it had finished.
    remove_stale_files([path.resolve() for path in stored])
    storage.write_files(changed)


def _check_replaceable(data: Dataset, path: Path, start: bytes) -> None:
    if storage.compression_of(start) not in (None, path.suffix.lower()):
        raise InputError(f"{path} is compressed, but not named so. Write a copy with --out.")
    if path.is_symlink() and folder_of(tagged_source(data)[0].table) is not None:
        raise InputError(
            f"{path} is a link, and other programs may rely on the file that it leads to. "
            "Write a copy with --out."
        )


def patch_folder(data: Dataset) -> Path:
    """Where the patch must be applied: here, unless the data lies elsewhere."""
    paths = tagged_source(data)[0].table.paths()
    folder = Path(os.path.commonpath([path.resolve() for path in (paths[0].parent, *paths)]))
    return Path.cwd() if folder.is_relative_to(Path.cwd().resolve()) else folder


def patch(data: Dataset, Y: Sparse) -> bytes:
    """A unified diff that gives the files behind `data` the tags `Y`."""
    (stored, changed), folder = _stored_and_changed(data, Y), patch_folder(data).resolve()
    for path in changed:
        if storage.compression_of(stored[path]) or binary_format(path, stored[path]):
            raise InputError(f"{path} is no text, so it has no diff. Use --out or --in-place.")
    return b"".join(
        line
        for path, content in changed.items()
        for line in _diff(path.resolve().relative_to(folder), stored[path], content)
    )


def _stored_and_changed(data: Dataset, Y: Sparse) -> tuple[dict[Path, bytes], dict[Path, bytes]]:
    """The files that hold tags, as they were read, and the new contents of those that change."""
    source, tags = tagged_source(data)
    table = source.table
    file = table.tag_file if isinstance(table, TextLinesTable) and table.tag_file else table.file
    stored = table.stored() if isinstance(table, ManyFiles) else {file.path: file.stored}
    for path in stored:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is no file that could be changed. Write a copy with --out.")
    if not (Y != data.Y).nnz:
        return stored, {}
    content = tags.rewritten(Y, with_original=False)
    assert not isinstance(content, StreamedFiles)
    return stored, content if isinstance(content, dict) else {file.path: content}


def _holds(path: Path, content: bytes) -> bool:
    try:
        return path.read_bytes() == content
    except FileNotFoundError:
        return False


def _diff(name: Path, old: bytes, new: bytes) -> Iterator[bytes]:
    # With a line "diff --git", git would count the paths from the top of the repository, and
    # silently skip the files when it is run in a subfolder.
    before, after = (_quoted(side + os.fsencode(name.as_posix())) for side in (b"a/", b"b/"))
    lines = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()  # Only \n ends a line for git.
    for line in difflib.diff_bytes(difflib.unified_diff, *lines, before, after):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _quoted(name: bytes) -> bytes:
    """As git writes a name: in quotes if it has odd characters, or ended by a tab."""
    if _NEEDS_ESCAPE.search(name):
        return b'"' + _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], name) + b'"'
    return name + b"\t" * (b" " in name)
