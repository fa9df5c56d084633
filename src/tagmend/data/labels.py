"""Every accepted form of `y`, turned into one."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix, row_entries
from tagmend.data import limits
from tagmend.data.misreading import misreading
from tagmend.data.missing import is_missing
from tagmend.data.numbers import number_in
from tagmend.data.tag_cells import find_style
from tagmend.errors import InputError, warn
from tagmend.wording import listed

Untagged: TypeAlias = Literal["empty", "unknown"]

UNKNOWN_TAG = "?"  # In a list of tags, it says that nobody has assessed the row's other labels.
_LARGE_TAG_NUMBER = 10_000


@dataclass(frozen=True)
class Labels:
    """`given` and `unassessed` are disjoint 0/1 matrices of shape (rows, labels)."""

    given: Sparse
    unassessed: Sparse
    names: list[str]

    def outside(self, names: Sequence[str]) -> list[str]:
        """The labels that `names` lacks."""
        known = {tag_key(name) for name in names}
        return [name for name in self.names if tag_key(name) not in known]

    def in_columns(self, names: Sequence[str]) -> "Labels":
        """These labels rearranged under `names`; the others are dropped, the new ones empty."""
        if list(names[: len(self.names)]) == self.names and len(set(names)) == len(names):
            wider = self.given.copy(), self.unassessed.copy()  # No cell moves.
            for cells in wider:
                cells.resize(cells.shape[0], len(names))
            return Labels(*wider, list(names))
        exact = {name: column for column, name in enumerate(names)}
        folded = {tag_key(name): column for column, name in enumerate(names)}
        targets = [exact.get(name, folded.get(tag_key(name))) for name in self.names]
        known = [source for source, target in enumerate(targets) if target is not None]
        move = cells_to_matrix(known, [targets[k] for k in known], (len(targets), len(names)))
        return Labels((self.given @ move).sign(), (self.unassessed @ move).sign(), list(names))

    def in_rows(self, rows: Array) -> "Labels":
        return Labels(self.given[rows], self.unassessed[rows], self.names)

    def without_rows(self, rows: Sequence[int]) -> "Labels":
        """These labels, with every cell of `rows` not assessed."""
        if not len(rows):
            return self
        limits.check_memory("Marking rows as not assessed", 10 * len(rows) * len(self.names))
        chosen = cells_to_matrix(rows, np.zeros(len(rows)), (self.given.shape[0], 1))
        blank = chosen @ sp.csr_matrix(np.ones((1, len(self.names)), np.int8))
        given = sp.csr_matrix(self.given > blank, dtype=np.int8)
        return Labels(given, self.unassessed.maximum(blank), self.names)

    def with_untagged(self, untagged: Untagged) -> "Labels":
        """These labels, in which a row without tags has none, or hasn't been assessed at all."""
        if untagged not in ("empty", "unknown"):
            raise InputError(f"untagged must be 'empty' or 'unknown', not {untagged!r}.")
        if untagged == "empty":
            return self
        return self.without_rows(np.flatnonzero(np.diff(self.given.indptr) == 0).tolist())

    def assessed_only(self, names: Sequence[Sequence[str]]) -> "Labels":
        """These labels, with the cells that `names` doesn't list for their row not assessed."""
        assessed = from_tag_names(names)[0].in_columns(self.names).given + self.given
        return Labels(self.given, sp.csr_matrix(assessed.toarray() == 0, dtype=np.int8), self.names)

    def differences(self, Y: Sparse) -> Iterator[tuple[int, list[str], list[str]]]:
        """Each row in which `Y` differs, with the tags that it adds and those that it removes."""
        added, removed = Y > self.given, Y < self.given
        for row in np.flatnonzero(np.diff(added.indptr) + np.diff(removed.indptr)).tolist():
            add, remove = (sorted(row_entries(cells, row)) for cells in (added, removed))
            yield row, [self.names[j] for j in add], [self.names[j] for j in remove]


@lru_cache(maxsize=100_000)
def tag_key(name: str) -> str:
    """The same for spellings that differ only in case or in how Unicode writes the letters."""
    return unicodedata.normalize("NFKC", name).casefold()


def tag_lists(matrix: Sparse, names: Sequence[str]) -> list[list[str]]:
    tags = [names[j] for j in matrix.sorted_indices().indices.tolist()]
    return [tags[start:end] for start, end in pairwise(matrix.indptr.tolist())]


