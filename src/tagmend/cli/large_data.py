"""Reads the data of an audit: whole, or as an excerpt if it is too large."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias

from cyclopts import Parameter, validators

from tagmend.cli.options.curating import Vocabulary
from tagmend.cli.options.fitting import Fitting
from tagmend.cli.options.reading import Reading
from tagmend.cli.review_rules import with_rules_of
from tagmend.cli.terminal import show_notice
from tagmend.errors import InputError

if TYPE_CHECKING:
    from tagmend.data.dataset import Dataset
    from tagmend.sources.pieces.large_data import LargeData

SampleRows: TypeAlias = Annotated[
    int | None,
    Parameter(
        validator=validators.Number(gte=100),
        help="Fit to about this many rows, score the others in pieces, and keep at most as many "
        "suspect ones. By default that is done only if the data is too large for the memory.",
    ),
]


class ToAudit(NamedTuple):
    dataset: "Dataset"
    options: dict[str, Any]  # For `audit`.
    large: "LargeData | None" = None


def read_to_audit(
    path: Path,
    options: tuple[Reading, Fitting, Vocabulary],
    check_targets: Callable[["Dataset"], None],
    *,
    sample: int | None,
    cache: bool,
    refit: bool = False,
    review_folder: Path | None = None,
) -> ToAudit:
    """`check_targets` is called before any long work."""
    from tagmend.decisions.review_folder import reading_options, stored_lines
    from tagmend.large.sizes import opened_if_large, sample_size
    from tagmend.sources.reading import read_with

    reading, fitting, vocabulary = options
    vocabulary = with_rules_of(fitting.decisions, vocabulary)
    can_sample = fitting.method == "channel" and not refit
    if sample is not None and not can_sample:
        raise InputError("--sample-rows works only with the default method, and without --refit.")
    how = reading_options(reading.keywords(), fitting.decisions, review_folder, show_notice)
    large = opened_if_large(path, how, sample) if can_sample else None
    chosen = {"decisions": fitting.decisions, **vars(vocabulary)}
    if large is None:
        dataset = read_with(path, how)
        check_targets(dataset)
        return ToAudit(dataset, chosen | fitting.for_audit() | {"cache": cache})

    from tagmend.large.audit import excerpt_to_audit

    check_targets(large.dataset(large.census.examples))
    answers = stored_lines(review_folder) if review_folder else []
    estimator: Any = fitting.estimator()
    size = sample or sample_size(large)
    return ToAudit(*excerpt_to_audit(large, estimator, size, chosen, answers), large)
