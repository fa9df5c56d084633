"""How a file spells a list of tags in one cell: `a,b`, `a|b`, `['a', 'b']`, `{a,b}`, `<a><b>`.

`find_style` looks at all the cells of a column. The style that it returns reads each cell, and
spells other tags in the same way.
"""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypeAlias

from tagmend.data.missing import is_missing

Cell: TypeAlias = Any


@dataclass(frozen=True)
class Unreadable:
    """A cell that its format can't give as a value."""

    typed: str
    remedy: str

    def __str__(self) -> str:
        return self.typed


class Brackets(NamedTuple):
    opening: str
    closing: str
    empty: str
    separator: str | None = None  # Where the syntax prescribes one.


NO_SEPARATOR = "none"
NO_TAGS = "[]"

_SQUARE = Brackets("[", "]", NO_TAGS)  # JSON, Python, NumPy and YAML
_BRACES = Brackets("{", "}", "{}", ",")  # PostgreSQL's arrays and Python's sets
_TUPLE = Brackets("(", ")", "()", ",")
_ANGLES = Brackets("<", ">", "", "><")  # Stack Exchange
_QUOTES_ALONE = Brackets("", "", "", ",")
_BRACKETS = (
    _SQUARE,
    _BRACES,
    _TUPLE,
    _ANGLES,
    Brackets("c(", ")", "character(0)", ","),  # R
    Brackets("frozenset({", "})", "frozenset()", ","),
    Brackets("array([", "], dtype=object)", "array([], dtype=object)", ","),
    _QUOTES_ALONE,
)
_EMPTY_SET = "set()"
_CHOICES = "choices"

_SEPARATORS = ("|", ";", ",", "\n", "#", "，", "；", "、", "｜", " / ", " ")
_SEPARATOR_NAMES = {"space": " ", "tab": "\t", NO_SEPARATOR: ""}
# Seen even once, these mark a list. All other separators also occur within the names of tags.
_SURE_SIGNS = re.compile(r"[|;\n]|,(?=\S)|(?<=[\w#])#(?=\w)|(?<=>) (?=<)")
_COMMON_IN_NAMES = ("、", " / ", " ")
_SECOND_SEPARATOR = re.compile(r"[|;,，；、｜]")
_HASH = re.compile(r"#(?=[\w\[(<{@$]|\.\w|[^\0-\x7f])")  # Leaves C# whole.
_ADDRESS = re.compile(r"://[^\s<>|;,]*")  # Its # is no separator.

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(rf"(np\.\w+)\(({_STRING}|[^()'\"]*+)\)|u?({_STRING})")
_ITEMS = re.compile(rf"(?:[,\s]|{_ITEM.pattern})*+")
_NESTING = re.compile(r"(^|,)\s*[\[{]")
# The start of a list or an object of JSON or Python. Cut at a separator, it would give false tags.
_STRUCTURE = re.compile(rf"\[\s*[\[{{]|[\[{{]\s*(?:{_STRING})\s*[,:\]}}]|\{{\}}")
_DOUBLE_QUOTED = r'"(?:[^"\\]|\\.|"")*+"'


