"""A review's SQLite file: every step that anyone took, in order. Nothing in it is ever changed."""

import hashlib
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from tagmend.decisions.facts import Fact
from tagmend.errors import InputError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"tagm")
_FIELDS = ("key", "id", "label", "has_tag", "had_tag", "reviewer", "row", "tags", "text", "version")
_TABLES = (
    """CREATE TABLE steps (
        number INTEGER PRIMARY KEY,
        time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        reviewer TEXT NOT NULL,
        kind TEXT NOT NULL,
        summary TEXT NOT NULL,
        data_digest TEXT NOT NULL,
        undoes INTEGER REFERENCES steps
    )""",
    """CREATE TABLE answers (
        step INTEGER NOT NULL REFERENCES steps,
        withdrawn INTEGER NOT NULL,
        is_copy INTEGER NOT NULL,
        key TEXT NOT NULL,
        id TEXT NOT NULL,
        label TEXT NOT NULL,
        has_tag INTEGER NOT NULL,
        had_tag INTEGER NOT NULL,
        reviewer TEXT NOT NULL,
        row INTEGER,
        tags TEXT,
        text TEXT NOT NULL,
        version INTEGER NOT NULL
    )""",
    "CREATE INDEX answers_by_step ON answers (step)",
    "CREATE TABLE exports (digest TEXT PRIMARY KEY)",
)

# An "answer" to a suggestion, an "edit" of a row's tags, a "bulk" acceptance and an "import" from a
# file each speak for one reviewer. To "settle" a cell, or to "merge" many, overrules everyone else.
Kind: TypeAlias = Literal["answer", "edit", "import", "settle", "bulk", "merge", "undo"]


class Entry(NamedTuple):
    fact: Fact
    withdrawn: bool = False  # The reviewer takes back their answer on this cell.
    is_copy: bool = False  # The reviewer saw a duplicate of this row.


class Step(NamedTuple):
    """What one key or click decided, and one undo takes back.

    Attributes:
        summary: what it did, in words.
        data_digest: tells apart the versions of the data that the steps were taken on.
        undoes: the number of the step that an "undo" takes back.
    """

    reviewer: str
    kind: Kind
    summary: str
    data_digest: str
    entries: Sequence[Entry] = ()
    undoes: int | None = None


class Journal:
    """Without a path, it is kept in memory. Several threads and processes may share a file."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, threading.Lock()
        with self._explained():
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, self._connection.close)
            self._connection.execute("PRAGMA synchronous = EXTRA")
        with self._transaction("IMMEDIATE") as database:
            self._prepare(database)

    def append(self, step: Step) -> None:
        """Returns once the step is on the disk."""
        with self._transaction("IMMEDIATE") as database:
            number = database.execute(
                "INSERT INTO steps (reviewer, kind, summary, data_digest, undoes) "
                "VALUES (?, ?, ?, ?, ?)",
                (step.reviewer, step.kind, step.summary, step.data_digest, step.undoes),
            ).lastrowid
            database.executemany(
                f"INSERT INTO answers VALUES (?, ?, ?{', ?' * len(_FIELDS)})",
                (
                    (number, withdrawn, is_copy, *(getattr(fact, name) for name in _FIELDS))
                    for fact, withdrawn, is_copy in step.entries
                ),
            )

    def steps_after(self, number: int) -> dict[int, Step]:
        with self._transaction("DEFERRED") as database:
            steps = database.execute(
                "SELECT number, reviewer, kind, summary, data_digest, undoes FROM steps "
                "WHERE number > ? ORDER BY number",
                (number,),
            ).fetchall()
            answers = database.execute(
                f"SELECT step, withdrawn, is_copy, {', '.join(_FIELDS)} FROM answers "
                "WHERE step > ? ORDER BY step, rowid",
                (number,),
            ).fetchall()
        entries = {
            step: [Entry(_fact(cells[3:]), bool(cells[1]), bool(cells[2])) for cells in some]
            for step, some in groupby(answers, key=lambda answer: answer[0])
        }
        return {
            n: Step(reviewer, kind, summary, digest, entries.get(n, ()), undoes)
            for n, reviewer, kind, summary, digest, undoes in steps
        }

    def note_export(self, content: bytes) -> None:
        with self._transaction("IMMEDIATE") as database:
            database.execute("INSERT OR IGNORE INTO exports VALUES (?)", (_digest(content),))

    def has_exported(self, content: bytes) -> bool:
        """Whether a file holds nothing but what this review once wrote."""
        with self._transaction("DEFERRED") as database:
            found = database.execute("SELECT 1 FROM exports WHERE digest = ?", (_digest(content),))
            return found.fetchone() is not None

    def _prepare(self, database: sqlite3.Connection) -> None:
        application, version, n_tables = (
            database.execute(query).fetchone()[0]
            for query in (
                "PRAGMA application_id",
                "PRAGMA user_version",
                "SELECT count(*) FROM sqlite_master",
            )
        )
        if not n_tables:
            for statement in _TABLES:
                database.execute(statement)
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        elif application != _APPLICATION_ID:
            raise InputError(f"{self._path} belongs to another program. Choose another --out.")
        elif version > FORMAT_VERSION:
            raise InputError(
                f"{self._path} is in version {version} of the review format, and this tagmend "
                f"reads up to version {FORMAT_VERSION}. Upgrade tagmend."
            )

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._connection:
            self._connection.execute(f"BEGIN {mode}")
            yield self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise InputError(
                f"{self._path} can't be used: {error}. Check that the folder is still there, that "
                "you may write in it, and that the disk has room."
            ) from None
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{self._path} is damaged: {error}. Move it away, and the review goes on from the "
                "decisions.csv beside it."
            ) from None


def _fact(values: Sequence[object]) -> Fact:
    fact = Fact(**dict(zip(_FIELDS, values, strict=True)))  # type: ignore[arg-type]
    return fact._replace(has_tag=bool(fact.has_tag), had_tag=bool(fact.had_tag))


def _digest(content: bytes) -> str:
    # Git may have changed the line endings.
    return hashlib.blake2b(content.replace(b"\r\n", b"\n"), digest_size=16).hexdigest()
