"""Multi-label LIBSVM, `3,6 2:1 7:0.5`, with or without a first line `rows features labels`."""

import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix
from tagmend.data import limits
from tagmend.data.labels import from_tag_names
from tagmend.errors import InputError, error_at
from tagmend.sources.column_names import Selection, matching
from tagmend.sources.formats.matrix_table import MatrixBlock, MatrixTable
from tagmend.sources.formats.places import Spans
from tagmend.sources.formats.text_file import Line, TextFile
from tagmend.wording import counted

_TAG = r"[^\s,:#]++(?!:)"
_VALUE = r"(?:[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf)))"
_LINE = re.compile(
    rf"\s*+(?P<tags>{_TAG}(?:\s*+,\s*+{_TAG})*+,?|)"
    rf"(?P<pairs>(?:\s*+\d{{1,15}}:(?>{_VALUE})(?![^\s#]))*+)\s*+(?:#.*)?",
    re.ASCII,
)
_HEADER = re.compile(r"\s*(\d{1,15})\s+(\d{1,15})\s+(\d{1,15})\s*", re.ASCII)
_SHAPE = "this isn't a LIBSVM line, such as '3,6 2:1 7:0.5'. Mend or delete it."
_LINES_AT_ONCE = 10_000
_MOST_NAMED_FEATURES = 1_000_000
_LABELS, _FEATURES = "labels", "features"


@dataclass(kw_only=True)
class LibsvmTable(MatrixTable):
    file: TextFile
    tag_spans: Spans = field(default_factory=Spans)
    labels: MatrixBlock = field(init=False)
    pairs: Sparse = field(init=False)  # Its columns are the indices as they are written.
    first_index: int = 1

    def names(self) -> list[str]:
        return [_LABELS, _FEATURES]

    def label_block(self, selection: Selection, option: str) -> MatrixBlock:
        matching(selection, [_LABELS], option, self.file.path)
        return self.labels

    def feature_block(
        self, taken: Collection[str], wanted: Sequence[str] | None
    ) -> MatrixBlock | None:
        """Features are named by their indices, so that a model finds them in any file."""
        indices = range(self.first_index, self.pairs.shape[1])
        if wanted and all(
            name.isdecimal() and int(name) <= limits.MOST_FEATURES for name in wanted
        ):
            columns, pairs = [int(name) for name in wanted], self.pairs.copy()
            pairs.resize(len(self), max(*columns, pairs.shape[1]) + 1)
            return MatrixBlock(pairs[:, columns], [_FEATURES], list(wanted))
        if _FEATURES in taken or not indices:
            return None
        names = list(map(str, indices)) if len(indices) <= _MOST_NAMED_FEATURES else None
        return MatrixBlock(self.pairs[:, self.first_index :], [_FEATURES], names)

    def retagged(
        self, block: MatrixBlock, changes: Sparse, absent: int, *, with_original: bool
    ) -> bytes:
        text, edits, names = self.file.text, {}, block.names or []
        first = (text[slice(*self.tag_spans[row])] for row in range(min(len(self), 1000)))
        comma = ", " if any(", " in tags for tags in first) else ","
        tags = sp.csr_matrix((block.values + changes) > 0)
        for row in np.flatnonzero(np.diff(changes.indptr)):
            start, end = self.tag_spans[row]
            new = comma.join(names[column] for column in sorted(tags[row].indices))
            follows = text[end : end + 1]
            if not new and not re.match(r"[ \t]*\d", text[end : end + 200]):
                new = f" {self.first_index}:0"  # A blank line would no longer be a row.
            edits[start, end] = f"{new} " if follows.strip() else new
        return self.file.edited(edits)


def is_libsvm(lines: list[str]) -> bool:
    lines = [line for line in lines if not line.startswith("#")]
    rows = lines[1:] if lines and _HEADER.fullmatch(lines[0]) else lines
    matches = [match for match in map(_LINE.fullmatch, rows) if match]
    return 2 * len(matches) >= len(rows) and any(match["pairs"] for match in matches)


