"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Parameter

Json: TypeAlias = Annotated[
    bool, Parameter(help="Print one JSON object and nothing else.", show_default=False)
]
Jobs: TypeAlias = Annotated[int | None, Parameter(help="Threads to use; all cores by default.")]
Model: TypeAlias = Annotated[Path, Parameter(help="The folder that train wrote.")]
MovedEncoder: TypeAlias = Annotated[
    str | None, Parameter(help="Where the model's sentence encoder is, if it has moved.")
]
