"""What git knows of the files behind a data set."""

import os
import subprocess
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from tagmend.arrays import Array
from tagmend.data.dataset import Dataset
from tagmend.data.labels import tag_key, tag_lists
from tagmend.decisions.keys import row_digests
from tagmend.errors import InputError, TagmendWarning, warn
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.source import Source

# Reads the data again, given a function from each path to that of its earlier version.
Reread: TypeAlias = Callable[[Callable[[Path], Path]], Dataset]


def top_of_repository(path: Path) -> Path | None:
    return next((folder for folder in path.resolve().parents if (folder / ".git").exists()), None)


@dataclass(frozen=True)
class History:
    """A repository, and the commit to compare with. There is none before the first commit."""

    top: Path
    commit: str | None

    @classmethod
    def since(cls, ref: str, file: Path) -> Self:
        """On a branch, it compares with the commit at which the branch left `ref`."""
        if (top := top_of_repository(file)) is None:
            raise InputError(f"{file} is in no git repository. Leave --since and --staged out.")
        _git(top, "rev-parse", "--git-dir")  # Git may refuse the repository as a whole.
        name = f"{ref}^{{commit}}"
        commit = _git(top, "rev-parse", "--verify", "--end-of-options", name, may_fail=True).strip()
        if not commit and ref != "HEAD":
            raise InputError(
                f"The repository {top} has no commit {ref!r}. Check the name. If the clone is "
                "shallow, fetch more of it, as with 'fetch-depth: 0' in GitHub Actions."
            )
        fork = commit and _git(top, "merge-base", commit.decode(), "HEAD", may_fail=True).strip()
        return cls(top, (fork or commit).decode() or None)

    def changed_rows(
        self, data: Dataset, source: Source, reread: Reread, *, tracked_only: bool
    ) -> Array:
        """The rows of the new and the changed documents, or a table's new and changed rows."""
        if isinstance(source.table, FolderTable):
            paths = source.table.paths()
            return np.flatnonzero([self._has_changed(path, tracked_only) for path in paths])
        paths = source.table.paths()
        if not any(self._has_changed(path, tracked_only) for path in paths):
            return np.zeros(0, int)
        before = self._earlier_rows(paths, reread, tracked_only)
        is_new = []
        for row in _contents(data):
            before[row] -= 1
            is_new.append(before[row] < 0)
        return np.flatnonzero(is_new)

    def _earlier_rows(
        self, paths: list[Path], reread: Reread, tracked_only: bool
    ) -> Counter[object]:
        with tempfile.TemporaryDirectory(prefix="tagmend-") as folder:

            def earlier(path: Path) -> Path:
                absolute = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its name)
                return Path(folder, *absolute.parts[1:])

            for path in paths:
                if not self._has_changed(path, tracked_only):
                    content = path.read_bytes()
                elif (name := self._name_of(path)) in self._committed:
                    # The filters give a file as it is checked out, such as one in Git LFS.
                    content = _git(self.top, "cat-file", "--filters", f"{self.commit}:{name}")
                else:
                    continue
                earlier(path).parent.mkdir(parents=True, exist_ok=True)
                earlier(path).write_bytes(content)
            if not any(Path(folder).iterdir()):
                return Counter()
            try:
                with warnings.catch_warnings(action="ignore", category=TagmendWarning):
                    return Counter(_contents(reread(earlier)))
            except InputError:
                warn("The earlier version of the data can't be read, so all rows are checked.")
                return Counter()

    def _has_changed(self, path: Path, tracked_only: bool) -> bool:
        name = self._name_of(path)
        if tracked_only and name not in self._tracked:
            return False
        return name in self._different or name not in self._committed

    def _name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), self.top)).as_posix()

    @cached_property
    def _tracked(self) -> set[str]:
        return self._names("ls-files")

    @cached_property
    def _committed(self) -> set[str]:
        return self._names("ls-tree", "-r", "--name-only", self.commit) if self.commit else set()

    @cached_property
    def _different(self) -> set[str]:
        if self.commit is None:
            return set()
        return self._names("diff", "--name-only", "--no-renames", self.commit, "--")

    def _names(self, command: str, *arguments: str) -> set[str]:
        return set(os.fsdecode(_git(self.top, command, "-z", *arguments)).split("\0"))


def _contents(data: Dataset) -> Iterator[object]:
    """For each row, what a check depends on."""
    digests, tags = row_digests(data, range(len(data))), tag_lists(data.Y, data.label_names)
    return zip(digests, (frozenset(map(tag_key, row)) for row in tags), strict=True)


def _git(top: Path, *arguments: str, may_fail: bool = False) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=top, capture_output=True, check=False)
    except FileNotFoundError:
        raise InputError("--since and --staged need git. Install it.") from None
    if done.returncode and not may_fail:
        raise InputError(f"git can't read {top}: {done.stderr.decode(errors='replace').strip()}")
    return b"" if done.returncode else done.stdout
