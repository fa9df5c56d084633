"""Runs as Markdown tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from benchmarks.methods.cases import Case
from benchmarks.methods.runs import Run
from benchmarks.tables import table
from tagmend.arrays import Array

# All are shown in percent.
MEASURES = {
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "mean_average_precision": "mAP",
    "average_precision": "average precision",
    "ranking_loss": "ranking loss",
    "one_error": "one-error",
}
_LOWER_IS_BETTER = ("ranking_loss", "one_error", "seconds")


class Results:
    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = list(runs)
        self.methods = list(dict.fromkeys(run.method for run in self.runs))
        self.cases = list(dict.fromkeys(run.case for run in self.runs))
        self._by_seed: dict[tuple[str, Case], list[Run]] = defaultdict(list)
        for run in self.runs:
            self._by_seed[run.method, run.case].append(run)

    def values(self, method: str, cases: Sequence[Case], measure: str) -> Array:
        """For each seed, the mean over the cases; NaN if any of those runs failed."""
        by_case = [self._by_seed[method, case] for case in cases]
        figures = [[run.scores.get(measure, np.nan) for run in runs] for runs in by_case]
        return np.mean(figures, axis=0) * (1 if measure == "seconds" else 100)

    def by_case(self, cases: Sequence[Case], measure: str) -> str:
        return self._table({str(case): ([case], measure) for case in cases})

    def overall(self) -> str:
        titles = MEASURES | {"seconds": "CPU seconds"}
        return self._table({title: (self.cases, measure) for measure, title in titles.items()})

    def summary(self, main: str, others: Iterable[str]) -> str:
        """One measure for each case, and then the means of others and of the time."""
        columns = {str(case): ([case], main) for case in self.cases}
        columns |= {f"mean {MEASURES[measure]}": (self.cases, measure) for measure in others}
        return self._table(columns | {"CPU seconds": (self.cases, "seconds")})

    def failures(self) -> list[str]:
        failed = (run for run in self.runs if run.error)
        return [f"- {run.method} on {run.case}, seed {run.seed}: {run.error}" for run in failed]

    def _table(self, columns: dict[str, tuple[Sequence[Case], str]]) -> str:
        cells = [
            _column(
                [self.values(method, cases, measure) for method in self.methods],
                min if measure in _LOWER_IS_BETTER else max,
                [self._gap(method, cases) for method in self.methods],
            )
            for cases, measure in columns.values()
        ]
        return table(["method", *columns], zip(self.methods, *cells, strict=True))

    def _gap(self, method: str, cases: Sequence[Case]) -> str:
        """What to say where there is no figure."""
        failed = any(run.error for case in cases for run in self._by_seed[method, case])
        return "failed" if failed else "needs texts"


def _column(values: list[Array], best_of: Callable[..., float], gaps: list[str]) -> list[str]:
    means = [round(float(seeds.mean()), 1) for seeds in values]
    best = best_of((mean for mean in means if not np.isnan(mean)), default=None)
    cells = []
    for mean, seeds, gap in zip(means, values, gaps, strict=True):
        figure = f"**{mean:.1f}**" if mean == best else f"{mean:.1f}"
        deviation = f" ±{seeds.std(ddof=1):.1f}" if len(seeds) > 1 else ""
        cells.append(gap if np.isnan(mean) else figure + deviation)
    return cells


def to_markdown(results: Results, grids: Sequence[Sequence[Case]], measures: Iterable[str]) -> str:
    parts = ["#### Means over all cases", results.overall()]
    for measure in measures:
        parts.append(f"#### By case: {MEASURES[measure]}")
        parts += [results.by_case(cases, measure) for cases in grids]
    if failures := results.failures():
        parts += ["#### Failures", "\n".join(failures)]
    return "\n\n".join(parts)
