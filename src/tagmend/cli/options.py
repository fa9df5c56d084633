"""The options that several commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from cyclopts import Group, Parameter, validators

Json: TypeAlias = Annotated[
    bool, Parameter(help="Print one JSON object and nothing else.", show_default=False)
]
Jobs: TypeAlias = Annotated[int | None, Parameter(help="Threads to use; all cores by default.")]
Data: TypeAlias = Annotated[Path, Parameter(help="A CSV, TSV or JSON Lines file, or its .gz.")]
Model: TypeAlias = Annotated[Path, Parameter(help="The folder that train wrote.")]
MovedEncoder: TypeAlias = Annotated[
    str | None, Parameter(help="Where the model's sentence encoder is, if it has moved.")
]


@Parameter(name="*", group=Group("Reading the data (guessed when absent)", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """
    Parameters
    ----------
    text
        The text columns.
    labels
        The tag column, or one column a label: `a,b`, `prefix_*` or `first..last`.
    id
        The column of row ids.
    ignore
        Columns that must not be used.
    separator
        What stands between the tags in a cell; also `space` or `none`.
    delimiter
        What stands between the columns; also `tab`.
    encoding
        The text encoding, such as `cp1252`.
    unassessed
        The value that means "not assessed" in label columns.
    """

    text: list[str] | None = None
    labels: list[str] | None = None
    id: str | None = None
    ignore: list[str] | None = None
    separator: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    unassessed: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None

    def keywords(self) -> dict[str, Any]:
        return asdict(self)

    def flags(self) -> list[str]:
        """These options as they must be typed again in the next command."""
        flags = []
        for name, given in asdict(self).items():
            values = given if isinstance(given, list) else [given]
            flags += [f"--{name}={value}" for value in values if value is not None]
        return flags


@Parameter(name="*", group=Group("Fitting", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Fitting:
    """
    Parameters
    ----------
    method
        The method.
    encoder
        Adds sentence embeddings: `minilm`, or the hub name or folder of an ONNX model.
    decisions
        A suggestions.csv with accept or reject typed in; these cells are taken as facts.
    seed
        The same seed gives the same result.
    """

    method: str = "channel"
    encoder: str = "auto"
    decisions: Path | None = None
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0
    jobs: Jobs = None


DEFAULT_READING = Reading()
DEFAULT_FITTING = Fitting()
