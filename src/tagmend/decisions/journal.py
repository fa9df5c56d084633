"""A review's SQLite file: every step that anyone took, in order. Nothing in it is ever changed."""

import hashlib
import json
import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple, Self, TypeAlias

from tagmend.data.reading_record import ReadingRecord
from tagmend.decisions.facts import Fact
from tagmend.errors import InputError
from tagmend.storage import PRIVATE, Access
from tagmend.storage.files import failure_explained

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"tagm")
_FIELDS = ("key", "id", "label", "has_tag", "had_tag", "reviewer", "row", "tags", "text", "version")
_VERSION_1 = (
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
_VERSION_2 = (
    "ALTER TABLE steps ADD COLUMN request TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE steps ADD COLUMN rules TEXT NOT NULL DEFAULT '[]'",
    "CREATE UNIQUE INDEX steps_by_request ON steps (request) WHERE request != ''",
    "CREATE TABLE readings (record TEXT NOT NULL)",
)
_UPGRADES = (_VERSION_1, _VERSION_2)  # A new file goes through them all.

# An "answer" to a suggestion, an "edit" of a row's tags, a "bulk" acceptance and an "import" from a
# file each speak for one reviewer. To "settle" a cell, or to "merge" many, overrules everyone else.
# A step on the "tags" themselves has rules in place of answers.
Kind: TypeAlias = Literal["answer", "edit", "import", "settle", "bulk", "merge", "tags", "undo"]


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
        request: the id that a page gave the action, so that a repeat is stored only once.
        rules: the lines of a rules file that a step on the "tags" adds.
    """

    reviewer: str
    kind: Kind
    summary: str
    data_digest: str
    entries: Sequence[Entry] = ()
    undoes: int | None = None
    request: str = ""
    rules: Sequence[str] = ()


class Journal:
    """Without a path, it is kept in memory. Several threads and processes may share a file."""

    def __init__(self, path: Path | None, access: Access = PRIVATE) -> None:
        self._path = path
        self._lock = threading.Lock()
        if path is not None:
            with failure_explained(path):
                with suppress(FileExistsError):
                    access.create(path)
                access.restrict(path)
        with self._explained():
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, self._connection.close)
            self._connection.execute("PRAGMA synchronous = EXTRA")
            # Without this, macOS leaves what was written in the drive's own cache.
            self._connection.execute("PRAGMA fullfsync = ON")
        with self._transaction("IMMEDIATE") as database:
            self._prepare(database)

    @classmethod
    def copy_of(cls, path: Path) -> Self:
        """A copy in memory, for a command that only reads, and so must not upgrade the file."""
        journal = cls(None)
        journal._path = path
        with journal._explained(), closing(sqlite3.connect(path, timeout=30)) as stored:
            stored.backup(journal._connection)
        with journal._transaction("IMMEDIATE") as database:
            journal._prepare(database)
        return journal

    def append(self, step: Step) -> None:
        """Returns once the step is on the disk. A request that is there already adds nothing."""
        described = (step.reviewer, step.kind, step.summary, step.data_digest, step.undoes)
        with self._transaction("IMMEDIATE") as database:
            if _has_request(database, step.request):
                return
            number = database.execute(
                "INSERT INTO steps (reviewer, kind, summary, data_digest, undoes, request, rules) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*described, step.request, json.dumps(list(step.rules))),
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
                "SELECT number, reviewer, kind, summary, data_digest, undoes, request, rules "
                "FROM steps WHERE number > ? ORDER BY number",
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
        found = {}
        for n, reviewer, kind, summary, digest, undoes, request, rules in steps:
            own = entries.get(n, ())
            found[n] = Step(
                reviewer, kind, summary, digest, own, undoes, request, json.loads(rules)
            )
        return found

    def has_request(self, request: str) -> bool:
        with self._transaction("DEFERRED") as database:
            return _has_request(database, request)

    def reading(self) -> ReadingRecord:
        """How the data was read for the steps. It is empty without any, and for version 1."""
        query = "SELECT record FROM readings WHERE EXISTS (SELECT 1 FROM steps) ORDER BY rowid DESC"
        with self._transaction("DEFERRED") as database:
            last = database.execute(query).fetchone()
        return ReadingRecord.from_json(last and last[0], self._path)

    def note_reading(self, record: ReadingRecord) -> None:
        if record not in (self.reading(), ReadingRecord()):
            with self._transaction("IMMEDIATE") as database:
                database.execute("INSERT INTO readings VALUES (?)", [json.dumps(record.to_json())])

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
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        elif application != _APPLICATION_ID:
            raise InputError(f"{self._path} belongs to another program. Choose another --out.")
        elif version > FORMAT_VERSION:
            raise InputError(
                f"{self._path} is in version {version} of the review format, and this tagmend "
                f"reads up to version {FORMAT_VERSION}. Upgrade tagmend."
            )
        for reached, statements in enumerate(_UPGRADES[version:], version + 1):
            for statement in statements:
                database.execute(statement)
            database.execute(f"PRAGMA user_version = {reached}")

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


def edited_content(path: Path, journal: Journal) -> bytes | None:
    """What a file holds, unless it is absent or the review itself wrote that."""
    if not path.is_file():
        return None
    with failure_explained(path):
        content = path.read_bytes()
    return None if journal.has_exported(content) else content


def _has_request(database: sqlite3.Connection, request: str) -> bool:
    query = "SELECT 1 FROM steps WHERE request = ? AND request != ''"
    return database.execute(query, (request,)).fetchone() is not None


def _fact(values: Sequence[object]) -> Fact:
    fact = Fact(**dict(zip(_FIELDS, values, strict=True)))  # type: ignore[arg-type]
    return fact._replace(has_tag=bool(fact.has_tag), had_tag=bool(fact.had_tag))


def _digest(content: bytes) -> str:
    # Git may have changed the line endings.
    return hashlib.blake2b(content.replace(b"\r\n", b"\n"), digest_size=16).hexdigest()
