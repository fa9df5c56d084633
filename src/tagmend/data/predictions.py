"""The files of predicted tags and of their probabilities."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from tagmend import storage
from tagmend.arrays import Array
from tagmend.data.formats import FORMAT_OF_SUFFIX
from tagmend.data.formats.file import format_suffix
from tagmend.data.tag_cells import safe_separator
from tagmend.errors import InputError

_PLACES = 6


def check_predictions_target(path: Path, *inputs: Path) -> None:
    storage.check_file_target(path, *inputs)
    if FORMAT_OF_SUFFIX.get(format_suffix(path)) not in ("CSV", "TSV", "JSON Lines"):
        raise InputError(f"{path}: end the name with .csv, .tsv or .jsonl, to choose the format.")


def predictions_file(
    path: Path, ids: Sequence[str], tags: Sequence[list[str]], label_names: Sequence[str]
) -> bytes:
    if _is_json(path):
        return _json_lines(ids, "tags", tags)
    separator = safe_separator(label_names)
    return _delimited(path, ids, ["tags"], ([separator.join(names)] for names in tags))


def probabilities_file(
    path: Path, ids: Sequence[str], probabilities: Array, label_names: Sequence[str]
) -> bytes:
    rows = (row.round(_PLACES).tolist() for row in probabilities)
    if _is_json(path):
        named = (dict(zip(label_names, row, strict=True)) for row in rows)
        return _json_lines(ids, "probabilities", named)
    return _delimited(path, ids, label_names, rows)


def _is_json(path: Path) -> bool:
    return FORMAT_OF_SUFFIX[format_suffix(path)] == "JSON Lines"


def _json_lines(ids: Sequence[str], key: str, values: Iterable[Any]) -> bytes:
    records = ({"row": row, "id": ids[row], key: value} for row, value in enumerate(values))
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def _delimited(
    path: Path, ids: Sequence[str], header: Sequence[str], rows: Iterable[list[Any]]
) -> bytes:
    text, is_tsv = io.StringIO(), FORMAT_OF_SUFFIX[format_suffix(path)] == "TSV"
    writer = csv.writer(text, delimiter="\t" if is_tsv else ",", lineterminator="\n")
    writer.writerow(("row", "id", *header))
    writer.writerows((row, ids[row], *cells) for row, cells in enumerate(rows))
    return text.getvalue().encode()
