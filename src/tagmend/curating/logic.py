"""What follows from a list of rules: each tag's final name, what it implies, and contradictions.

Tags are given by their `tag_key`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from tagmend.curating.nesting import Branch, as_pattern, branches, moved, path_key
from tagmend.curating.rule_file import (
    BECOMES,
    DIFFERS,
    EXCLUDES,
    IMPLIES,
    RETIRE,
    Rule,
    error_listing,
)
from tagmend.data.labels import tag_key
from tagmend.errors import InputError

# The tags that one tag leads to, each with the rules on the way.
_Reached: TypeAlias = dict[str, list[Rule]]


class Renaming(NamedTuple):
    """A tag's final name, and the rules on the way there."""

    name: str
    steps: list[Rule]


class Logic:
    """Making one refuses rules that contradict each other, and lists every contradiction.

    Attributes:
        respelled: the one spelling that a rule such as `Pests becomes pests` leaves of a tag.
        excluded: the tags that a tag excludes by a rule of its own.
        patterns: the rules about all tags under a parent.
    """

    def __init__(self, rules: Sequence[Rule], origin: str, labels: Iterable[str]) -> None:
        """A name such as `image/*` is a pattern, unless it is one of the `labels`."""
        self.rules = rules
        self.respelled: dict[str, str] = {}
        self.excluded: defaultdict[str, _Reached] = defaultdict(dict)
        self.patterns: set[Rule] = set()
        self._implies: defaultdict[str, _Reached] = defaultdict(dict)
        self._becomes: defaultdict[str, list[Rule]] = defaultdict(list)
        self._moves: defaultdict[str, list[Rule]] = defaultdict(list)
        self._retired: dict[str, Rule] = {}
        self._retired_under: dict[str, Rule] = {}
        self._contradictions: dict[frozenset[Rule], str] = {}

        in_use = set(map(tag_key, labels))
        for rule in self._with(BECOMES) + self._with(RETIRE):
            self._add_change(rule, in_use)
        for rule in self._with(IMPLIES) + self._with(EXCLUDES):
            self._add_relation(rule)
        self._check_names()
        self._check_relations()
        self._refuse_contradictions(origin)

    def renaming(self, name: str) -> Renaming:
        steps: dict[Rule, None] = {}
        while step := self._next_name(name):
            rule, name = step
            if rule in steps:
                circle = list(steps)[list(steps).index(rule) :]
                self._contradict("the new names go round in a circle", circle)
                break
            steps[rule] = None
        return Renaming(name, list(steps))

    def is_respelt_by_pattern(self, name: str) -> bool:
        """Whether a rule such as `Garden/* becomes garden/*` is about the tag."""
        moves = (self._moves.get(path_key(branch.parent), []) for branch in branches(name))
        return any(tag_key(rule.tag) == tag_key(rule.other) for some in moves for rule in some)

    def merged(self, name: str) -> str:
        return tag_key(self.renaming(name).name)

    def implied(self, key: str) -> _Reached:
        """The tag itself, and all that it implies."""
        reached: _Reached = {key: []}
        queue = [key]
        for child in queue:
            for parent, grounds in self._implies.get(child, {}).items():
                if parent not in reached:
                    reached[parent] = reached[child] + grounds
                    queue.append(parent)
        return reached

    def retirement(self, key: str) -> Rule | None:
        """The rule that retires a tag, if any does."""
        above = (self._retired_under.get(path_key(branch.parent)) for branch in branches(key))
        return self._retired.get(key) or next(filter(None, above), None)

    def different(self) -> list[tuple[str, str]]:
        return [(self.merged(rule.tag), self.merged(rule.other)) for rule in self._with(DIFFERS)]

    def _with(self, verb: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.verb == verb]

    def _add_change(self, rule: Rule, in_use: set[str]) -> None:
        key = tag_key(rule.tag)
        if all(map(as_pattern, rule.names)) and key not in in_use:
            self.patterns.add(rule)
            parent = path_key(_pattern(rule.tag).parent)
            if rule.verb == RETIRE:
                self._retired_under[parent] = rule
            else:
                self._moves[parent].append(rule)
        elif rule.verb == RETIRE:
            self._retired[key] = rule
        elif key != tag_key(rule.other):
            self._becomes[key].append(rule)
        else:
            self.respelled[key] = rule.other

    def _add_relation(self, rule: Rule) -> None:
        one = self.renaming(rule.tag)
        other = self.renaming(rule.other)
        grounds = [rule, *one.steps, *other.steps]
        if rule.verb == IMPLIES:
            self._implies[tag_key(one.name)][tag_key(other.name)] = grounds
        else:
            self.excluded[tag_key(one.name)][tag_key(other.name)] = grounds
            self.excluded[tag_key(other.name)][tag_key(one.name)] = grounds

    def _next_name(self, name: str) -> tuple[Rule, str] | None:
        """A rule for the tag itself comes first, and then that for its nearest parent."""
        if rules := self._becomes.get(tag_key(name)):
            return rules[0], rules[0].other
        for branch in branches(name) if self._moves else ():
            for rule in self._moves.get(path_key(branch.parent), [])[:1]:
                old = _pattern(rule.tag)
                new = _pattern(rule.other)
                new_name = moved(branch, old, new)
                # `a/* becomes a/b/*` must leave `a/b/c`, or each run would move it deeper.
                goes_deeper = _is_under(new.parent, old.parent)
                if new_name != name and not (goes_deeper and _is_under(name, new.parent)):
                    return rule, new_name
        return None

    def _check_names(self) -> None:
        for first, *others in [*self._becomes.values(), *self._moves.values()]:
            final = self.merged(first.tag)
            # Two rules for one tag agree if they lead to the same name in the end.
            if rivals := [rule for rule in others if self.merged(rule.other) != final]:
                self._contradict(f"{first.tag!r} gets two new names", [first, *rivals])
        for key, rule in self._retired.items():
            if key in self._becomes:
                both = [rule, self._becomes[key][0]]
                self._contradict(f"{rule.tag!r} is both renamed and retired", both)

    def _check_relations(self) -> None:
        for key in [*self._implies, *self.excluded]:
            reached = self.implied(key)
            for one, grounds in reached.items():
                for other, ban in self.excluded.get(one, {}).items():
                    if other in reached:
                        involved = [*grounds, *reached[other], *ban]
                        self._contradict(f"no row could have {key!r}", involved)

    def _contradict(self, problem: str, rules: list[Rule]) -> None:
        self._contradictions.setdefault(frozenset(rules), problem)

    def _refuse_contradictions(self, origin: str) -> None:
        problems = []
        listed_with: defaultdict[Rule, list[frozenset[Rule]]] = defaultdict(list)
        for rules in sorted(self._contradictions, key=len):
            # A child of an impossible tag is impossible too, which needs no line of its own.
            if any(other < rules for rule in rules for other in listed_with[rule]):
                continue
            ordered = sorted(rules, key=lambda rule: (rule.line, rule))
            listed_with[ordered[0]].append(rules)
            cited = "; ".join(rule.cited() for rule in ordered)
            problems.append((ordered[0].line, f"{self._contradictions[rules]}: {cited}"))
        if len(problems) == 1:
            raise InputError(
                f"{origin} contradicts itself, since {problems[0][1]}. Change or delete a line."
            )
        if problems:
            raise error_listing(
                f"{origin} contradicts itself in {len(problems):,} ways. "
                "Change or delete a line of each.",
                [problem for _, problem in sorted(problems)],
            )


def _pattern(name: str) -> Branch:
    pattern = as_pattern(name)
    assert pattern is not None
    return pattern


def _is_under(name: str, parent: str) -> bool:
    return path_key(name).startswith(f"{path_key(parent)}/")
