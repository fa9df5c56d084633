"""The columns that lists of suggestions and decisions files share, and their form as CSV."""

import codecs
import io
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from urllib.parse import parse_qs, urlencode

import polars as pl

from tagmend.data.dataset import Dataset, reading_of
from tagmend.data.features import caption_of
from tagmend.data.reading_record import ReadingRecord
from tagmend.decisions.facts import VERSION, Fact
from tagmend.decisions.keys import line_keys
from tagmend.storage.spreadsheets import guarded

FORMAT = "tagmend-{}"
COLUMNS = {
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
    "copies": pl.Int64,
    "reviewer": pl.String,
    "format": pl.String,
    "auto": pl.Boolean,
}
_COLUMNS_OF_VERSION_2 = [name for name in COLUMNS if name != "auto"]
_USERS_TEXTS = ("id", "label", "tags", "text", "reviewer")
_CHECKED = [name for name, kind in COLUMNS.items() if kind == pl.String and name != "format"]
_TEXT_LENGTH = 2000
_LINES_AT_ONCE = 20_000
_COLUMN_LISTS = ("labels", "text")
_MOST_CHARACTERS_OF_NAMES = 300  # Hundreds of label columns would dwarf the rest of every line.


def present_tags(data: Dataset, rows: Sequence[int]) -> list[str]:
    tags = data.Y[rows].sorted_indices()
    names = list(map(data.label_names.__getitem__, tags.indices.tolist()))
    return ["; ".join(names[start:end]) for start, end in pairwise(tags.indptr.tolist())]


def row_details(data: Dataset, rows: list[int]) -> pl.DataFrame:
    texts = data.X
    details = {
        "id": [data.ids[row] for row in rows],
        "tags": present_tags(data, rows),
        "text": [_cut(caption_of(texts[row])) if isinstance(texts, list) else "" for row in rows],
        "key": line_keys(data, rows),
    }
    return pl.DataFrame(details, schema=dict.fromkeys(details, pl.String))


def format_cell(data: Dataset) -> str:
    """What the lines about `data` hold under `format`: the version, and how the data was read.

    Each line has it, so that it outlasts any sorting and choosing of lines.
    """
    record = reading_of(data).to_json()
    for name in _COLUMN_LISTS:
        if len(",".join(record.get(name, []))) > _MOST_CHARACTERS_OF_NAMES:
            del record[name]
    return f"{FORMAT.format(VERSION)} {urlencode(record, doseq=True)}".rstrip()


def reading_in(cell: str, origin: object) -> ReadingRecord:
    """The record that `format_cell` has put into a cell. Versions 1 and 2 have an empty one."""
    _, _, query = cell.partition(" ")
    lists = parse_qs(query.strip(), keep_blank_values=True)
    values = {name: one if name in _COLUMN_LISTS else one[0] for name, one in lists.items()}
    return ReadingRecord.from_json(values, origin)


def list_table(data: Dataset, lines: pl.DataFrame) -> pl.DataFrame:
    """Lines about `data` with all the columns of a list. Without `auto`, none is allowed."""
    defaults = {"decision": "", "reason": "", "copies": None, "reviewer": "", "auto": False}
    defaults["format"] = format_cell(data)
    lacking = {name: pl.lit(value) for name, value in defaults.items() if name not in lines}
    table = lines.with_columns(**lacking)
    return table.select(pl.col(name).cast(kind) for name, kind in COLUMNS.items())


def answers_table(
    data: Dataset, facts: Iterable[Fact], probabilities: Sequence[float] = ()
) -> pl.DataFrame:
    """A decided line for each fact about `data`. `to_csv` makes a decisions file of it."""
    facts = list(facts)
    given = ("row", "id", "label", "action", "decision", "tags", "text", "key", "reviewer")
    columns = {name: [getattr(fact, name) for fact in facts] for name in given}
    columns["probability"] = list(probabilities) or [float(fact.accepted) for fact in facts]
    current = format_cell(data)
    # An older answer may say less than a new one, so it must not pass for one.
    versions = (fact.version for fact in facts)
    columns["format"] = [current if n == VERSION else FORMAT.format(n) for n in versions]
    return list_table(data, pl.DataFrame(columns, {name: COLUMNS[name] for name in columns}))


