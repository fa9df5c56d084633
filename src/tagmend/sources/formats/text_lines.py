"""One text a line, alone or beside a file with each line's tags."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from tagmend.errors import InputError
from tagmend.sources.formats.file import without_compression
from tagmend.sources.formats.headerless import space_unless_listed
from tagmend.sources.formats.places import Span
from tagmend.sources.formats.table import Cell, Changes, Rewritten, TextTable
from tagmend.sources.formats.text_file import Line, TextFile
from tagmend.wording import counted

# How the name of a file of texts turns into that of its tags.
_RENAMINGS = ((r"raw_text", "label"), (r"(?<![a-z])text", "label"), (r"(?<![a-z])src\b", "tgt"))


@dataclass
class TextLinesTable(TextTable):
    """The spans are those of the file of tags, which is the one that changes."""

    tag_file: TextFile | None = None

    def rewritten(self, changes: Changes, new_column: str | None = None) -> Rewritten:
        assert self.tag_file is not None  # Only then is there a column that can be written.
        edits = {self.spans[row]: self._patched("", cells) for row, cells in changes.items()}
        last = self.spans[-1]
        if edits.get(last) == "" and last[1] == len(self.tag_file.text):
            edits[last] = "\n"  # An empty last line counts only if it is ended.
        return {self.tag_file.path: [self.tag_file.edited(edits)]}

    def _patched(self, record: str, cells: Mapping[str, Cell]) -> str:
        return cells["labels"]

    def copies(self, out: Path) -> dict[Path, Path]:
        assert self.tag_file is not None
        return {self.file.path: out, self.tag_file.path: _names_of_tag_file(out)[0]}

    def as_read(self) -> dict[Path, bytes]:
        return {file.path: file.stored for file in (self.file, self.tag_file) if file}

    def paths(self) -> list[Path]:
        return [file.path for file in (self.file, self.tag_file) if file]


def tag_file_beside(path: Path) -> Path | None:
    return next(filter(Path.is_file, _names_of_tag_file(path)), None)


def read_text_lines(
    file: TextFile, tag_path: Path | None, encoding: str | None
) -> Iterable[TextLinesTable]:
    tag_file = file.opened_alike(tag_path, encoding) if tag_path else None

    def read() -> Iterator[TextLinesTable]:
        for rows in file.pieces(_rows(file, tag_file)):
            table = TextLinesTable(file, "one text a line", has_room=False, tag_file=tag_file)
            table.roles.writable = ["labels"]
            texts, tags = table.columns.setdefault("text", []), []
            for (text, tag_line), number, _ in rows:
                texts.append(text)
                table.lines.append(number)
                if tag_line:
                    tags.append(tag_line[0])
                    table.spans.append(tag_line[2])
            if tag_file:
                table.columns["labels"], table.roles.separator = tags, space_unless_listed(tags)
                table.notes.append(f"The tags are from {tag_path}, line by line.")
            yield table

    return file.tables(read)


def _rows(
    file: TextFile, tag_file: TextFile | None
) -> Iterator[tuple[tuple[str, Line | None], int, Span]]:
    """Each text with its line of tags. Blank lines at the end of either file don't count."""
    for line, tag_line in zip_longest(file.lines(), tag_file.lines() if tag_file else ()):
        if line and (tag_line or not tag_file):
            yield (line[0], tag_line), line[1], line[2]
        elif tag_file and any(each[0].strip() for each in (line, tag_line) if each):
            n_texts, n_tags = (sum(1 for _ in each.lines()) for each in (file, tag_file))
            raise InputError(
                f"{file.path} has {counted(n_texts, 'line')} and {tag_file.path} has {n_tags:,}. "
                "Each text needs one line of tags, which may be empty."
            )


def _names_of_tag_file(path: Path) -> list[Path]:
    names = [re.sub(old, new, path.name, count=1) for old, new in _RENAMINGS]
    stem = Path(without_compression(path)).stem
    names.append(f"{stem}.labels{path.name.removeprefix(stem)}")
    return [path.with_name(name) for name in names if name != path.name]
