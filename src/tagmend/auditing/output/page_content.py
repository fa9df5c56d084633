"""Chooses the rows and suggestions that fit into the offline report, as plain data."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from tagmend.auditing.duplicates import conflicting_duplicates
from tagmend.auditing.output.cards import ChangeViews, RowViews, pair_replacements
from tagmend.auditing.output.suggestions import Suggestions
from tagmend.data.dataset import Dataset, defined_labels, positions_of, rows_at
from tagmend.decisions.facts import VERSION
from tagmend.decisions.keys import has_ids
from tagmend.decisions.table import FORMAT, label_checksum, rounded_probability
from tagmend.report.content import (
    Content,
    Duplicates,
    Excerpt,
    Holdings,
    ListedChange,
    Overview,
    ReportRow,
    script_json,
)
from tagmend.report.thumbnails import inline_pictures
from tagmend.sources.source import excerpt_of, source_of

_MAX_SUGGESTIONS = 10_000
_MAX_BYTES = 8_000_000
_MAX_ROWS_WITH_PICTURES = 400
_MAX_DUPLICATES = 30
_MAX_VARIANTS = 5


def page_content(
    data: Dataset,
    suggestions: Suggestions,
    *,
    is_sample: bool = False,
    show: str | Sequence[str] | None = None,
) -> Content:
    views = RowViews(data, show)
    table = suggestions.table.with_columns(probability=rounded_probability())
    suggestions = suggestions._replace(table=table)
    carried = suggestions.whole.filter(pl.col("decision") != "").drop("reason", "text", "copies")
    # A sample is only fair if all of it is decided.
    most_rows = _MAX_ROWS_WITH_PICTURES if views.pictures and not is_sample else len(data)
    rows, excerpts = _rows_that_fit(views, suggestions, most_rows)
    undecided = table.with_row_index().filter(decision="")
    decided = table.filter(pl.col("decision") != "")
    overview = overview_of(views, undecided["label", "action"].rows(), decided)
    quoted = {*excerpts, *(row for group in overview.duplicates for row in group.rows)}
    holdings = _holdings(views, {row["row"] for row in rows}, quoted)
    if excerpt_of(data) is not None:  # The page's download must have the positions in the file.
        excerpts = {int(positions_of(data, row)): one for row, one in excerpts.items()}
        for one in (*rows, *excerpts.values()):
            one["row"] = int(positions_of(data, one["row"]))
        for row in rows:
            row["similar"] = positions_of(data, row["similar"]).tolist()
    if not is_sample:
        for row in rows:
            pair_replacements(row["changes"])
    shown = [change["rank"] for row in rows for change in row["changes"]]
    left_out = np.setdiff1d(undecided["index"], shown).astype(int)
    return Content(
        labels=data.label_names,
        definitions=defined_labels(data),
        overview=overview,
        report={
            "source": _source_name(data),
            "is_sample": is_sample,
            "has_ids": has_ids(data),
            "download_name": "sample-decisions.csv" if is_sample else "decisions.csv",
            "rows": rows,
            "excerpts": excerpts,
            "pictures": inline_pictures(views.pictures, [row["row"] for row in rows], excerpts),
            "carried": carried.to_dicts(),
            "format": FORMAT.format(VERSION),
            "label_checksums": {label: label_checksum(label) for label in data.label_names},
        },
        left_out=len(left_out),
        likeliest_left_out=float(suggestions.uncapped[left_out].max(initial=0)),
        holdings=holdings,
    )


def overview_of(
    views: RowViews, undecided: list[tuple[str, str]], decided: pl.DataFrame
) -> Overview:
    """`undecided` has each suggestion's label and action.

    `decided` has the lines of the decided cells, whose probability is their part in the estimates.
    """
    groups = conflicting_duplicates(views.data)
    kinds = {"remove": "wrong", "add": "missing"}
    parts = decided.group_by("label", "action").agg(pl.col("probability").sum())
    return Overview(
        suggested=Counter((label, kinds[action]) for label, action in undecided),
        confirmed={
            kind: len(decided.filter(action=a, decision="accept")) for a, kind in kinds.items()
        },
        settled={(label, kinds[action]): part for label, action, part in parts.iter_rows()},
        duplicates=[_duplicates(views, rows) for rows in groups[:_MAX_DUPLICATES]],
        duplicate_groups=len(groups),
    )


def _rows_that_fit(
    views: RowViews, suggestions: Suggestions, most_rows: int
) -> tuple[list[ReportRow], dict[int, Excerpt]]:
    """The undecided lines in their order, and then the decided ones, while there is room."""
    changes, size = ChangeViews(suggestions), 0
    rows: dict[int, ReportRow] = {}
    excerpts: dict[int, Excerpt] = {}
    lines = suggestions.table.with_row_index().sort(pl.col("decision") != "", maintain_order=True)
    lines = lines["index", "row", "key", "probability"].head(_MAX_SUGGESTIONS)
    lines = lines.with_columns(row=rows_at(views.data, lines["row"]))
    for line, row, key, probability in lines.iter_rows():
        if size >= _MAX_BYTES or (len(rows) == most_rows and row not in rows):
            break
        change: ListedChange = {**changes.of(line), "rank": line, "key": key, "capped": probability}
        added: list[Any] = [change]
        if row not in rows:
            similar = list(suggestions.reasons[line].similar)
            new = {other: views.excerpt(other, {}) for other in similar if other not in excerpts}
            whole = views.whole(row, {}, [change])
            rows[row] = {**whole, "key": key.split()[0], "similar": similar, "changes": []}
            excerpts |= new
            added += [rows[row], new]
        size += len(script_json(added).encode(errors="replace"))
        rows[row]["changes"].append(change)
    return list(rows.values()), excerpts


def _holdings(views: RowViews, on_cards: set[int], quoted: set[int]) -> Holdings:
    columns: list[str] = []
    left_out: list[str] = []
    if source := source_of(views.data):
        left_out = [name for name in source.unused if name not in views.further_columns]
        hidden = set(left_out)
        columns = [name for name in source.column_names() if name not in hidden]
    return Holdings(columns, left_out, len(on_cards), len(quoted - on_cards))


def _duplicates(views: RowViews, rows: list[int]) -> Duplicates:
    ids_with: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for row in rows:
        ids_with[tuple(views.tags(row))].append(views.data.ids[row])
    commonest = sorted(ids_with.items(), key=lambda variant: -len(variant[1]))[:_MAX_VARIANTS]
    first = views.excerpt(rows[0], {})
    return Duplicates(
        rows=rows,
        text=first["text"] or first.get("picture", ""),
        variants=[(list(tags), ids) for tags, ids in commonest],
        other_rows=len(rows) - sum(len(ids) for _, ids in commonest),
    )


def _source_name(data: Dataset) -> str:
    """The same after the data is edited, so that a new report finds the browser's answers."""
    source = source_of(data)
    name = str(source.path.resolve()) if source else "\n".join(data.label_names)
    return hashlib.blake2b(name.encode(errors="replace"), digest_size=8).hexdigest()
