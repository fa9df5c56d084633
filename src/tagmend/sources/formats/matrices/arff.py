"""ARFF, dense or sparse, as Mulan and MEKA use it."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import call
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Matrix, Sparse
from tagmend.data import limits
from tagmend.errors import InputError
from tagmend.sources.column_names import Selection, matching
from tagmend.sources.formats.file import read_file, without_compression
from tagmend.sources.formats.matrices.arff_labels import (
    labels_by_position,
    labels_in_xml,
    xml_beside,
)
from tagmend.sources.formats.matrices.arff_syntax import (
    MISSING,
    Attribute,
    read_header,
    token_spans,
    tokens,
    unquoted,
)
from tagmend.sources.formats.matrix_table import MatrixBlock, MatrixTable
from tagmend.sources.formats.places import Spans
from tagmend.sources.formats.text_file import Line, TextFile
from tagmend.wording import counted, listed, shortened


@dataclass(kw_only=True)
class ArffTable(MatrixTable):
    file: TextFile
    relation: str
    attributes: list[Attribute]
    xml: Path | None
    spans: Spans = field(default_factory=Spans)
    values: Matrix = field(init=False)

    @cached_property
    def position(self) -> dict[str, int]:
        return {attribute.name: index for index, attribute in enumerate(self.attributes)}

    def names(self) -> list[str]:
        return list(self.position)

    def paths(self) -> list[Path]:
        return [self.file.path, *filter(None, [self.xml])]

    def copies(self, out: Path) -> dict[Path, Path]:
        """The copy needs the list of labels too, unless it finds the same one."""
        found = xml_beside(out)
        if self.xml is None or (found and read_file(found)[1] == read_file(self.xml)[1]):
            return {self.file.path: out}
        beside = out.with_name(without_compression(out)).with_suffix(".xml")
        return {self.file.path: out, self.xml: beside}

    def label_block(self, selection: Selection, option: str) -> MatrixBlock:
        path = self.file.path
        if selection is not None:
            names = matching(selection, self.names(), option, path)
        elif self.xml is not None:
            names = labels_in_xml(self.xml, path, self.attributes)
            self.notes.append(f"The labels are those that {self.xml} lists.")
        else:
            names = labels_by_position(path, self.relation, self.attributes)
        for attribute in (self.attributes[self.position[name]] for name in names):
            if not attribute.can_be_label:
                raise InputError(
                    f"{path}: the label {attribute.name!r} takes "
                    f"{listed(attribute.levels) or 'strings'}, and not just 0 and 1. This is "
                    "multi-target data, not multi-label data. Name 0/1 attributes with --labels."
                )
        return self._block(names)

    def feature_block(
        self, taken: Collection[str], wanted: Sequence[str] | None
    ) -> MatrixBlock | None:
        usable = [a.name for a in self.attributes if not a.is_string and a.name not in taken]
        if wanted and self.position.keys() >= set(wanted):
            usable = list(wanted)
        return self._block(usable) if usable else None

    def retagged(
        self, block: MatrixBlock, changes: Sparse, absent: int, *, with_original: bool
    ) -> bytes:
        edits = {}
        for row in np.flatnonzero(np.diff(changes.indptr)):
            cells, line = changes[row], self.file.text[slice(*self.spans[row])]
            indices = [self.position[block.parts[column]] for column in cells.indices]
            new = {
                i: self._spelled(i, 1 if c > 0 else absent)
                for i, c in zip(indices, cells.data, strict=True)
            }
            edits[self.spans[row]] = self._patched(line, new)
        return self.file.edited(edits)

    def _block(self, names: list[str]) -> MatrixBlock:
        indices = [self.position[name] for name in names]
        nominal = (k for k, index in enumerate(indices) if len(self.attributes[index].levels) > 2)
        return MatrixBlock(
            self.values[:, indices], names, names, tuple(nominal), has_missing_values=True
        )

    def _spelled(self, index: int, value: int) -> str:
        attribute = self.attributes[index]
        levels = dict(zip(attribute.numbers, attribute.levels, strict=True))
        if not levels:
            return str(value)
        if level := levels.get(value) or (value < 1 and levels.get(-1 - value)):
            return level
        raise InputError(
            f"{self.file.path}: the label {attribute.name!r} is declared with one value only. "
            "Declare it as {0,1}."
        )

    def _patched(self, line: str, new: dict[int, str]) -> str:
        spans = token_spans(line)
        if line[spans[0][0]] != "{":
            for index in sorted(new, reverse=True):
                line = line[: spans[index][0]] + new[index] + line[spans[index][1] :]
            return line
        close = [line[slice(*span)] for span in spans].index("}")
        pairs = zip(spans[1:close:2], spans[2:close:2], strict=True)
        entries = {int(line[slice(*index)]): line[index[0] : value[1]] for index, value in pairs}
        for index, token in new.items():
            entries[index] = f"{index} {token}"
            if self.attributes[index].parser()(token) == self.attributes[index].omitted:
                del entries[index]
        inside = (", " if ", " in line else ",").join(entries[index] for index in sorted(entries))
        return line[: spans[0][1]] + inside + line[spans[close][0] :]


def read_arff(file: TextFile, xml: Path | None) -> Iterable[ArffTable]:
    xml = xml or xml_beside(file.path)

    def read() -> Iterator[ArffTable]:
        lines = file.filled_lines()
        relation, attributes = read_header(file, lines)
        for rows in file.pieces(lines):
            table = ArffTable(
                file=file,
                format="ARFF",
                has_room=False,
                relation=relation,
                attributes=attributes,
                xml=xml,
            )
            _read_rows(table, rows)
            yield table

    return file.tables(read)


def _read_rows(table: ArffTable, lines: Iterable[Line]) -> None:
    attributes, width = table.attributes, len(table.attributes)
    parsers = [attribute.parser() for attribute in attributes]
    strings = {index: a.name for index, a in enumerate(attributes) if a.is_string}
    table.columns = {name: [] for name in strings.values()}
    # What a sparse row must be given where it is silent, since that isn't zero.
    implied = {i: a.levels[0] for i, a in enumerate(attributes) if a.omitted}

    values, columns, ends = array("d"), array("i"), [0]
    every_column = array("i", range(width))
    for line, number, span in lines:
        if not (words := tokens(line)):
            continue
        table.lines.append(number)
        table.spans.append(span)
        if implied or strings:
            n_implied = len(table) * (len(implied) + len(strings))
            limits.check_expansion(table.file.path, table.file.length, 12 * n_implied)
        if len(words) > 3 and words[-3] == "{" and words[-1] == "}":
            del words[-3:]  # The row's weight.
        entries = implied | _sparse_entries(table, words) if words[0] == "{" else None
        if entries is None and len(words) != width:
            raise InputError(
                f"{table.place(-1)}: the row has {counted(len(words), 'value')}, but there are "
                f"{width} attributes. Complete it, and put quotes around values with spaces."
            )
        try:
            if entries is None:
                values.extend(map(call, parsers, words))
            else:
                values.extend(parsers[index](word) for index, word in entries.items())
        except (KeyError, ValueError):
            raise _bad_value(table, entries or dict(enumerate(words))) from None
        columns.extend(every_column if entries is None else entries)
        ends.append(len(values))
        for index, name in strings.items():
            word = words[index] if entries is None else entries.get(index, MISSING)
            table.columns[name].append("" if word == MISSING else unquoted(word))

    rows = sp.csr_matrix((values, columns, ends), shape=(len(table), width))
    table.values = rows.toarray() if len(values) == len(table) * width else rows


def _sparse_entries(table: ArffTable, words: list[str]) -> dict[int, str]:
    inside, width = words[1:-1], len(table.attributes)
    try:
        entries = dict(zip(map(int, inside[::2]), inside[1::2], strict=True))
    except ValueError:
        entries = {-1: ""}
    in_range = 0 <= min(entries, default=0) <= max(entries, default=0) < width
    if words[-1] != "}" or "}" in inside or 2 * len(entries) != len(inside) or not in_range:
        raise InputError(
            f"{table.place(-1)}: a sparse row reads like {{0 1, 7 2.5}}, with each index "
            f"once and below {width}. Mend this one."
        )
    return entries


def _bad_value(table: ArffTable, entries: dict[int, str]) -> InputError:
    for index, word in entries.items():
        attribute = table.attributes[index]
        try:
            attribute.parser()(word)
        except (KeyError, ValueError):
            break
    needed = f"one of {listed(attribute.levels)}" if attribute.levels else "a number"
    problem = f"holds {shortened(word, 40)!r} where {needed} is needed. Mend the value."
    return table.error(-1, attribute.name, problem)
