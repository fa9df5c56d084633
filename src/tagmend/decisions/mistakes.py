"""Refuses answers that find rows in the data, though they were meant for something else."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import compress, islice
from pathlib import Path

from tagmend.arrays import row_entries
from tagmend.curating.scope import Scope
from tagmend.data.dataset import Dataset, name_of, reading_of
from tagmend.data.labels import tag_key
from tagmend.data.reading_record import ReadingRecord
from tagmend.decisions.facts import Fact
from tagmend.decisions.keys import has_ids, parse_key
from tagmend.decisions.row_index import RowIndex, tag_set
from tagmend.decisions.table import present_tags
from tagmend.errors import InputError, warn
from tagmend.sources.formats.matrix_table import MatrixTable
from tagmend.sources.formats.table import cell_text
from tagmend.sources.source import excerpt_of, source_of
from tagmend.sources.stored_reading import StoredReading
from tagmend.wording import counted, listed

_COMPARED_ROWS = 200
_FEWEST_TELLING_LINES = 3
_LEAST_SHARE_DISTINCT = 0.75  # In a column of ids, which may have a few repeats.
_WORD = re.compile(r"[^\W_]+")


def reused_ids(index: RowIndex, unplaced: Iterable[Fact]) -> list[str]:
    """The ids of facts that found no row, although some row has that id."""
    if not has_ids(index.data):
        return []
    ids = (fact.id for fact in unplaced if parse_key(fact.key).id_was_unique)
    return [one for one in dict.fromkeys(ids) if one in index.by_id]


def check_meant_for(
    index: RowIndex,
    origin: str | Path,
    readings: Sequence[ReadingRecord],
    placed: Sequence[tuple[int, Fact]],
    unplaced: Sequence[Fact],
    remedy: str,
) -> None:
    """Refuse the answers of a file or a review, `origin`, if they are about other rows or tags.

    `remedy` is the one for other rows.
    """
    data = index.data
    for record in readings:
        StoredReading(record, origin, is_binding=True).check_same_tags(data)
    if all(record == ReadingRecord() for record in readings):
        _check_same_column(origin, data, placed)
    _check_same_vocabulary(origin, index, [fact for _, fact in placed])

    # Another month's export may well have the same ids, and even a few of the same rows.
    # A fact without a position was known to have lost its row when it was written.
    ids = reused_ids(index, (fact for fact in unplaced if fact.row is not None))
    n_found = len({row for row, _ in placed})
    if len(ids) > n_found:
        n_ids = len(ids) + n_found
        problem = f"{len(ids):,} of its {n_ids:,} ids now belong to other rows ({listed(ids, 3)})"
    elif unplaced and not placed:
        problem = "the data has none of its rows"
        if not unplaced[0].key:
            problem = f"its ids look like {unplaced[0].id!r}, and the data's like {data.ids[0]!r}"
    else:
        return
    raise InputError(f"{origin} was made for other data: {problem}. {remedy}")


def _check_same_vocabulary(origin: object, index: RowIndex, facts: Iterable[Fact]) -> None:
    """Answers on a column that the data no longer has must not pass to another."""
    seen = [tag_set(fact.tags) - tag_set(fact.label) for fact in facts if fact.tags]
    seen = [tags for tags in seen if tags]
    if len(seen) >= _FEWEST_TELLING_LINES and all(map(index.tag_keys.isdisjoint, seen)):
        raise InputError(
            f"{origin} is about other tags, such as {listed(sorted(seen[0]), 3)}, none of which "
            f"{name_of(index.data)} has. Name their column with --labels."
        )


def check_tags_still_exist(scope: Scope, placed: Sequence[tuple[int, Fact]]) -> None:
    """Answers made before a rename, or under rules that aren't given now, name other tags."""
    names = scope.whole.label_names
    in_use = {tag_key(name) for name, uses in zip(names, scope.uses, strict=True) if uses}
    unused = {tag_key(name) for name in compress(names, scope.chosen)} - in_use
    mentioned: defaultdict[int, set[str]] = defaultdict(set)
    for row, fact in placed:
        mentioned[row].add(tag_key(fact.label))
    seen = {tag for row, fact in placed for tag in tag_set(fact.tags or "") - mentioned[row]}
    missed = []
    for row, fact in placed:
        label = tag_key(fact.label)
        if not (fact.key and fact.accepted and fact.tags is not None) or fact.is_for_copy:
            continue
        if fact.has_tag and label in unused & seen:
            raise InputError(
                f"{fact.place} adds the tag {fact.label!r}, which other rows had then, and none "
                "has now. If it was renamed, or the audit had rules, give those as --rules."
            )
        present = {tag_key(names[column]) for column in row_entries(scope.whole.Y, row)}
        unseen = present - tag_set(fact.tags) - mentioned[row]
        if not fact.has_tag and label not in present and unseen and scope.rules.text is None:
            missed.append(
                f"{fact.place} removes {fact.label!r}, but its row has {listed(sorted(unseen))} "
                "instead, which stays."
            )
    if missed:
        count = counted(len(missed), "such line")
        warn(f"{missed[0]} If rules make them one tag, give those as --rules ({count}).")


