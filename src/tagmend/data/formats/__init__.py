"""One module a file format, each with its reader beside its writer."""

from pathlib import Path

from tagmend.data.formats.delimited import read_delimited
from tagmend.data.formats.json_lines import read_json_lines
from tagmend.data.formats.table import Table
from tagmend.data.formats.text_file import format_suffix, read_text_file
from tagmend.errors import InputError

FORMAT_OF_SUFFIX = {
    ".csv": "CSV",
    ".tsv": "TSV",
    ".tab": "TSV",
    ".jsonl": "JSON Lines",
    ".ndjson": "JSON Lines",
    ".json": "JSON Lines",
}


def read_table(path: Path, *, delimiter: str | None = None, encoding: str | None = None) -> Table:
    file = read_text_file(path, encoding)
    named_json = FORMAT_OF_SUFFIX.get(format_suffix(path)) == "JSON Lines"
    if not named_json and not file.text.lstrip().startswith('{"'):
        return read_delimited(file, delimiter)
    if delimiter is not None:
        raise InputError(f"{path} is JSON Lines, which has no delimiter. Leave --delimiter out.")
    return read_json_lines(file)