def no_labels(n_rows: int) -> Labels:
    nothing = sp.csr_matrix((n_rows, 0), dtype=np.int8)
    return Labels(nothing, nothing, [])


def from_tag_names(
    rows: Sequence[Sequence[str]], unused: Iterable[str] = (), repeats: Sequence[int] = ()
) -> tuple[Labels, list[str]]:
    """Labels in alphabetical order, and a note if spellings that differ in case were merged.

    The `unused` names are labels even if no row has them. `repeats` tells how many rows each
    stands for, if more than itself. In a row with a `?`, the tags not given are not assessed.
    """
    as_typed = Counter(chain.from_iterable(rows))
    for row, n_rows in zip(rows, repeats, strict=False):
        for tag in row:
            as_typed[tag] += n_rows - 1
    uses = Counter(dict.fromkeys(map(str.strip, unused), 0))
    for tag, count in as_typed.items():
        uses[tag.strip()] += count
    del uses[""], uses[UNKNOWN_TAG]
    commonest: dict[str, str] = {}
    for tag in sorted(uses, key=lambda tag: (-uses[tag], not tag.islower(), tag)):
        commonest.setdefault(tag_key(tag), tag)
    names = sorted(commonest.values(), key=_numbers_first)
    position = {tag_key(name): column for column, name in enumerate(names)}
    column_of = {tag: position.get(tag_key(tag.strip()), -1) for tag in as_typed}
    columns = np.fromiter(map(column_of.__getitem__, chain.from_iterable(rows)), np.int64)
    labels = _from_cells(list(map(len, rows)), columns, names)
    if marks := {tag for tag in as_typed if tag.strip() == UNKNOWN_TAG}:
        unsure = [position for position, row in enumerate(rows) if not marks.isdisjoint(row)]
        blank = labels.without_rows(unsure).unassessed
        labels = Labels(labels.given, sp.csr_matrix(blank > labels.given, dtype=np.int8), names)
    variants = sorted(uses.keys() - set(names))
    note = f"Merged {listed(variants)} into commoner tags that differ only in case or form."
    return labels, [note] if variants else []


def from_indicators(values: Array | Sparse, names: Sequence[str] | None = None) -> Labels:
    """Labels from a matrix of 0 and 1, or of -1 and 1, with NaN for "not assessed"."""
    cells = sp.csr_matrix(values, dtype=np.float64, copy=True)
    cells.sum_duplicates()
    cells.eliminate_zeros()
    cells = cells.tocoo()
    has_zeros = cells.nnz < cells.shape[0] * cells.shape[1]
    unknown, present = np.isnan(cells.data), cells.data == 1
    invalid = np.flatnonzero(~(unknown | present | ((cells.data == -1) & (not has_zeros))))
    if len(invalid):
        first = invalid[0]
        raise InputError(
            f"y[{cells.row[first]}, {cells.col[first]}] is {cells.data[first]:g}. A 2-D y holds "
            "0 and 1 (or -1 and 1), and NaN for not assessed. Pass tag numbers as a list of sets."
        )
    return Labels(
        cells_to_matrix(cells.row[present], cells.col[present], cells.shape),
        cells_to_matrix(cells.row[unknown], cells.col[unknown], cells.shape),
        [str(name) for name in (range(cells.shape[1]) if names is None else names)],
    )


