"""Names for the copies that keep what a person has edited."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path


def free_names(folder: Path, start: str, end: str) -> Iterator[Path]:
    """Those of start-1end, start-2end, ... that `folder` doesn't have."""
    names = (folder / f"{start}-{number}{end}" for number in count(1))
    return (name for name in names if not name.exists())
