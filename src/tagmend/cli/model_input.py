"""Reads a file the way that a saved model needs it."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagmend import progress
from tagmend.arrays import Array
from tagmend.cli.options.reading import Reading
from tagmend.data.dataset import Dataset
from tagmend.encoders.vision.view import picture_column_of
from tagmend.errors import InputError, warn
from tagmend.methods.model_input import ModelInput
from tagmend.sources.column_names import column_and_key, is_usual, matching
from tagmend.sources.folders.choosing import read_data, read_data_pieces
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.formats import AnyTable
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.pieces import PieceSize
from tagmend.sources.pieces.streaming import Piece, Stream
from tagmend.sources.reading import from_table, label_file_in
from tagmend.wording import STANDARD_INPUT, listed

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier

PIECE_ROWS = 20_000
PIECE_CELLS = 2_000_000  # Rows times labels.
PIECE_CHARACTERS = 4_000_000
PIECE_PICTURES = 256  # Each takes long, and the progress is shown by pieces.


def read_for(
    model: ModelInput, path: Path, reading: Reading, *, may_be_untagged: bool = False
) -> Dataset:
    """The whole file, with its tags. It may be that none of a few new pages has any yet."""
    layout, options = _split(reading, path)
    table = read_data(path, layout)
    options |= _feature_options(model, table, reading)
    if layout.label_file or reading.labels is None:
        options["labels"] = _label_columns(model, table) or None
    if may_be_untagged and isinstance(table, FolderTable):
        keys = reading.labels or table.roles.labels or []
        if all(key in table.columns and not any(table.columns[key]) for key in keys):
            options["labels"] = []
    return from_table(table, **options)


def stream_for(model: ModelInput, path: Path, reading: Reading) -> Stream:
    """The file in pieces. Its tags, if it has any, are only kept out of the features."""
    layout, options = _split(reading, path)
    rows = max(1, min(PIECE_ROWS, PIECE_CELLS // len(model.label_names_)))
    tables: Iterable[AnyTable]
    with progress.step(f"Reading {path.name}"):
        if reading.features or reading.probabilities:  # A join needs all the ids at once.
            tables = [read_data(path, layout)]
        else:
            tables = read_data_pieces(path, layout, PieceSize(rows, PIECE_CHARACTERS))
        table = next(iter(tables))
        if path.name == STANDARD_INPUT and layout == Layout(encoding=layout.encoding):
            _check_header(model, table, reading)
        options |= _feature_options(model, table, reading)
        tags = _label_columns(model, table)
        if reading.labels and not layout.label_file:
            tags = matching(
                column_and_key(reading.labels, table.names())[0], table.names(), "--labels", path
            )
        options |= {"labels": [], "ignore": [*(reading.ignore or []), *tags]}
        rows = min(rows, PIECE_PICTURES) if picture_column_of(model.views_) else rows
        return Stream(tables, rows, **options)


def margins_of(model: "TagClassifier", piece: Piece) -> Array:
    try:
        return model.decision_function(piece.data)
    except InputError as error:
        # A model sees no file, so it names a row by its position in the piece.
        if error.row is None:
            raise
        raise InputError(f"{piece.place(error.row)}: {error.problem}") from None


def _check_header(model: ModelInput, table: AnyTable, reading: Reading) -> None:
    """A pipe has no suffix, and a few sentences with a comma each would pass for a table."""
    names, features = table.names(), getattr(model, "feature_names_in_", [])
    is_known = reading.text or any(is_usual(name) or name in features for name in names)
    if table.format.startswith(("CSV", "TSV")) and not (
        is_known or hasattr(model, "n_features_in_") or picture_column_of(model.views_)
    ):
        raise InputError(
            f"{table.file.path}: can't tell whether the first line is a text or names the columns. "
            "Add --format lines for one text a line, or --format csv for a table."
        )


def _split(reading: Reading, path: Path) -> tuple[Layout, dict[str, Any]]:
    """The options on the file itself, and those on its columns."""
    options = reading.keywords()
    options["label_file"] = label_file_in(reading.labels, path)
    return Layout(**{field.name: options.pop(field.name) for field in fields(Layout)}), options


def _feature_options(model: ModelInput, table: AnyTable, reading: Reading) -> dict[str, Any]:
    """The model's own columns are used where the user names no others."""
    options = _column_options(model, table, reading)
    if (column := picture_column_of(model.views_)) is None:
        return options
    if reading.images is None and column not in table.columns:
        raise InputError(
            f"{table.file.path} lacks {column!r}, the column of pictures that the model was "
            "trained on. Name the file's own with --images."
        )
    if not reading.text and not hasattr(model, "feature_names_in_"):
        options["text"] = []
    return options | {"images": reading.images or column}


def _column_options(model: ModelInput, table: AnyTable, reading: Reading) -> dict[str, Any]:
    features = list(getattr(model, "feature_names_in_", []))
    if hasattr(model, "n_features_in_"):
        joined = reading.features or (reading.probabilities and features == model.label_names_)
        return {"numbers": [] if joined else features or None}
    if features and reading.text is None:
        if isinstance(table, FolderTable) and table.columns.keys() & set(features):
            for name in features:  # It may be that none of a few files has a summary.
                table.columns.setdefault(name, [None] * len(table))
        if table.columns.keys() >= set(features):
            return {"text": features}
        path = table.file.path
        warn(f"The model was trained on {listed(features)}; {path} has other text columns.")
    return {}


def _label_columns(model: ModelInput, table: AnyTable) -> list[str]:
    """The model's labels, if the file has a column for each."""
    others = set(table.names()) - set(getattr(model, "feature_names_in_", []))
    return model.label_names_ if others >= set(model.label_names_) else []
