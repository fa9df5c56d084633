"""What the page shows beyond the summary."""

import json
from typing import Any, NamedTuple, TypedDict


class Review(TypedDict):
    """What the page's scripts read. Labels are given by their position in `labels`.

    An entry of `carried` has `row`, `key`, `id`, `tags` and `changes`, each of which has `label`,
    `action`, `probability` and `decision`. An entry of `rows` also has `text` and `similar` (row
    numbers), and its changes have `towards`, `away` and `votes` (with the tag, and in all).
    """

    fingerprint: str  # The same in every report on the same data.
    labels: list[str]
    usual: dict[int, tuple[str, ...]]  # The terms that speak most for a label.
    rows: list[dict[str, Any]]
    excerpts: dict[int, dict[str, Any]]  # The `id`, `tags` and `text` of the similar rows.
    carried: list[dict[str, Any]]  # Earlier decisions that aren't shown, but are downloaded.


class Duplicates(NamedTuple):
    text: str
    variants: list[tuple[list[str], list[str]]]  # Tags, and the ids of the rows that have them.
    other_rows: int  # Those with yet other tags.


class Content(NamedTuple):
    review: Review
    suggestions: int  # How many the audit made, shown or not.
    duplicates: list[Duplicates]
    duplicate_groups: int  # How many there are, shown or not.


def script_json(value: Any) -> str:
    """JSON that can't end the script element that holds it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
