"""A text file's bytes and back: gzip, byte-order mark and encoding."""

import codecs
import gzip
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from tagmend.errors import InputError, error_at

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_GZIP = b"\x1f\x8b"
_SAVE_AS = "Save it as CSV, TSV or JSON Lines."


@dataclass(frozen=True)
class File:
    path: Path
    compression: str | None


@dataclass(frozen=True)
class TextFile(File):
    text: str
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


def format_suffix(path: Path) -> str:
    """'.csv' for both a.csv and a.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text_file(path: Path, encoding: str | None = None) -> TextFile:
    raw = _read_bytes(path)
    gzipped = raw.startswith(_GZIP)
    if gzipped:
        try:
            raw = gzip.decompress(raw)
        except (OSError, EOFError, zlib.error):
            raise InputError(
                f"{path}: the gzip data is damaged or cut short. Copy or compress it again."
            ) from None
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
    if not text.strip():
        raise InputError(f"{path}: the file is empty. Check that the export finished.")
    return TextFile(path, "gzip" if gzipped else None, text, encoding, mark)


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except OSError as error:
        problem = "this is a folder" if path.is_dir() else error.strerror
        raise InputError(f"{path}: {problem}. Give the path of a readable file.") from None


def _guess_encoding(path: Path, raw: bytes) -> str:
    head = raw[:4096]
    if head.count(0) > max(4, 0.005 * len(head)) or head.startswith(b"BZh9"):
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
