"""The forms of a tag's name, from which other spellings of it are recognised.

The rules for plurals, endings and British spellings are those of English.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import snowballstemmer

# Parts words, but not two digits, since `1.1` isn't `11`. Signs at the end, as in `c--`, stay.
_GAP = re.compile(r"(?:(?<!\d)[-–—_./:,&\s]++|[-–—_./:,&\s]++(?!\d))(?!$)|[.()\[\]]+$|[(\[]")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[-_\s](?=\d)")
_HUMP = re.compile(r"(?<=[A-Za-z][a-z])(?=[A-Z][a-z])")
_ACCENT = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
_FILLERS = frozenset(("a", "an", "and", "as", "by", "for", "in", "of", "on", "the", "to", "with"))
_VOWEL = re.compile("[aeiouy]")
_VERB_ENDING = re.compile(r"(?<=...)(?:ing|ed|ment|(?<=iz)ation|ion|e)$")
_IRREGULAR = {
    "analyses": "analysis",
    "buses": "bus",
    "children": "child",
    "indices": "index",
    "matrices": "matrix",
    "men": "man",
    "mice": "mouse",
    "news": "news",
    "women": "woman",
}
_BRITISH = [
    (re.compile(british), american)
    for british, american in (
        (r"(?<=\w{3})our(?=$|al$|ite$|ing$|ed$|ful$|hood$|y$|able$)", "or"),
        (r"(?<=\w{3}[iy])s(?=e$|ed$|er$|ing$|ation)", "z"),
        (r"(?<=\w\w[tb])re$", "er"),
        (r"(?<=\w{3}og)ue$", ""),
        (r"(?<=\w{3}[ea]l)l(?=ing$|ed$|er$|or$)", ""),
        (r"(?<=\w{3}en)ce$", "se"),
        (r"(?<=\w)[ao]e(?=[dmtosc]\w\w)", "e"),
        (r"(?<=gram)me$", ""),
    )
]
_STEMMER = snowballstemmer.stemmer("english")
_CACHED = 200_000


class Name(NamedTuple):
    """Each form leaves out one more kind of difference than the form before it.

    Attributes:
        words: in lower case, and without accents.
        plain: the words, joined.
        singular, american: the same with each word in the singular, and then spelt as in America.
    """

    words: tuple[str, ...]
    plain: str
    singular: str
    american: str

    @property
    def main_words(self) -> list[str]:
        return [word for word in self.words if word not in _FILLERS]

    @property
    def initials(self) -> set[str]:
        """With the small words, without them, and with digits for them, as in `p2p`."""
        if len(self.main_words) < 2:
            return set()
        in_digits = [{"to": "2", "for": "4"}.get(word, word) for word in self.words]
        forms = (self.words, self.main_words, in_digits)
        return {"".join(word[0] for word in words) for words in forms}


@lru_cache(_CACHED)
def name_of_tag(tag: str) -> Name:
    text = _HUMP.sub(" ", without_accents(tag)).casefold()
    text = _BETWEEN_DIGITS.sub(".", re.sub("['’]", "", text))
    words = tuple(filter(None, _GAP.split(text.removeprefix("#")))) or (text,)
    singulars = list(map(singular, words))
    if len(words) > 1 and len(words[-1]) == 3:  # As in add-ons, whose last word is too short.
        singulars[-2:] = [singular(singulars[-2] + words[-1])]
    if re.fullmatch("[A-Z]{2,}s", tag):  # As in VMs, which is too short for the usual rule.
        singulars = [words[0][:-1]]
    return Name(words, "".join(words), "".join(singulars), "".join(map(american, singulars)))


def without_accents(text: str) -> str:
    """Only Latin letters lose them. In other scripts a mark makes another letter."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def accented_letters(tag: str) -> set[str]:
    letters = unicodedata.normalize("NFC", tag.casefold())
    return {letter for letter in letters if letter.isalpha() and without_accents(letter) != letter}


@lru_cache(_CACHED)
def singular(word: str) -> str:
    """One form for `berry` and `berries`, `cookie` and `cookies`, `dish` and `dishes`."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    # `https` and `ios` are no plurals, and nor are `class`, `analysis` and `nextjs`.
    is_plural = word.endswith("s") and len(word) > 3 and not word.endswith(("ss", "sis", "js"))
    if is_plural and _VOWEL.search(word):
        word = word[:-1]
    word = re.sub(r"(?<=\w\w)ie$", "y", word)
    word = re.sub(r"(?<=\w{3}u)se$", "", word)  # `virus` has lost its s too.
    word = re.sub(r"(?:(?<=\w[le][el])|(?<=[lo]ea)|(?<=oa)|(?<=al)|(?<=kni))(?:ve|fe)$", "f", word)
    return re.sub(r"(?:(?<=\w[cs]h|\wss)|(?<=\w{4}o)|(?<=\w\wx))e$", "", word)


@lru_cache(_CACHED)
def american(word: str) -> str:
    for british, replacement in _BRITISH:
        word = british.sub(replacement, word)
    return word


@lru_cache(_CACHED)
def stem(word: str) -> str:
    return _STEMMER.stemWord(word)


def verb_of(word: str) -> str:
    """One form for `tag` and `tagging`, or for `animate`, `animated` and `animation`."""
    bare = _VERB_ENDING.sub("", word)
    return re.sub(r"(.)\1$", r"\1", bare)


def one_letter_less(form: str) -> set[str]:
    """Two names that are one slip apart are the same once each may lose a letter."""
    shorter = {form[:n] + form[n + 1 :] for n, letter in enumerate(form) if letter.isalpha()}
    return {form, *shorter}
