"""Multi-label LIBSVM, `3,6 2:1 7:0.5`, with or without a first line `rows features labels`."""

import re
from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix
from tagmend.data import limits
from tagmend.data.choices import Selection, matching
from tagmend.data.formats.matrix_table import Block, MatrixTable
from tagmend.data.formats.text_file import TextFile
from tagmend.data.labels import from_tag_names
from tagmend.errors import InputError, error_at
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
    tag_spans: list[tuple[int, int]] = field(default_factory=list)
    labels: Block = field(init=False)
    pairs: Sparse = field(init=False)  # Its columns are the indices as they are written.
    first_index: int = 1

    def names(self) -> list[str]:
        return [_LABELS, _FEATURES]

    def label_block(self, selection: Selection, option: str) -> Block:
        matching(selection, [_LABELS], option, self.file.path)
        return self.labels

    def feature_block(self, taken: Collection[str], wanted: Sequence[str] | None) -> Block | None:
        """Features are named by their indices, so that a model finds them in any file."""
        indices = range(self.first_index, self.pairs.shape[1])
        if wanted and all(
            name.isdecimal() and int(name) <= limits.MOST_FEATURES for name in wanted
        ):
            columns, pairs = [int(name) for name in wanted], self.pairs.copy()
            pairs.resize(len(self), max(*columns, pairs.shape[1]) + 1)
            return Block(pairs[:, columns], [_FEATURES], list(wanted))
        if _FEATURES in taken or not indices:
            return None
        names = list(map(str, indices)) if len(indices) <= _MOST_NAMED_FEATURES else None
        return Block(self.pairs[:, self.first_index :], [_FEATURES], names)

    def retagged(self, block: Block, changes: Sparse, absent: int, *, with_original: bool) -> bytes:
        text, edits, names = self.file.text, {}, block.names or []
        comma = ", " if any(", " in text[a:b] for a, b in self.tag_spans[:1000]) else ","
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


def read_libsvm(file: TextFile) -> LibsvmTable:
    table = LibsvmTable(file=file, format="LIBSVM", has_room=False)
    lines = (line for line in file.filled_lines() if not line[2].startswith("#"))
    declared, tags, waiting = None, [], []
    numbers, ends = array("d"), [0]
    for number, (start, _), line in lines:
        match = _LINE.fullmatch(line)
        if match is None:
            header = None if table.lines or declared else _HEADER.fullmatch(line)
            if header is None:
                raise error_at(file.path, number, _SHAPE)
            declared = _declared_sizes(table, header)
            continue
        table.lines.append(number)
        first, last = match.span("tags") if match["tags"] else (0, 0)
        table.tag_spans.append((start + first, start + last))
        tags.append(match["tags"])
        waiting.append(match["pairs"])
        ends.append(ends[-1] + waiting[-1].count(":"))
        if len(waiting) == _LINES_AT_ONCE:
            numbers.extend(map(float, _taken(waiting)))
    numbers.extend(map(float, _taken(waiting)))

    n_rows, n_features, n_labels = declared or (len(table), None, None)
    if n_rows != len(table):
        raise InputError(
            f"{file.path}: the first line declares {counted(n_rows, 'row')}, and there are "
            f"{len(table):,}. Check that the file is whole, and mend that line."
        )
    _set_features(table, np.frombuffer(numbers).reshape(-1, 2), ends, n_features)
    table.labels = _label_block(table, tags, n_labels)
    return table


def _taken(waiting: list[str]) -> list[str]:
    words = " ".join(waiting).replace(":", " ").split()
    waiting.clear()
    return words


def _declared_sizes(table: LibsvmTable, header: re.Match[str]) -> tuple[int, int, int]:
    n_rows, n_features, n_labels = map(int, header.groups())
    place = f"{table.file.path}, in its first line"
    limits.check_count(place, n_features, "feature", limits.MOST_FEATURES)
    limits.check_count(place, n_labels, "label", limits.MOST_LABELS)
    table.format += " with sizes"
    return n_rows, n_features, n_labels


def _set_features(table: LibsvmTable, pairs: Array, ends: list[int], declared: int | None) -> None:
    indices = pairs[:, 0].astype(np.int64)
    lowest, highest = int(indices.min(initial=1)), int(indices.max(initial=0))

    def place(entry: int) -> str:
        return table.place(int(np.searchsorted(ends, entry, side="right")) - 1)

    if declared is None:
        table.first_index, width = min(lowest, 1), highest + 1
        if highest > limits.MOST_FEATURES:
            limits.check_count(
                place(int(indices.argmax())), highest, "feature", limits.MOST_FEATURES
            )
    else:
        table.first_index = int(lowest > 0 and highest == declared)
        width = declared + table.first_index
        if highest >= width and len(indices):
            raise InputError(
                f"{place(int(indices.argmax()))}: the feature {highest} is beyond the "
                f"{declared:,} that the first line declares. Mend one of the two."
            )
    table.pairs = sp.csr_matrix((pairs[:, 1].copy(), indices, ends), shape=(len(table), width))
    table.pairs.sum_duplicates()
    for row in np.flatnonzero(np.diff(table.pairs.indptr) != np.diff(ends))[:1]:
        raise InputError(f"{table.place(row)}: a feature stands twice. Keep one of its values.")


def _label_block(table: LibsvmTable, cells: list[str], declared: int | None) -> Block:
    parsed = {cell: cell.replace(",", " ").split() for cell in set(cells)}
    labels, notes = from_tag_names([parsed[cell] for cell in cells])
    table.notes += notes
    if declared is None:
        return Block(labels.given, [_LABELS], labels.names)
    first = int(str(declared) in labels.names and "0" not in labels.names)
    names = [str(number) for number in range(first, first + declared)]
    for name in sorted(set(labels.names) - set(names))[:1]:
        row = next(row for row, cell in enumerate(cells) if name in parsed[cell])
        raise InputError(
            f"{table.place(row)}: the label {name!r} is none of the {declared:,} that the first "
            "line declares. Mend one of the two."
        )
    columns = [int(name) - first for name in labels.names]
    move = cells_to_matrix(range(len(columns)), columns, (len(columns), declared))
    return Block(labels.given @ move, [_LABELS], names)
