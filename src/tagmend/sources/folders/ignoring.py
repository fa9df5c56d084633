"""Which files git ignores. In a repository git is asked, and elsewhere its rules are applied."""

import os
import subprocess
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec, Pattern

# pathspec lets a rule match all that lies in a folder that it matches. Git goes down one level
# at a time, and asks about that name alone. So this sign marks the end of both rule and name.
_END = "\x01"


@dataclass(frozen=True)
class _Rule:
    """`pattern` is for `prefix` and then a name without its first `cut` characters."""

    pattern: Pattern
    is_for_folders: bool
    prefix: str
    cut: int


@dataclass(frozen=True)
class Ignored:
    """What is ignored within one folder. Names count from the root, and a folder's ends in /."""

    by_git: frozenset[str] | None = None
    rules: tuple[_Rule, ...] = ()

    @classmethod
    def at(cls, root: Path) -> "Ignored":
        root = root.resolve()
        top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
        if top is None:
            return cls()
        if (by_git := _ask_git(root, "")) is not None:
            return cls(by_git)
        files = [(top, top / ".git/info/exclude")]
        files += [(f, f / ".gitignore") for f in reversed(root.parents) if f.is_relative_to(top)]
        rules = []
        for folder, file in files:
            prefix = "".join(f"{part}/" for part in root.relative_to(folder).parts)
            rules += _read_rules(file, prefix, 0)
        return cls(None, tuple(rules))

    def within(self, root: Path, folder: str) -> "Ignored":
        outer = self
        if folder and (root / folder / ".git").exists():  # Another repository starts here.
            outer = Ignored(_ask_git(root / folder, folder))
        if outer.by_git is not None:
            return outer
        own = _read_rules(root / folder / ".gitignore", "", len(folder))
        return Ignored(None, (*outer.rules, *own))

    def __contains__(self, name: str) -> bool:
        if self.by_git is not None:
            return unicodedata.normalize("NFC", name) in self.by_git
        for rule in reversed(self.rules):
            marked = rule.prefix + name[rule.cut :].removesuffix("/") + _END
            if (name.endswith("/") or not rule.is_for_folders) and rule.pattern.match_file(marked):
                return bool(rule.pattern.include)
        return False


def _ask_git(folder: Path, prefix: str) -> frozenset[str] | None:
    """None if git is missing or fails, as it does in a repository of another user."""
    # A repository's settings can name a program to run as its monitor.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--ignored"]
    command += ["--exclude-standard", "--directory"]
    # In a hook these describe the commit under way, with paths that count from another folder.
    unset = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    try:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    names = os.fsdecode(done.stdout).split("\0")
    return frozenset(unicodedata.normalize("NFC", prefix + name) for name in names if name)


def _read_rules(path: Path, prefix: str, cut: int) -> list[_Rule]:
    if not path.is_file():
        return []
    rules = []
    for line in path.read_text("utf-8-sig", "replace").splitlines():
        line = line.rstrip(" ") + (" " if line.rstrip(" ").endswith("\\") else "")
        glob = line.removesuffix("/")
        if not glob.strip("!") or glob.startswith("#"):
            continue
        if glob.endswith("/**"):
            glob += "/*"
        try:
            (pattern,) = GitIgnoreSpec.from_lines([glob + _END]).patterns
        except ValueError:  # Git passes over a line that is no pattern, too.
            continue
        rules.append(_Rule(pattern, line.endswith("/"), prefix, cut))
    return rules
