"""Words, in any script. Saved models depend on these rules, so changes need a format version."""

import re
import unicodedata
from functools import cache

# Thai, Lao, Myanmar, Khmer, kana and Han: written without spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_SIGNS = "?!\u2600-\u27bf\U0001f300-\U0001faff"
_ASCII_TOKEN = re.compile(r"\w\w+|[?!]")
_GRAM = 4


def words(text: str) -> list[str]:
    """Lower-case words, ?, ! and emoji; in unspaced scripts, runs of one to three characters."""
    if text.isascii():
        return _ASCII_TOKEN.findall(text.lower())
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
