"""Nested tags, such as `garden/fruit` and `Clothing > Hats`, and patterns such as `garden/*`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tagmend.data.labels import tag_key

_SEPARATOR = re.compile(r"( ?(?:/|>|::) ?)")
_DEEPEST = 20


class Branch(NamedTuple):
    """A nested tag, cut at one of its separators."""

    parent: str
    separator: str
    rest: str

    @property
    def pattern(self) -> str:
        """Stands for all tags under the parent."""
        return f"{self.parent}{self.separator}*"


def branches(name: str) -> Iterator[Branch]:
    """The ways to cut a name, from its nearest parent to its farthest."""
    parts = _SEPARATOR.split(name, _DEEPEST)
    for position in range(len(parts) - 2, 0, -2):
        parent = "".join(parts[:position])
        rest = "".join(parts[position + 1 :])
        if parent and rest:
            yield Branch(parent, parts[position], rest)


def as_pattern(name: str) -> Branch | None:
    branch = next(branches(name), None)
    return branch if branch and branch.rest == "*" else None


def path_key(name: str) -> str:
    """The same whichever separator a name uses."""
    return _SEPARATOR.sub("/", tag_key(name))


def moved(branch: Branch, old: Branch, new: Branch) -> str:
    """A tag's name after the rule `old becomes new`. It keeps a separator that the rule keeps."""
    separator = branch.separator if old.separator == new.separator else new.separator
    parent = new.parent.replace(new.separator, separator)
    return f"{parent}{separator}{branch.rest}"
