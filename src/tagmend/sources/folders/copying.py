"""Writes a copy of a folder in which some files are changed, whole or not at all."""

import shutil
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tagmend import storage
from tagmend.errors import InputError
from tagmend.sources.folders.many_files import ManyFiles
from tagmend.sources.formats.file import FORMAT_OF_SUFFIX, format_suffix
from tagmend.sources.formats.table import Rewritten
from tagmend.storage.files import failure_explained
from tagmend.storage.own_folders import check_replaceable_folder, remember_folder


def check_copy_target(table: ManyFiles, out: Path) -> None:
    """`out` may exist if it is empty, or an earlier copy that nobody has changed."""
    if format_suffix(out) in FORMAT_OF_SUFFIX and not out.is_dir():
        raise InputError(f"{out}: the copy of {table.file.path} is a folder. Name a folder.")
    storage.check_folder_target(out)
    target = out.resolve()
    root = table.root.resolve()
    if root.is_relative_to(target):
        raise InputError(
            f"{out} holds the input, which is never written over. Choose another --out, or mend "
            "the files themselves with --in-place."
        )
    if target.is_relative_to(root):
        if table.file.path == table.root:
            raise InputError(
                f"{out} is within {table.root}, where the copy would be read as more rows. Choose "
                "an --out beside it."
            )
        inside = target.relative_to(root).as_posix() + "/"
        if any(name.startswith(inside) for name in table.listed):
            raise InputError(f"{out} holds a part of the input. Choose another --out.")
    check_replaceable_folder(out)


def write_copy(table: ManyFiles, contents: Rewritten, out: Path) -> None:
    """Listed files that aren't in `contents` are copied too, so that a page finds its images."""
    target = out.resolve()
    with failure_explained(out):
        target.parent.mkdir(parents=True, exist_ok=True)
        # Only its owner can enter this folder, so the permissions can be set after the writing.
        with tempfile.TemporaryDirectory(".tmp", ".tagmend-", target.parent) as temporary:
            new = Path(temporary, "new")
            for name in table.listed:
                _copy_file(table.root / name, new / name, contents.get(table.root / name))
            for folder in {folder for name in table.listed for folder in Path(name).parents}:
                storage.Access.like(table.root / folder).restrict(new / folder)
            storage.Access.of([table.root]).restrict(new)
            _put_in_place(new, target, Path(temporary, "old"))
    remember_folder(target)


def _copy_file(path: Path, copy: Path, chunks: Iterable[bytes] | None) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if chunks is None:  # A link stays a link, since it may lead to anything on this machine.
        shutil.copyfile(path, copy, follow_symlinks=False)
    elif path.suffix.lower() in storage.COMPRESSIONS:
        storage.write_files({copy: chunks}, storage.PRIVATE)
    else:
        with copy.open("xb") as file:
            file.writelines(chunks)
    if path.exists() and not copy.is_symlink():
        copy.chmod(stat.S_IMODE(path.stat().st_mode) & 0o777 | stat.S_IWUSR)
        storage.Access.like(path).restrict(copy)


def _put_in_place(new: Path, target: Path, old: Path) -> None:
    try:
        if target.exists():
            storage.Access.like(target).restrict(new)  # A folder that was closed stays closed.
            target.rename(old)
        new.rename(target)
    except BaseException:
        if old.exists() and not target.exists():
            old.rename(target)
        raise
