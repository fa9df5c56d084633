"""Reads data as it was read for a model, a review or a decisions file."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from tagmend.data.dataset import Dataset, origin_of, reading_of
from tagmend.data.reading_record import ReadingRecord
from tagmend.data.tag_cells import separator_named
from tagmend.errors import InputError
from tagmend.sources.column_names import column_and_key, matching
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.formats.table import Table
from tagmend.wording import listed

Options: TypeAlias = dict[str, Any]  # The keywords of `read`.

_STORED = "stored"
_MOST_SHOWN = 5
_USUAL_SEPARATORS = ("|", ";", ",")


@dataclass(frozen=True)
class StoredReading:
    """
    Attributes:
        origin: what holds the record, as the user knows it.
        is_binding: whether an option that contradicts the record is refused. That suits answers,
            which are about one data set. A model is used on many, so there the options win.
        say: is given the sentence that tells what was taken from the record.
    """

    record: ReadingRecord
    origin: str | Path
    is_binding: bool
    say: Callable[[str], object] | None = None

    def merged(self, typed: Mapping[str, Any]) -> Options:
        """The options for `read_with`, `from_table` or a reader of pieces.

        Those on the columns are settled later, by `recalled`, when the columns are known.
        """
        options = {**typed, _STORED: self, "usual_rows": self.record.rows}
        self._check_value("rows", options.get("rows"))
        self._check_value("sheet", options.get("sheet"))
        if self.is_binding:
            options["sheet"] = options.get("sheet") or self.record.sheet
        return options

    def check_same_tags(self, data: Dataset) -> None:
        """Refuse data that has been read already, if its tags are from other columns."""
        source = origin_of(data)
        if source is None:
            return
        names = source.column_names()
        stored = set(_present(self.record.labels, names))
        own = set(_present(reading_of(data).labels, names))
        if not (stored <= own or own <= stored):
            raise InputError(
                f"{self.origin} is about the tags in {listed(self.record.labels or [])}, but those "
                f"of {source.path} were read from {listed(sorted(own))}. Read it with "
                f"labels={self.record.labels!r}."
            )
        then = self.record.separator
        now = reading_of(data).separator
        if then is None or now is None or separator_named(then) == separator_named(now):
            return
        sign = separator_named(then)
        if then == "none" or any(sign in name for name in data.label_names):
            raise InputError(
                f"{self.origin} is about tags that were split otherwise than those of "
                f"{source.path}. Read it with separator={then!r}."
            )

    def _filled(self, typed: Options, table: Table) -> Options:
        """The options that weren't typed, and that the record has for this table."""
        filled: Options = {}
        taken = {
            column
            for name in ("labels", "text", "ignore", "group", "annotator", "images")
            for column in _typed_columns(name, typed.get(name), table)
        }
        for name in ("labels", "text", "id"):
            if typed.get(name) is not None:
                self._check_columns(name, typed[name], table)
            elif (columns := self._columns(name, table, taken)) is not None:
                filled[name] = columns[0] if name == "id" else columns

        if typed.get("split") is None and self.record.split in table.names():
            filled["split"] = self.record.split

        # How tags are spelt holds only for the columns that they were in.
        tag_columns = _typed_columns("labels", (typed | filled).get("labels"), table)
        if tag_columns and set(tag_columns) <= set(_present(self.record.labels, table.names())):
            filled |= self._spelling(typed, table, tag_columns)

        self._check_value("untagged", typed.get("untagged"))
        if typed.get("untagged") is None and self.record.untagged == "unknown":
            filled["untagged"] = "unknown"
        return filled

    def _columns(self, name: str, table: Table, taken: set[str]) -> list[str] | None:
        """The stored columns of a role, or None to leave that role to the guesses."""
        stored = _as_list(getattr(self.record, name))
        names = table.names()
        present = [entry for entry in stored if _present([entry], names)]
        if not stored or (name != "id" and taken.intersection(present)):
            return None
        if present == stored:
            return stored
        if name != "labels":
            return (present or None) if self.is_binding else None
        # Pages that lack the key have no such tags, whatever other keys they have.
        if isinstance(table, FolderTable) and not self.is_binding:
            return present
        if self.is_binding and not present:
            raise InputError(
                f"{self.origin} is about the tags in {listed(stored)}, which {table.file.path} "
                "lacks. If that column was renamed, give its new name with --labels."
            )
        return present or None

    def _spelling(self, typed: Options, table: Table, tag_columns: list[str]) -> Options:
        """The separator and the sign for "not assessed". Another file may well have others."""

        def shows(sign: str) -> bool:
            cells = (cell for column in tag_columns for cell in table.columns.get(column, []))
            return any(isinstance(cell, str) and sign in cell for cell in cells)

        stored = {"separator": self.record.separator, "unassessed": self.record.unassessed}
        old = separator_named(self.record.separator or "")
        new = old and not shows(old) and next(filter(shows, _USUAL_SEPARATORS), None)
        if self.is_binding and new:  # As in a new export of the same data.
            if typed.get("separator") is None:
                raise InputError(
                    f"{self.origin} was made with --separator {self.record.separator!r}, but the "
                    f"tags of {table.file.path} hold {new!r} and never that. Say with --separator "
                    "which of the two stands between them."
                )
            del stored["separator"]
        filled = {}
        for name, value in stored.items():
            self._check_value(name, typed.get(name))
            if value and name not in typed and (self.is_binding or shows(separator_named(value))):
                filled[name] = value
        return filled

    def _check_columns(self, name: str, selection: Any, table: Table) -> None:
        stored = _present(_as_list(getattr(self.record, name)), table.names())
        typed = _typed_columns(name, selection, table)
        if self.is_binding and stored and typed and set(table.with_repeats(stored)) != set(typed):
            raise self._contradiction(name)

    def _check_value(self, name: str, typed: str | None) -> None:
        stored = getattr(self.record, name)
        if not self.is_binding or typed is None or stored is None:
            return
        if separator_named(typed) != separator_named(stored):
            raise self._contradiction(name)

    def _contradiction(self, name: str) -> InputError:
        flag = _flags({name: getattr(self.record, name)})
        return InputError(
            f"{self.origin} was made with {flag}, and holds only for the data as it was read "
            f"then. Leave --{name} out."
        )


