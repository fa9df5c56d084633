"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Parameter

Json: TypeAlias = Annotated[
    bool, Parameter(help="Print one JSON object and nothing else.", show_default=False)
]
# tagmend.cli.resources acts on `jobs` and `cluster` for every command that has them.
Jobs: TypeAlias = Annotated[
    int | None, Parameter(help="Threads to use on this machine; all cores by default.")
]
Cluster: TypeAlias = Annotated[
    str | None, Parameter(help="A Dask scheduler's address, whose workers share the work.")
]
Model: TypeAlias = Annotated[Path, Parameter(help="The folder that train wrote.")]
MovedEncoder: TypeAlias = Annotated[
    str | None, Parameter(help="Where the model's sentence encoder is, if it has moved.")
]
