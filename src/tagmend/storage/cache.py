"""The folder of the caches, and the SQLite files in it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tagmend.storage.access import PRIVATE

UNUSABLE_DATABASE = (OSError, sqlite3.Error)
_SECONDS_TO_WAIT_FOR_OTHER_RUNS = 30


def cache_folder() -> Path:
    if chosen := os.environ.get("TAGMEND_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tagmend"


@contextmanager
def cache_database(path: Path, schema: str) -> Iterator[sqlite3.Connection]:
    """One transaction on a file that only its owner can read, since it tells of users' rows."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    PRIVATE.restrict(path)  # An earlier release may have made it for all to read.
    connection = sqlite3.connect(path, timeout=_SECONDS_TO_WAIT_FOR_OTHER_RUNS)
    with closing(connection), connection:
        connection.execute(schema)
        yield connection
