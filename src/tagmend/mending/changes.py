"""Which of the changes that nobody has checked are made."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix, row_entries
from tagmend.curating.enforcing import changed_tags
from tagmend.curating.scope import Scope
from tagmend.errors import InputError

Only: TypeAlias = Literal["add", "remove"] | None
_PLACES = 4  # As in suggestions.csv, so that the file and the audit break ties alike.


@dataclass(frozen=True)
class AutoFixOptions:
    only: Only = None
    min_probability: float | None = None
    keep_one: bool | None = None

    def __post_init__(self) -> None:
        if self.only not in (None, "add", "remove"):
            raise InputError(f"--only can't be {self.only!r}. Choose add or remove.")
        if self.keep_one not in (None, True, False):
            raise InputError(f"keep_one can't be {self.keep_one!r}. Use True, False or None.")
        least = self.min_probability
        if least is not None and not (isinstance(least, Real) and 0 <= least <= 1):
            raise InputError(f"--min-probability can't be {least!r}. Give a number from 0 to 1.")

    def selects(self, probabilities: Array, allowed: Array) -> Array:
        """Which lines `--auto` takes: the `allowed` ones, unless the user has named a threshold."""
        if self.min_probability is None:
            return allowed
        return probabilities > self.min_probability


class AppliedChanges(NamedTuple):
    Y: Sparse
    held_by_rules: int
    held_to_keep_one: int


def apply_changes(
    scope: Scope, accepted: Sparse, verified: Sparse, proposals: Sparse, options: AutoFixOptions
) -> AppliedChanges:
    """The tags after a person's changes, which always stand, and the proposals that may be made.

    Args:
        accepted: +1 for a tag that a person added, and -1 for one that they removed.
        verified: not 0 for every cell that a person decided.
        proposals: the probabilities of the errors that `--auto` takes; positive for a tag to add,
            and negative for one to remove.
    """
    given = scope.whole.Y
    rules = scope.rules
    start = rules.without_retired(sp.csr_matrix((given + 2 * accepted) > 0, dtype=np.int8))
    keep_one = np.diff(given.indptr).all() if options.keep_one is None else options.keep_one
    let = proposals.copy()
    let.data *= scope.chosen[let.indices]
    if options.only is not None:
        let.data *= (let.data > 0) == (options.only == "add")
    let.eliminate_zeros()
    signs = let.sign() - let.sign().multiply(verified != 0)
    plainly = sp.csr_matrix((start + signs) > 0, dtype=np.int8)

    # Only rules and `keep_one` make a row's changes depend on each other.
    with_care = np.zeros(given.shape[0], bool)
    with_care[rules.rows_in_breach(start)] = True
    if rules.parents or rules.rivals:
        with_care |= np.diff(let.indptr) > 0
    if keep_one:
        with_care |= (np.diff(plainly.indptr) == 0) & (np.diff(start.indptr) > 0)

    changes: list[tuple[int, int]] = []
    held_by_rules = 0
    held_to_keep_one = 0
    for row in np.flatnonzero(with_care).tolist():
        before = set(row_entries(start, row).tolist())
        decided = set(row_entries(verified, row).tolist())
        own = slice(let.indptr[row], let.indptr[row + 1])
        wanted = dict(zip(let.indices[own].tolist(), let.data[own].tolist(), strict=True))
        order = sorted(wanted.keys() - decided, key=lambda j: (-round(abs(wanted[j]), _PLACES), j))
        adds = [label for label in order if wanted[label] > 0 and label not in before]
        removals = [label for label in order if wanted[label] < 0 and label in before]
        may_add = partial(_may_add, scope, options, decided)
        tags = changed_tags(rules, before, adds, removals, may_add)
        held_by_rules += len(set(adds) - tags) + len(tags.intersection(removals))
        if keep_one and removals and not tags:
            tags = rules.with_parents(removals[-1]) & before
            held_to_keep_one += len(tags)
        changes += [
            (row, label) for label in tags.symmetric_difference(row_entries(plainly, row).tolist())
        ]
    rows, labels = np.reshape(changes, (-1, 2)).T
    flipped = cells_to_matrix(rows, labels, given.shape)
    return AppliedChanges(
        sp.csr_matrix(plainly != flipped, dtype=np.int8), held_by_rules, held_to_keep_one
    )


def _may_add(scope: Scope, options: AutoFixOptions, decided: set[int], label: int) -> bool:
    return options.only != "remove" and scope.chosen[label] and label not in decided
