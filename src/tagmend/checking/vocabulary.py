"""The findings that need no model: unknown tags, and broken rules."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from heapq import nlargest
from itertools import chain, pairwise
from typing import Literal

import numpy as np

from tagmend.arrays import Array, Sparse, row_entries
from tagmend.checking.findings import Finding, UnknownTag
from tagmend.curating.enforcing import Cells, breaches, error_probabilities
from tagmend.curating.lookalikes import spelt_alike
from tagmend.curating.rule_file import EXCLUDES, IMPLIES
from tagmend.curating.rules import Rules
from tagmend.curating.scope import Scope
from tagmend.data.dataset import Dataset
from tagmend.data.labels import tag_key
from tagmend.detection.candidates import CandidateCells
from tagmend.settings import SETTINGS

_COMPARED = 10


def is_open(uses: Mapping[str, int], n_rows: int) -> bool:
    """Whether new tags are to be expected.

    By the Good-Turing estimate, they come about as often as the tags that were used only once.
    """
    used_once = sum(count == 1 for count in uses.values())
    return (used_once + 1) / n_rows > SETTINGS.open_vocabulary


def unknown_tags(
    data: Dataset, rows: Array, uses: Mapping[str, int], known: Collection[str], *, allowed: bool
) -> tuple[list[UnknownTag], list[Finding]]:
    """`uses` is the model's vocabulary, and `known` has the `tag_key` of every acceptable tag.

    Another spelling of a known tag fails even where new tags are `allowed`.
    """
    Y = data.Y[rows].tocsc()
    columns = np.flatnonzero(np.diff(Y.indptr)).tolist()
    columns = [j for j in columns if tag_key(data.label_names[j]) not in known]
    if not columns:
        return [], []
    names = [*uses, *(data.label_names[j] for j in columns)]
    counts, meant = np.array([*uses.values(), *[1] * len(columns)]), dict[str, str]()
    for one, other in sorted(spelt_alike(names, counts), key=lambda pair: -counts[pair[0]]):
        if one < len(uses) <= other:
            meant.setdefault(names[other], names[one])

    tags, findings, nearest_to = [], [], _nearest_among(uses)
    for column, name in zip(columns, names[len(uses) :], strict=True):
        nearest = meant.get(name) or nearest_to(name)
        having = rows[row_entries(Y, column)].tolist()
        tags.append(tag := UnknownTag(name, nearest, having, fails=name in meant or not allowed))
        for row in having if tag.fails else ():
            findings += _replacement(data, row, name, meant.get(name), tag.reason, "unknown")
    return tags, findings


def _nearest_among(uses: Mapping[str, int]) -> Callable[[str], str]:
    """difflib is too slow for a large vocabulary, so shared pairs of letters make a short list."""

    def pairs(name: str) -> dict[tuple[str, str], None]:
        return dict.fromkeys(pairwise(f" {tag_key(name)} "))

    having = defaultdict(list)
    for name in uses:
        for pair in pairs(name):
            having[pair].append(name)

    def nearest(name: str) -> str:
        shared = Counter(chain.from_iterable(having[pair] for pair in pairs(name)))
        best = nlargest(_COMPARED, shared, key=lambda one: shared[one] / (len(name) + len(one)))
        by_key = {tag_key(one): one for one in best or [max(uses, key=uses.__getitem__)]}
        return by_key[difflib.get_close_matches(tag_key(name), by_key, 1, 0)[0]]

    return nearest


def broken_rules(data: Dataset, scope: Scope, rows: Array, p_error: Sparse) -> Iterator[Finding]:
    """`data` has the tags as they are typed, and `p_error` has the columns of `scope.whole`."""
    rules, names = scope.rules, scope.rules.names
    for column, (old, target) in enumerate(zip(data.label_names, rules.targets, strict=True)):
        if tag_key(old) != tag_key(new := names[target]):
            reason = f"this breaks the rule that {old!r} becomes {new!r}"
            for row in rows[data.Y[:, column][rows].nonzero()[0]].tolist():
                yield from _replacement(data, row, old, new, reason, "rule")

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


def _replacement(
    data: Dataset,
    row: int,
    old: str,
    new: str | None,
    reason: str,
    kind: Literal["rule", "unknown"],
) -> list[Finding]:
    tags = {tag_key(data.label_names[column]) for column in row_entries(data.Y, row)}
    if new is None or tag_key(new) in tags:
        return [Finding(row, old, "remove", reason, kind)]
    reason = f"replace '{old}' with '{new}'; {reason}"
    removal = Finding(row, old, "remove", reason, kind)
    return [removal, removal._replace(label=new, action="add", replaces=old)]
