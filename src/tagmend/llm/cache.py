"""A language model's replies on disk, so that no question is paid for twice."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tagmend.errors import InputError
from tagmend.llm.prompt import Reply
from tagmend.storage.cache import UNUSABLE_DATABASE, cache_database, cache_folder

_SCHEMA = """CREATE TABLE IF NOT EXISTS replies
    (question BLOB PRIMARY KEY, probability REAL NOT NULL, reason TEXT NOT NULL)"""


def stored_replies(keys: Iterable[bytes]) -> dict[bytes, Reply]:
    query = "SELECT probability, reason FROM replies WHERE question = ?"
    with _database() as database:
        found = {key: database.execute(query, (key,)).fetchone() for key in keys}
    return {key: Reply(*row) for key, row in found.items() if row}


def store_reply(key: bytes, reply: Reply) -> None:
    with _database() as database:
        database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", (key, *reply))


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
