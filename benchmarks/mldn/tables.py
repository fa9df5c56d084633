"""The kept results as Markdown. Their keys are "experiment/set/noise/split"."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks.child import machine
from benchmarks.mldn.paper import FIGURES, MEASURES
from benchmarks.tables import table

Results = dict[str, Any]
Rows = Iterator[Sequence[str]]

_MODELS = ("MLDN", "XW", "lasso", "ridge")
_PRECISION = "average_precision"


def to_markdown(results: Results) -> str:
    tables = {
        "Average precision (Tables 1 and 2)": _precision,
        "Ranking loss (Tables 1 and 2)": partial(_other_measure, "ranking_loss"),
        "One-error (Tables 1 and 2)": partial(_other_measure, "one_error"),
        "Without P and without Q (Table 4)": _ablation,
        "With kernel features": _kernel,
        "Processor seconds (Table 3)": _times,
        "Against the plain algorithm": _races,
        "Large problems": _large,
    }
    sections = [f"Measured on {machine()}."]
    for title, rows_of in tables.items():
        header, *body = rows_of(results)
        if body:
            sections.append(f"#### {title}\n\n{table(header, body)}")
    return "\n\n".join(sections)


def _cases(results: Results, experiment: str) -> list[tuple[tuple[str, str], list[Results]]]:
    """Each (set, noise) with its splits' results, in the paper's order."""
    found = defaultdict(list)
    for key in sorted(results):
        kind, name, noise, _ = key.split("/")
        if kind == experiment:
            found[name, noise].append(results[key])
    return [(case, found[case]) for case in dict.fromkeys([*FIGURES, *found]) if case in found]


def _short(value: float) -> str:
    return f"{value:.3f}".removeprefix("0")


def _mean(splits: Iterable[Results], model: str, measure: str = _PRECISION) -> str:
    return _short(np.mean([split[model][measure] for split in splits]))


def _paper(case: tuple[str, str], measure: str) -> str:
    return _short(FIGURES[case][MEASURES.index(measure)]) if case in FIGURES else "-"


def _precision(results: Results) -> Rows:
    spread = "MLDN, first split", "MLDN, standard deviation"
    yield "set", "noise", "splits", "paper", *_MODELS, *spread
    for case, splits in _cases(results, "accuracy"):
        ours = [split["MLDN"][_PRECISION] for split in splits]
        means = [_mean(splits, model) for model in _MODELS]
        deviation = _short(np.std(ours)) if len(ours) > 1 else "-"
        yield *case, str(len(splits)), _paper(case, _PRECISION), *means, _short(ours[0]), deviation


def _other_measure(measure: str, results: Results) -> Rows:
    models = "MLDN", "lasso", "ridge"
    yield "set", "noise", "paper", *models
    for case, splits in _cases(results, "accuracy"):
        yield *case, _paper(case, measure), *(_mean(splits, model, measure) for model in models)


def _ablation(results: Results) -> Rows:
    variants = ("with both", "without P", "without Q", "without both")
    yield "set", "noise", "splits", *variants
    for case, splits in _cases(results, "ablation"):
        yield *case, str(len(splits)), *(_mean(splits, variant) for variant in variants)


def _kernel(results: Results) -> Rows:
    yield "set", "noise", "splits", "paper", "MLDN on kernel features"
    for case, splits in _cases(results, "kernel"):
        ours = np.mean([split[_PRECISION] for split in splits])
        yield *case, str(len(splits)), _paper(case, _PRECISION), _short(ours)


def _times(results: Results) -> Rows:
    yield "set", "noise", "paper", "one fit", "`fit` with defaults", "lasso", "ridge"
    for case, splits in _cases(results, "accuracy"):
        seconds = (f"{splits[0]['times'][k]['cpu']:.2f}" for k in ("one", "all", "lasso", "ridge"))
        yield *case, f"{FIGURES[case][3]:.2f}" if case in FIGURES else "-", *seconds


def _races(results: Results) -> Rows:
    yield "set", "version", "objective", "processor seconds", "wall seconds"
    for (name, _), (race,) in _cases(results, "race"):
        fast, slow = race["solver"], race["plain"]
        for version, run in (("solver", fast), (f"plain, {slow['rounds']} rounds", slow)):
            yield (
                name,
                version,
                f"{run['objective']:,.1f}",
                f"{run['cpu']:.1f}",
                f"{run['wall']:.1f}",
            )
        least = "over " * (slow["objective"] > fast["objective"])
        yield name, "ratio", "", *(f"{least}{slow[k] // fast[k]:.0f}" for k in ("cpu", "wall"))


def _large(results: Results) -> Rows:
    times = "processor seconds", "wall seconds"
    yield "set", "rows", "features", "labels", "timed", *times, "peak GB", "average precision"
    for experiment, timed in (("scale", "one fit"), ("scale with defaults", "`fit` with defaults")):
        for (name, _), (run,) in _cases(results, experiment):
            shape = (f"{size:,}" for size in run["shape"])
            costs = f"{run['cpu']:.0f}", f"{run['wall']:.0f}", f"{run['gigabytes']:.2f}"
            yield name, *shape, timed, *costs, _short(run[_PRECISION])
