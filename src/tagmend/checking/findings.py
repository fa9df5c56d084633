"""What a check has to say about one cell."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """A change that would let a row pass. `probability` is 1 where no model is needed to see it.

    A `suspect` is found by its probability, and a `misfit` by how badly it fits its row. An
    `accepted` change is one that a person has decided on, and that hasn't been made.
    """

    row: int
    label: str
    action: Literal["add", "remove"]
    reason: str
    kind: Literal["suspect", "misfit", "rule", "unknown", "accepted"]
    probability: float = 1.0
    replaces: str = ""  # The misspelt or renamed tag in whose place this one is to be added.


class UnknownTag(NamedTuple):
    """A tag that the training data didn't have. It `fails` its rows, or is only reported."""

    label: str
    nearest: str | None
    rows: list[int]
    fails: bool

    def reason(self, fault: str = "an unknown tag") -> str:
        hint = f", and the nearest known one is {self.nearest!r}" if self.nearest else ""
        return f"{self.label!r} is {fault}{hint}"
