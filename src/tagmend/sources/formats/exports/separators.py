"""Exports that are ordinary tables, but whose program has a separator of its own."""

from tagmend.sources.formats.table import CellTable


def is_doccano(table: CellTable) -> bool:
    return not table.holds_lists and table.columns.keys() >= {"id", "text", "Comments", "label"}


def read_doccano(table: CellTable) -> CellTable:
    table.roles.usual_separator = "#"
    return table


def is_pinboard(table: CellTable) -> bool:
    return table.columns.keys() >= {"href", "description", "extended", "toread", "tags"}


def read_pinboard(table: CellTable) -> CellTable:
    table.roles.separator = " "
    return table
