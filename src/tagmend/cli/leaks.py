"""What `train`, `evaluate` and `audit` say of splits, and of rows that a model has seen."""

from typing import TYPE_CHECKING, Any

from tagmend.cli.terminal import say
from tagmend.wording import counted

if TYPE_CHECKING:
    from tagmend.data.dataset import Dataset


def say_split_used(verb: str, part: "Dataset", whole: "Dataset") -> None:
    if part.splits and len(part) < len(whole):
        say(f"  {verb} only the {counted(len(part), 'row')} of the split {part.splits[0]!r}.")


def say_leaks(leaks: list[dict[str, Any]]) -> None:
    from tagmend.data.leaks import in_words

    if leaks:
        say(f"  The splits leak: {counted(len(leaks), 'row')} copied from an earlier split")
        say(f"  ({in_words(leaks)}). summary.json lists each with its original.")


def say_copies(copies: list[dict[str, Any]] | None, n_rows: int) -> None:
    """`copies` is None for a model that doesn't know its training rows."""
    from tagmend.data.leaks import in_words

    if copies is None:
        say("  Copies of training rows would flatter the scores. Train again to have them found.")
    elif copies:
        say(f"  Copies of training rows: {len(copies):,} of {n_rows:,} ({in_words(copies)}).")
        if len(copies) == n_rows:
            say("  So these scores say nothing about new rows. Score on rows that were held out.")
        else:
            say("  They flatter the model, so go by the scores without them. --json lists them.")
