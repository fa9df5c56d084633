"""Tags that are objects, such as `{"name": "bug", "color": "red"}`.

A key says where an object has its name. It may lead deeper, as `node.name` does.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

TagObject: TypeAlias = dict[str, Any]
Name: TypeAlias = str | int | float

# In order of preference.
_NAME_KEYS = (
    *("name", "label", "tag", "label_name", "tag_name", "display_name", "title", "term", "text"),
    *("value", "category", "topic", "slug", "code", "uri", "id"),
)
_SPAN_KEYS = {"start", "start_offset", "begin", "span", "bbox"}
_MOST_DEPTH = 3
_NEARLY_ALL = 0.9


def name_key(objects: Sequence[TagObject]) -> str | None:
    """The key of the tags' names. None for objects that mark a part of a text or an image."""
    if any(_SPAN_KEYS & tag.keys() for tag in objects):
        return None
    uses = Counter(key for tag in objects for key in keys_of_names(tag))
    candidates = sorted((key for key in uses if _last_step(key) in _NAME_KEYS), key=_preference)
    for share in (1, _NEARLY_ALL):
        for key in candidates:
            if uses[key] >= share * len(objects):
                return key
    return None if objects else _NAME_KEYS[0]


def keys_of_names(tag: TagObject, depth: int = _MOST_DEPTH) -> Iterable[str]:
    """The keys under which the object has something that could be a name."""
    for key, value in tag.items():
        if type(value) in (str, int, float):
            yield str(key)
        elif type(value) is dict and depth > 1:
            yield from (f"{key}.{inner}" for inner in keys_of_names(value, depth - 1))


def name_in(tag: Any, key: str) -> Name | None:
    if not isinstance(tag, dict):
        return None
    if key in tag:
        return tag[key] if type(tag[key]) in (str, int, float) else None
    outer, _, inner = key.partition(".")
    return name_in(tag.get(outer), inner) if inner else None


def named_object(key: str, name: Name) -> TagObject:
    outer, _, inner = key.partition(".")
    return {outer: named_object(inner, name) if inner else name}


def without_keys(tag: TagObject, keys: set[str], prefix: str = "") -> TagObject:
    return {
        key: without_keys(value, keys, f"{prefix}{key}.") if type(value) is dict else value
        for key, value in tag.items()
        if f"{prefix}{key}" not in keys
    }


def overlaid(old: TagObject, new: TagObject) -> TagObject:
    """`old` with the values of `new`, at any depth."""
    inner = {
        key: overlaid(old[key], value)
        for key, value in new.items()
        if type(value) is dict and type(old.get(key)) is dict
    }
    return old | new | inner


def varying_keys(one: TagObject, other: TagObject, prefix: str = "") -> Iterable[str]:
    """The keys of `one` at which `other` differs."""
    for key, value in one.items():
        if type(value) is dict and type(other.get(key)) is dict:
            yield from varying_keys(value, other[key], f"{prefix}{key}.")
        elif other.get(key) != value:
            yield f"{prefix}{key}"


def _last_step(key: str) -> str:
    return key.rpartition(".")[2]


def _preference(key: str) -> tuple[bool, int, int]:
    """A name within `node` beats an id beside it, and otherwise the outer key wins."""
    rank = _NAME_KEYS.index(_last_step(key))
    return _last_step(key) == "id", key.count("."), rank
