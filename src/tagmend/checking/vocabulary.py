"""The findings that need no model: unknown tags, broken rules, and changes that wait."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Literal

import numpy as np

from tagmend.arrays import Array, Sparse, row_entries
from tagmend.checking.findings import Finding, UnknownTag
from tagmend.curating.enforcing import Cells, breaches, error_probabilities
from tagmend.curating.nearest import NearestTag
from tagmend.curating.rule_file import EXCLUDES, IMPLIES
from tagmend.curating.rules import Rules
from tagmend.curating.scope import Scope
from tagmend.curating.spellings import Spellings
from tagmend.data.dataset import Dataset
from tagmend.data.labels import tag_key
from tagmend.decisions.matching import Decisions
from tagmend.detection.candidates import CandidateCells
from tagmend.settings import CHECKS


def is_open(uses: Mapping[str, int], n_rows: int) -> bool:
    """Whether new tags are to be expected.

    By the Good-Turing estimate, they come about as often as the tags that were used only once.
    """
    used_once = sum(count == 1 for count in uses.values())
    return (used_once + 1) / n_rows > CHECKS.open_vocabulary


def unknown_tags(
    scope: Scope, rows: Array, uses: Mapping[str, int], known: Collection[str], *, allowed: bool
) -> tuple[list[UnknownTag], list[Finding]]:
    """`uses` is the model's vocabulary, and `known` has the `tag_key` of every acceptable tag.

    Another spelling of a known tag fails even where new tags are `allowed`, and so does a tag
    that the definitions lack.
    """
    data = scope.whole
    undefined = scope.vocabulary.undefined
    barred = {tag_key(data.label_names[label]) for label in np.flatnonzero(undefined)}
    nearest = NearestTag({name: n for name, n in uses.items() if tag_key(name) not in barred})
    by_label = data.Y[rows].tocsc()
    replacements = _Replacements(data)
    tags = []
    findings = []
    for label in np.flatnonzero(np.diff(by_label.indptr)).tolist():
        name = data.label_names[label]
        is_known = tag_key(name) in known or scope.vocabulary.defined[label]
        if is_known and not undefined[label]:
            continue
        meant = nearest.same_as(name)
        tag = UnknownTag(
            label=name,
            nearest=meant or nearest.to(name),
            rows=rows[row_entries(by_label, label)].tolist(),
            fails=bool(meant or undefined[label] or not allowed),
        )
        tags.append(tag)
        reason = tag.reason("not defined" if undefined[label] else "an unknown tag")
        for row in tag.rows if tag.fails else ():
            findings += replacements.of(row, name, meant, reason, "unknown")
    return tags, findings


def broken_rules(data: Dataset, scope: Scope, rows: Array, p_error: Sparse) -> Iterator[Finding]:
    """`data` has the tags as they are typed, and `p_error` has the columns of `scope.whole`."""
    return chain(_outdated_tags(data, scope.rules, rows), _breaches(scope, rows, p_error))


def _outdated_tags(data: Dataset, rules: Rules, rows: Array) -> Iterator[Finding]:
    """The tags that a rule has renamed, respelled or retired."""
    typed = Spellings.of(data)
    by_spelling = typed.Y[rows].tocsc()
    replacements = _Replacements(data)
    for column, old in enumerate(typed.names):
        target = int(rules.targets[typed.labels[column]])
        new = rules.names[target]
        having = rows[row_entries(by_spelling, column)].tolist()
        if target in rules.retired:
            reason = f"this breaks the rule that {old!r} is retired"
            yield from (Finding(row, old, "remove", reason, "rule") for row in having)
            continue
        reason = f"this breaks the rule that {old!r} becomes {new!r}"
        if tag_key(old) != tag_key(new):
            for row in having:
                yield from replacements.of(row, old, new, reason, "rule")
        elif old != new and target in rules.respelled:
            # The two are one label, so no removal could say this. `fix --rules` respells it.
            yield from (Finding(row, new, "add", reason, "rule", replaces=old) for row in having)


def _breaches(scope: Scope, rows: Array, p_error: Sparse) -> Iterator[Finding]:
    rules = scope.rules
    names = rules.names
    for row in rows[rules.rows_in_breach(scope.whole.Y[rows])].tolist():
        tags = set(row_entries(scope.whole.Y, row).tolist())
        unassessed = set(row_entries(scope.whole.unassessed, row).tolist())
        for tag, verb, other in breaches(rules, tags):
            if verb == IMPLIES and other not in unassessed:
                reason = f"this breaks the rule that {names[tag]!r} implies {names[other]!r}"
                yield Finding(row, names[other], "add", reason, "rule")
            elif verb == EXCLUDES and (p_error[row, tag], tag) > (p_error[row, other], other):
                reason = f"this breaks the rule that {names[other]!r} excludes {names[tag]!r}"
                yield Finding(row, names[tag], "remove", reason, "rule")


def unmade_changes(answers: Decisions, rows: Array) -> Iterator[Finding]:
    """The accepted changes that the data still lacks."""
    whole = answers.scope.whole
    checked = set(rows.tolist())
    reason = "this was accepted, but never made. Run tagmend fix with the decisions, or reject it"
    for (row, label), fact in answers.decided.items():
        is_open = fact.accepted and row in checked and label not in answers.scope.rules.retired
        if is_open and fact.has_tag != (label in row_entries(whole.Y, row)):
            action: Literal["add", "remove"] = "add" if fact.has_tag else "remove"
            yield Finding(row, whole.label_names[label], action, reason, "accepted")


def under_rules(cells: CandidateCells, rules: Rules) -> CandidateCells:
    """The model's cells, with probabilities that agree with the rules."""
    ruled = Cells(
        rows=cells.rows,
        labels=rules.targets[cells.labels],
        given=cells.given,
        settled=cells.answered,
        p_error=cells.p_error,
        p_true=cells.p_true,
    )
    p_error = error_probabilities(rules, ruled)
    return replace(cells, p_error=p_error.astype(cells.p_error.dtype))


class _Replacements:
    def __init__(self, data: Dataset) -> None:
        self._Y = data.Y
        self._columns = {tag_key(name): column for column, name in enumerate(data.label_names)}

    def of(
        self, row: int, old: str, new: str | None, reason: str, kind: Literal["rule", "unknown"]
    ) -> list[Finding]:
        """The removal of `old`, and the addition of `new` unless the row has that."""
        if new is None or self._columns.get(tag_key(new), -1) in row_entries(self._Y, row):
            return [Finding(row, old, "remove", reason, kind)]
        removal = Finding(row, old, "remove", f"replace '{old}' with '{new}'; {reason}", kind)
        return [removal, removal._replace(label=new, action="add", replaces=old)]
