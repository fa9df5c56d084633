"""The file of predicted tags."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path

from tagmend import storage
from tagmend.data.formats import FORMAT_OF_SUFFIX
from tagmend.data.formats.file import format_suffix
from tagmend.data.tag_cells import safe_separator
from tagmend.errors import InputError


def check_predictions_target(path: Path, *inputs: Path) -> None:
    storage.check_file_target(path, *inputs)
    if FORMAT_OF_SUFFIX.get(format_suffix(path)) not in ("CSV", "TSV", "JSON Lines"):
        raise InputError(f"{path}: end the name with .csv, .tsv or .jsonl, to choose the format.")


def write_predictions(
    path: Path, ids: Sequence[str], tags: Sequence[list[str]], label_names: Sequence[str]
) -> None:
    kind, text = FORMAT_OF_SUFFIX[format_suffix(path)], io.StringIO()
    rows = zip(range(len(ids)), ids, tags, strict=True)
    if kind == "JSON Lines":
        for row, row_id, names in rows:
            record = {"row": row, "id": row_id, "tags": names}
            print(json.dumps(record, ensure_ascii=False), file=text)
    else:
        separator = safe_separator(label_names)
        writer = csv.writer(text, delimiter="\t" if kind == "TSV" else ",", lineterminator="\n")
        writer.writerow(("row", "id", "tags"))
        writer.writerows((row, row_id, separator.join(names)) for row, row_id, names in rows)
    storage.write_file(path, text.getvalue().encode())