@dataclass(frozen=True)
class ListStyle:
    """One file's way of writing tag lists. An empty `separator` means one tag a cell."""

    separator: str = ""
    joiner: str = ""  # The separator with the file's own spacing.
    frame: tuple[str, str] = ("", "")  # A separator before and after the tags, as in |a|b|.
    brackets: Brackets | None = None
    bare_single: bool = False  # Whether a single tag stands without the brackets.
    quote: str = ""  # Around every tag. Without it, only a tag that holds the separator has quotes.
    wrapper: str = ""  # Around every tag, as np.str_ is.
    choices: bool = False  # Label Studio's short exports: one name, or {"choices": [names]}.
    # Known tags that some cells join with another separator than the rest of the file.
    strays: dict[str, list[str]] = field(default_factory=dict)

    def describe(self) -> str:
        if self.brackets or self.choices:
            return "as lists"
        if not self.separator:
            return "one in each cell"
        return "separated by " + ("spaces" if self.separator == " " else repr(self.separator))

    def parse(self, cell: Cell) -> list[Cell]:
        """The cell's tags as typed: strings, numbers or objects.

        Raises ValueError, with the remedy, if it is no list.
        """
        if isinstance(cell, Unreadable):
            raise ValueError(cell.remedy)
        if self.choices and holds_choices(cell):
            return self.parse(_choices_in(cell))
        if isinstance(cell, list | tuple):
            return [_checked(tag, dict) for tag in cell if tag is not None and str(tag).strip()]
        if not isinstance(cell, str):
            return [] if is_missing(cell) else [_checked(cell)]
        text, brackets = cell.strip(), self.brackets
        if text == NO_TAGS or (brackets and text in (brackets.empty, _EMPTY_SET)):
            return []
        if brackets and _is_enclosed(text, brackets):
            return self._in_brackets(_inside(text, brackets))
        if _STRUCTURE.match(text):
            raise ValueError("Write the list as the other rows do.")
        if self.bare_single:
            return _split(text, "")
        if brackets and text.startswith(brackets.opening):
            raise ValueError(f"Close the list with {brackets.closing}.")
        tags = _split(text, self.separator)
        return [part for t in tags for part in self.strays.get(t, [t])] if self.strays else tags

    def spell(self, tags: Sequence[Cell]) -> str:
        if self.choices and len(tags) > 1:
            return json.dumps({_CHOICES: list(map(str, tags))}, ensure_ascii=False)
        if self.bare_single and len(tags) == 1:
            return str(tags[0])
        text, brackets = self.joiner.join(map(self._spelled, tags)), self.brackets
        if brackets is None:
            return text and self.frame[0] + text + self.frame[1]
        if not tags:
            return _EMPTY_SET if brackets == _BRACES and self.quote == "'" else brackets.empty
        return (
            brackets.opening
            + text
            + "," * (brackets == _TUPLE and len(tags) == 1)
            + brackets.closing
        )

    def _in_brackets(self, inner: str) -> list[Cell]:
        if self.brackets == _ANGLES:
            return _split(inner, self.separator)
        if inner.startswith("{") and inner.endswith("}") and ":" in inner:
            return self.parse(_literal(f"[{inner}]"))
        # Not as one literal, since NumPy prints ['a' 'b'], which Python reads as ['ab'].
        if _ITEMS.fullmatch(inner):
            items = (wrapped or string for _, wrapped, string in _ITEM.findall(inner))
            return self.parse([_literal(i) if i[:1] in ("'", '"') else i for i in items])
        if self.brackets == _BRACES and re.match(rf"(?:{_STRING})\s*:", inner):
            raise ValueError("Give the tags as a list of names, or give each label a column.")
        if _STRUCTURE.match(inner) or (self.quote and _NESTING.search(inner)):
            raise ValueError("Give the tags as one flat list of names.")
        if inner.startswith("'") or (self.quote and re.search(r"""(^|,)\s*['"]""", inner)):
            raise ValueError("Put quotes around every tag in the list, or around none.")
        return _split(inner, self.separator)

    def _spelled(self, tag: Cell) -> str:
        name = str(tag)
        if self.quote:
            value = tag if isinstance(tag, dict) else name
            name = repr(value) if self.quote == "'" else json.dumps(value, ensure_ascii=False)
        elif self.brackets == _BRACES and re.search(r'[\s,{}"\\]|^null$', name, re.IGNORECASE):
            name = json.dumps(name, ensure_ascii=False)
        elif self.separator and (name[0] == '"' or _split(name, self.separator) != [name.strip()]):
            inner = name.replace("\\", "\\\\").replace('"', '\\"' if self.brackets else '""')
            name = f'"{inner}"'
        return f"{self.wrapper}({name})" if self.wrapper else name


def find_style(
    cells: Sequence[Cell],
    separator: str | None = None,
    known: Sequence[str] = (),
    uses: Sequence[int] = (),
) -> ListStyle:
    """The style that the string cells show, with the user's separator if one is given.

    `known` tags help to find the separator. `uses` tells how many cells each stands for, if more
    than itself.
    """
    texts = Counter[str]()
    for cell, n_uses in zip_longest(cells, uses, fillvalue=1):
        if isinstance(cell, str):
            texts[cell.strip()] += n_uses
    del texts[NO_TAGS], texts[""]
    if any(map(holds_choices, chain(texts, (cell for cell in cells if type(cell) is dict)))):
        return ListStyle(choices=True)
    separator = separator_named(separator) if separator else None
    for brackets in _BRACKETS if separator != "" else ():
        if style := _bracketed_style(texts, brackets, separator):
            return style
    is_guessed = separator is None
    if separator is None:
        separator = _best_known_separator(texts, known) if known else _find_separator(texts)
    if not separator:
        return ListStyle(joiner=safe_separator(texts))  # Only `true_labels` is joined so.
    before, after = (
        separator * all(has(text, separator) for text in texts) * bool(texts)
        for has in (str.startswith, str.endswith)
    )
    style = ListStyle(separator, _joiner(separator, texts), (before, after * (separator != "#")))
    return replace(style, strays=_strays(texts, separator)) if is_guessed else style


