"""Words, in any script. Saved models depend on these rules, so changes need a format version."""

import re
import string
import unicodedata
from functools import cache

# Thai, Lao, Myanmar, Khmer, kana and Han: written without spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_SIGNS = "?!\u2600-\u27bf\U0001f300-\U0001faff"
_ASCII_KEPT = string.ascii_lowercase + string.digits + "_?!"
_ASCII_TABLE = bytes(
    ord(c if c in _ASCII_KEPT else " ") for c in (chr(n).lower()[0] for n in range(256))
)
_GRAM = 4


def words(text: str) -> list[str]:
    """Lower-case words, ?, ! and emoji; in unspaced scripts, runs of one to three characters."""
    return list(filter(is_word, pieces(text)))


def is_word(piece: str) -> bool:
    return len(piece) > 1 or not piece.isascii() or piece in "?!"


def pieces(text: str) -> list[str]:
    """The words, and some lone letters, which are quicker to drop from a vocabulary afterwards."""
    if text.isascii():
        spaced = text.encode().translate(_ASCII_TABLE).decode()
        return spaced.replace("?", " ? ").replace("!", " ! ").split()
    text = unicodedata.normalize("NFKC", text).casefold()
    found = _token().findall(_UNSPACED_RUN.sub(" ", text))
    for run in _UNSPACED_RUN.findall(text):
        found += [run[i : i + n] for n in (1, 2, 3) for i in range(len(run) - n + 1)]
    return found


def grams(word: str) -> list[str]:
    """The word's runs of four characters, with a space at either end."""
    padded = f" {word} "
    return [padded[i : i + _GRAM] for i in range(max(1, len(padded) - _GRAM + 1))]


@cache
def _token() -> re.Pattern[str]:
    # \w lacks the combining marks, which would cut Hindi or pointed Arabic at every vowel.
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c)[0] == "M")
    return re.compile(rf"\w[\w{marks}]+|[{_SIGNS}]")
