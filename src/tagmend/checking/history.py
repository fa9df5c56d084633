"""What git knows of the files behind a data set."""

import os
import subprocess
import tempfile
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from tagmend.arrays import Array
from tagmend.data.dataset import Dataset, unread_rows
from tagmend.data.labels import tag_key, tag_lists
from tagmend.decisions.keys import row_digests
from tagmend.errors import InputError, TagmendWarning, warn
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.formats.table import Table
from tagmend.sources.source import source_of

# Reads the data again, given a function from each path to that of its earlier version.
Reread: TypeAlias = Callable[[Callable[[Path], Path]], Dataset]

_FETCH_MORE = "fetch more of it, as with 'fetch-depth: 0' in GitHub Actions"


def top_of_repository(path: Path) -> Path | None:
    path = path.resolve()
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


@dataclass(frozen=True)
class History:
    """A repository, and the commit to compare with. There is none before the first commit.

    With `staged`, the index is compared with it, and otherwise the work tree.
    """

    top: Path
    commit: str | None
    staged: bool

    @classmethod
    def since(cls, ref: str, data: Path, *, staged: bool) -> Self:
        """On a branch, it compares with the commit at which the branch left `ref`."""
        if (top := top_of_repository(data)) is None:
            raise InputError(f"{data} is in no git repository. Leave --since and --staged out.")
        _git(top, "rev-parse", "--git-dir")  # Git may refuse the repository as a whole.
        commit = _answer(top, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        if not commit and ref != "HEAD":
            raise InputError(
                f"The repository {top} has no commit {ref!r}. Check the name. If the clone is "
                f"shallow, {_FETCH_MORE}."
            )
        return cls(top, _fork_point(top, commit, ref) if commit else None, staged)

    @contextmanager
    def as_checked(self, data: Path) -> Iterator[Path]:
        """The path at which to read `data`, which is `data` itself unless the index differs.

        Then the staged files stand in a temporary tree, and the working folder moves there for
        the while, so that messages and findings still name the files as the user knows them.
        """
        folder_of_data = next(one for one in (data, *data.absolute().parents) if one.is_dir())
        scope = self._pathspec(folder_of_data)  # A table may have files beside it.
        own = self._pathspec(data) if data.is_file() else scope
        if not self.staged or not self._names("diff", "--name-only", "--", own):
            yield data
            return
        relative = Path(os.path.relpath(data))
        with tempfile.TemporaryDirectory(prefix="tagmend-") as folder:
            prefix = f"--prefix={_mirrored(self.top, folder).as_posix()}/"
            names = _git(self.top, "ls-files", "-z", "--", scope)
            _git(self.top, "checkout-index", prefix, "-z", "--stdin", given=names)
            here = _mirrored(Path.cwd(), folder)
            here.mkdir(parents=True, exist_ok=True)
            with chdir(here):
                yield relative

    def changed_rows(self, data: Dataset, reread: Reread) -> Array:
        """The rows of the new and the changed documents, or a table's new and changed rows."""
        table = _table_of(data)
        paths = table.paths()
        changed = list(map(self.has_changed, paths))
        if isinstance(table, FolderTable):
            return np.flatnonzero(changed)
        if not any(changed):
            return np.zeros(0, int)
        before = self._earlier_rows(paths, reread)
        is_new = []
        for row in _contents(data):
            before[row] -= 1
            is_new.append(before[row] < 0)
        return np.flatnonzero(is_new)

    def rows_in(self, data: Dataset, files: Iterable[Path]) -> Array:
        """The rows of those documents that are among `files`, or all of a table that is."""
        table = _table_of(data)
        wanted = set(map(self._key_of, files))
        is_wanted = [self._key_of(path) in wanted for path in table.paths()]
        if isinstance(table, FolderTable):
            return np.flatnonzero(is_wanted)
        return np.arange(len(data) if any(is_wanted) else 0)

    def has_changed(self, path: Path) -> bool:
        key = self._key_of(path)
        if self.staged and key not in self._tracked:
            return False
        return key in self._different or key not in self._committed

    def _earlier_rows(self, paths: list[Path], reread: Reread) -> Counter[object]:
        with tempfile.TemporaryDirectory(prefix="tagmend-") as folder:
            for path in paths:
                if name := self._committed.get(self._key_of(path)):
                    # The filters give a file as it is checked out, such as one in Git LFS.
                    content = _git(self.top, "cat-file", "--filters", f"{self.commit}:{name}")
                elif self.has_changed(path):
                    continue
                else:
                    content = path.read_bytes()
                _mirrored(path, folder).parent.mkdir(parents=True, exist_ok=True)
                _mirrored(path, folder).write_bytes(content)
            if not any(Path(folder).iterdir()):
                return Counter()
            try:
                with warnings.catch_warnings(action="ignore", category=TagmendWarning):
                    return Counter(_contents(reread(lambda path: _mirrored(path, folder))))
            except InputError:
                warn("The earlier version of the data can't be read, so all rows are checked.")
                return Counter()

    def _pathspec(self, path: Path) -> str:
        name = Path(os.path.relpath(path.resolve(), self.top)).as_posix()
        return "." if name == "." else f":(literal){name}"

    def _key_of(self, path: Path) -> str:
        return self._key(Path(os.path.relpath(path.resolve(), self.top)).as_posix())

    def _key(self, name: str) -> str:
        """On macOS, git may spell a name with other accents or in another case than the disk."""
        name = unicodedata.normalize("NFC", name)
        return name.casefold() if self._ignores_case else name

    @cached_property
    def _ignores_case(self) -> bool:
        return _answer(self.top, "config", "--type=bool", "core.ignoreCase") == "true"

    @cached_property
    def _tracked(self) -> dict[str, str]:
        return self._names("ls-files")

    @cached_property
    def _committed(self) -> dict[str, str]:
        return self._names("ls-tree", "-r", "--name-only", self.commit) if self.commit else {}

    @cached_property
    def _different(self) -> dict[str, str]:
        if self.commit is None:
            return {}
        side = ["--cached"] if self.staged else []
        return self._names("diff", *side, "--name-only", "--no-renames", self.commit, "--")

    def _names(self, command: str, *arguments: str) -> dict[str, str]:
        """The names that a command lists, by their keys."""
        names = os.fsdecode(_git(self.top, command, "-z", *arguments)).split("\0")
        return {self._key(name): name for name in names if name}


def _fork_point(top: Path, commit: str, ref: str) -> str:
    if fork := _answer(top, "merge-base", commit, "HEAD"):
        return fork
    # A shallow clone hides the parents, such as those of the merge that GitHub checks out.
    headers = _answer(top, "cat-file", "commit", "HEAD").partition("\n\n")[0]
    if f"parent {commit}" in headers.splitlines():
        return commit
    raise InputError(
        f"git finds no commit that {ref!r} and HEAD have in common, so what has changed is "
        f"unknown. If the clone is shallow, {_FETCH_MORE}, or with 'git fetch --unshallow'."
    )


def _table_of(data: Dataset) -> Table:
    source = source_of(data)
    assert source is not None
    return source.table


def _mirrored(path: Path, folder: str) -> Path:
    absolute = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its name)
    return Path(folder, *absolute.parts[1:])


def _contents(data: Dataset) -> Iterator[object]:
    """For each row, what a check depends on."""
    digests = row_digests(data, range(len(data)))
    unread = unread_rows(data)
    for row, tags in enumerate(tag_lists(data.Y, data.label_names)):
        yield digests[row], frozenset(map(tag_key, tags)), row in unread


def _answer(top: Path, *arguments: str) -> str:
    """What a command prints; nothing if it fails."""
    return _git(top, *arguments, may_fail=True).decode(errors="replace").strip()


def _git(top: Path, *arguments: str, may_fail: bool = False, given: bytes = b"") -> bytes:
    command = ["git", *arguments]
    try:
        done = subprocess.run(command, cwd=top, input=given, capture_output=True, check=False)
    except FileNotFoundError:
        raise InputError("--since and --staged need git. Install it.") from None
    if done.returncode and not may_fail:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise InputError(f"git can't read {top}: {said}")
    return b"" if done.returncode else done.stdout
