"""Gives a table's columns their roles, and reads the features and the tags from them."""

from typing import NamedTuple

from tagmend.data import limits
from tagmend.data.choices import Choices, matching
from tagmend.data.column_names import REFERENCE, REFERENCE_TAGS, plain
from tagmend.data.columns import Columns
from tagmend.data.dataset import Source
from tagmend.data.features import Features, joined_texts
from tagmend.data.formats import AnyTable
from tagmend.data.formats.matrix_table import MatrixTable
from tagmend.data.formats.table import CellTable, Table
from tagmend.data.leaks import leaked_labels
from tagmend.data.matrix_roles import MatrixTags, matrix_features
from tagmend.data.numbers import column_of, read_numbers
from tagmend.data.tag_columns import FlagColumns, ListColumns, Tags
from tagmend.errors import InputError, warn
from tagmend.wording import counted, listed


class _Contents(NamedTuple):
    features: Features
    feature_columns: list[str]
    tags: Tags | None


def assign_roles(table: AnyTable, choices: Choices) -> Source:
    path = table.file.path
    if not len(table):
        raise InputError(
            " ".join([f"{path}: the file has no rows. Check the export.", *table.notes])
        )
    columns = Columns(table)
    ignored = matching(choices.ignore, table.names(), "--ignore", path)
    columns.claim(ignored)
    texts = columns.take(choices.text, "--text")
    for column in filter(lambda name: REFERENCE_TAGS.fullmatch(plain(name)), texts or []):
        raise InputError(f"{path}: {column!r} would leak the true tags. Leave it out of --text.")
    named_tags = columns.take(choices.labels, "--labels") if isinstance(table, CellTable) else None
    group = columns.one(choices.group, "--group")
    annotator = columns.one(choices.annotator, "--annotator") or columns.guess_annotator()
    id_column = columns.one(choices.id, "--id") or columns.guess_id(texts or [])

    if isinstance(table, CellTable):
        features, used, tags = _from_cells(table, columns, choices, texts, named_tags)
    else:
        others = [*ignored, *filter(None, (group, annotator, id_column))]
        features, used, tags = _from_matrices(table, columns, choices, texts, others)
    taken = {*used, *(tags.columns if tags else []), group, annotator, id_column}
    unused = [name for name in table.names() if name not in taken]
    notes = [*table.notes, *(tags.notes if tags else [])]
    if references := [name for name in unused if REFERENCE.fullmatch(plain(name))]:
        notes.append(f"{listed(references)} may hold reference labels, and is never used to fit.")
    if leaked := leaked_labels(features, tags.labels) if tags else []:
        warn(
            f"{path}: the features repeat {counted(len(leaked), 'label')} ({listed(leaked, 5)}). "
            "This leak hides every error in them. Remove those features."
        )
    return Source(table, id_column, used, features, tags, unused, notes, group, annotator)


def _from_cells(
    table: CellTable,
    columns: Columns,
    choices: Choices,
    texts: list[str] | None,
    tag_columns: list[str] | None,
) -> _Contents:
    numbers = None
    if choices.numbers is not None:
        needed = [name if name in table.columns else column_of(name) for name in choices.numbers]
        texts, numbers = [], columns.take(needed, "the model's features")
    guessing_tags = tag_columns is None
    if tag_columns is None:
        tag_columns = columns.marked(table.roles.labels) or columns.guess_named_tags()
    if texts is None:
        texts = columns.marked(table.roles.text) or columns.guess_text()
    if guessing_tags and not tag_columns:
        tag_columns = columns.guess_flags(beside_text=bool(texts or numbers))
    if not texts and numbers is None:
        numbers = columns.guess_numbers()

    tags = _read_tags(table, tag_columns, columns, choices) if tag_columns else None
    features = Features(*read_numbers(table, numbers)) if numbers else _read_texts(table, texts)
    return _Contents(features, texts or numbers or [], tags)


def _from_matrices(
    table: MatrixTable,
    columns: Columns,
    choices: Choices,
    texts: list[str] | None,
    taken: list[str],
) -> _Contents:
    if choices.separator is not None:
        raise InputError(f"{table.file.path} holds a matrix of labels. Leave --separator out.")
    tags = None
    if choices.labels is None or len(choices.labels):
        tags = MatrixTags(table, choices.labels, "--labels", choices.unassessed)
        taken = [*taken, *tags.columns]
        columns.claim(tags.columns)
    if texts is None and (block := table.feature_block(set(taken), choices.numbers)):
        return _Contents(matrix_features(table, block), block.parts, tags)
    texts = columns.guess_text() if texts is None else texts
    return _Contents(_read_texts(table, texts), texts, tags)


def _read_tags(table: CellTable, names: list[str], columns: Columns, choices: Choices) -> Tags:
    path, roles = table.file.path, table.roles
    tags: Tags
    if columns.are_flags(names) and roles.separator is None:
        if choices.separator is not None:
            raise InputError(f"{path} has one column a label. Leave --separator out.")
        tags = FlagColumns(table, names, choices.unassessed)
    else:
        if choices.unassessed is not None:
            raise InputError(f"{path} has its tags in lists. Leave --unassessed out.")
        tags = ListColumns(table, names, choices.separator or roles.separator, roles.offered)
    if not tags.labels.given.nnz and not tags.labels.unassessed.nnz:
        raise InputError(
            f"{path}: no row has a tag in {listed(names)}. Name the right column with --labels."
        )
    n_blank = len(roles.unassessed_rows) * len(tags.labels.names)
    limits.check_expansion(path, table.file.size, 5 * n_blank)
    tags.labels = tags.labels.without_rows(roles.unassessed_rows)
    return tags


def _read_texts(table: Table, columns: list[str]) -> Features:
    if not columns:
        return Features([""] * len(table))
    texts = joined_texts({column: _texts(table, column) for column in columns})
    if not any(map(str.strip, texts)):
        raise InputError(
            f"{table.file.path}: every text in {listed(columns)} is empty. "
            "Name the right column with --text."
        )
    return Features(texts, columns)


def _texts(table: Table, column: str) -> list[str]:
    texts = []
    for row, cell in enumerate(table.columns[column]):
        if type(cell) is not str:
            if isinstance(cell, list | dict | bytes):
                raise table.error(
                    row, column, "holds a list or an object. A text must be a string."
                )
            cell = "" if cell is None or cell != cell else str(cell)
        if len(cell) > limits.MOST_CELL_CHARACTERS:
            raise InputError(f"{table.place(row)}: {limits.TOO_LONG}. Shorten it.")
        texts.append(cell)
    return texts
