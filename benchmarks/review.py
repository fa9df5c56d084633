"""What a review achieves for each of its goals. The answers are simulated from the true tags."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import scipy.sparse as sp
from cyclopts import App
from scipy.stats import spearmanr

import tagmend
from benchmarks.child import empty_cache, machine
from benchmarks.contenders import audit_of, flat_cells, run_cleanlab
from benchmarks.datasets import BenchmarkSet, load_named
from benchmarks.groups import complete_groups, names_in
from benchmarks.scoring import detection, errors_left
from benchmarks.tables import table, write_tables
from tagmend.arrays import Array
from tagmend.auditing.annotators import by_annotator
from tagmend.auditing.auto_fix import auto_fixed
from tagmend.auditing.estimates import all_errors_left
from tagmend.auditing.policy import Permission
from tagmend.auditing.reviewing.goals import Goal, next_cells
from tagmend.auditing.state import AuditState, UnansweredAudit
from tagmend.mending.changes import AutoFixOptions

app = App(name="python -m benchmarks.review")
LOOKS, AT_A_TIME = 300, 5


@app.command
def errors(folder: Path, /, *, sets: str, out: Path | None = None) -> None:
    """The errors found in 300 looks. With --out, a plot goes into images/ beside that page."""
    curves = {}
    for name in names_in(sets):
        data = load_named(folder, name)
        audit, is_error = audit_of(data, data.given), (data.given != data.true).ravel()
        lists = {
            "cleanlab": run_cleanlab(data, data.given, C=10).listed,
            "the audit's list": flat_cells(audit, audit.suggestions(min_probability=0)[:LOOKS]),
            "live review": _reviewed(audit, is_error),
        }
        curves[name] = {tool: np.cumsum(is_error[cells[:LOOKS]]) for tool, cells in lists.items()}
    tools, groups = list(lists), complete_groups(curves)
    lines = {name: [name] for name in curves} | {f"**{g}, mean**": ns for g, ns in groups.items()}
    found = [
        (title, *(f"{fmean(curves[n][tool][-1] for n in names):.0f}" for tool in tools))
        for title, names in lines.items()
    ]
    _report(table(("set", *tools), found), out, "errors")
    if out is not None:
        _plot(curves, groups or lines, out.parent / "images" / "review-errors-found.png")


@app.command
def spot_check(
    folder: Path, /, *, sets: str, draws: int = 50, precision: float = 0.8, out: Path | None = None
) -> None:
    """Whether a spot check keeps its promise, over many draws of its random cells."""
    lines = []
    for name in names_in(sets):
        data = load_named(folder, name)
        is_error = data.given != data.true
        first = audit_of(data, data.given, precision=precision)._state
        results = []
        for start in _draws(first, draws):
            state = _asked(start, data, "auto")
            permission = Permission.of(state)
            cells = state.candidates
            is_right = is_error[cells.rows[permission.allowed], cells.labels[permission.allowed]]
            fixed = auto_fixed(permission, AutoFixOptions()).toarray()
            left = errors_left(data, fixed != data.given)
            results.append((state.cells.verified.nnz, len(is_right), is_right.sum(), left))
        asked, allowed, right, left = np.array(results).T
        lines.append(
            (
                name,
                f"{asked.mean():.0f}",
                f"{np.count_nonzero(allowed)}",
                f"{np.count_nonzero(right < precision * allowed)}",
                f"{left.mean():.2f}",
                f"{left.max():.2f}",
            )
        )
    header = ("set", "answers", "draws that allow changes", "draws that break the promise")
    header += ("errors left, mean", "errors left, worst")
    _report(table(header, lines), out, "spot-check")


@app.command
def estimate(folder: Path, /, *, sets: str, draws: int = 50, out: Path | None = None) -> None:
    """The estimated number of errors that are left, over many draws of its random cells."""
    lines = []
    for name in names_in(sets):
        data, ratios, holds = load_named(folder, name), [], []
        first = audit_of(data, data.given)._state
        # Half of the estimates follow a hunt for errors, which must not bias them.
        hunted = _asked(first, data, "errors", 100, AT_A_TIME).cells.verified
        for seed, start in enumerate(_draws(first, draws)):
            state = _asked(start.with_answers(hunted * (seed % 2)), data, "estimate")
            left, low, high = all_errors_left(state)
            true = (data.given != data.true).sum() - (state.candidates.answers == 1).sum()
            ratios.append(left / max(true, 1))
            holds.append(low <= true <= high)
        of_ratios = (f"{fmean(some):.2f}" for some in (ratios[::2], ratios[1::2]))
        lines.append((name, *of_ratios, f"{100 * fmean(holds):.0f}"))
    after = "the same, after 100 looks for errors"
    _report(
        table(("set", "estimate / truth", after, "ranges that hold, %"), lines), out, "estimate"
    )


@app.command
def first_answers(
    folder: Path, /, *, sets: str, answers: int = 20, out: Path | None = None
) -> None:
    """Detection before and after the first answers of a live review, which count as known."""
    lines = []
    for name in names_in(sets):
        data = load_named(folder, name)
        first = audit_of(data, data.given)._state
        states = first, _asked(first, data, "errors", answers, 1)
        lines.append((name, *(f"{detection(data, s.matrix.toarray()):.3f}" for s in states)))
    header = "set", "detection", f"after {answers} answers"
    _report(table(header, lines), out, "first answers")


@app.command
def annotators(folder: Path, /, *, sets: str, out: Path | None = None) -> None:
    """The annotators' rates of wrong tags against the true ones, before and after a count."""
    lines = []
    for name in names_in(sets):
        data = load_named(folder, name)
        names = list(map(str, data.annotators))
        wrong = (data.given > data.true).sum(axis=1)
        true = pl.DataFrame({"annotator": names, "true": wrong}).group_by("annotator").sum()
        first = audit_of(data, data.given)._state
        for answers, state in (("none", first), ("a count", _asked(first, data, "estimate"))):
            rated = by_annotator(names, state).drop_nulls().join(true, on="annotator")
            figures = ["", ""]
            if len(rated):
                order = spearmanr(rated["wrong_rate"], rated["true"] / rated["given"]).statistic
                near = (rated["wrong"] / rated["true"]).is_between(0.5, 2).mean()
                figures = [f"{order:.2f}", f"{100 * near:.0f}"]
            lines.append((name, answers, f"{len(rated)} of {len(true)}", *figures))
    header = "set", "answers", "annotators with a rate", "Spearman", "within a factor of two, %"
    _report(table(header, lines), out, "annotators")


