"""`tagmend.read`: from a file to a `Dataset`."""

import os
from collections.abc import Sequence
from pathlib import Path

from tagmend import progress
from tagmend.data.columns import Columns, Selection
from tagmend.data.dataset import Dataset, Source
from tagmend.data.features import Features, joined_texts
from tagmend.data.formats import read_table
from tagmend.data.formats.table import Table
from tagmend.data.labels import from_tag_names
from tagmend.data.numbers import column_of, read_numbers
from tagmend.data.tag_columns import FlagColumns, ListColumns, TagColumns
from tagmend.errors import InputError
from tagmend.wording import listed


def read(
    path: str | os.PathLike[str],
    *,
    text: Selection = None,
    labels: Selection = None,
    id: str | None = None,
    ignore: Selection = None,
    separator: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    unassessed: str | None = None,
) -> Dataset:
    """Read a CSV, TSV or JSON Lines file, gzipped or not.

    What isn't given is guessed, and `Dataset.summary()` tells how. Columns are chosen by name,
    by a list of names, or as "a,b", "prefix_*" or "first..last".

    Args:
        path: the file.
        text: the text columns, which are joined. Without any, the numeric columns are used.
        labels: the tag column, or the columns of a file with one column a label. An empty list
            reads a file that has no tags.
        id: the column of row ids.
        ignore: columns that must not be used.
        separator: what stands between the tags in a cell; "space" and "none" are understood.
        delimiter: what stands between the columns of a CSV file; "tab" is understood.
        encoding: the text encoding, if the file has no byte-order mark.
        unassessed: the value that means "not assessed" in a file with one column a label.
    """
    with progress.step(f"Reading {Path(path).name}"):
        table = read_table(Path(path), delimiter=delimiter, encoding=encoding)
        return from_table(
            table,
            text=text,
            labels=labels,
            id=id,
            ignore=ignore,
            separator=separator,
            unassessed=unassessed,
        )


def from_table(
    table: Table,
    *,
    text: Selection = None,
    labels: Selection = None,
    id: str | None = None,
    ignore: Selection = None,
    separator: str | None = None,
    unassessed: str | None = None,
    numbers: Sequence[str] | None = None,
) -> Dataset:
    """Give the columns their roles and read them. `numbers` are features that a model needs."""
    path = table.file.path
    if not len(table):
        raise InputError(f"{path}: the file has a header but no rows. Check the export.")
    columns = Columns(table)
    columns.take(ignore, "--ignore")
    ignored = [column for column in table.columns if column not in columns.free]
    id_columns = columns.take(id, "--id")
    text_columns = columns.take(text, "--text")
    tag_columns = columns.take(labels, "--labels")
    number_columns = None
    if numbers is not None:
        needed = [name if name in table.columns else column_of(name) for name in numbers]
        text_columns, number_columns = [], columns.take(needed, "the model's features")

    if id_columns is None:
        id_columns = columns.guess_id()
    elif len(id_columns) != 1:
        raise InputError(f"{path}: --id matches {listed(id_columns)}. Name one column.")
    guessing_tags = tag_columns is None
    if tag_columns is None:
        tag_columns = columns.guess_named_tags()
    if text_columns is None:
        text_columns = columns.guess_text()
    if guessing_tags and not tag_columns:
        tag_columns = columns.guess_flags(beside_text=bool(text_columns or number_columns))
    if not text_columns and number_columns is None:
        number_columns = columns.guess_numbers()

    tags = _read_tags(table, tag_columns, columns, separator, unassessed) if tag_columns else None
    features = _read_features(table, text_columns, number_columns or [])
    notes = [*table.notes, *(tags.notes if tags else [])]
    if references := columns.references():
        notes.append(f"{listed(references)} may hold reference labels, and is never used to fit.")
    source = Source(
        table,
        id_column=id_columns[0] if id_columns else None,
        feature_columns=text_columns or number_columns or [],
        tags=tags,
        unused=columns.free + ignored,
        notes=notes,
    )
    return Dataset(features, tags.labels if tags else from_tag_names([[]] * len(table))[0], source)


def _read_tags(
    table: Table, names: list[str], columns: Columns, separator: str | None, unassessed: str | None
) -> TagColumns:
    path = table.file.path
    tags: TagColumns
    if columns.are_flags(names):
        if separator is not None:
            raise InputError(f"{path} has one column a label. Leave --separator out.")
        tags = FlagColumns(table, names, unassessed)
    else:
        if unassessed is not None:
            raise InputError(f"{path} has its tags in lists. Leave --unassessed out.")
        tags = ListColumns(table, names, separator)
    if not tags.labels.given.nnz:
        raise InputError(
            f"{path}: no row has a tag in {listed(names)}. Name the right column with --labels."
        )
    return tags


def _read_features(table: Table, text_columns: list[str], number_columns: list[str]) -> Features:
    path = table.file.path
    if number_columns:
        return Features(*read_numbers(table, number_columns))
    if not text_columns:
        raise InputError(
            f"{path}: found no text and no numeric features among {listed(table.columns, 12)}. "
            "Name the text column with --text, or the label columns with --labels."
        )
    texts = joined_texts([_texts(table, column) for column in text_columns])
    if not any(text.strip() for text in texts):
        raise InputError(
            f"{path}: every text in {listed(text_columns)} is empty. "
            "Name the right column with --text."
        )
    return Features(texts, text_columns)


def _texts(table: Table, column: str) -> list[str]:
    texts = []
    for row, cell in enumerate(table.columns[column]):
        if isinstance(cell, list | dict):
            raise table.error(row, column, "holds a list or an object. A text must be a string.")
        texts.append("" if cell is None or cell != cell else str(cell))
    return texts
