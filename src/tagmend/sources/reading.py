"""`tagmend.read`: from a file to a `Dataset`."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from tagmend import progress
from tagmend.data.dataset import Dataset
from tagmend.data.features import Features
from tagmend.data.labels import Untagged, no_labels
from tagmend.errors import InputError
from tagmend.sources.column_names import Selection
from tagmend.sources.columns.continuation import without_continuations
from tagmend.sources.columns.long_layout import with_lines_joined
from tagmend.sources.columns.roles import Choices, assign_roles
from tagmend.sources.columns.survey import Survey
from tagmend.sources.folders.choosing import read_data
from tagmend.sources.folders.listing import is_pattern
from tagmend.sources.formats import AnyTable
from tagmend.sources.formats.file import FORMAT_OF_SUFFIX, format_suffix
from tagmend.sources.formats.frame import frame_of, read_frame
from tagmend.sources.formats.layout import Layout
from tagmend.sources.side_files.joining import Join
from tagmend.sources.source import check_whole, read_source
from tagmend.sources.stored_reading import recalled


def read(
    path: Any,
    *,
    text: Selection = None,
    images: str | None = None,
    image_encoder: str | os.PathLike[str] | None = None,
    labels: Selection = None,
    id: str | None = None,
    group: str | None = None,
    annotator: str | None = None,
    split: str | None = None,
    features: str | os.PathLike[str] | None = None,
    probabilities: str | os.PathLike[str] | None = None,
    ignore: Selection = None,
    separator: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    rows: str | None = None,
    unassessed: str | None = None,
    untagged: Untagged = "empty",
) -> Dataset:
    """Read a file of tagged rows, in any of the formats of docs/reference/input-formats.md.

    Whatever you leave out is guessed, and `Dataset.summary()` shows the guesses. An argument that
    takes several columns accepts a list of names, or "a,b", "prefix_*" or "first..last".

    Args:
        path: the file, a folder or a pattern of files, or a table in memory: a pandas or
            polars data frame, an Arrow table, or a Hugging Face `Dataset` or `DatasetDict`.
        text: the text columns, and any numeric or categorical columns to use beside them. If
            there is no text, the numeric columns are used.
        images: a column with the path of each row's picture, from the folder of the file. For a
            data frame, the paths count from the current folder.
        image_encoder: the vision model for the pictures: a hub name or a folder. The default is
            "dinov2", which is downloaded when it is first needed, or a saved model's own.
        labels: the column of tags, or the label columns if each label has its own. For tags that
            are objects, "labels.name" chooses the key. It can also name a file: Mulan's XML, or
            the tags of a file of texts. An empty list reads a file that has no tags.
        id: the column that holds each row's id.
        group: a column whose value is shared by the rows that belong together.
        annotator: the column that says who tagged each row.
        split: the column that says whether a row is for training, validation or testing.
        features: a file of numbers to use as the features. Its rows are matched by id, or else
            by position.
        probabilities: a file of out-of-sample probabilities, with one column for each label. Its
            rows are matched in the same way.
        ignore: the columns that must not be used.
        separator: what stands between the tags in a cell. "space" means any white space, and
            "none" means that each cell is one tag.
        delimiter: what stands between the columns of a CSV file. "tab" means a tab.
        encoding: the text encoding, for a file that has no byte-order mark.
        format: the format of a text file: "csv", "json", "fasttext", "libsvm", "arff",
            "bibtex" or "lines".
        header: whether the first row of a CSV file or a sheet names the columns.
        sheet: the sheet of a workbook to read.
        rows: where the rows are within a JSON, YAML or TOML file, such as "data.projects".
            A "*" stands for every member on the way.
        unassessed: the value that means "not assessed" in label columns or in 0/1 vectors.
        untagged: what a row without tags means. With "empty", none of the labels applies to it.
            With "unknown", nobody has tagged it yet, so all its cells are not assessed.
    """
    options = {
        "text": text,
        "images": images,
        "image_encoder": image_encoder,
        "labels": labels,
        "id": id,
        "group": group,
        "annotator": annotator,
        "split": split,
        "features": features,
        "probabilities": probabilities,
        "ignore": ignore,
        "separator": separator,
        "delimiter": delimiter,
        "encoding": encoding,
        "format": format,
        "header": header,
        "sheet": sheet,
        "rows": rows,
        "unassessed": unassessed,
        "untagged": untagged,
    }
    return read_with(path, options)


def read_with(path: Any, options: Mapping[str, Any]) -> Dataset:
    """As `read`, for options that `StoredReading.merged` may have added to."""
    is_path = isinstance(path, str | os.PathLike)
    frame = None if is_path else frame_of(path)
    if not is_path and frame is None:
        raise InputError(
            f"read takes the path of a file or a data frame, and not a {type(path).__name__}. "
            "Texts and tags in lists or arrays need no reading: pass them as audit(X, y)."
        )
    with progress.step(f"Reading {Path(path).name if is_path else 'the data frame'}"):
        of_columns = dict(options)
        of_file = {field.name: of_columns.pop(field.name, None) for field in fields(Layout)}
        if is_path and (label_file := label_file_in(options.get("labels"), Path(path))):
            of_file["label_file"] = label_file
            of_columns["labels"] = None
        layout = Layout(**of_file)
        if not is_path and layout != Layout():
            raise InputError(
                "A data frame has no format, delimiter, encoding, header or sheet. Leave that out."
            )
        table = read_data(Path(path), layout) if frame is None else read_frame(frame)
        table.sheet = layout.sheet
        return from_table(table, **of_columns)


def is_readable(X: Any) -> bool:
    """Whether `X` is a path or a table, and so has its tags within it."""
    return isinstance(X, str | os.PathLike) or frame_of(X) is not None


def label_file_in(labels: Selection | os.PathLike[str], path: Path) -> Path | None:
    """The file that the option names, where `path` is of a kind that takes one."""
    names = [labels] if isinstance(labels, str | os.PathLike) else labels or []
    if os.path.isdir(path) or is_pattern(path):  # noqa: PTH112 (never raises)
        return None
    takes_one = FORMAT_OF_SUFFIX.get(format_suffix(path), "ARFF") == "ARFF"
    is_file = len(names) == 1 and os.path.isfile(names[0])  # noqa: PTH113 (never raises)
    return Path(names[0]) if takes_one and is_file else None


def from_table(
    table: AnyTable,
    *,
    features: str | os.PathLike[str] | None = None,
    probabilities: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Dataset:
    """Give the columns their roles, as `Choices` say, and join the other files."""
    choices = Choices(**recalled(options, table))
    roles = assign_roles(Survey([table]), choices)
    table, roles = without_continuations(table, roles)
    table, roles = with_lines_joined(table, roles, choices)
    source = read_source(table, roles, choices)
    check_whole(source)
    labels = source.tags.labels if source.tags else no_labels(len(table))
    labels = labels.with_untagged(choices.untagged)
    if source.tags and labels.unassessed.nnz > source.tags.labels.unassessed.nnz:
        source.notes.append("The rows without tags are left out as not assessed.")
    used, beliefs = source.features, None
    if features is not None:
        join = Join(Path(features), table, source.id_column)
        used = join.features()
        source.notes.extend(join.notes)
        unused = source.unused + source.feature_columns
        source = replace(source, features_path=Path(features), unused=unused)
    if probabilities is not None:
        source = replace(source, probabilities_path=Path(probabilities))
        if source.tags or not source.has_features:
            join = Join(Path(probabilities), table, source.id_column)
            source.notes.extend(join.notes)
            beliefs = join.probabilities(labels.names) if source.tags else None
            if not source.has_features:
                used = join.features() if beliefs is None else Features(beliefs, labels.names)
                source = replace(source, features_path=Path(probabilities))
    if not source.has_features:
        source.notes.append(
            "The file has no text and no numeric features, so an audit needs --text, --features "
            "or --probabilities."
        )
    return Dataset(used, labels, source, beliefs, choices.untagged)
