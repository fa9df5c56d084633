"""Which keys of a document hold its tags and its text."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from tagmend.sources.column_names import TAGS, plain
from tagmend.sources.folders.syntax.entries import Keys
from tagmend.sources.formats.table import Cell

TITLE = re.compile(r"title|name|headline|subject")
PROSE = re.compile(
    r"subtitle|tagline|summary|(short_|long_)?description|desc|excerpt|abstract|lead|intro"
    r"|body|content|text|message|question|answer"
)
# Where Zola, Grav and Hugo put tags. Any other inner key comes last: `release.tag` is no tag.
_USUAL_PARENTS = ((), ("taxonomies",), ("taxonomy",), ("params",))
_DEEPEST = 3
# Org and AsciiDoc put a word before the key, as in `#+filetags` and `:page-tags:`.
_PREFIX = re.compile(r"^(?:file_?|page_|hugo_|jbake_)(?=tags$|categories$)")
_NAME_KEYS = ("name", "label", "title", "tag")

TAG = ("tag",)
# The families of keys that site generators make pages of, with their usual spelling.
TAXONOMIES: dict[Keys, Keys] = {TAG: ("tags",), ("category",): ("categories",)}


def flattened(values: dict[str, Any], outer: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in values.items():
        if type(value) is dict and value and len(outer) + 1 < _DEEPEST:
            yield from flattened(value, (*outer, key))
        else:
            yield (*outer, key), value


@lru_cache(maxsize=10_000)
def family(route: Keys) -> Keys:
    """The same for `tags`, `Tags`, `tag` and `taxonomies.tags`, which one site may mix."""
    name = _PREFIX.sub("", plain(route[-1]))
    singular = re.sub("ies$", "y", name).removesuffix("s")
    return (singular,) if route[:-1] in _USUAL_PARENTS else route


@lru_cache(maxsize=10_000)
def rank_as_tags(route: Keys) -> int | None:
    """Lower is likelier. None for a key whose name doesn't suggest tags."""
    if route[:-1] == ("taxonomies",) and not route[-1].endswith("s"):
        return None  # Hugo's settings declare the keys in this way: tag = "tags".
    if route[0] == "cascade":
        return None  # These are the tags of other pages.
    if family(route) == TAG:
        return 0
    name = plain(route[-1])
    rank = next((k + 1 for k, pattern in enumerate(TAGS) if pattern.fullmatch(name)), None)
    if rank is None or route[:-1] in _USUAL_PARENTS:
        return rank
    return rank + len(TAGS) if name.endswith("s") else None


def holds_tags(cell: Cell) -> bool:
    if isinstance(cell, list):
        return any((isinstance(tag, str | int) and tag != "") or name_key(tag) for tag in cell)
    return isinstance(cell, str) and bool(cell.strip())


def name_key(item: Cell) -> str | None:
    """For a tag that is an object, the key of its name."""
    if not isinstance(item, dict):
        return None
    return next((key for key in _NAME_KEYS if type(item.get(key)) in (str, int)), None)


def tag_keys(rows_with: Mapping[Keys, set[int]]) -> list[Keys]:
    """The likeliest key, and its other spellings. `rows_with` tells where each key is filled."""

    def order(route: Keys) -> tuple[int, int]:
        return rank_as_tags(route) or 0, -len(rows_with[route])

    chosen: list[Keys] = []
    for route in sorted(rows_with, key=order):
        # A `tag` that always stands beside `tags` means something else.
        is_rival = any(
            2 * len(rows_with[route] & rows_with[r]) > len(rows_with[route]) for r in chosen
        )
        if not chosen or (family(route) == family(chosen[0]) and not is_rival):
            chosen.append(route)
    return chosen
