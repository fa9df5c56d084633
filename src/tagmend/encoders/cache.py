"""Sentence vectors on disk, keyed by model and text."""

import hashlib
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from tagmend.arrays import Array
from tagmend.errors import warn
from tagmend.storage.cache import UNUSABLE_DATABASE, cache_database, cache_folder

_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector BLOB NOT NULL)"


def remember_choice(name: str, revision: str | None) -> None:
    """Note that the user has named this encoder, so that saved models may ask for it."""
    with suppress(OSError):
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        _mark_of(name, revision).touch()


def was_chosen(name: str, revision: str | None) -> bool:
    return _mark_of(name, revision).exists()


def _mark_of(name: str, revision: str | None) -> Path:
    return cache_folder() / f"chosen-{_digest(repr((name, revision))).hex()}"


class VectorCache:
    """One SQLite file a model. It holds hashes of the texts, never the texts.

    Without a model key, or once the file has failed, it holds nothing.
    """

    def __init__(self, model_key: str | None) -> None:
        self._path: Path | None = None
        if model_key is not None:
            self._path = cache_folder() / f"vectors-{_digest(model_key).hex()}.sqlite"

    def get(self, texts: Sequence[str]) -> dict[str, Array]:
        query = "SELECT vector FROM vectors WHERE text = ?"
        found = {}

        def look_up(database: sqlite3.Connection) -> None:
            for text in texts:
                if row := database.execute(query, (_digest(text),)).fetchone():
                    found[text] = np.frombuffer(row[0], "<f4")

        self._with_database(look_up)
        return found

    def put(self, vectors: Mapping[str, Array]) -> None:
        rows = ((_digest(text), vector.astype("<f4").tobytes()) for text, vector in vectors.items())
        statement = "INSERT OR REPLACE INTO vectors VALUES (?, ?)"
        self._with_database(lambda database: database.executemany(statement, rows))

    def _with_database(self, work: Callable[[sqlite3.Connection], object]) -> None:
        if self._path is None:
            return
        try:
            with cache_database(self._path, _SCHEMA) as database:
                work(database)
        except UNUSABLE_DATABASE as error:
            warn(
                f"{self._path}: the embedding cache can't be used ({error}), so vectors aren't "
                "kept. Delete the file, or set TAGMEND_CACHE to a writable folder."
            )
            self._path = None


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
