"""Takes out of large data all the rows that a match of decisions would look at.

`row_matching` then comes to the same verdicts on the excerpt as it would on the whole.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tagmend.arrays import Array
from tagmend.curating.rules import RulesSource
from tagmend.curating.scope import Scope
from tagmend.data.dataset import Dataset
from tagmend.decisions.facts import Fact
from tagmend.decisions.keys import key_of, line_keys, parse_key, row_digests, row_keys
from tagmend.decisions.label_matching import as_number
from tagmend.decisions.lines import Line
from tagmend.decisions.row_index import RowIndex
from tagmend.decisions.row_matching import n_tested_for_renumbering, out_of_place
from tagmend.sources.excerpt import RowCells
from tagmend.sources.pieces.large_data import LargeData
from tagmend.sources.source import as_read_earlier

_FINDING = "Finding the decided rows"


class _Wanted(NamedTuple):
    keys: set[str]
    ids: set[str]
    numbers: set[object]  # Of the ids, since a spreadsheet turns 007 into 7.


def rows_of_lines(data: LargeData, files: Sequence[Sequence[Line]], rules: RulesSource) -> RowCells:
    """With the census's examples. It takes one pass if no row has moved or changed."""
    rows = data.census.examples
    if not any(files):
        return rows
    positions = [line.fact.row for lines in files for line in lines if line.fact.row is not None]
    rows = RowCells.joined(
        [rows, data.select(at_positions, np.unique(np.array(positions, int)), _FINDING)]
    )
    index = _index(data, rows, rules)
    lost = [line.fact for lines in files for line in out_of_place(index, lines)]
    if not lost:
        return rows
    if any(fact.key for fact in lost):  # Then no position can be trusted.
        lost = [line.fact for lines in files for line in lines]
    ids = {typed for fact in lost for typed in (fact.id, fact.id.removeprefix("'"))}
    keys = {parse_key(fact.key).row_key for fact in lost if fact.key}
    wanted = _Wanted(keys, ids, {n for n in map(as_number, ids) if n is not None})
    rows = RowCells.joined([rows, data.select(_named, wanted, _FINDING)])

    index = _index(data, rows, rules)
    most = n_tested_for_renumbering(data.files.n_rows)
    edited = [fact for lines in files for fact in _edited(index, lines)[:most]]
    if edited and data.roles.id is not None:
        rows = RowCells.joined([rows, data.select(_holding, edited, _FINDING)])
    return rows


def key_suffixes(data: LargeData, rows: RowCells) -> dict[int, str]:
    """For those of `rows` that have duplicates anywhere in the data, what tells them apart."""
    own = set(_identities(data, rows))
    others = data.select(_duplicates, (own, rows.positions), "Looking for duplicates")
    shared = set(_identities(data, others)) if len(others.lines) else set()
    identities = list(_identities(data, rows))
    if len(own) < len(identities):
        seen: set[object] = set()
        shared |= {one for one in identities if one in seen or seen.add(one)}  # type: ignore[func-returns-value]
    if not shared:
        return {}
    twins = np.flatnonzero([one in shared for one in identities])
    together = RowCells.joined([rows.take(twins), others])
    places = np.searchsorted(together.positions, rows.positions[twins]).tolist()
    keys = line_keys(data.dataset(together), places)
    suffixes = (key.removeprefix(parse_key(key).row_key) for key in keys)
    return dict(zip(twins.tolist(), suffixes, strict=True))


def _index(data: LargeData, rows: RowCells, rules: RulesSource) -> RowIndex:
    excerpt = data.dataset(rows)
    return RowIndex(excerpt, Scope.of(excerpt, rules).whole)


def _edited(index: RowIndex, lines: Sequence[Line]) -> list[Fact]:
    """One fact for each key that no row has any more, though one row has its id."""
    facts = {line.fact.key: line.fact for line in lines if parse_key(line.fact.key).id_was_unique}
    return [
        fact
        for key, fact in facts.items()
        if key not in index.by_key
        and len(index.by_id.get(fact.id) or index.by_id.get(fact.id.removeprefix("'"), [])) == 1
    ]


def at_positions(data: LargeData, positions: Array, rows: RowCells) -> Array:
    ends = np.searchsorted(positions, [rows.positions[0], rows.positions[-1] + 1])
    return np.isin(rows.positions, positions[slice(*ends)])


def _named(data: LargeData, wanted: _Wanted, rows: RowCells) -> Array:
    piece = data.untagged(rows)
    found = np.array([one in wanted.ids for one in piece.ids])
    if wanted.numbers and data.roles.id is not None:
        found |= np.array([as_number(one) in wanted.numbers for one in piece.ids])
    for version in _versions(piece) if wanted.keys else ():
        found |= np.array([key in wanted.keys for key in row_keys(version, range(len(piece)))])
    return found


def _holding(data: LargeData, facts: list[Fact], rows: RowCells) -> Array:
    """The rows that hold what a fact's row held, under whichever id."""
    found = np.zeros(len(rows.lines), bool)
    for version in _versions(data.untagged(rows)):
        digests = row_digests(version, range(len(version)))
        for fact in facts:
            found |= np.array([key_of(digest, fact.id) == fact.key for digest in digests])
    return found


def _versions(piece: Dataset) -> list[Dataset]:
    return [piece, *as_read_earlier(piece)]


def _identities(data: LargeData, rows: RowCells) -> Iterable[object]:
    """What a row's duplicates share with it."""
    piece = data.untagged(rows)
    return row_digests(piece, range(len(piece))) if data.roles.id is None else piece.ids


def _duplicates(data: LargeData, held: tuple[set[object], Array], rows: RowCells) -> Array:
    identities, positions = held
    found = np.array([one in identities for one in _identities(data, rows)])
    return found & ~at_positions(data, positions, rows)