def separator_named(name: str) -> str:
    """The sign for a value of --separator, which may be a word such as "space"."""
    return _SEPARATOR_NAMES.get(name, name)


def name_of_separator(sign: str) -> str:
    return next((name for name, named in _SEPARATOR_NAMES.items() if named == sign), sign)


def holds_choices(cell: Cell) -> bool:
    if isinstance(cell, str):
        return cell.startswith(f'{{"{_CHOICES}"')
    return isinstance(cell, dict) and cell.keys() == {_CHOICES}


def safe_separator(names: Collection[str]) -> str:
    """A separator that no name holds."""
    return next((sign for sign in ";|," if not any(sign in name for name in names)), "\n")


def _bracketed_style(
    texts: Counter[str], brackets: Brackets, separator: str | None
) -> ListStyle | None:
    """None unless the cells are lists in these brackets, and not tags that have some."""
    lists = {text: _inside(text, brackets) for text in texts if _is_enclosed(text, brackets)}
    if not lists:
        return None
    inner = Counter(filter(None, lists.values()))
    quoted = [text for text in inner if _ITEMS.fullmatch(text) or re.match(r"\{['\"]", text)]
    if brackets == _QUOTES_ALONE and (separator or not all(map(_ITEMS.fullmatch, inner))):
        return None
    bare = Counter(texts.keys() - lists.keys() - {brackets.empty, _EMPTY_SET})
    is_usual = 2 * sum(texts[text] for text in bare) < texts.total()
    if not is_usual and (not quoted or separator or _find_separator(bare)):
        return None
    is_split = quoted or any(str(brackets.separator) in text for text in inner)
    if brackets in (_TUPLE, _ANGLES) and not is_split:
        return None
    quote = next((sign for text in quoted for sign in re.findall("['\"]", text)[:1]), "")
    if 2 * len(quoted) < len(inner) or (brackets == _BRACES and quote == '"'):
        quote = ""
    if brackets == _ANGLES or (separator is None and brackets.separator):
        separator = brackets.separator
    elif quoted or (separator is None and any("," in text for text in inner)):
        separator = ","
    separator = separator or _find_separator(inner) or ","
    wrapper = next((found[1] for text in quoted if (found := _ITEM.match(text))), None) or ""
    joiner = _joiner(separator, inner)
    if quote or wrapper:
        skeletons = (_ITEM.sub("\0", text) for text in quoted)
        gaps = Counter(
            gap for text in skeletons for gap in re.findall(r"[\0}]([,\s]+)(?=[\0{])", text)
        )
        joiner = re.sub(r"\s+", " ", gaps.most_common(1)[0][0]) if gaps else ","
    bare_single = bool(bare) and (not is_usual or brackets.opening == "c(")
    return ListStyle(separator, joiner, ("", ""), brackets, bare_single, quote, wrapper)


def _is_enclosed(text: str, brackets: Brackets) -> bool:
    return text.startswith(brackets.opening) and text.endswith(brackets.closing)


def _inside(text: str, brackets: Brackets) -> str:
    return text[len(brackets.opening) : len(text) - len(brackets.closing)].strip()


def _find_separator(texts: Counter[str]) -> str:
    """Of the plausible separators, the one that leaves the fewest distinct tags."""
    plain = (_ADDRESS.sub("", re.sub(_DOUBLE_QUOTED, "_", t) if '"' in t else t) for t in texts)
    signs = Counter(sign for text in plain for sign in set(_SURE_SIGNS.findall(text)))
    if 2 * (most := max(signs.values(), default=0)) > len(texts):
        # Where most tags are rare, a stray sign would win just by splitting next to nothing.
        signs = Counter({sign: n for sign, n in signs.items() if 5 * n > most})
    vocabulary_size, everything = {}, "\0".join(texts)
    for separator in (sign for sign in _SEPARATORS if sign in everything):
        if separator == "#" and "#" not in _ADDRESS.sub("", everything.replace("\0", " ")):
            continue
        parts = {text: _split(text, separator) for text in texts}
        lists = {text: tags for text, tags in parts.items() if len(tags) > 1}
        # A doubtful separator competes only where the sure signs don't outnumber it by much.
        commonest = len(lists) > 5 * most
        if (lists and separator in signs) or (commonest and _is_plausible(separator, parts, lists)):
            vocabulary_size[separator] = len({tag for tags in parts.values() for tag in tags})
    return min(vocabulary_size, key=vocabulary_size.__getitem__, default="")


