"""A text file, held whole or left on disk, as lines and as pieces of rows."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate, count
from operator import add
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tagmend.data import limits
from tagmend.errors import InputError
from tagmend.sources.formats.encoding import decoded, find_encoding
from tagmend.sources.formats.file import File, chunks_of, file_on_disk, read_file
from tagmend.sources.formats.pieces import Item, PieceSize, Repeatable
from tagmend.sources.formats.places import Span

Line: TypeAlias = tuple[str, int, Span]  # Its text without the end, and its number from 1.
Row = TypeVar("Row", bound=tuple[Any, int, Span])

CONFLICT_MARK = "<<<<<<< "
CONFLICT = "the file has an unresolved git conflict. Resolve it first."

_BLOCK = 1 << 18
_LINE_TO_RETURN = re.compile(r"[^\r]*\r\n?|[^\r]+")
_BYTES_A_LINE = 100  # What a row takes at the least, beyond its own characters.


@dataclass(frozen=True)
class TextFile(File):
    """A reader that keeps to `blocks`, `lines`, `pieces` and `tables` can also stream."""

    chunks: Iterable[bytes] = field(repr=False)  # Its contents, after any decompression.
    encoding: str
    byte_order_mark: bytes
    guessed_word: str  # If the code page was guessed, a word whose reading depends on it.
    length: int  # In characters.
    line_end: str

    @cached_property
    def text(self) -> str:
        """Made only when needed: with one emoji in it, it takes four bytes a character."""
        return "".join(self._decoded())

    def edited(self, edits: Mapping[Span, str]) -> bytes:
        """The file, before compression, with new text in some spans of its text."""
        pieces, copied = [], 0
        for (start, end), new in sorted(edits.items()):
            pieces += [self.text[copied:start], new]
            copied = end
        return b"".join(self._encoded(["".join([*pieces, self.text[copied:]])]))

    def edited_in_pieces(
        self, edits: Iterable[tuple[Span, Callable[[str], str]]]
    ) -> Iterator[bytes]:
        """As `edited`, without the whole text. Each edit, in order, makes new text of the old."""

        def texts() -> Iterator[str]:
            chunks, held, done = iter(self._decoded()), "", 0  # `held` starts at `done`.
            for (start, end), edit in edits:
                while done + len(held) < end:
                    passed = min(start - done, len(held))
                    yield held[:passed]
                    if (more := next(chunks, None)) is None:
                        raise InputError(f"{self.path} has changed while it was read. Try again.")
                    held, done = held[passed:] + more, done + passed
                yield held[: start - done] + edit(held[start - done : end - done])
                held, done = held[end - done :], end
            yield held
            yield from chunks

        return self._encoded(texts())

    def _encoded(self, texts: Iterable[str]) -> Iterator[bytes]:
        yield self.byte_order_mark
        try:
            yield from codecs.iterencode(texts, self.encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.path}: its encoding, {self.encoding}, can't hold "
                f"{error.object[error.start : error.end]!r}. Save the file as UTF-8."
            ) from None

    def blocks(self) -> Iterator[str]:
        """The text, in stretches of whole lines."""
        waiting: list[str] = []
        for chunk in self._decoded():
            # Not at the last character, since a \r there may be half of \r\n.
            end = chunk.rfind(self.line_end, 0, -1) + 1
            if end:
                end += chunk[end - 1 : end + 1] == "\r\n"
                yield "".join([*waiting, chunk[:end]])
                waiting = []
            waiting.append(chunk[end:])
            limits.check_memory(f"A line of {self.path}", 3 * len(chunk) * len(waiting))
        yield "".join(waiting)

    def lines(self) -> Iterator[Line]:
        """Unlike str.splitlines, no other sign than the file's own breaks a line."""
        number, start = 1, 0
        for block in self.blocks():
            lines = _lines_with_ends(block, self.line_end)
            texts = [line.removesuffix("\n").removesuffix("\r") for line in lines]
            *starts, start = accumulate(map(len, lines), initial=start)
            ends = map(add, starts, map(len, texts))
            yield from zip(texts, count(number), zip(starts, ends, strict=True))
            number += len(lines)

    def filled_lines(self) -> Iterator[Line]:
        return (line for line in self.lines() if line[0] and not line[0].isspace())

    def pieces(self, rows: Iterable[Row]) -> Iterator[Iterable[Row]]:
        """The rows of each table: one piece at least, and only one of a file held whole."""
        yield rows

    def tables(self, read: Callable[[], Iterator[Item]]) -> Iterable[Item]:
        """What `read` gives, in a form that can be gone through any number of times."""
        return list(read())

    def whole(self) -> "TextFile":
        return self

    def opened_alike(self, path: Path, encoding: str | None) -> "TextFile":
        return read_text_file(path, encoding)

    def _decoded(self) -> Iterable[str]:
        return decoded(self.path, self.chunks, self.encoding, self.byte_order_mark)


