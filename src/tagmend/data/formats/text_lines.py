"""One text a line, alone or beside a file with each line's tags."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tagmend.data.formats.file import without_compression
from tagmend.data.formats.headerless import space_unless_listed
from tagmend.data.formats.table import Cell, Changes, TextTable
from tagmend.data.formats.text_file import TextFile, read_text_file
from tagmend.errors import InputError
from tagmend.wording import counted

# How the name of a file of texts turns into that of its tags.
_RENAMINGS = ((r"raw_text", "label"), (r"(?<![a-z])text", "label"), (r"(?<![a-z])src\b", "tgt"))


@dataclass
class TextLinesTable(TextTable):
    """The spans are those of the file of tags, which is the one that changes."""

    tag_file: TextFile | None = None

    def rewritten(self, changes: Changes, new_column: str | None = None) -> bytes:
        assert self.tag_file is not None  # Only then is there a column that can be written.
        edits = {self.spans[row]: self._patched("", cells) for row, cells in changes.items()}
        last = self.spans[-1]
        if edits.get(last) == "" and last[1] == len(self.tag_file.text):
            edits[last] = "\n"  # An empty last line counts only if it is ended.
        return self.tag_file.edited(edits)

    def _patched(self, record: str, cells: Mapping[str, Cell]) -> str:
        return cells["labels"]

    def files(self, out: Path, content: bytes) -> dict[Path, bytes]:
        return {out: self.file.edited({}), _names_of_tag_file(out)[0]: content}

    def paths(self) -> list[Path]:
        return [file.path for file in (self.file, self.tag_file) if file]


def tag_file_beside(path: Path) -> Path | None:
    return next(filter(Path.is_file, _names_of_tag_file(path)), None)


def read_text_lines(file: TextFile, tag_path: Path | None, encoding: str | None) -> TextLinesTable:
    table = TextLinesTable(file, "one text a line", has_room=False)
    table.roles.writable = ["labels"]
    texts = [file.text[slice(*span)] for span in file.line_spans()]
    table.columns["text"] = texts
    if tag_path is not None:
        table.tag_file = read_text_file(tag_path, encoding)
        table.spans = list(table.tag_file.line_spans())
        tags = table.columns["labels"] = [table.tag_file.text[slice(*s)] for s in table.spans]
        n_rows = min(len(texts), len(tags))
        if "".join(texts[n_rows:] + tags[n_rows:]).strip():
            raise InputError(
                f"{file.path} has {counted(len(texts), 'line')} and {tag_path} has {len(tags):,}. "
                "Each text needs one line of tags, which may be empty."
            )
        del texts[n_rows:], tags[n_rows:], table.spans[n_rows:]
        table.roles.separator = space_unless_listed(tags)
        table.notes.append(f"The tags are from {tag_path}, line by line.")
    table.lines = list(range(1, len(texts) + 1))
    return table


def _names_of_tag_file(path: Path) -> list[Path]:
    names = [re.sub(old, new, path.name, count=1) for old, new in _RENAMINGS]
    stem = Path(without_compression(path)).stem
    names.append(f"{stem}.labels{path.name.removeprefix(stem)}")
    return [path.with_name(name) for name in names if name != path.name]
