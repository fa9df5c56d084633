"""Gives a table's columns their roles, and reads the features and the tags from them."""

from tagmend.data.choices import Choices
from tagmend.data.columns import Columns
from tagmend.data.dataset import Source
from tagmend.data.features import Features, joined_texts
from tagmend.data.formats.table import Table
from tagmend.data.numbers import column_of, read_numbers
from tagmend.data.tag_columns import FlagColumns, ListColumns, Tags
from tagmend.errors import InputError
from tagmend.wording import listed


def assign_roles(table: Table, choices: Choices) -> Source:
    if not len(table):
        raise InputError(f"{table.file.path}: the file has a header but no rows. Check the export.")
    columns = Columns(table)
    ignored = columns.take(choices.ignore, "--ignore") or []
    texts = columns.take(choices.text, "--text")
    tag_columns = columns.take(choices.labels, "--labels")
    numbers = None
    if choices.numbers is not None:
        needed = [name if name in table.columns else column_of(name) for name in choices.numbers]
        texts, numbers = [], columns.take(needed, "the model's features")
    group = columns.one(choices.group, "--group")
    annotator = columns.one(choices.annotator, "--annotator") or columns.guess_annotator()
    id_column = columns.one(choices.id, "--id") or next(iter(columns.guess_id()), None)

    guessing_tags = tag_columns is None
    if tag_columns is None:
        tag_columns = columns.guess_named_tags()
    if texts is None:
        texts = columns.guess_text()
    if guessing_tags and not tag_columns:
        tag_columns = columns.guess_flags(beside_text=bool(texts or numbers))
    if not texts and numbers is None:
        numbers = columns.guess_numbers()

    tags = _read_tags(table, tag_columns, columns, choices) if tag_columns else None
    features = Features(*read_numbers(table, numbers)) if numbers else _read_texts(table, texts)
    notes = [*table.notes, *(tags.notes if tags else [])]
    if references := columns.references():
        notes.append(f"{listed(references)} may hold reference labels, and is never used to fit.")
    return Source(
        table,
        id_column=id_column,
        feature_columns=texts or numbers or [],
        features=features,
        tags=tags,
        unused=columns.free + ignored,
        notes=notes,
        group_column=group,
        annotator_column=annotator,
    )


def _read_tags(table: Table, names: list[str], columns: Columns, choices: Choices) -> Tags:
    path = table.file.path
    tags: Tags
    if columns.are_flags(names):
        if choices.separator is not None:
            raise InputError(f"{path} has one column a label. Leave --separator out.")
        tags = FlagColumns(table, names, choices.unassessed)
    else:
        if choices.unassessed is not None:
            raise InputError(f"{path} has its tags in lists. Leave --unassessed out.")
        tags = ListColumns(table, names, choices.separator)
    if not tags.labels.given.nnz:
        raise InputError(
            f"{path}: no row has a tag in {listed(names)}. Name the right column with --labels."
        )
    return tags


def _read_texts(table: Table, columns: list[str]) -> Features:
    if not columns:
        return Features([""] * len(table))
    texts = joined_texts([_texts(table, column) for column in columns])
    if not any(text.strip() for text in texts):
        raise InputError(
            f"{table.file.path}: every text in {listed(columns)} is empty. "
            "Name the right column with --text."
        )
    return Features(texts, columns)


def _texts(table: Table, column: str) -> list[str]:
    texts = []
    for row, cell in enumerate(table.columns[column]):
        if isinstance(cell, list | dict):
            raise table.error(row, column, "holds a list or an object. A text must be a string.")
        texts.append("" if cell is None or cell != cell else str(cell))
    return texts
