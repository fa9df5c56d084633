"""Chooses the rows and suggestions that fit into the offline report, as plain data."""

import hashlib
import heapq
import re
import string
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import polars as pl

from tagmend.auditing.duplicates import conflicting_duplicates
from tagmend.auditing.output.cards import COMING_ALONG, ChangeViews, RowViews
from tagmend.auditing.output.suggestions import Suggestions
from tagmend.data.dataset import Dataset, defined_labels, positions_of
from tagmend.decisions.keys import has_ids, row_keys
from tagmend.decisions.table import format_cell, label_checksum
from tagmend.report.content import (
    BriefRow,
    Content,
    Duplicates,
    Holdings,
    ListedChange,
    NewTags,
    Overview,
    ReportRow,
    script_json,
)
from tagmend.report.thumbnails import inline_pictures
from tagmend.sources.source import excerpt_of, source_of
from tagmend.sources.tags.base import Tags

_MAX_SUGGESTIONS = 10_000
_MAX_BYTES = 8_000_000
_MAX_ROWS_WITH_PICTURES = 400
_MAX_DUPLICATES = 30
_MAX_VARIANTS = 5
_TEXT_LENGTH = 300
_SKETCH_SIZE = 64
_CARRIED_COLUMNS = (
    *("row", "id", "label", "action", "probability", "auto"),
    *("decision", "tags", "key", "reviewer", "format"),
)


def page_content(
    data: Dataset,
    suggestions: Suggestions,
    *,
    is_sample: bool = False,
    show: str | Sequence[str] | None = None,
) -> Content:
    views = RowViews(data, show)
    table = suggestions.table
    carried = suggestions.whole.filter(pl.col("decision") != "").select(_CARRIED_COLUMNS)
    # A sample is only fair if all of it is decided.
    most_rows = _MAX_ROWS_WITH_PICTURES if views.pictures and not is_sample else len(data)
    rows, excerpts = _rows_that_fit(views, suggestions, most_rows)
    undecided = table.with_row_index().filter(decision="")
    decided = table.filter(pl.col("decision") != "")
    overview = overview_of(views, undecided["label", "action", "probability"].rows(), decided)
    quoted = {*excerpts, *(row for group in overview.duplicates for row in group.rows)}
    holdings = _holdings(views, {row["row"] for row in rows}, quoted)
    if excerpt_of(data) is not None:  # The page's download must have the positions in the file.
        excerpts = {int(positions_of(data, row)): one for row, one in excerpts.items()}
        for one in (*rows, *excerpts.values()):
            one["row"] = int(positions_of(data, one["row"]))
        for row in rows:
            row["similar"] = positions_of(data, row["similar"]).tolist()
    lines = carried.to_dicts()
    if holdings.columns_left_out:
        for row in rows:
            row["key"] = _without_other_columns(row["key"])
        for line in lines:
            line["key"] = _without_other_columns(line["key"])
    shown = [change["rank"] for row in rows for change in row["changes"]]
    left_out = undecided.filter(~pl.col("index").is_in(shown))["probability"].to_numpy()
    return Content(
        labels=data.label_names,
        definitions=defined_labels(data),
        overview=overview,
        report={
            "source": _source_name(data),
            "sketch": _sketch(data),
            "is_sample": is_sample,
            "has_ids": has_ids(data),
            "download_name": "sample-decisions.csv" if is_sample else "decisions.csv",
            "rows": rows,
            "excerpts": excerpts,
            "pictures": inline_pictures(views.pictures, [row["row"] for row in rows], excerpts),
            "carried": lines,
            "format": format_cell(data),
            "label_checksums": {label: label_checksum(label) for label in data.label_names},
            "coming_along": COMING_ALONG,
            "new_tags": _new_tags(data),
        },
        left_out=len(left_out),
        likeliest_left_out=float(left_out.max(initial=0)),
        holdings=holdings,
    )


