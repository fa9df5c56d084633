"""Matches a person's decisions to the cells of a data set."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Sparse, cells_to_matrix
from tagmend.auditing.decision_lines import Line, name_of_decisions, read_lines
from tagmend.auditing.keys import row_keys
from tagmend.auditing.suggestions import present_tags
from tagmend.data.dataset import Dataset, name_of
from tagmend.data.labels import tag_key
from tagmend.errors import InputError, warn
from tagmend.wording import counted, listed

CellIndex: TypeAlias = tuple[int, int]


@dataclass(frozen=True)
class Decisions:
    """The lines that apply to a data set, by cell, and how many lines apply nowhere."""

    shape: tuple[int, int]
    decided: dict[CellIndex, Line]
    undecided: dict[CellIndex, Line]
    unmatched: int

    def verified(self) -> Sparse:
        """+1 where a person found the tag true, and -1 where they found it untrue."""
        return self._matrix({cell: _says_true(line) for cell, line in self.decided.items()})

    def accepted(self) -> Sparse:
        """+1 where the tag is to be present, and -1 where it is to be absent."""
        return self._matrix({c: line.adds for c, line in self.decided.items() if line.accepted})

    def proposals(self) -> Sparse:
        """The probabilities of the undecided lines; negative for a removal."""
        lines = {cell: line for cell, line in self.undecided.items() if cell not in self.decided}
        signed = [line.probability_value() * (1 if line.adds else -1) for line in lines.values()]
        rows, labels = np.array(list(lines), int).reshape(-1, 2).T
        return sp.csr_matrix((signed, (rows, labels)), self.shape, float)

    def _matrix(self, truths: dict[CellIndex, bool]) -> Sparse:
        rows, labels = [row for row, _ in truths], [label for _, label in truths]
        return cells_to_matrix(rows, labels, self.shape, [1 if t else -1 for t in truths.values()])


def match_decisions(data: Dataset, decisions: Any, *, undecided_too: bool = True) -> Decisions:
    """`decisions` is a path or a data frame; None stands for no decisions."""
    if decisions is None:
        return Decisions(data.Y.shape, {}, {}, 0)
    lines, name = read_lines(decisions, undecided_too=undecided_too), name_of_decisions(decisions)
    rows_with = _rows_by_key(data, lines)
    columns = {tag_key(label): column for column, label in enumerate(data.label_names)}
    columns |= {label: column for column, label in enumerate(data.label_names)}

    decided: dict[CellIndex, Line] = {}
    undecided: dict[CellIndex, Line] = {}
    without_row, without_label = 0, []
    for line in lines:
        spellings = (line.label, tag_key(line.label), line.label.removeprefix("'"))
        column = next((columns[label] for label in spellings if label in columns), None)
        if line.key not in rows_with:
            without_row += 1
        elif column is None:
            without_label.append(line.label)
        else:
            for row in _rows_meant(data, line, rows_with[line.key]):
                if line.accepted is None:
                    undecided[row, column] = line
                else:
                    _record(decided, (row, column), line)

    if not decided and not undecided_too:
        # The other lines still tell whether the file was made for this data.
        return match_decisions(data, decisions)
    if lines and not decided and not undecided:
        raise InputError(
            f"{name} was made for other data: none of its lines matches a row and a label of "
            f"{name_of(data)}. Use the file that was audited, with the same --text and --id."
        )
    if without_row:
        warn(f"{name}: left out {counted(without_row, 'line')} for rows that the data lacks.")
    if without_label:
        warn(
            f"{name}: left out {counted(len(without_label), 'line')} for tags that the data "
            f"lacks: {listed(sorted(set(without_label)))}. Did a spreadsheet alter them?"
        )
    return Decisions(data.Y.shape, decided, undecided, without_row + len(without_label))


def _rows_by_key(data: Dataset, lines: list[Line]) -> dict[str, list[int]]:
    """Where every line's row is still in its place, the other rows needn't be looked at."""
    if all(line.row.isdecimal() and len(line.row) < 19 for line in lines):
        rows = sorted({int(line.row) for line in lines})
        if not rows or rows[-1] < len(data):
            key_of = dict(zip(rows, row_keys(data, rows), strict=True))
            if all(key_of[int(line.row)] == line.key for line in lines):
                return _grouped(key_of.items())
    return _grouped(enumerate(row_keys(data, range(len(data)))))


def _grouped(keys: Iterable[tuple[int, str]]) -> dict[str, list[int]]:
    rows_with = defaultdict(list)
    for row, key in keys:
        rows_with[key].append(row)
    return rows_with


def _rows_meant(data: Dataset, line: Line, rows: list[int]) -> list[int]:
    """Of the rows with the line's key, which are duplicates, those that it speaks of."""
    if len(rows) == 1:
        return rows
    # Position comes before tags: once a row is mended, its old tags point to its twin.
    if line.row.isdecimal() and int(line.row) in rows:
        return [int(line.row)]
    tags = (line.tags, line.tags.removeprefix("'"))
    return [
        row for row, has in zip(rows, present_tags(data, rows), strict=True) if has in tags
    ] or rows


def _record(decided: dict[CellIndex, Line], cell: CellIndex, line: Line) -> None:
    earlier = decided.setdefault(cell, line)
    if _says_true(earlier) != _says_true(line):
        raise InputError(
            f"{line.place} contradicts {earlier.place}, on the tag {line.label!r} of one row. "
            "Keep one of the two decisions."
        )
    if line.accepted:
        decided[cell] = line


def _says_true(line: Line) -> bool:
    return line.adds == line.accepted