def _check_same_column(origin: object, data: Dataset, placed: Iterable[tuple[int, Fact]]) -> None:
    """For answers that don't record their column: the tags that they saw may show another."""
    source = source_of(data)
    if source is None or isinstance(source.table, MatrixTable):
        return
    seen: dict[int, set[str]] = {}
    changeable: defaultdict[int, set[str]] = defaultdict(set)
    for row, fact in placed:
        if fact.key and fact.tags is not None:
            seen[row] = _words(fact.tags)
            changeable[row] |= _words(fact.label)
    rows = list(islice(seen, _COMPARED_ROWS))

    def fitting(cells: Iterable[object]) -> set[int]:
        """The rows whose cell has the tags that were seen, or those tags as mended."""
        pairs = zip(rows, cells, strict=True)
        return {row for row, cell in pairs if _words(cell) ^ seen[row] <= changeable[row]}

    own = fitting(present_tags(data, rows))
    n_unexplained = len(rows) - len(own)
    for name in [*source.unused, *source.feature_columns] if n_unexplained else []:
        if not (cells := source.table.columns.get(name)):
            continue
        other = fitting(cells[row] for row in rows)
        has_tags = any(_words(cells[row]) for row in other)
        if has_tags and len(other) - len(own) > n_unexplained / 2:
            raise InputError(
                f"{origin} is about the tags in {name!r}, but those of {source.path} were read "
                f"from {listed(reading_of(data).labels or [])}. Add --labels {name}."
            )


def check_typed_positions(data: Dataset, facts: Sequence[Fact]) -> None:
    """In data without ids, a typed id is a position, unless it may come from some column."""
    source = source_of(data)
    typed = [fact for fact in facts if not fact.key and fact.id and str(fact.row) != fact.id]
    if not typed or source is None or has_ids(data) or isinstance(source.table, MatrixTable):
        return
    for name in [*source.unused, *source.feature_columns]:
        values = list(map(cell_text, source.table.columns.get(name, [])))
        if not _may_be_ids(values) or values == data.ids:
            continue
        held = {_plain(value) for value in values}
        # An excerpt lacks most rows, so any column of whole numbers may hold the id.
        may_hold_any = excerpt_of(data) is not None and all(map(str.isdecimal, held))
        for fact in typed:
            if may_hold_any or _plain(fact.id) in held:
                raise InputError(
                    f"{fact.place}: the id {fact.id!r} may be from the column {name!r}, but "
                    f"{source.path} was read without ids. Add --id {name}. If you mean positions, "
                    "counted from 0, repeat them in a column 'row' of the decisions."
                )


def check_copied_lines(data: Dataset, placed: Iterable[Fact]) -> None:
    """A person who copies a line for another row may change its position, but not its key."""
    for fact in () if has_ids(data) else placed:
        if fact.key and fact.row is not None and fact.id not in ("", str(fact.row)):
            raise InputError(
                f"{fact.place}: its id is {fact.id} and its row {fact.row}, though both are the "
                "row's position. Make them the same, and empty the key if it is another row's."
            )


def _may_be_ids(values: list[str]) -> bool:
    """Measurements are as distinct as ids, but have fractions."""
    filled = [value for value in values if value]
    n_fractions = sum(bool(re.fullmatch(r"-?[0-9]*[.,][0-9]*[1-9][0-9]*", one)) for one in filled)
    is_distinct = len(set(filled)) >= _LEAST_SHARE_DISTINCT * len(filled)
    return bool(filled) and is_distinct and 2 * n_fractions < len(filled)


def _plain(value: str) -> str:
    """An id as a spreadsheet may have saved it."""
    return value.strip().removeprefix("'").removesuffix(".0").lstrip("0") or "0"


def _words(cell: object) -> set[str]:
    """A cell's tags in a form that doesn't depend on their separator or brackets."""
    parts = cell if isinstance(cell, list) else [cell or ""]
    return {word for part in parts for word in _WORD.findall(str(part).casefold())}
