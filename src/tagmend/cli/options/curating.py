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
    definitions
        What each tag means: a table of tags and definitions, a YAML or JSON mapping, or a folder
        with a file for each tag.
    rules
        A file of rules between tags, with lines such as `A implies B`, `A excludes B` and
        `A becomes B`.
    tags
        Work only on these labels, named as `a,b` or `prefix*`.
    min_count
        Work only on the labels that are given at least this many times.
    """

    definitions: Path | None = None
    rules: Path | None = None
    tags: list[str] | None = None
    min_count: int = 0

    def flags(self) -> list[str]:
        """These options as they must be typed again in the next command."""
        flags = [f"--definitions={self.definitions}"] if self.definitions else []
        flags += [f"--rules={self.rules}"] if self.rules else []
        flags += [f"--tags={choice}" for choice in self.tags or []]
        return flags + [f"--min-count={self.min_count}"] * bool(self.min_count)


@Parameter(name="*", group=Group("Changes that nobody has checked", sort_key=0.6))
@dataclass(frozen=True, kw_only=True)
class Unchecked:
    """
    Parameters
    ----------
    only
        Only add tags, or only remove them. Accepted suggestions are applied either way.
    min_probability
        Apply every undecided suggestion above this probability, instead of those that the column
        `auto` allows.
    keep_one
        Whether a row that would lose all its tags keeps the least suspect one. This is on by
        default if every row has a tag.
    """

    only: Literal["add", "remove"] | None = None
    min_probability: float | None = None
    keep_one: Annotated[bool | None, Parameter(negative="--no-keep-one")] = None


DEFAULT_VOCABULARY = Vocabulary()
DEFAULT_UNCHECKED = Unchecked()
