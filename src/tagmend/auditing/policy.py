"""Which changes may be made unchecked, and the probabilities that say so.

`fix --auto` reads nothing but a suggestion's probability, and applies those above one half. So
the probability of a change that needs a review is brought down to one half here, on the way out.
Estimates never see that.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tagmend.arrays import Array, Sparse
from tagmend.auditing.state import AuditState
from tagmend.detection.candidates import FLOOR
from tagmend.settings import AUTO_ABOVE, SETTINGS

_UNCHANGED_UP_TO = 0.4
_MARGIN = 1e-3
_TINY = 1e-6


@dataclass(frozen=True)
class GatedScores:
    """An audit's error probabilities as users see them.

    Attributes:
        probabilities: one for each of the state's candidates.
        needs_review: whether the data supports no change that a person hasn't checked.
    """

    state: AuditState
    probabilities: Array
    needs_review: bool

    @classmethod
    def apply(cls, state: AuditState) -> Self:
        unread = state if state.opinions is None else replace(state, opinions=None)
        candidates, p_error = unread.candidates, respecting_rules(unread)
        kinds, checked = list(_is_evident(state)), np.zeros(len(p_error), bool)
        if len(state.answers.cells):
            for kind, check in enumerate(state.spot_checks):
                checked[state.positions(check.passed)] = True
                kinds[kind] &= check.wanted > 0  # A finished spot check has the last word.
        allowed = np.where(candidates.given, *kinds) & candidates.assessed
        allowed &= state.unanswered.may_change[candidates.labels]
        allowed &= ~(candidates.given & _would_be_stripped(unread, p_error)[candidates.labels])
        # What the rules speak against stays out, even in a band that has passed.
        checked &= ~candidates.answered & (p_error >= candidates.p_error - _TINY)
        if state is not unread:
            # A second reader may hold a change back, but can't bring one about.
            allowed &= p_error > AUTO_ABOVE
            p_error = respecting_rules(state)
        probabilities = np.where(allowed | candidates.answered, p_error, capped(p_error))
        probabilities[checked] = _raised(p_error[checked])
        return cls(state, probabilities, needs_review=not (any(kinds) or checked.any()))

    @cached_property
    def uncapped(self) -> Array:
        """The probabilities that a reviewer is shown, which say nothing about `--auto`."""
        return respecting_rules(self.state)

    @cached_property
    def scored(self) -> Array:
        """Which candidates `matrix` holds: the given, the verified and the likelier ones."""
        candidates = self.state.candidates
        return candidates.given | candidates.answered | (self.probabilities > FLOOR)

    @cached_property
    def matrix(self) -> Sparse:
        """The probabilities, in the shape (rows, labels)."""
        n_rows = self.state.cells.given.shape[0]
        return self.state.candidates.as_matrix(self.probabilities, self.scored, n_rows)


def _is_evident(state: AuditState) -> tuple[bool, bool]:
    """Whether the data alone shows that removals, and that additions, are safe."""
    noise = state.scores.noise
    # Leaving rare labels out of the audit doesn't make the vocabulary's tail any shorter.
    uses = state.scope.uses
    has_tail = uses[uses < SETTINGS.tail_uses].sum() >= SETTINGS.long_tail * uses.sum()
    if has_tail or not state.scores.informative:
        return False, False
    if noise is None:  # Nothing then tells the noise from the classifier's own mistakes.
        return False, False
    is_heavy = noise.wrong + noise.missing >= SETTINGS.auto_min_noise and noise.drops_are_even
    if not is_heavy or noise.expected_f1 < SETTINGS.auto_min_f1:
        return False, False
    spurious = SETTINGS.auto_noise_factor * noise.spurious()
    return (
        noise.wrong > spurious * SETTINGS.spurious_wrong
        and noise.emptied <= SETTINGS.auto_max_emptied,
        noise.missing > spurious * SETTINGS.spurious_missing,
    )


def _would_be_stripped(state: AuditState, p_error: Array) -> Array:
    """The common labels that would lose most of their tags: more likely subtle than misused."""
    candidates = state.candidates
    removed, uses = (
        candidates.by_label(p_error > AUTO_ABOVE)[0],
        state.scope.uses[state.scope.columns],
    )
    usual = SETTINGS.auto_label_factor * removed.sum() / max(uses.sum(), 1)
    most = max(SETTINGS.auto_max_label_share, usual) * uses
    return (uses >= SETTINGS.min_tags_to_learn) & (removed > most)


def _raised(p_error: Array) -> Array:
    """Squeezes the low probabilities to above one half. The cells keep their order."""
    return 1 - capped(1 - p_error).clip(max=AUTO_ABOVE - _MARGIN)


def capped(p_error: Array) -> Array:
    """Squeezes the high probabilities to under one half. The cells keep their order."""
    slope = (AUTO_ABOVE - _UNCHANGED_UP_TO) / (1 - _UNCHANGED_UP_TO)
    squeezed = _UNCHANGED_UP_TO + slope * (p_error - _UNCHANGED_UP_TO)
    return np.minimum(p_error, squeezed).clip(max=AUTO_ABOVE)


def respecting_rules(state: AuditState) -> Array:
    """A change that breaks a rule becomes no likelier than the one that would make room for it.

    Of two given rivals one must be wrong, so their probabilities are scaled up to sum to 1.
    """
    scope, rules, candidates = state.scope, state.scope.rules, state.candidates
    if not rules.parents and not rules.rivals:
        return candidates.p_error.astype(np.float64, copy=False)
    # Tags outside the audit take part as facts.
    outside = scope.whole.Y.tocoo()
    unaudited = ~np.isin(outside.col, scope.columns)
    facts = np.ones(unaudited.sum(), bool)
    rows = np.concatenate([candidates.rows, outside.row[unaudited]])
    labels = np.concatenate([scope.columns[candidates.labels], outside.col[unaudited]])
    given, fixed = np.append(candidates.given, facts), np.append(candidates.answered, facts)
    errors = np.append(candidates.p_error, ~facts)

    one, other = _pairs(rows, labels, rules.as_matrix(rules.rivals))
    clash = given[one] & given[other] & ~fixed[one]
    mine, theirs = errors[one[clash]] + _TINY, errors[other[clash]] + _TINY
    share = mine / (mine + theirs)
    np.maximum.at(errors, one[clash], share)

    true = np.where(given, 1 - errors, errors)
    yields = ~given[one] & ~fixed[one] & (given[other] | (true[other] >= true[one]))
    np.minimum.at(true, one[yields], 1 - true[other[yields]])
    child, parent = _pairs(rows, labels, rules.as_matrix(rules.parents))
    denied = fixed[parent] & ~given[child] & ~fixed[child]
    np.minimum.at(true, child[denied], true[parent[denied]])
    needed = given[parent] & ~fixed[parent]
    np.maximum.at(true, parent[needed], true[child[needed]])
    return np.where(given, 1 - true, true)[: len(candidates.rows)]


def _pairs(rows: Array, labels: Array, relation: Sparse) -> tuple[Array, Array]:
    """Positions of two cells in one row whose labels are related."""
    cells = pl.DataFrame({"row": rows, "label": labels}).cast(pl.Int64).with_row_index("cell")
    related = pl.DataFrame(dict(zip(("label", "to"), relation.nonzero(), strict=True)))
    pairs = cells.join(related.cast(pl.Int64), on="label").join(
        cells, left_on=["row", "to"], right_on=["row", "label"]
    )
    return pairs["cell"].to_numpy(), pairs["cell_right"].to_numpy()
