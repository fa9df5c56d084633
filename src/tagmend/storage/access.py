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

_MACOS_ACL_AND_XATTRS = 0b101  # COPYFILE_ACL | COPYFILE_XATTR


@dataclass(frozen=True)
class Access:
    """Who, besides its owner, may read an output. The umask can narrow that further.

    Attributes:
        everyone: whether anyone may.
        group: otherwise the one group whose members may, if there is one.
    """

    everyone: bool = False
    group: int | None = None

    @classmethod
    def of(cls, inputs: Iterable[Path]) -> Self:
        """Those who can read all of `inputs`."""
        groups: set[int | None] = set()
        for path in inputs:
            with suppress(OSError):  # Its reader says what is wrong.
                status = path.stat()
                if not status.st_mode & stat.S_IROTH:
                    groups.add(status.st_gid if _group_may_read(path, status) else None)
        if not groups:
            return cls(everyone=True)
        return cls(group=groups.pop() if len(groups) == 1 else None)

    def create(self, path: Path) -> None:
        """Make a new, empty file that nobody else can read. It must not exist yet."""
        mode = 0o600 if self.group is None else 0o660
        path.touch(0o666 if self.everyone else mode, exist_ok=False)
        self.restrict(path)

    def restrict(self, path: Path) -> None:
        """Take all rights to a file or a folder from everyone else."""
        if self.everyone:
            return
        status = path.stat()
        closed = stat.S_IRWXO | stat.S_IRWXG
        if self.group is not None:
            with suppress(OSError):  # Only a member can give a file to a group.
                os.chown(path, -1, self.group)
                closed = stat.S_IRWXO
        if status.st_mode & closed:
            with suppress(PermissionError):  # A drive such as FAT has no permissions.
                path.chmod(stat.S_IMODE(status.st_mode) & ~closed)


PUBLIC = Access(everyone=True)
PRIVATE = Access()


def _group_may_read(path: Path, status: os.stat_result) -> bool:
    # Under an access control list, the group's bits are only a limit on the users that it names.
    has_list = sys.platform == "linux" and "system.posix_acl_access" in os.listxattr(path)
    return bool(status.st_mode & stat.S_IRGRP) and not has_list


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
