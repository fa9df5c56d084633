"""A person's answer as a fact about a row, which holds whatever a file says at the moment."""

from typing import NamedTuple, Self

VERSION = 3  # Of decisions files.


class Fact(NamedTuple):
    """That a row has a tag, or hasn't.

    Attributes:
        key: what finds the row again, from `keys.line_keys`. Without it, the id does.
        id: the row's id, or its position in data without ids.
        has_tag: the answer.
        had_tag: what the data said when the answer was given. The answer was an accepted
            suggestion if the two differ, and a rejected one if they don't.
        reviewer: who answered, if that is known.
        row, tags, text: the row as it was then, if that is known. They help to tell duplicates
            apart, and to recognise a row that has been edited.
        place: where the answer was read, for messages, such as "decisions.csv, line 7".
        version: that of its file. A rejection of version 1 never changes the data, and a line of
            version 1 with a key never creates a tag.
        is_retyped: whether a person has changed the decision since tagmend wrote its line.
        is_for_copy: whether its line is about another row, and only stands for this one too.
    """

    key: str
    id: str
    label: str
    has_tag: bool
    had_tag: bool
    reviewer: str = ""
    row: int | None = None
    tags: str | None = None
    text: str = ""
    place: str = "An answer"
    version: int = VERSION
    is_retyped: bool = False
    is_for_copy: bool = False

    @property
    def accepted(self) -> bool:
        return self.has_tag != self.had_tag

    @property
    def action(self) -> str:
        return "remove" if self.had_tag else "add"

    @property
    def decision(self) -> str:
        return "accept" if self.accepted else "reject"

    def merged_with(self, other: Self) -> Self:
        """One fact for two that agree. It is an accepted change if either is."""
        reviewers = dict.fromkeys(f"{self.reviewer}; {other.reviewer}".split("; "))
        return (self if self.accepted else other)._replace(
            reviewer="; ".join(filter(None, reviewers)), version=max(self.version, other.version)
        )
