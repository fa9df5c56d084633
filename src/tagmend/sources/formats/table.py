"""What every format is read into: named columns that remember where each row came from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

from tagmend.errors import InputError
from tagmend.sources.formats.file import File, copy_of
from tagmend.sources.formats.places import Numbers, Span, Spans, numbers
from tagmend.sources.formats.text_file import TextFile

Cell: TypeAlias = Any  # A string in CSV; any JSON value in JSON, and None for a missing key.
Changes: TypeAlias = Mapping[int, Mapping[str, Cell]]  # {row: {column: new value}}
# The new contents of the files that change, in chunks and before any compression.
Rewritten: TypeAlias = Mapping[Path, Iterable[bytes]]
Copy: TypeAlias = tuple[int, Mapping[str, Cell]]  # A row, with new values in some of its cells.

TRUE_LABELS = "true_labels"


@dataclass
class Roles:
    """What a format itself says about its columns. The user's options come first."""

    id: str | None = None
    labels: list[str] | None = None
    text: list[str] | None = None
    separator: str | None = None
    usual_separator: str | None = None  # For a file in which no cell shows one.
    label_names: dict[str, str] = field(default_factory=dict)  # Where not the column's own.
    offered: list[Cell] = field(default_factory=list)  # Labels that exist, even if never used.
    writable: list[str] | None = None  # Where not all columns can take new tags.
    unassessed_rows: list[int] = field(default_factory=list)
    unassessed_are: str = ""  # Those rows, in words.
    unannotated_rows: list[int] = field(default_factory=list)  # Unassessed, if they have no tag.
    assessed_labels: list[list[str]] | None = None  # For each row, if it wasn't asked about all.
    class_names: dict[str, dict[int, str]] = field(default_factory=dict)  # By column and number.
    key: str | None = None  # The column of the keys, where the rows are the values of a mapping.
    repeats: dict[str, list[str]] = field(default_factory=dict)  # All columns of a repeated name.
    unread: dict[int, str] = field(default_factory=dict)  # As in `Tags`.
    refusals: dict[str, str] = field(default_factory=dict)  # Why a column can't be the tags.


@dataclass
class Table:
    """The rows of a file, or a piece of them."""

    holds_lists: ClassVar[bool] = False  # Whether a cell can be a list, and not just spell one.
    row_word: ClassVar[str] = "line"

    file: File
    format: str  # For people.
    columns: dict[str, list[Cell]] = field(default_factory=dict)
    lines: Numbers = field(default_factory=numbers)  # Where each row starts, from 1.
    notes: list[str] = field(default_factory=list)
    roles: Roles = field(default_factory=Roles)
    has_room: bool = True  # Whether a column can be added.
    sheet: str | None = field(default=None, kw_only=True)  # Of a workbook, if the user chose it.
    # As for --rows, unless the file is simply a list of rows.
    rows_at: str | None = field(default=None, kw_only=True)

    def copies(self, out: Path) -> dict[Path, Path]:
        """Where each file must be copied to, so that `out` can be read in the table's place."""
        return {self.file.path: out}

    def as_read(self) -> dict[Path, bytes]:
        """The files that give the rows, as they were on disk."""
        return {self.file.path: self.file.stored}

    def copied(self, targets: Mapping[Path, Path]) -> Rewritten:
        """The contents for unchanged copies of these files."""
        stored = self.as_read()
        return {path: copy_of(path, target, stored.get(path)) for path, target in targets.items()}

    def paths(self) -> list[Path]:
        """The files that were read."""
        return [self.file.path]

    def names(self) -> list[str]:
        """All that an option can name."""
        return list(self.columns)

    def with_repeats(self, columns: list[str]) -> list[str]:
        """The columns, each with the further ones that have its name in the header."""
        repeats = self.roles.repeats
        return list(dict.fromkeys(own for name in columns for own in repeats.get(name, [name])))

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.file.path}, {self.row_word} {self.lines[row]}"

    def refusal(self, problem: str) -> InputError:
        return InputError(f"{self.file.path}: {problem}")

    def error(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.place(row)}: column {column!r} {problem}")


@dataclass
class CellTable(Table, ABC):
    """A table all of whose contents are in `columns`."""

    @abstractmethod
    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        """The file with new values in some cells. A new column has a value in every row."""

    def with_tag_lists(self, columns: list[str]) -> Self:
        """The table with the cells of `columns` as lists, if its format says how to split them."""
        return self

    def further_column(self, name: str, number: int) -> str | None:
        """What to call one more column of a repeated name. None if `rewritten` can't add one."""
        return None

    def can_replace_rows(self) -> bool:
        return False

    def with_rows_replaced(self, replacements: Mapping[int, Sequence[Copy]]) -> Rewritten:
        """The file in which some rows give way to any number of copies. The first row stays."""
        raise NotImplementedError


@dataclass
class TextTable(CellTable):
    """A table whose rows are stretches of a text, which are patched and never written anew."""

    file: TextFile
    spans: Spans = field(default_factory=Spans)  # Each row's place in file.text.

    @abstractmethod
    def _patched(self, record: str, cells: Mapping[str, Cell]) -> str:
        """One row's text with `cells` replaced, and every other character kept."""

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        return {self.file.path: [self.file.edited(self._edits(changes))]}

    def can_replace_rows(self) -> bool:
        # In a format that marks its own tags, a row isn't simply one stretch of the text.
        roles = self.roles
        return roles.writable is None and roles.labels is None and not roles.unassessed_rows

    def with_rows_replaced(self, replacements: Mapping[int, Sequence[Copy]]) -> Rewritten:
        text, edits = self.file.text, {}

        def bare(row: int) -> Span:
            start, end = self.spans[row]
            return start, start + len(text[start:end].rstrip("\r\n"))

        gaps = (text[bare(row - 1)[1] : bare(row)[0]] for row in range(1, min(len(self), 20)))
        gap = min(gaps, key=len)  # What stands between two rows, without any blank line.
        for row, copies in replacements.items():
            start, end = bare(row)
            records = (self._patched(text[slice(*bare(old))], cells) for old, cells in copies)
            edits[start if copies else bare(row - 1)[1], end] = gap.join(records)
        return {self.file.path: [self.file.edited(edits)]}

    def _edits(self, changes: Changes) -> dict[Span, str]:
        text = self.file.text
        spans = ((self.spans[row], cells) for row, cells in changes.items())
        return {span: self._patched(text[slice(*span)], cells) for span, cells in spans}


def cell_text(cell: Cell) -> str:
    return "" if cell is None else str(cell).strip()
