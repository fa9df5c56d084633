"""A language model's replies on disk, so that no row is paid for twice."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tagmend.errors import InputError
from tagmend.storage.cache import UNUSABLE_DATABASE, cache_database, cache_folder

_SCHEMA = "CREATE TABLE IF NOT EXISTS readings (key BLOB PRIMARY KEY, reply TEXT NOT NULL)"


def stored_replies(keys: Iterable[bytes]) -> dict[bytes, Any]:
    query = "SELECT reply FROM readings WHERE key = ?"
    with _database() as database:
        found = {key: database.execute(query, (key,)).fetchone() for key in keys}
    return {key: json.loads(row[0]) for key, row in found.items() if row}


def store_replies(replies: Mapping[bytes, Any]) -> None:
    rows = [(key, json.dumps(reply)) for key, reply in replies.items()]
    with _database() as database:
        database.executemany("INSERT OR REPLACE INTO readings VALUES (?, ?)", rows)


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """Replies cost money, so unlike the other caches, this one must work."""
    path = cache_folder() / "llm-replies.sqlite"
    try:
        with cache_database(path, _SCHEMA) as database:
            yield database
    except UNUSABLE_DATABASE as error:
        raise InputError(
            f"{path} can't keep the language model's answers ({error}). Delete the file, or set "
            "TAGMEND_CACHE to a writable folder."
        ) from None
