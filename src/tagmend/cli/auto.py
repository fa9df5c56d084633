"""The option `--precision`, and what the terminal says that `--auto` may do."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, TypeAlias

from cyclopts import Parameter

from tagmend.cli.terminal import say
from tagmend.settings import SPOT_CHECK
from tagmend.wording import counted

if TYPE_CHECKING:
    from tagmend.auditing.policy import Kind

Precision: TypeAlias = Annotated[
    float,
    Parameter(help="The share of unchecked changes that a spot check must show to be right."),
]
DEFAULT_PRECISION = SPOT_CHECK.precision
_NOUNS = {"remove": "removal", "add": "addition"}


def precision_flags(precision: float) -> list[str]:
    return [] if precision == DEFAULT_PRECISION else [f"--precision={precision:g}"]


def say_what_auto_may_do(kinds: Mapping[str, "Kind"], precision: float) -> None:
    sentences = {name: _sentences(_NOUNS[name], kind, precision) for name, kind in kinds.items()}
    removals, additions = kinds.values()
    is_undecided = [kind["check"] == "open" and not kind["allowed"] for kind in kinds.values()]
    if all(is_undecided) and removals["obstacle"] == additions["obstacle"]:
        sentences = {"both": _sentences("change", removals, precision)}
    for lines in sentences.values():
        for line in lines:
            say(line)
    if any(is_undecided):
        say("A spot check, in the live review, can allow some.")


def _sentences(noun: str, kind: "Kind", precision: float) -> list[str]:
    by_check = kind["allowed_by_check"]
    by_data = kind["allowed"] - by_check
    sentences = []
    if by_check:
        sentences.append(
            f"A spot check allows --auto {counted(by_check, noun)}. Of {kind['asked']} drawn at "
            f"random, {kind['right']} were right, so with {SPOT_CHECK.confidence:.0%} "
            f"confidence at least {precision:.0%} of those allowed are."
        )
    if by_data:
        sentences.append(
            f"The data alone allows --auto {counted(by_data, noun)}, which no spot check covers."
        )
    if sentences:
        return sentences
    if kind["check"] == "failed":
        return [
            f"--auto makes no {noun}s: {kind['right']} of the {kind['asked']} that were checked "
            f"were right, which doesn't show that {precision:.0%} are. Review them one by one."
        ]
    reason = kind["obstacle"] if kind["check"] == "open" else None
    return [f"--auto makes no {noun}s, since {reason or 'no likely one is left that it may make'}."]
