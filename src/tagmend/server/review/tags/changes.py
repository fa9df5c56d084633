"""Turns what a reviewer does to the tags into rules, and into words for the bar."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from tagmend.curating.merges.groups import Group
from tagmend.curating.nesting import as_pattern
from tagmend.curating.rule_file import BECOMES, DIFFERS, RETIRE, Rule
from tagmend.data.labels import UNKNOWN_TAG, tag_key
from tagmend.errors import InputError
from tagmend.server.review.actions import StaleError
from tagmend.server.review.tags.listing import TagListing
from tagmend.wording import counted

_LONGEST_NAME = 200


class TagChange(NamedTuple):
    summary: str
    rules: list[Rule]


def merging(listing: TagListing, groups: Sequence[tuple[str, list[str]]]) -> TagChange:
    """Each group is the spelling to keep, and all of its spellings."""
    rules = []
    for keep, tags in groups:
        _check_in_use(listing, [keep, *tags])
        rules += Group(keep, dict.fromkeys([keep, *tags], 0), "").rules()
    if len(groups) != 1:
        return TagChange(f"Merged {counted(len(groups), 'group')} of tags", rules)
    keep, tags = groups[0]
    return TagChange(f"Merged {_quoted([tag for tag in tags if tag != keep])} into “{keep}”", rules)


def telling_apart(listing: TagListing, tags: list[str], others: list[str]) -> TagChange:
    """Each of `tags` differs from each of `others`."""
    _check_in_use(listing, [*tags, *others])
    pairs = [(tag, other) for tag, other in product(tags, others) if tag != other]
    # The spellings of one label say the same, unless they are all that there is to tell apart.
    distinct = [pair for pair in pairs if tag_key(pair[0]) != tag_key(pair[1])] or pairs
    one_of_each = {frozenset(map(tag_key, pair)): pair for pair in reversed(distinct)}
    rules = [Rule(tag, DIFFERS, other) for tag, other in reversed(one_of_each.values())]
    return TagChange(f"Kept {_quoted(list(dict.fromkeys([*tags, *others])))} apart", rules)


def renaming(listing: TagListing, tag: str, typed: str, *, with_nested: bool) -> TagChange:
    """A name that is in use makes it a merge."""
    _check_in_use(listing, [tag])
    new = typed.strip()
    if not new or new == UNKNOWN_TAG or len(new) > _LONGEST_NAME or not new.isprintable():
        raise InputError(f"A tag needs a name on one line, of up to {_LONGEST_NAME} characters.")
    label = listing.label_of(tag)
    fate = listing.fate_of(new)
    target = listing.label_of(new)
    if fate is not None and target is None and fate != label:
        is_retired = fate in listing.scope.rules.retired
        what = "is retired" if is_retired else f"has become “{listing.names[fate]}”"
        raise InputError(f"“{new}” {what}. Choose another name, or undo that step.")

    summary = f"Renamed “{tag}” to “{new}”"
    if target is not None and target != label:
        new = listing.names[target]
        summary = f"Merged “{tag}” into “{new}”"
    rules = [Rule(tag, BECOMES, new)]
    if target == label:
        spellings = listing.scope.vocabulary.spellings.get(label or 0, {tag: 0})
        rules = Group(new, dict.fromkeys([new, *spellings], 0), "").rules()
    elif target is None:
        # The data's own spelling of a name that comes back would otherwise win.
        earlier = (name for name in listing.data.label_names if tag_key(name) == tag_key(new))
        rules += [Rule(name, BECOMES, new) for name in earlier if name != new]
    if with_nested and (nested := listing.under(tag)):
        pattern = as_pattern(next(iter(nested.values())))
        assert pattern is not None
        rules.append(Rule(pattern.pattern, BECOMES, pattern._replace(parent=new).pattern))
        summary += f", with {counted(len(nested), 'tag')} under it"
    if not rules:
        raise InputError(f"That is the name of “{tag}” already.")
    return TagChange(summary, rules)


def retiring(listing: TagListing, tag: str, *, with_nested: bool) -> TagChange:
    _check_in_use(listing, [tag])
    if with_nested and (nested := listing.under(tag)):
        rules = [Rule(tag, RETIRE), Rule(next(iter(nested.values())), RETIRE)]
        return TagChange(f"Retired “{tag}”, with {counted(len(nested), 'tag')} under it", rules)
    return TagChange(f"Retired “{tag}”", [Rule(tag, RETIRE)])


def retiring_rare(tags: list[str], below: int) -> TagChange:
    summary = f"Retired {counted(len(tags), 'tag')} with under {below:,} rows"
    return TagChange(summary, [Rule(tag, RETIRE) for tag in tags])


def _check_in_use(listing: TagListing, tags: list[str]) -> None:
    for tag in tags:
        if listing.label_of(tag) is None:
            raise StaleError(f"“{tag}” has been merged or retired. Nothing was changed.")


def _quoted(tags: list[str]) -> str:
    return ", ".join(f"“{tag}”" for tag in tags)