def recalled(options: Options, table: Table) -> Options:
    """The options, with those of any stored reading filled in. `table` may be any piece."""
    typed = {name: value for name, value in options.items() if value is not None}
    stored: StoredReading | None = typed.pop(_STORED, None)
    if stored is None:
        return typed
    filled = stored._filled(typed, table)
    marked = {"id": table.roles.id, "text": table.roles.text, "labels": table.roles.labels}
    of_file = {"sheet": table.sheet, "rows": table.rows_at}
    shown = {name: value for name, value in filled.items() if value and value != marked.get(name)}
    shown |= {name: v for name, v in of_file.items() if v and v == getattr(stored.record, name)}
    if shown and stored.say is not None:
        stored.say(f"Reading the data as for {stored.origin}: {_flags(shown)}")
    return typed | filled


def _typed_columns(name: str, selection: Any, table: Table) -> list[str]:
    """The columns that an option names. One that names none gets its message later."""
    names = table.names()
    if name == "labels":
        selection = column_and_key(selection, names)[0]
    try:
        return table.with_repeats(matching(selection, names, f"--{name}", table.file.path))
    except InputError:
        return []


def _present(stored: list[str] | None, names: list[str]) -> list[str]:
    """Those of the stored columns that exist. `labels.name` stands for the column `labels`."""
    selection = column_and_key(stored, names)[0]
    known = set(names)
    return [column for column in _as_list(selection) if column in known]


def _as_list(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value or [])


def _flags(options: Options) -> str:
    flags = []
    for name, value in options.items():
        values = _as_list(value)
        typed = ",".join(values if len(values) <= _MOST_SHOWN else [*values[:_MOST_SHOWN], "..."])
        flags.append(f"--{name} {shlex.quote(typed) if typed.isprintable() else repr(typed)}")
    return " ".join(flags)
