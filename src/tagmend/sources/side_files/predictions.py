"""The files of predicted tags and of their probabilities."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tagmend import storage
from tagmend.arrays import Array
from tagmend.data.tag_cells import safe_separator
from tagmend.errors import InputError
from tagmend.sources.formats.file import FORMAT_OF_SUFFIX, format_suffix
from tagmend.storage.spreadsheets import guarded

_PLACES = 6


def check_predictions_target(path: Path, *inputs: Path) -> None:
    storage.check_file_target(path, *inputs)
    if FORMAT_OF_SUFFIX.get(format_suffix(path)) not in ("CSV", "TSV", "JSON Lines"):
        raise InputError(f"{path}: end the name with .csv, .tsv or .jsonl, to choose the format.")


def predicted_lines(
    path: Path,
    rows: range,
    ids: Sequence[str],
    tags: Sequence[list[str]],
    names: Sequence[str],
    reasons: Sequence[dict[str, str]] | None = None,
) -> bytes:
    """The part of the file `path` for these rows. The header comes with row 0."""
    if _is_json(path):
        fields = {"tags": tags} if reasons is None else {"tags": tags, "reasons": reasons}
        return _json_lines(rows, ids, fields)
    separator = safe_separator(names)
    cells = [[guarded(separator.join(row))] for row in tags]
    if reasons is None:
        return _delimited(path, rows, ids, ["tags"], cells)
    for row, own in zip(cells, reasons, strict=True):
        row.append(guarded(" | ".join(f"{tag} ({reason})" for tag, reason in own.items())))
    return _delimited(path, rows, ids, ["tags", "reasons"], cells)


def probability_lines(
    path: Path, rows: range, ids: Sequence[str], probabilities: Array, names: Sequence[str]
) -> bytes:
    """As `predicted_lines`."""
    values = (row.tolist() for row in probabilities.round(_PLACES))
    if _is_json(path):
        named = (dict(zip(names, row, strict=True)) for row in values)
        return _json_lines(rows, ids, {"probabilities": named})
    return _delimited(path, rows, ids, names, values)


def _is_json(path: Path) -> bool:
    return FORMAT_OF_SUFFIX[format_suffix(path)] == "JSON Lines"


def _json_lines(rows: range, ids: Sequence[str], fields: Mapping[str, Iterable[Any]]) -> bytes:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    keys = ["row", "id", *fields]
    entries = zip(rows, ids, *fields.values(), strict=True)
    return "".join(encode(dict(zip(keys, entry, strict=True))) + "\n" for entry in entries).encode()


def _delimited(
    path: Path, rows: range, ids: Sequence[str], header: Sequence[str], cells: Iterable[list[Any]]
) -> bytes:
    text, is_tsv = io.StringIO(), FORMAT_OF_SUFFIX[format_suffix(path)] == "TSV"
    writer = csv.writer(text, delimiter="\t" if is_tsv else ",", lineterminator="\n")
    if rows.start == 0:
        writer.writerow(("row", "id", *map(guarded, header)))
    writer.writerows(
        (row, guarded(name), *own) for row, name, own in zip(rows, ids, cells, strict=True)
    )
    return text.getvalue().encode()