def read_libsvm(file: TextFile) -> Iterable[LibsvmTable]:
    """Every table has the features of the whole file."""

    def lines() -> Iterator[Line]:
        return (line for line in file.filled_lines() if not line[0].startswith("#"))

    header = next((_HEADER.fullmatch(text) for text, _, _ in lines()), None)
    declared_rows, n_features, n_labels = _declared_sizes(file, header) if header else (None,) * 3

    def read() -> Iterator[LibsvmTable]:
        for rows in file.pieces(islice(lines(), bool(header), None)):
            table = LibsvmTable(
                file=file, format="LIBSVM" + " with sizes" * bool(header), has_room=False
            )
            _read_rows(table, rows, n_labels)
            yield table

    tables, n_rows, lowest, highest = file.tables(read), 0, 1, 0
    for table in tables:
        n_rows += len(table)
        lowest = min(lowest, int(table.pairs.indices.min(initial=1)))
        highest = max(highest, table.pairs.shape[1] - 1)
    if declared_rows is not None and declared_rows != n_rows:
        raise InputError(
            f"{file.path}: the first line declares {counted(declared_rows, 'row')}, and there are "
            f"{n_rows:,}. Check that the file is whole, and mend that line."
        )
    first_index = lowest if n_features is None else int(lowest > 0 and highest == n_features)
    width = highest + 1 if n_features is None else n_features + first_index

    def widened(table: LibsvmTable) -> LibsvmTable:
        if table.pairs.nnz and table.pairs.shape[1] > width:
            raise InputError(
                f"{_place_of_highest(table)}: the feature {table.pairs.shape[1] - 1} is beyond "
                f"the {n_features:,} that the first line declares. Mend one of the two."
            )
        table.first_index = first_index
        table.pairs.resize(len(table), width)
        return table

    return file.tables(lambda: map(widened, tables))


def _read_rows(table: LibsvmTable, lines: Iterable[Line], n_labels: int | None) -> None:
    tags, waiting, numbers, ends = [], [], array("d"), [0]
    for line, number, (start, _) in lines:
        match = _LINE.fullmatch(line)
        if match is None:
            raise error_at(table.file.path, number, _SHAPE)
        table.lines.append(number)
        first, last = match.span("tags") if match["tags"] else (0, 0)
        table.tag_spans.append((start + first, start + last))
        tags.append(match["tags"])
        waiting.append(match["pairs"])
        ends.append(ends[-1] + waiting[-1].count(":"))
        if len(waiting) == _LINES_AT_ONCE:
            numbers.extend(map(float, _taken(waiting)))
    numbers.extend(map(float, _taken(waiting)))
    _set_features(table, np.frombuffer(numbers).reshape(-1, 2), ends)
    table.labels = _label_block(table, tags, n_labels)


def _taken(waiting: list[str]) -> list[str]:
    words = " ".join(waiting).replace(":", " ").split()
    waiting.clear()
    return words


def _declared_sizes(file: TextFile, header: re.Match[str]) -> tuple[int, int, int]:
    n_rows, n_features, n_labels = map(int, header.groups())
    place = f"{file.path}, in its first line"
    limits.check_count(place, n_features, "feature", limits.MOST_FEATURES)
    limits.check_count(place, n_labels, "label", limits.MOST_LABELS)
    return n_rows, n_features, n_labels


def _set_features(table: LibsvmTable, pairs: Array, ends: list[int]) -> None:
    indices = pairs[:, 0].astype(np.int64)
    highest = int(indices.max(initial=0))
    table.pairs = sp.csr_matrix((pairs[:, 1].copy(), indices, ends), (len(table), highest + 1))
    if highest > limits.MOST_FEATURES:
        limits.check_count(_place_of_highest(table), highest, "feature", limits.MOST_FEATURES)
    table.pairs.sum_duplicates()
    for row in np.flatnonzero(np.diff(table.pairs.indptr) != np.diff(ends))[:1]:
        raise InputError(f"{table.place(row)}: a feature occurs twice. Keep one of its values.")


def _place_of_highest(table: LibsvmTable) -> str:
    entry = table.pairs.indices.argmax()
    return table.place(int(np.searchsorted(table.pairs.indptr, entry, side="right")) - 1)


def _label_block(table: LibsvmTable, cells: list[str], declared: int | None) -> MatrixBlock:
    parsed = {cell: cell.replace(",", " ").split() for cell in set(cells)}
    labels, notes = from_tag_names([parsed[cell] for cell in cells])
    table.notes += notes
    if declared is None:
        return MatrixBlock(labels.given, [_LABELS], labels.names)
    first = int(str(declared) in labels.names and "0" not in labels.names)
    names = [str(number) for number in range(first, first + declared)]
    for name in sorted(set(labels.names) - set(names))[:1]:
        row = next(row for row, cell in enumerate(cells) if name in parsed[cell])
        raise InputError(
            f"{table.place(row)}: the label {name!r} isn't among the {declared:,} that the first "
            "line declares. Mend one of the two."
        )
    columns = [int(name) - first for name in labels.names]
    move = cells_to_matrix(range(len(columns)), columns, (len(columns), declared))
    return MatrixBlock(labels.given @ move, [_LABELS], names)
