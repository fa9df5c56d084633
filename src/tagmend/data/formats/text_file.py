"""A text file's bytes and back: byte-order mark, encoding and lines."""

import codecs
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from charset_normalizer import from_bytes

from tagmend.data import limits
from tagmend.data.formats.file import File, read_file
from tagmend.errors import InputError, error_at

Line: TypeAlias = tuple[int, tuple[int, int], str]  # Its number from 1, its span and its text.

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_BYTES_A_LINE = 250  # What a row takes at the least, beyond its own characters.
_SAVE_AS = "Save it as CSV, JSON Lines, Excel or Parquet."


@dataclass(frozen=True)
class TextFile(File):
    text: str = field(repr=False)
    encoding: str
    byte_order_mark: bytes

    def edited(self, edits: Mapping[tuple[int, int], str]) -> bytes:
        """The file, before compression, with new text in some spans of its text."""
        pieces, copied = [], 0
        for (start, end), new in sorted(edits.items()):
            pieces += [self.text[copied:start], new]
            copied = end
        text = "".join([*pieces, self.text[copied:]])
        try:
            return self.byte_order_mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.path}: its encoding, {self.encoding}, can't hold "
                f"{text[error.start : error.end]!r}. Save the file as UTF-8."
            ) from None

    def line_spans(self) -> Iterator[tuple[int, int]]:
        """Each line without its end. Unlike str.splitlines, no other sign breaks a line."""
        text, start = self.text, 0
        end_sign = "\r" if text.count("\r") > 2 * text.count("\n") + 1 or "\n" not in text else "\n"
        while start < len(text):
            end = text.find(end_sign, start)
            end = len(text) if end < 0 else end
            yield start, end - (end > start and text[end - 1] == "\r")
            start = end + 1 + (end_sign == "\r" and text.startswith("\n", end + 1))

    def filled_lines(self) -> Iterator[Line]:
        for number, span in enumerate(self.line_spans(), 1):
            line = self.text[span[0] : span[1]]
            if line and not line.isspace():
                yield number, span, line


def read_text_file(path: Path, encoding: str | None = None) -> TextFile:
    return decoded(*read_file(path), encoding)


def decoded(file: File, raw: bytes, encoding: str | None) -> TextFile:
    path = file.path
    n_lines = max(raw.count(b"\n"), raw.count(b"\r"))
    # Short lines and cells take far more room as objects than as text.
    n_cells = n_lines + sum(raw.count(sign) for sign in (b",", b";", b"\t"))
    limits.check_expansion(path, file.size, len(raw) + 50 * n_lines + 2 * n_cells)
    limits.check_memory(f"Reading {path}", 3 * len(raw) + _BYTES_A_LINE * n_lines + 8 * n_cells)
    mark = next((mark for mark in _MARKS if raw.startswith(mark)), b"")
    raw = raw[len(mark) :]
    encoding = _MARKS.get(mark) or encoding or _guess_encoding(path, raw)
    try:
        text = raw.decode(encoding)
    except LookupError:
        raise InputError(f"{encoding!r} is no known encoding. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        remedy = "Mend that line, or name the file's encoding with --encoding."
        raise error_at(path, line, f"these bytes aren't valid {encoding}. {remedy}") from None
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty. Check that the export finished.")
    stored = file.stored if file.compression else b""
    return TextFile(path, file.compression, stored, file.size, text, encoding, mark)


def _guess_encoding(path: Path, raw: bytes) -> str:
    head = raw[:4096]
    if head.count(0) > max(4, 0.005 * len(head)):
        for encoding, high_bytes in (("utf-16-le", head[1:64:2]), ("utf-16-be", head[:64:2])):
            if head.count(0) < 0.6 * len(head) and high_bytes.count(0) > 0.8 * len(high_bytes):
                return encoding
        raise InputError(f"{path}: this isn't a text file. {_SAVE_AS}")

    text = raw.decode("utf-8", errors="replace")
    bad_bytes = text.count("\ufffd") - raw.count("\ufffd".encode())
    beyond_ascii = len(text) - len(text.encode("ascii", errors="ignore"))
    # A few bad bytes among good UTF-8 are damage: another encoding would garble all the rest.
    if bad_bytes == 0 or 2 * bad_bytes < beyond_ascii:
        return "utf-8"
    # Detectors often mistake Western text with a few accents for a neighbouring code page.
    if beyond_ascii < 0.08 * len(text) and "\ufffd" not in raw.decode("cp1252", errors="replace"):
        return "cp1252"
    best = from_bytes(raw).best()
    if best is None:
        raise InputError(f"{path}: can't tell its encoding. Name it with --encoding. {_SAVE_AS}")
    return best.encoding
