"""Who may read the files that are made from a data set."""

from typing import Any

from tagmend.data.dataset import Dataset, origin_of
from tagmend.storage import PUBLIC, Access


def access_of(data: Any) -> Access:
    """Those who can read the files behind `data`. Data from memory sets no limit."""
    origin = origin_of(data) if isinstance(data, Dataset) else None
    return PUBLIC if origin is None else Access.of(origin.paths())
