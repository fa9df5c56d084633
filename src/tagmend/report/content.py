"""What the page shows beyond the summary. scripts/types.d.ts has the same shapes."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict


class Words(TypedDict):
    kind: Literal["words"]
    towards: tuple[str, ...]  # The row's words or features that speak for the tag.
    away: tuple[str, ...]
    typical: tuple[str, ...]  # Those that speak for it in other rows, if this row has none.


class Votes(TypedDict):
    kind: Literal["votes", "annotators"]
    with_tag: int  # Of the `compared` most similar rows, or annotators, how many gave the tag.
    compared: int


class SecondOpinion(TypedDict):
    kind: Literal["reader"]
    verdict: str  # What a second reader says of the tag, such as "probably fits".
    reason: str


Evidence: TypeAlias = Words | Votes | SecondOpinion


class Change(TypedDict):
    """A suggestion. `other_half` is the label that it replaces, or that replaces it."""

    label: str
    action: str
    probability: float
    other_half: str | None
    evidence: list[Evidence]


class Decided(TypedDict):
    label: str
    has_tag: bool | None  # None where the reviewers disagree.
    had_tag: NotRequired[bool]  # When it was decided. The data may have been mended since.
    by: list[str]
    basis: NotRequired[str]  # Why a change is made that nobody has decided.


class Field(TypedDict):
    name: str
    value: str
    average: NotRequired[str]  # Of a numeric feature, over all rows.


class Row(TypedDict):
    row: int
    id: str
    picture: NotRequired[str]  # Its path, as the data has it.
    tags: list[str]  # Those of the data, before any answer.
    decided: list[Decided]


class BriefRow(Row):
    text: str


class WholeRow(Row):
    texts: list[Field]
    columns: list[Field]


class Card(WholeRow):
    changes: list[Change]
    similar: list[BriefRow]
    copies: int  # How many exact duplicates of the row an answer also applies to.
    is_item: bool  # Whether those are the same item, as other annotators have tagged it.
    ticked: NotRequired[list[str]]  # If the changes are a list to tick, those ticked at first.


class ListedChange(Change):
    rank: int  # Its place in the audit's list.
    auto: bool


class ReportRow(WholeRow):
    key: str  # With those of its copies.
    text: str  # The start of it, by which `fix` knows the row after an edit.
    copies: int
    is_item: bool
    changes: list[ListedChange]
    similar: list[int]


class ComingAlong(TypedDict):
    """Which of a row's other suggestions share the card of its likeliest one."""

    least_share: float  # Of that one's probability.
    least_probability: float
    most: int


class NewTags(TypedDict):
    """Which tags the data can take beside its own."""

    refusal: str | None  # Why it takes none.
    signs: str  # Those that a tag can't hold.


class Report(TypedDict):
    """What the scripts of the offline report read."""

    source: str  # Names the data in the browser's storage.
    sketch: list[str]  # Tells this data from other data of the same name.
    is_sample: bool
    has_ids: bool
    download_name: str
    rows: list[ReportRow]
    excerpts: dict[int, BriefRow]  # Of the similar rows.
    pictures: dict[int, str]  # As data URLs, by row.
    carried: list[dict[str, Any]]  # The line of every decision that the audit was given.
    format: str  # The cell `format` of a line in the download,
    label_checksums: dict[str, str]  # to which that of its label is added.
    coming_along: ComingAlong
    new_tags: NewTags


class Duplicates(NamedTuple):
    rows: list[int]
    text: str
    variants: list[tuple[list[str], list[str]]]  # Tags, and the ids of the rows that have them.
    other_rows: int  # Those with yet other tags.


class Overview(NamedTuple):
    suggested: Mapping[tuple[str, str], int]  # The undecided suggestions, by label and kind.
    expected: Mapping[tuple[str, str], float]  # The sum of their probabilities.
    confirmed: Mapping[str, int]  # The "wrong" and the "missing" tags that were found so far.
    settled: Mapping[tuple[str, str], float]  # The decided cells' part, by label and kind.
    duplicates: list[Duplicates]
    duplicate_groups: int  # How many there are, shown or not.


class Holdings(NamedTuple):
    """What of the data an offline report holds."""

    columns: list[str]
    columns_left_out: list[str]
    rows: int  # Those with a card.
    other_rows: int  # Those that are only quoted, as similar rows or as duplicates.


class Content(NamedTuple):
    """An offline report."""

    labels: list[str]
    definitions: Mapping[str, str]
    overview: Overview
    report: Report
    left_out: int  # The undecided suggestions for which the page has no room.
    likeliest_left_out: float
    holdings: Holdings


def script_json(value: Any) -> str:
    """JSON that can't end the script element that holds it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
