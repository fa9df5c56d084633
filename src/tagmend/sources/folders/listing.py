"""The files in a folder, or those that match a pattern, without the hidden and the ignored."""

import glob
import os
from dataclasses import dataclass, field
from pathlib import Path

from tagmend.errors import InputError
from tagmend.sources.folders.ignoring import Ignored

# What `audit` and `train` write may well lie within the folder that they read.
_OUR_FOLDERS = ({"summary.json", "suggestions.csv"}, {"model.json", "arrays.safetensors"})


@dataclass
class Listing:
    """All names are paths within `root`, with forward slashes, in sorted order."""

    root: Path
    names: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # A folder stands for all that is in it.
    links: set[str] = field(default_factory=set)  # Symbolic links. Those to files are in `names`.


def is_pattern(path: Path) -> bool:
    return glob.has_magic(str(path)) and not os.path.lexists(path)


def list_files(path: Path, *, with_ignored: bool = False) -> Listing:
    """Links to folders aren't followed, since they could give a file twice."""
    if path.is_file():
        return Listing(path.parent, [path.name])
    root = next(folder for folder in (path, *path.parents) if folder.is_dir())
    wanted = None if root == path else _matches(root, path.relative_to(root))
    listing = Listing(root)
    waiting = [("", Ignored() if with_ignored else Ignored.at(root))]
    while waiting:
        folder, ignored = waiting.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(root / folder)}
        except OSError as error:
            problem = f"{error.strerror}. Check the folder's permissions."
            raise InputError(f"{root / folder}: {problem}") from None
        if folder and any(entries.keys() >= ours for ours in _OUR_FOLDERS):
            continue
        if not with_ignored:
            ignored = ignored.within(root, folder)
        for own_name, entry in entries.items():
            name = folder + own_name + ("/" if entry.is_dir(follow_symlinks=False) else "")
            if own_name.startswith(".") or not (wanted is None or {name, f"{name}/"} & wanted):
                continue
            if name in ignored:
                listing.ignored.append(name)
            elif name.endswith("/"):
                waiting.append((name, ignored))
            else:
                if entry.is_file():
                    listing.names.append(name)
                if entry.is_symlink():
                    listing.links.add(name)
    listing.names.sort()
    listing.ignored.sort()
    return listing


def _matches(root: Path, pattern: Path) -> set[str]:
    """The names that match, and the folders on the way to them."""
    found = glob.glob(str(pattern), root_dir=root, recursive=True)  # noqa: PTH207 (skips hidden)
    names = {name.replace(os.sep, "/") for name in found}
    return names | {name[: k + 1] for name in names for k, sign in enumerate(name) if sign == "/"}
