"""Reads a file the way that a saved model needs it."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagmend import progress
from tagmend.arrays import Array
from tagmend.cli.options.reading import Reading
from tagmend.cli.terminal import show_notice
from tagmend.data.dataset import Dataset
from tagmend.encoders.vision.view import picture_column_of
from tagmend.errors import InputError, warn
from tagmend.methods.method import Method
from tagmend.sources.column_names import column_and_key, is_usual, matching
from tagmend.sources.folders.choosing import read_data, read_data_pieces
from tagmend.sources.folders.table import FolderTable
from tagmend.sources.formats import AnyTable
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.pieces import PieceSize
from tagmend.sources.pieces.streaming import Piece, Stream
from tagmend.sources.reading import from_table, label_file_in
from tagmend.sources.stored_reading import StoredReading
from tagmend.wording import STANDARD_INPUT, listed

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier

PIECE_ROWS = 20_000
PIECE_CELLS = 2_000_000  # Rows times labels.
PIECE_CHARACTERS = 4_000_000
PIECE_PICTURES = 256  # Each takes long, and the progress is shown by pieces.


def read_for(
    model: Method,
    path: Path,
    reading: Reading,
    *,
    origin: Path | None = None,
    may_lack_tags: bool = False,
) -> Dataset:
    """The whole file, with its tags. With `origin`, the model's folder, it says what was assumed.

    With `may_lack_tags`, it may be that none of a few new rows has any tag yet.
    """
    layout, options = _split(model, path, reading, origin)
    table = read_data(path, layout)
    options |= _feature_options(model, table, reading)
    if layout.label_file or reading.labels is None:
        options["labels"] = _label_columns(model, table) or None
    if may_lack_tags and isinstance(table, FolderTable):
        for key in _tag_keys(model, table, reading):
            table.columns.setdefault(key, [None] * len(table))
            table.routes.setdefault(key, tuple(key.split(".")))
    return from_table(table, **options, may_lack_tags=may_lack_tags)


def stream_for(model: Method, path: Path, reading: Reading, origin: Path) -> Stream:
    """The file in pieces. Its tags, if it has any, are only kept out of the features."""
    layout, options = _split(model, path, reading, origin)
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
        names = table.names()
        if reading.labels and not layout.label_file:
            tags = matching(column_and_key(reading.labels, names)[0], names, "--labels", path)
        else:
            stored = set(model._reading.labels or []) - set(reading.text or [])
            tags = _label_columns(model, table) or [name for name in names if name in stored]
        options |= {"labels": [], "ignore": [*(reading.ignore or []), *tags]}
        if picture_column_of(model.views_):
            rows = min(rows, PIECE_PICTURES)
        return Stream(tables, rows, **options)


def say_rules_used(model: Method, origin: Path, given: Path | None = None) -> None:
    if given is None and model._rules is not None:
        show_notice(f"Following the rules that {origin} was trained with.")


def _tag_keys(model: Method, table: FolderTable, reading: Reading) -> list[str]:
    """The keys that pages would have their tags under, where these are known without a page."""
    usual = model._reading.labels or table.roles.labels or []
    return [key for key in usual if reading.labels is None or key in reading.labels]


def margins_of(model: "TagClassifier", piece: Piece) -> Array:
    try:
        return model.decision_function(piece.data)
    except InputError as error:
        # A model sees no file, so it names a row by its position in the piece.
        if error.row is None:
            raise
        raise InputError(f"{piece.place(error.row)}: {error.problem}") from None


def _check_header(model: Method, table: AnyTable, reading: Reading) -> None:
    """A pipe has no suffix, and a few sentences with a comma each would pass for a table."""
    names = table.names()
    features = getattr(model, "feature_names_in_", [])
    is_known = reading.text or any(is_usual(name) or name in features for name in names)
    if table.format.startswith(("CSV", "TSV")) and not (
        is_known or hasattr(model, "n_features_in_") or picture_column_of(model.views_)
    ):
        raise InputError(
            f"{table.file.path}: can't tell whether the first line is a text or names the columns. "
            "Add --format lines for one text a line, or --format csv for a table."
        )


def _split(
    model: Method, path: Path, reading: Reading, origin: Path | None
) -> tuple[Layout, dict[str, Any]]:
    """The options on the file itself, and those on its columns."""
    say = None if origin is None else show_notice
    stored = StoredReading(model._reading, origin or "the model", is_binding=False, say=say)
    options = stored.merged(reading.keywords())
    options["label_file"] = label_file_in(reading.labels, path)
    return Layout(**{field.name: options.pop(field.name) for field in fields(Layout)}), options


def _feature_options(model: Method, table: AnyTable, reading: Reading) -> dict[str, Any]:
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


def _column_options(model: Method, table: AnyTable, reading: Reading) -> dict[str, Any]:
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


def _label_columns(model: Method, table: AnyTable) -> list[str]:
    """The model's labels, if the file has a column for each."""
    others = set(table.names()) - set(getattr(model, "feature_names_in_", []))
    return model.label_names_ if others >= set(model.label_names_) else []