def _draws(first: AuditState, n: int) -> Iterator[AuditState]:
    for seed in range(n):
        unanswered = UnansweredAudit(first.scores, first.cells, seed)
        unanswered.recalibrator = first.unanswered.recalibrator  # It doesn't depend on the seed.
        yield replace(first, unanswered=unanswered)


@app.command
def speed(folder: Path, /, *, sets: str, rows: int = 100_000, out: Path | None = None) -> None:
    """The time of one re-ranking. The last set is also repeated until it has `rows` rows."""
    cases = {name: load_named(folder, name) for name in names_in(sets)}
    last, data = next(reversed(cases.items()))
    again = np.arange(rows) % len(data.given)
    texts = [f"{data.X[row]} copy{n}" for n, row in enumerate(again)]
    larger = replace(data, X=texts, given=data.given[again], true=data.true[again], annotators=None)
    lines = []
    for name, data in (cases | {f"{last}, repeated": larger}).items():
        state, times = audit_of(data, data.given)._state, []
        for n_answers in (1, 300, 5000):
            state = _asked(state, data, "errors", n_answers - state.cells.verified.nnz, 500)
            times.append(f"{1000 * median(_seconds_to_rank(state) for _ in range(7)):.0f}")
        lines.append((name, f"{len(data.given):,}", *times))
    header = "set", "rows", "1 answer, ms", "300 answers, ms", "5,000 answers, ms"
    _report(
        f"{table(header, lines)}\n\nMedians of seven runs, on {machine()}.", out, "review speed"
    )


def _seconds_to_rank(state: AuditState) -> float:
    start = time.perf_counter()
    next_cells(state.with_answers(state.cells.verified), AT_A_TIME, "errors")
    return time.perf_counter() - start


def _reviewed(audit: tagmend.Audit, is_error: Array) -> Array:
    review, seen = audit.review(), []
    while len(seen) < LOOKS and len(questions := review.next(AT_A_TIME)):
        seen += (cells := flat_cells(audit, questions)).tolist()
        answers = np.where(is_error[cells], "accept", "reject")
        review.decide(questions.with_columns(decision=pl.Series(answers)))
    return np.array(seen)


def _asked(
    state: AuditState, data: BenchmarkSet, goal: Goal, most: int = 1000, at_a_time: int = 1000
) -> AuditState:
    """The state once the goal is met, or `most` more cells are answered."""
    while most > 0 and len(cells := next_cells(state, min(at_a_time, most), goal)):
        places = state.candidates.rows[cells], state.candidates.labels[cells]
        answers = sp.csr_matrix((2 * data.true[places] - 1, places), data.true.shape, np.int8)
        state, most = state.with_answers(state.cells.verified + answers), most - len(cells)
    return state


def _plot(curves: dict[str, dict[str, Array]], groups: dict[str, list[str]], path: Path) -> None:
    size = {"figsize": (4 * len(groups), 3.4), "layout": "constrained", "squeeze": False}
    figure, panels = plt.subplots(1, len(groups), **size)
    for axes, (group, names) in zip(panels.flat, groups.items(), strict=True):
        for tool in reversed(curves[names[0]]):
            own = [curves[name][tool] for name in names]
            found = np.mean([np.pad(c, (0, LOOKS - len(c)), "edge") for c in own], axis=0)
            axes.plot(np.arange(1, LOOKS + 1), found, label=tool)
        axes.set(title=group, xlabel="cells looked at", ylabel="errors found, mean")
    panels.flat[0].legend()
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=80)


def _report(text: str, out: Path | None, section: str) -> None:
    print(text)
    if out is not None:
        write_tables(out, text, section)


if __name__ == "__main__":
    with empty_cache():
        app()