@dataclass(frozen=True)
class StreamedText(TextFile):
    """Each pass reads the disk again."""

    piece_size: PieceSize

    def pieces(self, rows: Iterable[Row]) -> Iterator[Iterable[Row]]:
        piece: list[Row] = []
        size = self.piece_size
        for row in rows:
            if piece and (len(piece) == size.rows or row[2][1] - piece[0][2][0] > size.characters):
                yield piece
                piece = []
            piece.append(row)
        yield piece

    def tables(self, read: Callable[[], Iterator[Item]]) -> Iterable[Item]:
        return Repeatable(read)

    def whole(self) -> TextFile:
        return read_text_file(self.path, None if self.guessed_word else self.encoding)

    def opened_alike(self, path: Path, encoding: str | None) -> TextFile:
        file = file_on_disk(path)
        return streamed(file, encoding, self.piece_size) if file else read_text_file(path, encoding)


def read_text_file(path: Path, encoding: str | None = None) -> TextFile:
    return held_whole(*read_file(path), encoding)


def held_whole(file: File, raw: bytes, encoding: str | None) -> TextFile:
    chunks = Repeatable(partial(_in_blocks, raw))  # Not a lambda, which couldn't be pickled.
    n_lines = max(_count(chunks, b"\n"), _count(chunks, b"\r"))
    # Short lines and cells take far more room as objects than as text.
    n_cells = n_lines + _count(chunks, b",;\t")
    limits.check_expansion(file.path, file.size, len(raw) + 50 * n_lines + 2 * n_cells)
    needed = 2 * len(raw) + _BYTES_A_LINE * n_lines + 8 * n_cells
    limits.check_memory(f"Reading {file.path}", needed)
    return TextFile(**_described(file, chunks, encoding))


def streamed(file: File, encoding: str | None, size: PieceSize) -> StreamedText:
    chunks = Repeatable(lambda: chunks_of(file, min(_BLOCK, size.characters)))
    return StreamedText(**_described(file, chunks, encoding), piece_size=size)


def _described(file: File, chunks: Iterable[bytes], encoding: str | None) -> dict[str, Any]:
    encoding, mark, word = find_encoding(file.path, chunks, encoding)
    length, line_end = _length_and_line_end(file.path, decoded(file.path, chunks, encoding, mark))
    found = {"encoding": encoding, "byte_order_mark": mark, "length": length, "line_end": line_end}
    return vars(file) | found | {"chunks": chunks, "guessed_word": word}


def _in_blocks(raw: bytes) -> Iterator[bytes]:
    return (raw[start : start + _BLOCK] for start in range(0, len(raw), _BLOCK))


def _count(chunks: Iterable[bytes], signs: bytes) -> int:
    arrays = (np.frombuffer(chunk, np.uint8) for chunk in chunks)
    return sum(int(np.count_nonzero(array == sign)) for array in arrays for sign in signs)


def _length_and_line_end(path: Path, texts: Iterable[str]) -> tuple[int, str]:
    length, feeds, returns, is_blank = 0, 0, 0, True
    for text in texts:
        length, is_blank = length + len(text), is_blank and (not text or text.isspace())
        feeds, returns = feeds + text.count("\n"), returns + text.count("\r")
    if is_blank:
        raise InputError(f"{path}: the file is empty. Check that the export finished.")
    return length, "\r" if returns > 2 * feeds + 1 or not feeds else "\n"


def _lines_with_ends(block: str, line_end: str) -> list[str]:
    if line_end == "\r":
        return _LINE_TO_RETURN.findall(block)
    return io.StringIO(block, newline="\n").readlines()
