"""Accelerated proximal steps on W, P and Q together. The objective never rises."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tagmend.methods.mldn.objective import Blocks, Penalties, Problem, inner
from tagmend.methods.mldn.proximal import row_norms
from tagmend.methods.mldn.restricted import Free, Restricted, restricted

# Progress is judged over several steps, since the first after a restart is short.
_WINDOW = 5
_FIRST_STEP = 0.25
_GROWTH = 1.1
_SHORTEST_STEP = 1e-7
# An unknown whose gradient reaches this share of its penalty may soon leave zero.
_NEARLY = 0.7


class Stopping(NamedTuple):
    """Stop when a step gains, on average, under `tol` of all that was gained over zero blocks."""

    tol: float
    max_iter: int


class Solution(NamedTuple):
    blocks: Blocks
    history: list[float]  # The objective at the start, and after each step.
    converged: bool


def solve(problem: Problem, penalties: Penalties, start: Blocks, stopping: Stopping) -> Solution:
    """Descend from `start`.

    Most unknowns of a wide problem stay at zero. The steps leave those out, and a full gradient
    afterwards shows whether any of them has to be let in.
    """
    value, slope = problem.smooth(start, penalties.lambda_)
    at, history = start, [value + penalties.of(start)]
    free = Free(at.W != 0, row_norms(at.P) > 0, row_norms(at.Q) > 0)
    while True:
        free = Free(*map(np.logical_or, free, _pulled(slope, penalties, _NEARLY)))
        if not any(mask.any() for mask in free):
            return Solution(at, history, converged=True)
        part = restricted(problem, free)
        found, history, converged = _descend(part, penalties, part.packed(at), history, stopping)
        at, held = part.unpacked(found), [~mask for mask in part.free]
        del part, slope
        if converged and any(mask.any() for mask in held):
            _, slope = problem.smooth(at, penalties.lambda_)
            if any(mask.any() for mask in map(np.logical_and, held, _pulled(slope, penalties, 1))):
                continue
        return Solution(at, history, converged)


def _pulled(slope: Blocks, penalties: Penalties, share: float) -> Free:
    sizes = abs(slope.W), row_norms(slope.P), row_norms(slope.Q)
    return Free(*(size > share * by for size, by in zip(sizes, penalties[:3], strict=True)))


def _descend(
    problem: Restricted,
    penalties: Penalties,
    at: Blocks,
    earlier: list[float],
    stopping: Stopping,
) -> Solution:
    history = list(earlier)
    for blocks, value in _steps(problem, penalties, at, history[-1]):
        if len(history) > stopping.max_iter:
            return Solution(at, history, converged=False)
        at = blocks
        history.append(value)
        if len(history) >= len(earlier) + _WINDOW:
            gain = (history[-_WINDOW - 1] - value) / _WINDOW
            if gain <= stopping.tol * (problem.at_zero - value):
                break
    return Solution(at, history, converged=True)


def _steps(
    problem: Restricted, penalties: Penalties, at: Blocks, value: float
) -> Iterator[tuple[Blocks, float]]:
    """FISTA with restarts, scaled by the Hessian's diagonal. It ends where no step descends.

    The gradient is extrapolated along with the point, which halves a step's cost. That is exact
    for a quadratic, and where the product WQ makes it mislead, the step is refused.
    """
    _, slope = problem.smooth(at, penalties.lambda_)
    before, slope_before, omega, length = at, slope, 1.0, _FIRST_STEP
    curvature = problem.curvature(at, penalties.lambda_)
    while length > _SHORTEST_STEP:
        next_omega = 0.5 + (4 * omega**2 + 1) ** 0.5 / 2
        momentum = (omega - 1) / next_omega
        ahead, slope_ahead = _beyond(before, at, momentum), _beyond(slope_before, slope, momentum)
        steps = Blocks(*(length / part for part in curvature))
        moved = (x - step * g for x, step, g in zip(ahead, steps, slope_ahead, strict=True))
        trial = penalties.shrink(Blocks(*moved), steps)
        smooth, trial_slope = problem.smooth(trial, penalties.lambda_)
        trial_value = smooth + penalties.of(trial)
        too_long = _bends_more(ahead, trial, slope_ahead, trial_slope, steps)
        if trial_value < value:
            before, slope_before, omega = at, slope, next_omega
            at, slope, value = trial, trial_slope, trial_value
            length *= 0.5 if too_long else _GROWTH
            if at.Q.any() or np.isfinite(penalties.gamma):
                curvature = problem.curvature(at, penalties.lambda_)
            yield at, value
        elif too_long or not momentum:
            length *= 0.5
        else:
            omega = 1.0


def _beyond(before: Blocks, now: Blocks, momentum: float) -> Blocks:
    return Blocks(*(new + momentum * (new - old) for old, new in zip(before, now, strict=True)))


def _bends_more(start: Blocks, end: Blocks, first: Blocks, last: Blocks, steps: Blocks) -> bool:
    """Whether the gradient changed faster, from `first` to `last`, than the steps assume."""
    excess = 0.0
    for x0, x1, g0, g1, step in zip(start, end, first, last, steps, strict=True):
        move = x1 - x0
        excess += inner(move, g1 - g0 - move / step)
    return excess > 0
