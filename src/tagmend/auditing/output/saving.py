"""Writes an audit's folder, without losing what a person has typed into it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tagmend import storage
from tagmend.auditing.output.page_content import page_content
from tagmend.auditing.output.suggestions import Suggestions
from tagmend.curating import advice
from tagmend.curating.scope import Scope
from tagmend.data.access import access_of
from tagmend.data.dataset import Dataset
from tagmend.decisions.table import csv_chunks, holds_typing
from tagmend.errors import warn
from tagmend.report.content import Holdings
from tagmend.report.rendering import page_html
from tagmend.sources.source import source_of
from tagmend.storage.names import free_names

SUGGESTIONS_FILE = "suggestions.csv"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
RULES_FILE = "rules.txt"
REVIEW_FILE = "review.csv"
REVIEW_PAGE = "review.html"


def save_audit(
    folder: Path,
    scope: Scope,
    summary: dict[str, Any],
    suggestions: Suggestions,
    sample: Suggestions | None,
    show: str | Sequence[str] | None = None,
) -> dict[Path, Holdings]:
    """Returns what of the data each page holds."""
    lists = {(SUGGESTIONS_FILE, REPORT_FILE): suggestions}
    if sample is not None:
        lists[REVIEW_FILE, REVIEW_PAGE] = sample
    as_json = json.dumps(summary, indent=2, ensure_ascii=False)
    contents: dict[Path, bytes | Iterable[bytes]] = {}
    contents[folder / SUMMARY_FILE] = f"{as_json}\n".encode()
    if not advice.is_users_own(folder / RULES_FILE, scope.rules):
        contents[folder / RULES_FILE] = advice.rules_file(summary["rules"], summary["lookalikes"])
    holdings = {}
    for (table, page), listed in lists.items():
        contents[folder / table] = csv_chunks(listed.whole)
        content = page_content(scope.whole, listed, is_sample=listed is sample, show=show)
        holdings[folder / page] = content.holdings
        contents[folder / page] = page_html(summary, content)
    write_lists(folder, [name for name, _ in lists], contents, access_of(scope.whole))
    return holdings


def write_lists(
    folder: Path,
    lists: list[str],
    contents: Mapping[Path, bytes | Iterable[bytes]],
    access: storage.Access,
) -> None:
    """Writes all `contents`. Each of the `lists` that a person has typed into is kept as a copy."""
    edited = [folder / name for name in lists if holds_typing(folder / name)]
    copies = dict(zip(edited, free_names(folder, "decisions", ".csv"), strict=False))
    kept = {copy: earlier.read_bytes() for earlier, copy in copies.items()}
    storage.write_files({**kept, **contents}, access)
    for earlier, copy in copies.items():
        warn(f"The earlier {earlier} may hold decisions or notes, and is kept as {copy}.")


def check_audit_folder(folder: Path, data: Dataset) -> None:
    for name in (SUGGESTIONS_FILE, SUMMARY_FILE, REPORT_FILE, RULES_FILE, REVIEW_FILE, REVIEW_PAGE):
        check_target(folder / name, data)


def check_target(path: Path, data: Dataset) -> None:
    source = source_of(data)
    storage.check_file_target(path, *(source.paths() if source else []))
