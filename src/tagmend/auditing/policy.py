"""Which changes `fix --auto` may make although nobody has checked them."""

from dataclasses import dataclass, replace
from typing import Self, TypedDict

import numpy as np

from tagmend.arrays import Array
from tagmend.auditing.spot_check import Outcome
from tagmend.auditing.state import AuditState
from tagmend.settings import AUTO_ABOVE, AUTO_FIX, SETTINGS

KINDS = ("remove", "add")
_TINY = 1e-6


class Kind(TypedDict):
    """The removals, or the additions.

    Attributes:
        check: how their spot check stands. It is "open" until it has ended. It has "passed" if it
            allows some changes, and has "failed" if too few were right. It is "used up" if they
            were right often enough but none is left, or if there were none to check.
        asked, right: how many answers count for the check, and how many were accepted. Only a
            check that allows changes may be said to have drawn them at random.
        wanted: how many more answers the next verdict needs.
        allowed: how many undecided changes `--auto` may make.
        allowed_by_check: those of them that the spot check vouches for. The data alone allows
            the others.
        obstacle: why the data alone allows none, as a clause; None if it does allow some.
    """

    check: Outcome
    asked: int
    right: int
    wanted: int
    allowed: int
    allowed_by_check: int
    obstacle: str | None


@dataclass(frozen=True)
class Permission:
    """A kind of change is allowed by the data alone, or by a spot check.

    Attributes:
        allowed: for each of the state's candidates, whether it is undecided and may be applied.
        obstacles: for each of `KINDS`, why the data alone doesn't allow it; None if it does.
    """

    state: AuditState
    allowed: Array
    obstacles: dict[str, str | None]

    @classmethod
    def of(cls, state: AuditState) -> Self:
        obstacles = {kind: _obstacle(state, kind) for kind in KINDS}
        candidates = state.candidates
        is_evident = np.where(
            candidates.given, obstacles["remove"] is None, obstacles["add"] is None
        )
        allowed = is_evident & _is_clear_error(state) if is_evident.any() else is_evident
        allowed |= _passed_a_spot_check(state)
        allowed &= state.offered

        # A list has one line for a row and its copies, so they are allowed together or not at all.
        leaders = state.leaders
        is_same_change = candidates.given == candidates.given[leaders]
        allowed[leaders[is_same_change & ~allowed]] = False
        return cls(state, allowed[leaders] & is_same_change, obstacles)

    @property
    def needs_review(self) -> bool:
        """Whether neither the data nor a spot check supports any kind of unchecked change."""
        return all(self.obstacles.values()) and not self.allowed.any()

    def kinds(self, is_open: Array | None = None) -> dict[str, Kind]:
        """An account of each of `KINDS`, for all that is said about `--auto`.

        `is_open` limits it to some of the candidates.
        """
        state = self.state
        allowed = self.allowed if is_open is None else self.allowed & is_open
        kinds = {}
        for kind, check in zip(KINDS, state.spot_checks, strict=True):
            of_kind = state.candidates.given == (kind == "remove")
            by_check = int(allowed[check.passed].sum())
            outcome: Outcome = "used up"
            if check.wanted:
                outcome = "open"
            elif by_check:
                outcome = "passed"
            elif check.has_failed:
                outcome = "failed"
            kinds[kind] = Kind(
                check=outcome,
                asked=check.asked,
                right=check.right,
                wanted=check.wanted,
                allowed=int(allowed[of_kind].sum()),
                allowed_by_check=by_check,
                obstacle=self.obstacles[kind],
            )
        return kinds


def _obstacle(state: AuditState, kind: str) -> str | None:
    """The first reason why the data alone doesn't show that a kind of change is safe."""
    noise = state.scores.noise
    if not state.scores.informative:
        return "the features don't predict the tags"
    if noise is None:
        return "this method can't tell noise from its own mistakes"

    # Leaving rare labels out of the audit doesn't make the vocabulary's tail any shorter.
    uses = state.scope.uses
    tags_in_tail = uses[uses < SETTINGS.tail_uses].sum()
    if kind == "remove":
        found = noise.wrong
        spurious = noise.spurious() * SETTINGS.spurious_wrong
    else:
        found = noise.missing
        spurious = noise.spurious() * SETTINGS.spurious_missing

    obstacles = {
        "too many of the tags are rare": tags_in_tail >= AUTO_FIX.long_tail * uses.sum(),
        "the features don't predict the tags well enough": noise.expected_f1 < AUTO_FIX.min_f1,
        "the errors are so few that they may be valid exceptions": (
            noise.wrong + noise.missing < AUTO_FIX.min_noise
        ),
        "the missing tags don't look like random slips": not noise.drops_are_even,
        "the model would find nearly as many errors in true tags": (
            found <= AUTO_FIX.noise_factor * spurious
        ),
        "too many rows would be left without a tag": (
            kind == "remove" and noise.emptied > AUTO_FIX.max_emptied
        ),
    }
    for reason, holds in obstacles.items():
        if holds:
            return reason
    if len(state.answers.cells) and not state.spot_checks[KINDS.index(kind)].wanted:
        return "a finished spot check has the last word"
    return None


def _is_clear_error(state: AuditState) -> Array:
    """The candidates that may change where the data allows their kind of change."""
    candidates = state.candidates
    is_clear = (state.probabilities > AUTO_ABOVE) & candidates.assessed
    is_clear &= state.unanswered.may_change[candidates.labels]

    # The rules and a second reader may hold a change back, but can't bring one about.
    unread = state if state.opinions is None else replace(state, opinions=None)
    own = unread.candidates
    is_likely = own.p_error > AUTO_ABOVE
    is_likely &= ~(own.given & _would_be_stripped(unread)[own.labels])
    places, _ = candidates.find(own.rows[is_likely], own.labels[is_likely])
    is_founded = np.zeros(len(is_clear), bool)
    is_founded[places] = True
    return is_clear & is_founded


def _would_be_stripped(state: AuditState) -> Array:
    """The common labels that would lose most of their tags: more likely subtle than misused."""
    removed, _ = state.candidates.by_label(state.probabilities > AUTO_ABOVE)
    uses = state.scope.uses[state.scope.columns]
    usual_share = removed.sum() / max(uses.sum(), 1)
    most_share = max(AUTO_FIX.max_label_share, AUTO_FIX.label_factor * usual_share)
    return (uses >= SETTINGS.min_tags_to_learn) & (removed > most_share * uses)


def _passed_a_spot_check(state: AuditState) -> Array:
    passed = np.zeros(len(state.probabilities), bool)
    if len(state.answers.cells):
        for check in state.spot_checks:
            passed[check.passed] = True
    # What the rules speak against stays out, even in a band that has passed.
    return passed & (state.probabilities >= state.candidates.p_error - _TINY)
