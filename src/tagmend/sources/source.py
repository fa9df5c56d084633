"""The file behind a data set: its table, its columns' roles, and the features read from them."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tagmend.arrays import Array, column_sums
from tagmend.data import limits
from tagmend.data.dataset import Dataset, Reference, labels_of, origin_of
from tagmend.data.features import Features, joined_texts, pictures_in, with_pictures
from tagmend.data.labels import Labels
from tagmend.data.numbers import number_in
from tagmend.data.pictures import Picture, PictureColumn
from tagmend.data.reading_record import ReadingRecord
from tagmend.errors import InputError, warn
from tagmend.sources.column_names import REFERENCE, column_and_key, named
from tagmend.sources.columns.numbers import matrix_features, read_numbers
from tagmend.sources.columns.picture_column import read_pictures
from tagmend.sources.columns.roles import Choices, ColumnRoles
from tagmend.sources.columns.splits import read_splits
from tagmend.sources.columns.survey import as_text
from tagmend.sources.excerpt import Excerpt
from tagmend.sources.folders.shards import Shards
from tagmend.sources.formats import AnyTable
from tagmend.sources.formats.matrix_table import MatrixTable
from tagmend.sources.formats.table import Table, cell_text
from tagmend.sources.formats.text_file import TextFile
from tagmend.sources.side_files.reference import reference_tags
from tagmend.sources.tags.base import Tags
from tagmend.sources.tags.list_columns import ListColumns
from tagmend.wording import counted, listed

_FEWEST_TELLING_TAGS = 20  # A word may well occur in just the rows of a rarer label.
_FEWEST_TELLING_ROWS = 20
_MOST_UNREAD_SHOWN = 10


@dataclass(frozen=True)
class Source:
    """What `fix` writes back to, and what `inspect` describes."""

    table: AnyTable
    id_column: str | None
    feature_columns: list[str]
    features: Features  # The file's own, even where others are joined; empty texts for none.
    tags: Tags | None
    unused: list[str]
    notes: list[str]
    group_column: str | None = None
    annotator_column: str | None = None
    features_path: Path | None = None
    probabilities_path: Path | None = None
    earlier: list[ColumnRoles] = field(default_factory=list)  # As in `ColumnRoles`.
    doubts: list[str] = field(default_factory=list)  # What may have been misread.
    ignored: list[str] = field(default_factory=list)  # Those of `unused` that --ignore names.
    image_column: str | None = None
    split_column: str | None = None
    splits: list[str] | None = None
    reading: ReadingRecord = field(default_factory=ReadingRecord)

    @property
    def path(self) -> Path:
        return self.table.file.path

    @property
    def has_features(self) -> bool:
        return bool(self.feature_columns or self.image_column or self.features_path)

    @property
    def positions(self) -> Array | None:
        return self.table.positions if isinstance(self.table, Excerpt) else None

    @property
    def unread(self) -> Mapping[int, str]:
        return self.tags.unread if self.tags else {}

    def paths(self) -> list[Path]:
        """Every file that was read."""
        return [*self.table.paths(), *filter(None, (self.features_path, self.probabilities_path))]

    def place(self, row: int) -> str:
        return self.table.place(row)

    def column_names(self) -> list[str]:
        return self.table.names()

    def values_of(self, role: Literal["id", "group", "annotator"]) -> list[str] | None:
        column = getattr(self, f"{role}_column")
        return None if column is None else [cell_text(cell) for cell in self.table.columns[column]]

    def class_names(self) -> dict[int, str]:
        return self.table.roles.class_names.get(self.tags.columns[0], {}) if self.tags else {}

    def reference(self, reference: Reference, label_names: list[str]) -> Labels:
        return reference_tags(self.table, self.id_column, self.tags, reference, label_names)

    def describe(self) -> dict[str, Any]:
        file, sample = self.table.file, isinstance(self.table, Excerpt) and self.table.sample
        return {
            "path": str(self.path),
            "format": self.table.format,
            "encoding": file.encoding if isinstance(file, TextFile) else None,
            "gzipped": file.compression == ".gz",
            "rows_at": self.table.rows_at,
            "id_column": self.id_column,
            "group_column": self.group_column,
            "annotator_column": self.annotator_column,
            "split_column": self.split_column,
            "splits": self.splits and dict(Counter(self.splits)),
            "feature_columns": self.feature_columns,
            "image_column": self.image_column,
            "features_path": self.features_path and str(self.features_path),
            "probabilities_path": self.probabilities_path and str(self.probabilities_path),
            "tag_columns": self.tags.columns if self.tags else [],
            "tag_layout": self.tags.describe() if self.tags else None,
            "unused_columns": self.unused,
            "notes": self.notes + self.doubts,
            "warnings": self.doubts,
            "not_understood": list(self.unread.values()),
            **({"sample": sample} if sample else {}),
        }


def source_of(data: Dataset) -> Source | None:
    origin = origin_of(data)
    return origin if isinstance(origin, Source) else None


def excerpt_of(data: Dataset) -> Excerpt | None:
    source = source_of(data)
    return source.table if source and isinstance(source.table, Excerpt) else None


def texts_of(data: Dataset) -> list[str] | None:
    """What there is to read of each row, also where the features were joined from another file."""
    source = source_of(data)
    own = source.features.values if source and source.feature_columns else data.X
    return own if isinstance(own, list) else None


def pictures_of(data: Dataset) -> list[Picture]:
    """One for each row or none at all, also where the features were joined from another file."""
    source = source_of(data)
    return pictures_in(source.features.values if source else data.X)


def read_source(table: AnyTable, roles: ColumnRoles, choices: Choices) -> Source:
    """`table` is the file whose roles these are, or any piece of it."""
    tags = roles.tags
    taken = set(filter(None, (roles.id, roles.group, roles.annotator, roles.images, roles.split)))
    taken.update(tags.columns if tags else [])
    if (
        isinstance(table, MatrixTable)
        and choices.text is None
        and (block := table.feature_block(taken | set(roles.ignored), choices.numbers))
    ):
        features, used = matrix_features(table, block), block.parts
    elif roles.numbers:
        features = Features(*read_numbers(table, roles.numbers, roles.number_style))
        used = roles.numbers
    else:
        features, used = _read_texts(table, roles.texts), roles.texts
        if roles.images:
            encoder = None if choices.image_encoder is None else os.fspath(choices.image_encoder)
            pictures = read_pictures(table, PictureColumn(roles.images, encoder))
            features = with_pictures(features, pictures)
    taken.update(used)
    unused = [name for name in table.names() if name not in taken]
    notes = [*roles.notes, *(tags.notes if tags else [])]
    if references := named(REFERENCE, unused):
        notes.append(f"{listed(references)} may hold the true tags, and is never used to fit.")
    people = roles.group, roles.annotator
    return Source(
        table,
        roles.id,
        used,
        features,
        tags,
        unused,
        notes,
        *people,
        earlier=roles.earlier,
        doubts=list(roles.doubts),
        ignored=roles.ignored,
        image_column=roles.images,
        split_column=roles.split,
        splits=read_splits(table, roles.split, is_chosen=choices.split is not None),
        reading=_record(table, roles, choices),
    )


def _record(table: Table, roles: ColumnRoles, choices: Choices) -> ReadingRecord:
    tags = roles.tags
    labels = None
    if isinstance(table, MatrixTable):  # Its format says where the labels are, or the user does.
        labels = tags.columns if tags and choices.labels else None
    elif tags is not None:
        key = column_and_key(choices.labels, table.names())[1]
        labels = [f"{tags.columns[0]}.{key}"] if key else tags.columns
    return ReadingRecord(
        labels=labels,
        text=roles.texts or None,
        id=roles.id,
        separator=choices.separator or (tags.separator() if tags else None),
        unassessed=choices.unassessed,
        split=choices.split,
        sheet=table.sheet,
        rows=table.rows_at,
    )


def as_read_earlier(data: Dataset) -> list[Dataset]:
    """The rows with the features that earlier releases guessed for them, where those were others.

    The keys in the decisions files of those releases were made from those features.
    """
    source = source_of(data)
    versions = []
    for roles in source.earlier if source and not source.image_column else []:
        assert source is not None
        with suppress(InputError):  # Then that release refused the file.
            earlier = read_source(source.table, roles, Choices())
            versions.append(Dataset(earlier.features, labels_of(data), earlier))
    return versions


def check_whole(source: Source) -> None:
    """The checks that need all the rows of a file. What is in doubt is noted and warned of."""
    texts, tags = source.features.values, source.tags
    needs_text = source.feature_columns and not source.image_column
    if needs_text and isinstance(texts, list) and not any(map(str.strip, texts)):
        raise no_text(source.path, source.feature_columns)
    if tags and (leaked := _leaked_labels(source.features, tags.labels)):
        warn(
            f"{source.path}: the features repeat {counted(len(leaked), 'label')} "
            f"({listed(leaked, 5)}). This leak hides every error in them. Remove those features."
        )
    if tags and not isinstance(source.table, MatrixTable) and _are_named_by_number(source, tags):
        source.notes.append(
            "The tags are numbers. If another column has their names, choose it with --labels."
        )
    doubts = [_unread_rows(source), tags.doubt(), _repeated_ids(source)] if tags else []
    source.doubts.extend(filter(None, doubts))
    for doubt in source.doubts:
        warn(f"{source.path}: {doubt}")
    warn_of_encoding(source.table, tags.labels.names if tags else [])


def warn_of_encoding(table: Table, label_names: list[str]) -> None:
    """No guess at a code page is safe, so the user is shown what it gives."""
    tag = next((name for name in label_names if not name.isascii()), None)
    parts = table.shards if isinstance(table, Shards) else [table]
    for file in (*(part.file for part in parts), getattr(table, "tag_file", None)):
        if isinstance(file, TextFile) and file.guessed_word:
            example = f"the tag {tag!r}" if tag else f"the word {file.guessed_word!r}"
            warn(
                f"{file.path} isn't in Unicode, and was read as {file.encoding}, which gives "
                f"{example}. If that looks wrong, name the file's encoding with --encoding."
            )


def _are_named_by_number(source: Source, tags: Tags) -> bool:
    is_list = isinstance(tags, ListColumns) and bool(source.unused)
    return is_list and all(np.isfinite(number_in(name)) for name in tags.labels.names)


def _unread_rows(source: Source) -> str | None:
    messages = list(source.unread.values())
    if not messages:
        return None
    head = (
        f"The tags of {counted(len(messages), 'row')} aren't understood. Such a row is left out "
        "as not assessed, and is never changed."
    )
    lines = [head, *messages[:_MOST_UNREAD_SHOWN]]
    if len(messages) > _MOST_UNREAD_SHOWN:
        lines.append("tagmend inspect --json lists them all.")
    return "\n  ".join(lines)


def _repeated_ids(source: Source) -> str | None:
    """An id may recur for each annotator, and for the rows of a group."""
    ids, people = source.values_of("id"), source.values_of("annotator")
    if ids is None or source.id_column == source.group_column or len(set(ids)) == len(ids):
        return None
    uses = Counter(zip(ids, people or [""] * len(ids), strict=True))
    repeated = list(dict.fromkeys(name for (name, _), n in uses.items() if name and n > 1))
    if not repeated:
        return None
    return (
        f"The column {source.id_column!r} repeats {counted(len(repeated), 'id')} "
        f"({listed(repeated, 3)}), and those rows were kept apart. If the ids are in another "
        "column, name it with --id. If several people tagged each row, add --annotator."
    )


def no_text(path: Path, columns: list[str]) -> InputError:
    return InputError(
        f"{path}: every text in {listed(columns)} is empty. Name the right column with --text."
    )


def _read_texts(table: Table, columns: list[str]) -> Features:
    if not columns:
        return Features([""] * len(table))
    return Features(joined_texts({name: _texts(table, name) for name in columns}), columns)


def _texts(table: Table, column: str) -> list[str]:
    cells, texts = table.columns[column], []
    if set(map(type, cells)) == {str} and max(map(len, cells)) <= limits.MOST_CELL_CHARACTERS:
        return list(cells)
    for row, cell in enumerate(cells):
        if (cell := as_text(cell)) is None:
            problem = "holds no text. A text is a string, or a list of words or of sentences."
            raise table.error(row, column, problem)
        if len(cell) > limits.MOST_CELL_CHARACTERS:
            raise InputError(f"{table.place(row)}: {limits.TOO_LONG}. Shorten it.")
        texts.append(cell)
    return texts


def _leaked_labels(features: Features, labels: Labels) -> list[str]:
    """The labels for which some feature is positive in exactly the tagged rows."""
    values, n_rows = features.values, len(features)
    if isinstance(values, list) or n_rows < _FEWEST_TELLING_ROWS:
        return []
    # Whole weights add up exactly, in any order, so equal columns get equal sums.
    weights = np.random.default_rng(0).integers(1, 2**62 // n_rows, n_rows)
    counts = column_sums(labels.given)
    varies = (counts > 0) & (counts < n_rows)
    copied = varies & np.isin(weights @ labels.given, np.asarray(weights @ (values > 0)).ravel())
    if 2 * copied.sum() <= varies.sum():
        copied &= counts >= _FEWEST_TELLING_TAGS
    return [labels.names[column] for column in np.flatnonzero(copied)]