def overview_of(
    views: RowViews, undecided: list[tuple[str, str, float]], decided: pl.DataFrame
) -> Overview:
    """`undecided` has each suggestion's label, action and probability.

    `decided` has the lines of the decided cells, whose probability is their part in the estimates.
    """
    groups = conflicting_duplicates(views.data)
    kinds = {"remove": "wrong", "add": "missing"}
    parts = decided.group_by("label", "action").agg(pl.col("probability").sum())
    expected: defaultdict[tuple[str, str], float] = defaultdict(float)
    for label, action, probability in undecided:
        expected[label, kinds[action]] += probability
    return Overview(
        suggested=Counter((label, kinds[action]) for label, action, _ in undecided),
        expected=expected,
        confirmed={
            kind: len(decided.filter(action=a, decision="accept")) for a, kind in kinds.items()
        },
        settled={(label, kinds[action]): part for label, action, part in parts.iter_rows()},
        duplicates=[_duplicates(views, rows) for rows in groups[:_MAX_DUPLICATES]],
        duplicate_groups=len(groups),
    )


def _rows_that_fit(
    views: RowViews, suggestions: Suggestions, most_rows: int
) -> tuple[list[ReportRow], dict[int, BriefRow]]:
    """The undecided lines in their order, and then the decided ones, while there is room."""
    changes = ChangeViews(suggestions)
    size = 0
    rows: dict[int, ReportRow] = {}
    excerpts: dict[int, BriefRow] = {}
    lines = suggestions.table.with_row_index().sort(pl.col("decision") != "", maintain_order=True)
    lines = lines["index", "row", "key", "text", "auto"].head(_MAX_SUGGESTIONS)
    lines = lines.with_columns(row=suggestions.rows[lines["index"]])
    for line, row, key, text, auto in lines.iter_rows():
        if size >= _MAX_BYTES or (len(rows) == most_rows and row not in rows):
            break
        change: ListedChange = {**changes.of(line), "rank": line, "auto": auto}
        added: list[Any] = [change]
        if row not in rows:
            similar = views.distinct(suggestions.reasons[line].similar)
            new = {other: views.excerpt(other, {}) for other in similar if other not in excerpts}
            whole = views.whole(row, {}, [change])
            rows[row] = {
                **whole,
                "key": key,
                "text": text[:_TEXT_LENGTH],
                "copies": key.count(" "),
                "is_item": bool(suggestions.votes),
                "similar": similar,
                "changes": [],
            }
            excerpts |= new
            added += [rows[row], new]
        size += len(script_json(added).encode(errors="replace"))
        rows[row]["changes"].append(change)
        if key.count(" ") > rows[row]["copies"]:  # A line leaves out the copies that are decided.
            rows[row]["key"] = key
            rows[row]["copies"] = key.count(" ")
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


def _without_other_columns(key: str) -> str:
    """The key of a duplicate ends in a hash of its other columns, which could confirm a guess.

    Without that, `fix` tells the duplicates apart by their positions and their tags.
    """
    return re.sub(r"(k[0-9a-f]{16})-[0-9a-f]{6}(-[0-9]+)?", r"\1-x", key)


def _sketch(data: Dataset) -> list[str]:
    """The smallest of the rows' hashes, most of which outlast an edit of the data."""
    return heapq.nsmallest(_SKETCH_SIZE, set(row_keys(data, range(len(data)))))


def _new_tags(data: Dataset) -> NewTags:
    """Asks the file's own writer, so that the page refuses what `fix` would."""
    source = source_of(data)
    if source is None or source.tags is None:
        return NewTags(refusal=None, signs="")
    tags = source.tags
    if _why_not(tags, "newtag") is None:
        signs = [sign for sign in f"{string.punctuation} " if _why_not(tags, f"new{sign}tag")]
    elif (refusal := _why_not(tags, "987654321")) is None:
        signs = list(f"{string.punctuation}{string.ascii_letters} ")
    else:
        return NewTags(refusal=refusal, signs="")
    return NewTags(refusal=None, signs="".join(signs))


def _why_not(tags: Tags, label: str) -> str | None:
    try:
        tags.with_label(label)
    except ValueError as remedy:
        return str(remedy)
    return None
