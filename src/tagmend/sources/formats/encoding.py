"""From a text file's bytes to its characters, whether the bytes come whole or in chunks."""

import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tagmend.errors import InputError, error_at

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")
_SAMPLE_BYTES = 200_000
_TIE = 0.02  # The commonest code page wins a near tie, or "£20" would be read as "Ł20".
_MOST_STRAY_NULS = 4  # More of them among the first bytes mean UTF-16, or no text at all.


class Encoding(NamedTuple):
    name: str
    mark: bytes = b""  # The byte-order mark.
    example: str = ""  # For a code page that was guessed, a word whose reading depends on it.


def find_encoding(path: Path, chunks: Iterable[bytes], named: str | None) -> Encoding:
    """By the byte-order mark, else as named, else UTF-8, else as chardet finds it.

    `chunks` are gone through several times.
    """
    head = _stretch(chunks, 0, 1024)
    for mark in filter(head.startswith, _MARKS):
        return Encoding(_MARKS[mark], mark)
    if named is not None:
        try:
            "".encode(named)
        except (LookupError, ValueError):
            raise InputError(f"{named!r} is no known encoding. Try utf-8 or cp1252.") from None
        return Encoding(named)
    sample = head if head.count(0) > _MOST_STRAY_NULS else _sample_unless_utf8(chunks)
    if sample is None:
        return Encoding("utf-8")

    import chardet  # Slow to import, and seldom needed.

    era = chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, encoding_era=era, prefer_superset=True
    )
    best = max(guesses, key=lambda g: g["confidence"] + _TIE * (g["encoding"] == "Windows-1252"))
    found = best["encoding"]
    if found is None:
        raise InputError(
            f"{path}: this isn't a text file. Save it as CSV, JSON Lines, Excel or Parquet. If it "
            "is text, name its encoding with --encoding."
        )
    name = codecs.lookup(found).name
    word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", sample.decode(name, errors="ignore"))
    return Encoding(name, example=word[0] if word and not name.startswith("utf") else "")


def decoded(path: Path, chunks: Iterable[bytes], encoding: str, mark: bytes) -> Iterator[str]:
    feeds = returns = 0
    try:
        for text in codecs.iterdecode(_after(chunks, len(mark)), encoding):
            feeds += text.count("\n")
            returns += text.count("\r")
            yield text
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = 1 + max(feeds + before.count(b"\n"), returns + before.count(b"\r"))
        remedy = "Mend that line, or name the file's encoding with --encoding."
        raise error_at(path, line, f"these bytes aren't valid {encoding}. {remedy}") from None


def _sample_unless_utf8(chunks: Iterable[bytes]) -> bytes | None:
    """The bytes around the first line beyond ASCII, or None if that line is UTF-8.

    A bad byte further down is then reported as damage, with its line.
    """
    done = 0
    for chunk in chunks:
        if not chunk.isascii():
            first = done + next(_BEYOND_ASCII.finditer(chunk)).start()
            start = max(0, first - 200)
            sample = _stretch(chunks, start, _SAMPLE_BYTES)
            try:
                line = sample[first - start :].splitlines(keepends=True)[0]
                codecs.utf_8_decode(line, "strict", len(sample) < _SAMPLE_BYTES)
            except UnicodeDecodeError:
                return sample
            break
        done += len(chunk)
    return None


def _after(chunks: Iterable[bytes], start: int) -> Iterator[bytes]:
    for chunk in chunks:
        yield chunk[start:]
        start = max(0, start - len(chunk))


def _stretch(chunks: Iterable[bytes], start: int, length: int) -> bytes:
    found = b""
    for chunk in _after(chunks, start):
        found += chunk[: length - len(found)]
        if len(found) == length:
            break
    return found
