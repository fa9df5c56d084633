"""Finds other spellings of known tags."""

from collections.abc import Iterator

from tagmend.arrays import Array
from tagmend.curating.nearest import NearestTag


def spelt_alike(names: list[str], counts: Array) -> Iterator[tuple[int, int]]:
    nearest = NearestTag({n: c for n, c in zip(names, counts, strict=True) if c > 1})
    position = {name: label for label, name in enumerate(names)}
    for label, name in enumerate(names):
        if counts[label] <= 1 and (known := nearest.same_as(name)):
            yield position[known], label
