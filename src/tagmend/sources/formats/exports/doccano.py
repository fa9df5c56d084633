"""doccano's CSV export, which joins tags with `#`. Its JSON Lines is an ordinary table."""

from tagmend.sources.formats.table import CellTable


def is_csv_export(table: CellTable) -> bool:
    return not table.holds_lists and table.columns.keys() >= {"id", "text", "Comments", "label"}


def read_csv_export(table: CellTable) -> CellTable:
    table.roles.usual_separator = "#"
    return table
