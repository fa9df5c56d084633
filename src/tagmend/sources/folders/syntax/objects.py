"""Writes a new item of a list, which may be an object, in the layout of one that is there."""

import json
import re
from typing import Any

from tagmend.sources.folders.syntax.entries import Entry, Syntax, line_start
from tagmend.sources.folders.syntax.styles import layout, quote_at
from tagmend.sources.folders.syntax.toml_json import JSON

_BARE_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
# The parsers give these as strings. Where the model has one without quotes, so has the copy.
_FLAG_OR_FRACTION = re.compile(r"true|false|-?\d+\.\d+")


def spell_key(key: str, syntax: Syntax) -> str:
    is_bare = syntax is not JSON and _BARE_KEY.fullmatch(key)
    return key if is_bare else syntax.spell(key, '"')


def spell_item(
    value: Any, syntax: Syntax, quote: str, text: str, model: Entry | None, indent: str
) -> str:
    """`model` is an item in `text`, and `indent` that of its list's key."""

    def spell(value: Any, model: Entry | None) -> str:
        if isinstance(value, list):
            return "[" + ", ".join(spell(item, None) for item in value) + "]"
        if isinstance(value, dict):
            return spell_object(value, model if model and model.members else None)
        if value is None or isinstance(value, bool | float):
            return json.dumps(value)
        if not isinstance(value, str | int):  # A date in TOML.
            return str(value)
        if model is None or model.kind != "scalar":
            return syntax.spell(value, quote)
        typed = text[model.start : model.end]
        if _FLAG_OR_FRACTION.fullmatch(typed) and _FLAG_OR_FRACTION.fullmatch(str(value)):
            return str(value)
        return syntax.spell(value, quote_at(text, model.start))

    def spell_object(value: dict[str, Any], model: Entry | None) -> str:
        members = []
        for key, inner in value.items():
            like = model.members.get(key) if model else None
            is_alike = like and bool(like.members) == isinstance(inner, dict) and not like.items
            sign = layout(text, like.key[1], like.start, indent) if like and is_alike else None
            spelled = spell(inner, like if sign else None)
            members.append(spell_key(key, syntax) + (sign or syntax.assignment) + spelled)
        if model is None or not members:
            return "{" + ", ".join(members) + "}"
        first, *others = model.members.values()
        if model.kind == "block mapping":
            column = first.key[0] - line_start(text, first.key[0])
            return ("\n" + " " * (column - len(indent))).join(members)
        opening = layout(text, model.start, first.key[0], indent) or "{"
        closing = layout(text, [first, *others][-1].end, model.end, indent) or "}"
        joiner = layout(text, first.end, others[0].key[0], indent) if others else None
        return opening + (joiner or "," + (opening[1:] or " ")).join(members) + closing

    return spell(value, model)
