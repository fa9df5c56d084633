"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Parameter

Json: TypeAlias = Annotated[
    bool,
    Parameter(help="Print the result as one JSON object, and nothing else.", show_default=False),
]
# tagmend.cli.resources acts on `jobs`, `cluster` and `device` for every command that has them.
Jobs: TypeAlias = Annotated[
    int | None, Parameter(help="The number of threads to use. The default is all cores.")
]
Cluster: TypeAlias = Annotated[
    str | None,
    Parameter(help="The address of a Dask scheduler, to share the work with its workers."),
]
Device: TypeAlias = Annotated[
    str | None,
    Parameter(
        help="Where pretrained models and networks run: `cpu`, `cuda`, `cuda:N` or `mps`. "
        "The default is a GPU if there is one."
    ),
]
Model: TypeAlias = Annotated[Path, Parameter(help="The folder of a model that train saved.")]
MovedEncoder: TypeAlias = Annotated[
    str | None,
    Parameter(help="The model's sentence encoder, if it has moved or is new to this machine."),
]
Threshold: TypeAlias = Annotated[
    float | None,
    Parameter(
        help="A row fails if a tag is wrong or missing with a probability above this. The default "
        "is the model's own, which few of its training rows exceeded."
    ),
]
NewTags: TypeAlias = Annotated[
    bool | None,
    Parameter(
        negative="--no-new-tags",
        help="Whether a row may have a tag that the model doesn't know. By default it may if the "
        "training data has many tags that are used only once. Another spelling of a known tag "
        "always fails.",
    ),
]
