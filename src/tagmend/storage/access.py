"""Who may read a file. What is made from private data is as private as that data."""

import ctypes
import os
import shutil
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_READ = stat.S_IRGRP | stat.S_IROTH
_ENTER = stat.S_IXGRP | stat.S_IXOTH
_MACOS_ACL_AND_XATTRS = 0b101  # COPYFILE_ACL | COPYFILE_XATTR


@dataclass(frozen=True)
class Access:
    """Who, besides its owner, may read an output. The umask can narrow that further.

    Attributes:
        groups: a reader must be in all of these. None is a group without members.
        gates: the closed folders that hide the input, each with the group that may enter it.
            They matter for an output that lies outside them.
    """

    groups: frozenset[int | None] = frozenset()
    gates: frozenset[tuple[Path, int | None]] = frozenset()

    @classmethod
    def of(cls, inputs: Iterable[Path]) -> Self:
        """Those who can reach and read all of `inputs`."""
        found = [path for path in inputs if os.path.exists(path)]  # noqa: PTH110 (never raises)
        # Resolving every page of a large site would be slow, and most share their folder.
        places = {path.resolve() if path.is_symlink() else path.parent / "_" for path in found}
        folders = {folder for place in places for folder in place.resolve().parents}
        groups = {group for path in found for group in _needed_groups(path, _READ)}
        gates = {(folder, group) for folder in folders for group in _needed_groups(folder, _ENTER)}
        return cls(frozenset(groups), frozenset(gates))

    @classmethod
    def like(cls, path: Path) -> Self:
        """Those whom the permissions of this one file or folder let read it."""
        return cls(frozenset(_needed_groups(path, _READ)))

    def create(self, path: Path) -> None:
        """Make a new, empty file that nobody else can read. It must not exist yet."""
        groups = self._groups_for(path)
        mode = 0o600 if None in groups else 0o660
        path.touch(mode if groups else 0o666, exist_ok=False)
        self.restrict(path)

    def restrict(self, path: Path) -> None:
        """Take all rights to a file or a folder from everyone else."""
        groups = self._groups_for(path)
        if not groups:
            return
        closed = stat.S_IRWXO | stat.S_IRWXG
        group = groups.pop()
        if group is not None and not groups:
            with suppress(OSError):  # Only a member can give a file to a group.
                os.chown(path, -1, group)
                closed = stat.S_IRWXO
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & closed:
            with suppress(PermissionError):  # A drive such as FAT has no permissions.
                path.chmod(mode & ~closed)

    def _groups_for(self, path: Path) -> set[int | None]:
        outside = {group for gate, group in self.gates if not path.resolve().is_relative_to(gate)}
        return outside | self.groups


PUBLIC = Access()
PRIVATE = Access(frozenset([None]))


def _needed_groups(path: Path, right: int) -> list[int | None]:
    """The group that alone has a right beside the owner, or nothing if everyone has it."""
    status = path.stat()
    if status.st_mode & right & stat.S_IRWXO:
        return []
    # Under an access control list, the group's bits are only a limit on the users that it names.
    has_list = False
    if sys.platform == "linux":
        with suppress(OSError):
            has_list = "system.posix_acl_access" in os.listxattr(path)
    return [status.st_gid if status.st_mode & right & stat.S_IRWXG and not has_list else None]


def copy_identity(old: Path, new: Path) -> bool:
    """Give `new` the permissions, extended attributes, times, group and owner of `old`.

    Returns whether the group and the owner could be given, which can take an administrator.
    """
    shutil.copystat(old, new)
    if sys.platform == "darwin":  # There, Python leaves the extended attributes behind.
        names = map(os.fsencode, (old, new))
        ctypes.CDLL(None).copyfile(*names, None, _MACOS_ACL_AND_XATTRS)
    wanted = old.stat()
    present = new.stat()
    try:
        if present.st_gid != wanted.st_gid:
            os.chown(new, -1, wanted.st_gid)
        if present.st_uid != wanted.st_uid:
            os.chown(new, wanted.st_uid, -1)
    except OSError:
        return False
    return True