def to_csv(table: pl.DataFrame) -> bytes:
    return b"".join(csv_chunks(table))


def csv_chunks(table: pl.DataFrame) -> Iterator[bytes]:
    """With the byte order mark that tells a spreadsheet that the file is UTF-8."""
    yield codecs.BOM_UTF8 + table.clear().write_csv().encode()
    for lines in table.iter_slices(_LINES_AT_ONCE):
        written = lines.with_columns(
            _guarded(lines[name]) for name in _USERS_TEXTS if name in lines
        )
        if "format" in lines:
            # Checksums show later whether a spreadsheet altered the label, or a person the line.
            checksums = {label: label_checksum(label) for label in lines["label"].unique()}
            labels = lines["label"].replace(checksums)
            parts = pl.col("format").str.splitn(" ", 2).struct
            stamp = pl.concat_str(parts[0], labels, _line_checksums(written), separator="-")
            cell = pl.concat_str(stamp, parts[1], separator=" ", ignore_nulls=True)
            written = written.with_columns(format=cell)
        chunk = io.BytesIO()
        written = written.with_columns(pl.col(pl.String).replace("", None))
        written.write_csv(chunk, include_header=False, float_precision=4)
        yield chunk.getvalue()


def _guarded(cells: pl.Series) -> pl.Series:
    """Only the few texts that don't start with a letter or a digit need a look."""
    texts = cells.cast(pl.String).clone()
    places = texts.str.contains(r"^\W").arg_true()
    return texts.scatter(places, pl.Series(list(map(guarded, texts[places])), dtype=pl.String))


def label_checksum(label: str) -> str:
    return f"{zlib.crc32(label.encode()) >> 8:06x}"


def holds_typing(path: Path) -> bool:
    """Whether a list may hold a decision, a note or anything else that an audit didn't write."""
    if not path.exists():
        return False
    try:
        table = pl.read_csv(io.BytesIO(path.read_bytes()), infer_schema=False)
        if table.columns not in (list(COLUMNS), _COLUMNS_OF_VERSION_2):
            return True
        table = table.cast({name: COLUMNS[name] for name in _COLUMNS_OF_VERSION_2})
    except (pl.exceptions.PolarsError, OSError):
        return True
    checksums = table["format"].str.extract("^[^ ]*-([0-9a-f]{8})").fill_null("")
    as_written = checksums == _line_checksums(table)
    return not as_written.all() or table["decision"].null_count() < len(table)


def was_retyped(cells: Mapping[str, str], checksum: str) -> bool:
    """Whether a line's checksum shows that it was written with another decision."""
    for decision in {"", "accept", "reject"} - {cells["decision"]}:
        texts = (decision if name == "decision" else cells.get(name, "") for name in _CHECKED)
        line = ",".join(texts) + cells.get("auto", "").casefold().replace("false", "")
        if _checksum(line.encode(errors="replace")) == checksum:
            return True
    return False


def _checksum(line: bytes) -> str:
    return f"{zlib.crc32(line):08x}"


def _line_checksums(table: pl.DataFrame) -> pl.Series:
    """`auto` counts unless it is false, so that a line of version 2 keeps its checksum."""
    cells = pl.concat_str(pl.col(_CHECKED).fill_null(""), separator=",")
    if "auto" in table:
        cells += pl.col("auto").cast(pl.String).fill_null("").replace("false", "")
    checksums = map(_checksum, table.select(cells.cast(pl.Binary)).to_series())
    return pl.Series(list(checksums), dtype=pl.String)


def _cut(text: str) -> str:
    cut = text if len(text) <= _TEXT_LENGTH else text[:_TEXT_LENGTH] + " [...]"
    return cut.encode(errors="replace").decode()
