"""What to tell the author of a rules file: rules that change nothing, and tags that they leave."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from tagmend.curating.logic import Logic
from tagmend.curating.nearest import ROWS_OF_AN_ESTABLISHED_TAG, NearestTag
from tagmend.curating.nesting import Branch, as_pattern, branches, path_key
from tagmend.curating.rule_file import BECOMES, DIFFERS, RETIRE, Rule
from tagmend.data.labels import tag_key
from tagmend.wording import counted, listed

_MOST_CITED = 3


def remarks(
    logic: Logic, typed: Sequence[Rule], labels: Sequence[str], names: Sequence[str]
) -> Iterator[str]:
    """On the rules that a person has `typed`. Each remark goes on from the file's name.

    All rules together turn the data's `labels` into `names`.
    """
    nearest = NearestTag(dict.fromkeys(labels, ROWS_OF_AN_ESTABLISHED_TAG))
    known = set(map(tag_key, labels))
    in_use = set(map(tag_key, names))
    named = {name: None for rule in typed for name in rule.names}
    new = [name for name in named if tag_key(name) in in_use and tag_key(name) not in known]
    if new:
        # A new name is often close to the old one, which is no slip.
        meant = nearest.to(new[0])
        is_slip = meant and logic.merged(meant) != tag_key(new[0])
        hint = f" Did you mean {meant!r}?" if is_slip else ""
        yield f"brings in new tags: {listed(new)}.{hint}"

    if idle := list(filter(_idleness(logic, labels, in_use, nearest), typed)):
        cited = "; ".join(rule.cited() for rule in idle[:_MOST_CITED])
        if len(idle) > _MOST_CITED:
            cited += f"; and {len(idle) - _MOST_CITED:,} more"
        strangers = (name for name in idle[0].names if tag_key(name) not in known)
        meant = next(filter(None, map(nearest.to, strangers)), None)
        hint = f" Did you mean {meant!r}?" if meant else ""
        verb = "changes" if len(idle) == 1 else "change"
        yield f"has {counted(len(idle), 'rule')} that {verb} nothing in this data: {cited}.{hint}"

    yield from _left_behind(logic, typed, labels)


def _idleness(
    logic: Logic, labels: Sequence[str], in_use: set[str], nearest: NearestTag
) -> Callable[[Rule], bool]:
    """Tells whether a rule changes nothing, and guards no future row either."""
    at_work = {rule for label in labels for rule in logic.renaming(label).steps}
    at_work.update(filter(None, map(logic.retirement, in_use)))
    parents = {path_key(branch.parent) for key in in_use for branch in branches(key)}
    spellings = set(labels)
    known = set(map(tag_key, labels))

    def is_idle(rule: Rule) -> bool:
        if rule in at_work or rule.verb == DIFFERS:
            return False
        if rule.verb == RETIRE:  # It guards the rows to come, unless it is misspelt.
            return nearest.same_as(rule.tag) is not None
        if rule.verb != BECOMES:
            return not in_use.issuperset(map(logic.merged, rule.names))
        if rule.tag == rule.other:
            return rule.tag in spellings or tag_key(rule.tag) not in known
        # A merge into a tag that is in use guards the rows to come, unless it is misspelt.
        final = logic.merged(rule.other)
        if rule in logic.patterns:
            pattern = as_pattern(final)
            return pattern is None or path_key(pattern.parent) not in parents
        if logic.retirement(final):
            return False
        meant = None if tag_key(rule.tag) in known else nearest.same_as(rule.tag)
        return final not in in_use or (meant is not None and logic.merged(meant) != final)

    return is_idle


def _left_behind(logic: Logic, typed: Sequence[Rule], labels: Sequence[str]) -> Iterator[str]:
    """`ci/cd` is no child of `ci`, so a rule for a tag never reaches those under it."""
    under: defaultdict[str, dict[str, Branch]] = defaultdict(dict)
    staying = {}
    for label in labels:
        if not logic.renaming(label).steps and not logic.retirement(tag_key(label)):
            staying[path_key(label)] = label
            for branch in branches(label):
                under[path_key(branch.parent)][label] = branch
    for rule in typed:
        if rule.verb not in (BECOMES, RETIRE) or rule.tag == rule.other:
            continue
        children = under.get(path_key(rule.tag), {})
        left = [label for label, branch in children.items() if branch.parent != rule.other]
        if left:
            branch = children[left[0]]
            new = rule.other and branch._replace(parent=rule.other).pattern
            wider = Rule(branch.pattern, rule.verb, new)
            yield f"leaves {listed(left)} in {rule.cited()}. To include them, add '{wider}'."
        pattern = as_pattern(rule.tag) if rule in logic.patterns else None
        target = as_pattern(rule.other)
        parent = pattern and staying.get(path_key(pattern.parent))
        if parent and target and not path_key(target.parent).startswith(path_key(parent)):
            own = Rule(parent, BECOMES, target.parent)
            yield f"leaves {parent!r} itself in {rule.cited()}. To include it, add '{own}'."
