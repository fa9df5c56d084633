"""The options on the vocabulary, and on the changes that nobody has checked."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter


@Parameter(name="*", group=Group("Rules and vocabulary", sort_key=0.5))
@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """
    Parameters
    ----------
    rules
        A file of lines such as `A implies B`, `A excludes B` and `A becomes B`.
    tags
        Work on these labels alone: `a,b` or `prefix*`.
    min_count
        Work only on the labels that are given at least this often.
    """

    rules: Path | None = None
    tags: list[str] | None = None
    min_count: int = 0

    def flags(self) -> list[str]:
        """These options as they must be typed again in the next command."""
        flags = [f"--rules={self.rules}"] if self.rules else []
        flags += [f"--tags={choice}" for choice in self.tags or []]
        return flags + [f"--min-count={self.min_count}"] * bool(self.min_count)


@Parameter(name="*", group=Group("Changes that nobody has checked", sort_key=0.6))
@dataclass(frozen=True, kw_only=True)
class Unchecked:
    """
    Parameters
    ----------
    only
        Make changes of this kind alone.
    min_probability
        Make the changes above this probability.
    keep_one
        Never take a row's last tag. It is the default where every row has a tag.
    """

    only: Literal["add", "remove"] | None = None
    min_probability: float = 0.5
    keep_one: Annotated[bool | None, Parameter(negative="--no-keep-one")] = None


DEFAULT_VOCABULARY = Vocabulary()
DEFAULT_UNCHECKED = Unchecked()
