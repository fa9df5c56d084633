"""The table of suggestions, and its form as a CSV file."""

from typing import NamedTuple

import numpy as np
import polars as pl

from tagmend.arrays import Array, row_entries
from tagmend.auditing.keys import row_keys
from tagmend.curating.scope import Scope
from tagmend.curating.settling import AUTO_ABOVE
from tagmend.data.dataset import Dataset
from tagmend.methods.findings import Findings
from tagmend.methods.reasons import Reason

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
SCHEMA = {
    "row": pl.Int64,
    "id": pl.String,
    "label": pl.String,
    "action": pl.String,
    "probability": pl.Float64,
    "decision": pl.String,
    "tags": pl.String,
    "reason": pl.String,
    "text": pl.String,
    "key": pl.String,
}
_LISTED_FROM = 0.2
_FEWEST_UNSURE = 100
_TEXT_LENGTH = 2000


class Suggestions(NamedTuple):
    table: pl.DataFrame
    reasons: list[Reason]  # One for each line of the table.


def likeliest(findings: Findings, min_probability: float | None) -> Array:
    """Positions of the suspects to list, likeliest error first. Verified cells stay listed."""
    order = np.argsort(-findings.probabilities, kind="stable")
    probabilities, decided = findings.probabilities[order], findings.suspects.answered[order]
    stored = findings.scored[order]
    if min_probability is not None:
        return order[stored & (probabilities >= min_probability)]
    unsure = np.cumsum((probabilities <= AUTO_ABOVE) & ~decided & stored)
    return order[stored & ((probabilities >= _LISTED_FROM) | (unsure <= _FEWEST_UNSURE) | decided)]


def list_suggestions(scope: Scope, findings: Findings, chosen: Array) -> Suggestions:
    """A line for each of the `chosen` suspects."""
    suspects, probabilities = findings.suspects, findings.probabilities[chosen]
    rows, labels, decided = (
        suspects.rows[chosen],
        suspects.labels[chosen],
        suspects.answered[chosen],
    )
    decisions = np.where(decided, np.where(probabilities > AUTO_ABOVE, "accept", "reject"), "")
    data, reasons = scope.whole, findings.reasons.in_full(rows, labels)
    by_cell = pl.DataFrame(
        {
            "row": rows,
            "label": [data.label_names[label] for label in scope.columns[labels]],
            "action": np.where(suspects.given[chosen], "remove", "add").tolist(),
            "probability": probabilities,
            "decision": decisions.tolist(),
            "reason": [reason.short() for reason in reasons],
        }
    )
    distinct, of_cell = np.unique(rows, return_inverse=True)
    by_row = row_details(data, distinct.tolist())[of_cell]
    table = by_cell.hstack(by_row).select(pl.col(name).cast(kind) for name, kind in SCHEMA.items())
    return Suggestions(table, reasons)


def present_tags(data: Dataset, row: int) -> str:
    return "; ".join(data.label_names[label] for label in sorted(row_entries(data.Y, row)))


def rounded_probability() -> pl.Expr:
    """To four places, and never across the line above which `fix --auto` applies a change."""
    probability = pl.col("probability")
    above = pl.when(probability > AUTO_ABOVE).then(probability.clip(AUTO_ABOVE + 1e-4))
    return above.otherwise(probability).round(4)


def to_csv(table: pl.DataFrame) -> bytes:
    texts = (name for name in ("id", "label", "tags", "text") if name in table)
    table = table.with_columns(map(_as_plain_text, texts))
    if "probability" in table:
        table = table.with_columns(probability=rounded_probability())
    return (
        table.with_columns(pl.col(pl.String).replace("", None))
        .write_csv(float_precision=4)
        .encode()
    )


def _as_plain_text(name: str) -> pl.Expr:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    cell = pl.col(name)
    risky = cell.str.head(1).is_in(FORMULA_STARTS)
    return pl.when(risky).then("'" + cell).otherwise(cell).alias(name)


def row_details(data: Dataset, rows: list[int]) -> pl.DataFrame:
    texts = data.X
    details = {
        "id": [data.ids[row] for row in rows],
        "tags": [present_tags(data, row) for row in rows],
        "text": [_cut(texts[row]) if isinstance(texts, list) else "" for row in rows],
        "key": row_keys(data, rows),
    }
    return pl.DataFrame(details, schema=dict.fromkeys(details, pl.String))


def _cut(text: str) -> str:
    cut = text if len(text) <= _TEXT_LENGTH else text[:_TEXT_LENGTH] + " [...]"
    return cut.encode(errors="replace").decode()
