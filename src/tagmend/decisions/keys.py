"""Keys that find a row again in a sample, or in a re-sorted or mended copy of the data.

A row's key is a hash of its id and features. Where that isn't enough, a line's key says more:

    k93fd28ce08856008-5c01be      Other rows have this key too. A hash of the other columns follows.
    k93fd28ce08856008-5c01be-3    Three rows are alike even in those.
    k93fd28ce08856008-x           Other rows have this id, so it can't find the row after an edit.
    KEY 17:KEY 40:KEY:T-1041      The line stands for these rows too: position, key and any id.

All of it is in one cell, so that it survives whichever other columns are dropped.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote
from weakref import WeakKeyDictionary

from tagmend.data.dataset import Dataset, features_of, positions_of
from tagmend.sources.formats.table import cell_text
from tagmend.sources.source import excerpt_of, source_of

_KEY = re.compile(r"(k[0-9a-f]{16})(?:-([0-9a-f]{6})(?:-([0-9]{1,9}))?|-x)?")
_COPY = re.compile(rf"(?P<row>[0-9]{{1,18}}):(?P<key>{_KEY.pattern})(?::(?P<id>.*))?")
# Finding the duplicates takes a pass over all rows, and a live review asks for keys all the time.
_suffixes_of: WeakKeyDictionary[Dataset, dict[int, str]] = WeakKeyDictionary()


class Key(NamedTuple):
    """A line's key in its parts. `n_alike` rows had this `row_key` and these `other_columns`."""

    row_key: str
    other_columns: str | None
    n_alike: int
    id_was_unique: bool


def row_keys(data: Dataset, rows: Sequence[int]) -> list[str]:
    """A hash of each row's id and features. Decisions files hold these, so they never change."""
    source = source_of(data)
    # Where there are no features to know a row by, its position stands in for the id.
    has_features = source is not None and bool(source.feature_columns or source.image_column)
    uses_ids = source is not None and (has_ids(data) or not has_features)
    return [
        key_of(digest, data.ids[row] if uses_ids else "")
        for row, digest in zip(rows, row_digests(data, rows), strict=True)
    ]


def row_digests(data: Dataset, rows: Sequence[int]) -> list[bytes]:
    """Joined features and a picture's contents stay out, so that `fix` doesn't need their files."""
    source = source_of(data)
    return (source.features if source else features_of(data)).digests(rows, by_path=True)


def key_of(digest: bytes, row_id: str) -> str:
    # The letter keeps a spreadsheet from reading a key such as 123e45 as a number.
    return "k" + hashlib.blake2b(digest + row_id.encode(), digest_size=8).hexdigest()


def has_ids(data: Dataset) -> bool:
    source = source_of(data)
    return source is not None and source.id_column is not None


def other_columns(data: Dataset, rows: Sequence[int]) -> list[str]:
    """A short hash of what each row holds beside its id, its features and its tags."""
    columns = []
    if source := source_of(data):
        names = {*source.unused, source.group_column, source.annotator_column}
        table = source.table.columns
        columns = [table[name] for name in sorted(table) if name in names]
    texts = ("\0".join(cell_text(cells[row]) for cells in columns) for row in rows)
    return [hashlib.blake2b(t.encode(errors="replace"), digest_size=3).hexdigest() for t in texts]


def line_keys(data: Dataset, rows: Sequence[int]) -> list[str]:
    """The rows' keys, each with what tells it from its duplicates."""
    if data not in _suffixes_of:
        _suffixes_of[data] = _suffixes(data)
    suffixes = _suffixes_of[data]
    keys = zip(rows, row_keys(data, rows), strict=True)
    return [key + suffixes.get(row, "") for row, key in keys]


def parse_key(key: str) -> Key:
    """A text that is no key gives one that no row has."""
    if not (found := _KEY.fullmatch(key)):
        return Key(key, None, 1, id_was_unique=False)
    return Key(found[1], found[2], int(found[3] or 1), id_was_unique=key == found[1])


def spell_copies(data: Dataset, rows: Sequence[int]) -> list[str]:
    """What follows a line's own key for each further row that the line stands for."""
    ids = [f":{quote(data.ids[row], safe='')}" if has_ids(data) else "" for row in rows]
    parts = zip(positions_of(data, rows).tolist(), line_keys(data, rows), ids, strict=True)
    return [f"{row}:{key}{row_id}" for row, key, row_id in parts]


def parse_copies(copies: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """The position, key and id of each copy. Raises ValueError if one is damaged."""
    for copy in copies:
        if not (found := _COPY.fullmatch(copy)):
            raise ValueError(copy)
        row_id = found["row"] if found["id"] is None else unquote(found["id"])
        yield int(found["row"]), found["key"], row_id


def _suffixes(data: Dataset) -> dict[int, str]:
    if (excerpt := excerpt_of(data)) is not None and excerpt.key_suffixes is not None:
        return dict(excerpt.key_suffixes)
    suffixes: dict[int, str] = {}
    rows: Sequence[int] = range(len(data))
    if has_ids(data):
        uses = Counter(data.ids)
        rows = [row for row, row_id in enumerate(data.ids) if uses[row_id] > 1]
        suffixes = dict.fromkeys(rows, "-x")
    digests = row_digests(data, rows)
    repeats = Counter(digests)
    rows = [row for row, digest in zip(rows, digests, strict=True) if repeats[digest] > 1]
    keys = dict(zip(rows, row_keys(data, rows), strict=True))
    uses = Counter(keys.values())
    twins = [row for row, key in keys.items() if uses[key] > 1]
    others = dict(zip(twins, other_columns(data, twins), strict=True))
    alike = Counter((keys[row], others[row]) for row in twins)
    for row in twins:
        n_alike = alike[keys[row], others[row]]
        suffixes[row] = f"-{others[row]}" + (f"-{n_alike}" if n_alike > 1 else "")
    return suffixes