def as_labels(y: Any) -> Labels:
    """Read tag lists, strings of tags, or an indicator array, sparse matrix or data frame."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    if sp.issparse(y):
        return from_indicators(y)
    if hasattr(y, "columns"):
        names = [str(name) for name in y.columns]
        if len(set(names)) < len(names):
            raise InputError("y repeats a column name. Give every label a name of its own.")
        return from_indicators(_as_numbers(y.to_numpy()), names)
    if hasattr(y, "to_list"):
        y = y.to_list()
    elif hasattr(y, "__array__"):
        y = np.asarray(y)
        if y.ndim == 2:
            return from_indicators(_as_numbers(y))
        y = y.tolist()
    if isinstance(y, str | dict) or not isinstance(y, Iterable):
        raise InputError(f"y can't be a {type(y).__name__}. Pass a list of tags for each row.")
    return _from_rows(list(y))


def _from_rows(rows: list[Any]) -> Labels:
    has_strings = any(isinstance(row, str) for row in rows)
    rows = _with_strings_split(rows) if has_strings else rows
    if _is_indicator(rows):
        if all(len(set(row)) == len(row) and _all_whole(row) for row in rows):
            warn(
                "y was read as a 0/1 matrix, though its rows could be tag numbers. "
                "Pass np.array(y) for a matrix, or [set(row) for row in y] for tag numbers."
            )
        return from_indicators(_as_numbers(np.array(rows, dtype=object)))

    rows = [_tags_of(row) for row in rows]
    if all(isinstance(tag, str) for row in rows for tag in row):
        labels, notes = from_tag_names(rows)
        for note in notes:
            warn(note)
        if has_strings and (doubt := misreading(labels.names, labels.given.nnz)):
            warn(f"{doubt[0]} If y was misread, pass a list of tags for each row.")
        return labels
    for position, row in enumerate(rows):
        for tag in row:
            if not (isinstance(tag, Real) and float(tag) >= 0 and float(tag).is_integer()):
                raise InputError(
                    f"Unknown label type: y[{position}] holds {tag!r}. "
                    "Tags must be all names, or all whole numbers from 0."
                )
    columns = [{int(tag) for tag in row} for row in rows]
    used = set().union(*columns)
    if max(used) >= max(_LARGE_TAG_NUMBER, 10 * len(used)):
        raise InputError(
            f"y holds the tag number {max(used):,} but only {len(used):,} distinct tags. "
            "Tag numbers are column positions; pass identifiers as strings."
        )
    names = [str(number) for number in range(max(used) + 1)]
    return _from_cells(list(map(len, columns)), np.fromiter(chain(*columns), np.int64), names)


def _with_strings_split(rows: list[Any]) -> list[Any]:
    """A string such as "a;b" or "['a', 'b']" is read like a cell of a file."""
    style, parsed = find_style(rows), {}
    for position, row in enumerate(rows):
        if isinstance(row, str) and row not in parsed:
            try:
                parsed[row] = style.parse(str(row))
            except ValueError as remedy:
                raise InputError(f"y[{position}] is {row!r}, no list of tags. {remedy}") from None
    vectors = {row: [number_in(str(tag)) for tag in tags] for row, tags in parsed.items()}
    is_matrix = all(len(v) > 2 and set(v) <= {0, 1} for v in vectors.values())
    return [
        (vectors if is_matrix else parsed)[row] if isinstance(row, str) else row for row in rows
    ]


def _tags_of(row: Any) -> list[Any]:
    if is_missing(row):
        return []
    if isinstance(row, dict):
        raise InputError("y holds dictionaries. Pass lists of tags, or a 0/1 data frame.")
    return list(row) if isinstance(row, Iterable) and not isinstance(row, str) else [row]


def _is_indicator(rows: list[Any]) -> bool:
    """Rows of one length that hold only -1, 0, 1 and NaN. Sets are always tags."""
    return (
        all(isinstance(row, list | tuple | np.ndarray) for row in rows)
        and len({len(row) for row in rows}) == 1
        and len(rows[0]) > 0
        and all(is_missing(value) or value in (-1, 0, 1) for row in rows for value in row)
    )


def _all_whole(values: Iterable[Any]) -> bool:
    return all(isinstance(v, Integral) and not isinstance(v, bool) and int(v) >= 0 for v in values)


def _as_numbers(values: Array) -> Array:
    if values.dtype == object:
        values = np.where(np.vectorize(is_missing, otypes=[bool])(values), np.nan, values)
    try:
        return values if values.dtype.kind in "biuf" else values.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(
            "A 2-D y must hold 0 and 1, with a column per label. Pass tags as a list of lists."
        ) from None


def _from_cells(row_sizes: list[int], columns: Array, names: list[str]) -> Labels:
    """`columns` holds each row's in turn. A cell may be repeated, and -1 stands for none."""
    shape, kept = (len(row_sizes), len(names)), columns >= 0
    rows = np.repeat(np.arange(shape[0]), row_sizes)[kept]
    given = sp.csr_matrix((np.ones(len(rows), bool), (rows, columns[kept])), shape=shape)
    return Labels(given.astype(np.int8), sp.csr_matrix(shape, dtype=np.int8), names)


def _numbers_first(name: str) -> tuple[bool, int, str]:
    """Sorts '2' before '10', so that tag numbers in a file keep their order."""
    return (not name.isdecimal(), len(name) if name.isdecimal() else 0, tag_key(name))
