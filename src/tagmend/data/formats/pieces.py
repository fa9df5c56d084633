"""What it takes to go through a file in pieces, more than once, without holding it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class PieceSize:
    """A piece ends at whichever of the two it reaches first."""

    rows: int
    characters: int


@dataclass(frozen=True)
class Repeatable(Generic[Item]):
    """Items that are made anew each time that they are gone through."""

    make: Callable[[], Iterator[Item]]

    def __iter__(self) -> Iterator[Item]:
        return self.make()
