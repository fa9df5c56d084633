"""What the rules do to one row's tags, and to probabilities.

Labels are positions in `Rules.names`. Every command enforces rules through these functions.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from tagmend.arrays import Array, Sparse
from tagmend.curating.rule_file import EXCLUDES, IMPLIES
from tagmend.curating.rules import Rules

_TINY = 1e-6


class Breach(NamedTuple):
    """A row has `label`, and lacks the `other` that it implies, or has one that it excludes."""

    label: int
    verb: str
    other: int


def breaches(rules: Rules, tags: set[int]) -> Iterator[Breach]:
    """The rules that a row breaks. Two rivals are named once from each side."""
    for label in sorted(tags):
        for parent in sorted(rules.with_parents(label) - tags):
            yield Breach(label, IMPLIES, parent)
        for rival in sorted(rules.rivals.get(label, set()) & tags):
            yield Breach(label, EXCLUDES, rival)


def changed_tags(
    rules: Rules,
    before: set[int],
    additions: Iterable[int],
    removals: Iterable[int],
    may_add: Callable[[int], bool],
) -> set[int]:
    """A row's tags after those changes that break no rule. Give the likeliest addition first.

    A parent stays as long as its child does. A tag brings its parents, and stays out unless
    `may_add` allows each of them.
    """
    kept = before.difference(removals)
    needed = {parent for label in kept for parent in rules.with_parents(label)}
    tags = needed & before
    for label in [*sorted(needed - before), *additions]:
        family = rules.with_parents(label)
        if all(map(may_add, family - before)) and rules.allows(label, tags):
            tags |= family
    return tags


def likeliest_tags(rules: Rules, margins: Array, least: int, most: int) -> set[int]:
    """A row's labels, taken from the likeliest down wherever they fit.

    Those with a positive margin are taken up to `most` tags, and the others up to `least`.
    """
    tags: set[int] = set()
    wanted = np.flatnonzero(margins > (-np.inf if least else 0))
    for label in wanted[np.argsort(-margins[wanted], kind="stable")].tolist():
        limit = most if margins[label] > 0 else least
        if len(tags) >= limit:
            break
        more = tags | rules.with_parents(label)
        if len(more) <= most and rules.allows(label, tags):
            tags = more
    return tags


def tag_probabilities(rules: Rules, p_true: Array) -> Array:
    """A model's (rows, labels) probabilities under `rules.names`.

    A merged tag is as likely as its likeliest part, and a parent at least as likely as its child.
    """
    if rules.text is None:
        return p_true
    merged = rules.merge_scores(p_true, 0.0)
    for child, parents in rules.parents.items():
        above = list(parents)
        merged[:, above] = np.maximum(merged[:, above], merged[:, [child]])
    return merged


class Cells(NamedTuple):
    """Some cells, with one value for each in every array.

    Attributes:
        given: whether the row has the tag.
        settled: whether the cell's probability must stay, as it must once a person has answered.
        p_error: the probability that the cell is an error.
        p_true: the probability of the tag, from the row's features alone.
    """

    rows: Array
    labels: Array
    given: Array
    settled: Array
    p_error: Array
    p_true: Array

    def with_facts(self, rows: Array, labels: Array) -> "Cells":
        """These cells, followed by given tags that are beyond doubt."""
        yes = np.ones(len(rows), bool)
        facts = Cells(rows, labels, yes, yes, np.zeros(len(rows)), np.ones(len(rows)))
        return Cells(*map(np.concatenate, zip(self, facts, strict=True)))


def error_probabilities(rules: Rules, cells: Cells) -> Array:
    """The cells' probabilities of an error, made to agree with the rules.

    A change that would break a rule is never likelier than the removal that makes room for it.
    Where the features speak for the tag that is in the way, the change becomes less likely.
    Where they speak for the change, that removal becomes likelier, so a rule hides no finding.
    """
    p_error = cells.p_error.astype(np.float64)
    if not rules.parents and not rules.rivals:
        return p_error
    given = cells.given
    is_open = ~cells.settled
    one, rival = _related(cells, rules.as_matrix(rules.rivals))
    child, parent = _related(cells, rules.as_matrix(rules.parents))

    # Of two given rivals one must be wrong, so their probabilities are scaled up to sum to 1.
    clash = given[one] & given[rival] & is_open[one]
    own = p_error[one[clash]] + _TINY
    theirs = p_error[rival[clash]] + _TINY
    np.maximum.at(p_error, one[clash], own / (own + theirs))

    # From here on, `true` is the probability that the tag belongs to the row.
    true = np.where(given, 1 - p_error, p_error)

    ousted = given[rival] & is_open[rival] & ~given[one]
    ousted &= cells.settled[one] | (cells.p_true[one] > cells.p_true[rival])
    np.minimum.at(true, rival[ousted], 1 - true[one[ousted]])
    yields = ~given[one] & is_open[one] & (given[rival] | (true[rival] >= true[one]))
    np.minimum.at(true, one[yields], 1 - true[rival[yields]])

    orphaned = given[child] & is_open[child] & given[parent]
    orphaned &= cells.settled[parent] | (cells.p_true[child] < 0.5)
    denied = ~given[child] & is_open[child] & cells.settled[parent]
    falls = orphaned | denied
    np.minimum.at(true, child[falls], true[parent[falls]])
    needed = given[parent] & is_open[parent]
    np.maximum.at(true, parent[needed], true[child[needed]])
    return np.where(given, 1 - true, true)


def _related(cells: Cells, relation: Sparse) -> tuple[Array, Array]:
    """The positions of each two cells in one row whose labels are related."""
    table = pl.DataFrame({"row": cells.rows, "label": cells.labels})
    table = table.cast(pl.Int64).with_row_index("cell")
    labels, others = relation.nonzero()
    related = pl.DataFrame({"label": labels, "other": others}).cast(pl.Int64)
    pairs = table.join(related, on="label")
    pairs = pairs.join(table, left_on=["row", "other"], right_on=["row", "label"])
    return pairs["cell"].to_numpy(), pairs["cell_right"].to_numpy()
