"""Changes the items of a list, and keeps every comment and every other item.

A list is taken apart into its items and the gaps around them. Adding an item splits the last gap,
and taking one out joins two gaps, so each change looks at its own surroundings only.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tagmend.sources.folders.syntax.entries import LINE_END, Entry, Splice, line_end, line_start

_DASH = re.compile(r"(?<=[\r\n]) *-[ \t]*")
_COMMA = re.compile(r"(?:\s|#[^\r\n]*)*+,")
_REST_OF_LINE = re.compile(r"(?P<comma>[ \t]*,)?[ \t]*(?P<comment>#[^\r\n]*)?(?=[\r\n])")
_COLON = re.compile(r"\s*:(?:[ \t]+[&!]\S*)*")  # With the list's anchor, if it has one.


@dataclass(frozen=True)
class ItemChanges:
    """New items are given as they are to be written."""

    replaced: dict[int, str]
    deleted: set[int]
    appended: Sequence[str]


def with_items(
    text: str, entry: Entry, changes: ItemChanges, joiner: str, newline: str
) -> Splice | None:
    """`joiner` is for a list that doesn't show what stands between its items.

    None for a block list that starts on the line of its colon, as after a `?` key.
    """
    is_block = entry.kind == "block list"
    if is_block:
        colon = _COLON.match(text, entry.key[1])
        if colon is None or not _DASH.search(text, colon.end(), entry.items[0][0]):
            return None
        start = colon.end()
        end, _ = line_end(text, entry.end)
    else:
        start = text.index("[", entry.start) + 1
        end = entry.end - 1
    bounds = [start, *(bound for item in entry.items for bound in item), end]
    gaps = [text[first:last] for first, last in zip(bounds[::2], bounds[1::2], strict=True)]
    items = [changes.replaced.get(k, text[slice(*item)]) for k, item in enumerate(entry.items)]

    # Adding comes before deleting, so that a new item finds an old one to copy the layout from.
    for item in changes.appended:
        if is_block:
            gaps[-1:] = _split_block_gap(gaps, newline)
        else:
            gaps[-1:] = _split_flow_gap(gaps, joiner, newline)
        items.append(item)

    pieces = [gaps[0]]
    for index, (item, after) in enumerate(zip(items, gaps[1:], strict=True)):
        if index not in changes.deleted:
            pieces += [item, after]
        elif is_block:
            pieces[-1] = _without_line(pieces[-1][: _dash(pieces[-1]).start()], pieces[-1], after)
        else:
            is_first = len(pieces) == 1
            is_last = index == len(items) - 1
            pieces[-1] = _joined_flow_gaps(pieces[-1], after, is_first=is_first, is_last=is_last)
    if is_block and len(pieces) == 1:
        # A key with nothing after it is null, which a schema that expects a list refuses.
        pieces.insert(0, " []")
    return start, end, "".join(pieces)


def _split_block_gap(gaps: list[str], newline: str) -> list[str]:
    dash = _dash(gaps[-2])[0]
    if dash.endswith("-"):
        dash += " "
    return [gaps[-1] + newline + dash, ""]


def _split_flow_gap(gaps: list[str], joiner: str, newline: str) -> list[str]:
    last = gaps[-1]
    if len(gaps) == 1:
        return ["", last if last.strip(" ") else ""]
    indent = _indent_ending(gaps[-2])
    rest = _REST_OF_LINE.match(last)
    if indent is not None and rest:
        line = rest[0] if rest["comma"] else "," + rest[0]
        return [line + newline + indent, (rest["comma"] or "") + last[rest.end() :]]
    return [gaps[-2] if gaps[-2].strip() == "," else joiner, last]


def _joined_flow_gaps(before: str, after: str, *, is_first: bool, is_last: bool) -> str:
    """What is left of the gaps around an item when it goes."""
    if is_first and is_last and not (before + after).strip(" \t\r\n,"):
        return ""
    has_comma = bool(_COMMA.match(after))
    rest = _REST_OF_LINE.match(after)
    has_own_line = rest and _indent_ending(before) is not None and bool(rest["comma"]) == has_comma
    if not has_own_line:
        # The item goes with the gap on one side: one without a comment, and best within the line.
        choices = []
        if not is_last and after.strip() == ",":
            choices.append((after, before))
        if not is_first and before.strip() == ",":
            choices.append((before, after))
        if choices:
            _, kept = min(choices, key=lambda choice: bool(LINE_END.search(choice[0])))
            return kept
    if not has_comma:
        before = _without_comma(before)
    if has_own_line:
        return _without_line(before.rstrip(" \t"), before, after)
    return before + _without_comma(after)


def _without_comma(gap: str) -> str:
    comma = _COMMA.match(gap)
    return gap[: comma.end() - 1] + gap[comma.end() :] if comma else gap


def _without_line(above: str, before: str, after: str) -> str:
    """Joins the gaps around an item that has its own line. `above` is `before`, up to that line.

    A comment after the item is left on the line, since only its writer knows if it can go.
    """
    end, following = line_end(after, 0)
    if (comment := after.find("#", 0, end)) >= 0:
        line = before[len(above) :]
        return above + line[: len(line) - len(line.lstrip(" \t"))] + after[comment:]
    if following == end:
        return above.removesuffix("\n").removesuffix("\r")
    return above + after[following:]


def _indent_ending(gap: str) -> str | None:
    """The indent of the item after a gap. None if that item doesn't start its line."""
    start = line_start(gap, len(gap))
    return gap[start:] if start and not gap[start:].strip() else None


def _dash(gap: str) -> re.Match[str]:
    """The dash of the item after a gap, with the spaces around it."""
    found = _DASH.search(gap)
    assert found is not None
    return found