def _best_known_separator(texts: Counter[str], known: Sequence[str]) -> str:
    """The separator that leaves the fewest tags that aren't known."""
    names = {name.casefold() for name in known}

    def strangers(separator: str) -> int:
        return len({tag.casefold() for text in texts for tag in _split(text, separator)} - names)

    return min((_find_separator(texts), "", *_SEPARATORS), key=strangers)


def _is_plausible(separator: str, parts: dict[str, list[str]], lists: dict[str, list[str]]) -> bool:
    cells_with = Counter(tag for tags in parts.values() for tag in set(tags))
    listed_tags = [tag for tags in lists.values() for tag in tags]
    if separator not in _COMMON_IN_NAMES:
        return len(lists) == len(parts) or any(cells_with[tag] > 1 for tag in listed_tags)
    # In "a, b" and in "a + b", the spaces only pad the real separator.
    padded = (t[-1] in "|;," or (t in "/+&>-" and t not in parts) for t in listed_tags)
    if any(padded):
        return False
    cells = {text.casefold() for text in parts}
    alone = sum(1 for tag in listed_tags if tag.casefold() in cells)
    n_tags = len({tag.casefold() for tag in cells_with})
    # Paths such as "Sport / Golf" beside "Sport" are tags: their last part never stands alone.
    tags_of_their_own = 2 * alone > len(listed_tags) and n_tags <= len(cells)
    return tags_of_their_own or 2 * len(cells_with) <= len(parts)


def _strays(texts: Iterable[str], separator: str) -> dict[str, list[str]]:
    """The tags that are only other tags, joined by a second separator."""
    tags = {tag for text in texts for tag in _split(text, separator)}
    known, strays = {tag.casefold() for tag in tags}, {}
    for tag in sorted(filter(_SECOND_SEPARATOR.search, tags)):
        parts = [part.strip() for part in _SECOND_SEPARATOR.split(tag) if part.strip()]
        if parts and known.issuperset(map(str.casefold, parts)):
            strays[tag] = parts
    # One "Food, drink" beside "Food" and "drink" may well be a tag of its own.
    doubtful = [tag for tag in strays if ", " in tag]
    return {t: parts for t, parts in strays.items() if len(doubtful) > 2 or t not in doubtful}


def _split(text: str, separator: str) -> list[str]:
    if not separator:
        parts = [text]
    elif separator == "#":
        parts = _HASH.split(text)
    elif '"' in text:
        found = _field(separator).findall(text)
        parts = [_unescaped(quoted[1:-1]) if quoted else plain for quoted, plain in found]
    else:
        parts = text.split(None if separator == " " else separator)
    return [part.strip() for part in parts if part.strip()]


@lru_cache
def _field(separator: str) -> re.Pattern[str]:
    """One tag and the separator after it. Within double quotes, a separator is part of the tag."""
    sign = r"\s" if separator == " " else re.escape(separator)
    return re.compile(rf"(?: *+({_DOUBLE_QUOTED}) *?|(.*?))(?:{sign}|\Z)", re.DOTALL)


def _unescaped(text: str) -> str:
    return re.sub(r'\\(["\\])|"(")', r"\1\2", text)


def _joiner(separator: str, texts: Iterable[str]) -> str:
    spacings = re.compile(f"(?<=\\S) ?{re.escape(separator)} ?(?=\\S)")
    unquoted = (re.sub(_DOUBLE_QUOTED, "_", text) if '"' in text else text for text in texts)
    seen = Counter(found for text in unquoted for found in spacings.findall(text))
    return seen.most_common(1)[0][0] if seen and separator.strip() else separator


def _choices_in(cell: Cell) -> list[Cell]:
    try:
        return list((json.loads(cell) if isinstance(cell, str) else cell)[_CHOICES])
    except (ValueError, TypeError, RecursionError):
        raise ValueError('Write it as {"choices": ["a", "b"]}.') from None


def _literal(text: str) -> Any:
    """A value as JSON or Python writes it."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings(action="ignore"):  # About escapes, such as in 'a\d'.
                return ast.literal_eval(text)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise ValueError("Mend the quotes and backslashes in the list.") from None


def _checked(tag: Cell, *other_types: type) -> Cell:
    if isinstance(tag, bool) or not isinstance(tag, (str, int, float, *other_types)):
        raise ValueError("Give the tags as a list of names, or name another column with --labels.")
    return tag
