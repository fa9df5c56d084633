"""Joins pairs of tags into groups, each with one spelling to keep."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tagmend.curating.merges.links import CASE, REASONS, TYPO, Link
from tagmend.curating.names import name_of_tag
from tagmend.curating.rule_file import BECOMES, Rule
from tagmend.data.labels import tag_key


class Group(NamedTuple):
    """`rows` counts the rows of each spelling, and starts with `keep`."""

    keep: str
    rows: dict[str, int]
    reason: str

    @property
    def size(self) -> int:
        return sum(self.rows.values())

    def rules(self, keep: str | None = None) -> list[Rule]:
        """The rules that make the group one tag, by default its own `keep`."""
        keep = keep or self.keep
        # A rule reaches every spelling of its tag, so one for each is enough.
        others = {tag_key(tag): tag for tag in reversed(self.rows) if tag != keep}
        return [Rule(tag, BECOMES, keep) for tag in reversed(others.values())]

    def to_json(self) -> dict[str, Any]:
        return {
            "keep": self.keep,
            "tags": list(self.rows),
            "reason": self.reason,
            "rows": list(self.rows.values()),
        }


class Merges(NamedTuple):
    """Each of `maybe` joins two tags as they are once the recommended `groups` are merged."""

    groups: list[Group]
    maybe: list[Group]

    def maybe_at_once(self) -> Iterator[Group]:
        """Those of `maybe` whose rules agree with each other, whichever of them are taken."""
        becomes: dict[str, str] = {}
        for group in self.maybe:
            final, tag = group.rows
            while final in becomes:
                final = becomes[final]
            if tag not in becomes and final != tag:
                becomes[tag] = group.keep
                yield group


def grouped(
    links: Iterable[Link],
    spellings: Mapping[int, dict[str, int]],
    different: Sequence[tuple[int, int]] = (),
    defined: frozenset[int] = frozenset(),
) -> Merges:
    """
    Args:
        spellings: for each label, the rows of each of its spellings, from the commonest down.
        different: the pairs that no group may hold.
        defined: the labels of a controlled vocabulary. Such a label is always kept.
    """
    ordered = sorted(links, key=lambda link: REASONS.index(link.reason))
    sets = _Sets(different, defined)
    reasons: dict[int, str] = {}
    typos = set()
    for link in ordered:
        if link.is_sure and sets.join(link.label, link.other):
            reasons[link.label] = reasons[link.other] = link.reason
            if link.reason == TYPO:
                typos.add(link.label)

    def merit(label: int) -> tuple[bool, bool, int, int]:
        words = name_of_tag(next(iter(spellings[label]))).words
        return label in defined, label not in typos, max(spellings[label].values()), len(words)

    groups = {}
    for root, labels in sets.members(spellings).items():
        labels.sort(key=merit, reverse=True)
        rows = {tag: count for label in labels for tag, count in spellings[label].items()}
        reason = max((reasons.get(label, CASE) for label in labels), key=REASONS.index)
        groups[root] = Group(next(iter(rows)), rows, reason)

    maybe: dict[frozenset[int], Group] = {}
    for link in ordered:
        roots = [sets.root(link.other), sets.root(link.label)]
        if sets.may_join(*roots):
            roots.sort(key=lambda root: (not sets.is_defined(root), -groups[root].size))
            rows = {groups[root].keep: groups[root].size for root in roots}
            maybe.setdefault(frozenset(roots), Group(next(iter(rows)), rows, link.reason))
    # `post differs from POST` can't make two labels of one, but leaves its spellings in peace.
    left_alone = {one for one, other in different if one == other}
    recommended = [
        group
        for root, group in groups.items()
        if len(group.rows) > 1 and not (group.reason == CASE and root in left_alone)
    ]
    return Merges(_largest_first(recommended), _largest_first(maybe.values()))


def _largest_first(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: (-group.size, group.keep))


class _Sets:
    """Disjoint sets of labels. None gets two that are `different`, or two that are `defined`."""

    def __init__(self, different: Iterable[tuple[int, int]], defined: Iterable[int]) -> None:
        self._parent: dict[int, int] = {}
        self._defined = set(defined)
        self._apart: defaultdict[int, set[int]] = defaultdict(set)
        for one, other in different:
            self._apart[one].add(other)
            self._apart[other].add(one)

    def root(self, label: int) -> int:
        while label in self._parent:
            label = self._parent[label]
        return label

    def is_defined(self, root: int) -> bool:
        return root in self._defined

    def may_join(self, root: int, other_root: int) -> bool:
        if root == other_root or self._defined >= {root, other_root}:
            return False
        return other_root not in map(self.root, self._apart.get(root, ()))

    def join(self, one: int, other: int) -> bool:
        one = self.root(one)
        other = self.root(other)
        if not self.may_join(one, other):
            return False
        self._parent[one] = other
        self._apart[other] |= self._apart.pop(one, set())
        if one in self._defined:
            self._defined.add(other)
        return True

    def members(self, labels: Iterable[int]) -> dict[int, list[int]]:
        members = defaultdict(list)
        for label in labels:
            members[self.root(label)].append(label)
        return members
