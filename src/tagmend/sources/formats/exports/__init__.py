"""The layouts in which labelling tools and libraries export their data.

A reader here takes the plain table of a JSON, Parquet or CSV file. It marks the columns' roles, or
gives a `ExportView` with other rows, which writes its changes back in the tool's own layout.
"""

from collections.abc import Callable
from typing import NamedTuple

from tagmend.errors import InputError
from tagmend.sources.formats.exports import (
    argilla,
    label_studio,
    predictions,
    prodigy,
    separators,
    spacy,
)
from tagmend.sources.formats.exports.class_numbers import with_class_names
from tagmend.sources.formats.exports.placeholders import without_placeholders
from tagmend.sources.formats.table import CellTable, Table


class Export(NamedTuple):
    matches: Callable[[CellTable], bool]
    read: Callable[[CellTable], CellTable]
    reads_pieces: bool  # Whether it can read each piece of a file without the others.


_EXPORTS = (
    Export(prodigy.has_options, prodigy.read_options, reads_pieces=True),
    Export(prodigy.has_answers, prodigy.read_answers, reads_pieces=False),
    Export(argilla.has_responses, argilla.read_responses, reads_pieces=False),
    Export(argilla.is_text_classification, argilla.read_text_classification, reads_pieces=True),
    Export(separators.is_doccano, separators.read_doccano, reads_pieces=True),
    Export(separators.is_pinboard, separators.read_pinboard, reads_pieces=True),
    Export(label_studio.is_short_export, label_studio.read_short_export, reads_pieces=True),
    Export(spacy.has_object_of_flags, spacy.read_object_of_flags, reads_pieces=True),
    Export(predictions.is_prediction, predictions.read_prediction, reads_pieces=True),
)


def export_of(table: Table) -> Export | None:
    """The kind of export that a table, or the first piece of one, is."""
    if not isinstance(table, CellTable) or table.roles.writable is not None:
        return None  # Its reader has made rows of its own.
    return next((export for export in _EXPORTS if export.matches(table)), None)


def with_plain_tags(table: CellTable, columns: list[str]) -> CellTable:
    """`table` with the tags in `columns` by name, and without what only stands in for tags.

    This waits until the columns are chosen, because in any other role their cells stay as they are.
    """
    for column in filter(table.roles.refusals.__contains__, columns):
        raise InputError(table.roles.refusals[column])
    table = without_placeholders(table, columns)
    if len(columns) > 1:
        return table
    return label_studio.with_path_names(with_class_names(table, *columns), *columns)
