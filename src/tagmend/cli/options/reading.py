"""The options on how a data file is read."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from cyclopts import Group, Parameter

Data: TypeAlias = Annotated[
    Path,
    Parameter(
        help="A table, an export of a labelling tool, or a file of matrices. Or a folder, or a "
        "pattern in quotes, of Markdown, YAML, TOML or JSON files, or of a table's shards."
    ),
]


@Parameter(name="*", group=Group("Reading the data (guessed when absent)", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """
    Parameters
    ----------
    text
        The text columns, and any numeric or categorical columns to use beside them.
    images
        A column with the path of each row's picture, from the folder of the file.
    image_encoder
        The vision model for the pictures: a hub name or a folder. The default is `dinov2`, which
        is downloaded when it is first needed, or a saved model's own.
    labels
        The column of tags, or the label columns if each label has its own: `a,b`, `prefix_*` or
        `first..last`. For tags that are objects, `labels.name` chooses the key. It can also name
        a file: Mulan's XML, or the tags of a file of texts.
    id
        The column that holds each row's id.
    group
        A column whose value is shared by rows that belong together. Such rows are never used as
        evidence about each other.
    annotator
        The column that says who tagged each row.
    split
        The column that says whether a row is for training, validation or testing.
    features
        A file of numbers, such as image embeddings, to use as the features.
    probabilities
        A file of out-of-sample probabilities from your own model, with one column for each label.
    ignore
        The columns that must not be used.
    separator
        What stands between the tags in a cell. `space` means any white space, and `none` means
        that each cell is one tag.
    delimiter
        What stands between the columns of a CSV file. `tab` means a tab.
    encoding
        The text encoding, such as `cp1252`, for a file that has no byte-order mark.
    format
        The format of a text file: `csv`, `json`, `fasttext`, `libsvm`, `arff`, `bibtex` or `lines`.
    header
        Whether the first row names the columns.
    sheet
        The sheet of an Excel workbook to read.
    rows
        Where the rows are within a JSON, YAML or TOML file, such as `data.projects`. A `*` stands
        for every member on the way.
    unassessed
        The value that means "not assessed" in label columns or in 0/1 vectors.
    untagged
        What a row without tags means: that no label applies to it (`empty`, the default), or
        that nobody has tagged it yet (`unknown`).
    """

    text: list[str] | None = None
    images: str | None = None
    image_encoder: str | None = None
    labels: list[str] | None = None
    id: str | None = None
    group: str | None = None
    annotator: str | None = None
    split: str | None = None
    features: Path | None = None
    probabilities: Path | None = None
    ignore: list[str] | None = None
    separator: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    format: str | None = None
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    sheet: str | None = None
    rows: str | None = None
    unassessed: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    untagged: Literal["empty", "unknown"] | None = None

    def keywords(self) -> dict[str, Any]:
        """For `read`. `untagged` is left out unless typed, so that a stored reading can set it."""
        keywords = asdict(self)
        if self.untagged is None:
            del keywords["untagged"]
        return keywords

    def flags(self) -> list[str]:
        """These options as they must be typed again in the next command."""
        flags = []
        for name, given in asdict(self).items():
            if given == getattr(DEFAULT_READING, name):
                continue
            if isinstance(given, bool):
                flags.append(f"--{name}" if given else f"--no-{name}")
                continue
            values = given if isinstance(given, list) else [given]
            flags += [f"--{name.replace('_', '-')}={value}" for value in values]
        return flags


DEFAULT_READING = Reading()
