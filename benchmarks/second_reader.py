"""What a second reader adds: recorded readings, a real language model, or simulated functions."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl
import scipy.sparse as sp
from cyclopts import App
from sklearn.linear_model import LogisticRegression

import tagmend
from benchmarks.contenders import audit_of, flat_cells
from benchmarks.datasets import BenchmarkSet, load_named
from benchmarks.groups import names_in
from benchmarks.scoring import detection
from benchmarks.tables import table, write_tables
from tagmend.arrays import Array
from tagmend.auditing.opinions.function import Reader, ask_function
from tagmend.auditing.opinions.gathering import read_rows
from tagmend.auditing.opinions.given import given_opinions
from tagmend.auditing.policy import Permission
from tagmend.auditing.reviewing.goals import next_cells
from tagmend.detection.answers.opinions import Opinions, Weights

app = App(name="python -m benchmarks.second_reader")
_LOOKS = 300
_AT_A_TIME = 5
_TIE_BREAKS = 20
_LINES_A_SET = 2_000  # Each set counts alike in the fit of the weights.
_ACCURACIES = (0.5, 0.7, 0.85, 0.95)
_BINS = (0.05, 0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Case:
    data: BenchmarkSet
    audit: tagmend.Audit

    @classmethod
    def named(cls, folder: Path, name: str) -> "Case":
        data = load_named(folder, name)
        return cls(data, audit_of(data, data.given))

    @property
    def is_error(self) -> Array:
        return self.data.given != self.data.true

    def opinions(self, lines: pl.DataFrame) -> Opinions:
        state = self.audit._state
        return given_opinions(lines, state.scope).weighed(state.scores.candidates)

    def with_opinions(self, opinions: Opinions) -> tagmend.Audit:
        """As `tagmend.audit(opinions=)`, without fitting the method again."""
        state = replace(self.audit._state, opinions=opinions)
        return tagmend.Audit(Permission.of(state), self.audit._fit)

    def measures(self, audit: tagmend.Audit) -> list[float]:
        """The errors in the top 100 and the top 300, detection, and those in a live review."""
        listed = audit.suggestions()
        if len(listed) < _LOOKS:
            listed = audit.suggestions(min_probability=0.001)
        found = self.is_error.ravel()[flat_cells(audit, listed.head(_LOOKS))]
        scores = audit.scores.toarray()
        return [found[:100].sum(), found.sum(), detection(self.data, scores), self._live(audit)]

    def alone(self, lines: pl.DataFrame) -> list[float]:
        """The same for the reader's own order. Ties between its confidences fall at random."""
        changes = lines.drop_nulls("label")
        scores = np.zeros(self.is_error.size)
        cells = flat_cells(self.audit, changes)
        scores[cells] = changes["confidence"].to_numpy()
        found = []
        for seed in range(_TIE_BREAKS):
            ties = np.random.default_rng(seed).random(len(cells))
            found.append(self.is_error.ravel()[cells[np.lexsort((ties, -scores[cells]))]][:_LOOKS])
        top = np.mean(found, axis=0)
        return [top[:100].sum(), top.sum(), detection(self.data, scores), top.sum()]

    def _live(self, audit: tagmend.Audit) -> int:
        state = audit._state
        true = self.data.true
        for _ in range(_LOOKS // _AT_A_TIME):
            cells = next_cells(state, _AT_A_TIME, "errors")
            places = state.candidates.rows[cells], state.candidates.labels[cells]
            answers = sp.csr_matrix((2 * true[places] - 1, places), true.shape, np.int8)
            state = state.with_answers(state.cells.verified + answers)
        return int((state.candidates.answers == 1).sum())


@app.default
def recorded(folder: Path, readings: Path, /, *, out: Path | None = None) -> None:
    """Score a folder of recorded readings. Each set gets weights that were fitted to the others."""
    lines = _recorded_lines(readings)
    cases = {name: Case.named(folder, name) for name in lines}
    results: dict[str, dict[str, list[float]]] = {}
    probabilities = []
    for name, case in cases.items():
        weights = _fitted_weights((cases[other], lines[other]) for other in cases if other != name)
        results[name] = {
            "tagmend alone": case.measures(case.audit),
            "the model alone": case.alone(lines[name]),
        }
        for title, changed in _VARIANTS.items():
            opinions = case.opinions(changed(case, lines[name], np.random.default_rng(0)))
            audit = case.with_opinions(replace(opinions, weights=weights))
            results[name][title] = case.measures(audit)
            if title == _WHOLE:
                scores = audit.scores.tocoo()
                probabilities.append([scores.data, case.is_error[scores.row, scores.col]])
        print(name, results[name], file=sys.stderr)

    header = "errors in the top 100", "in the top 300", "detection", "in 300 looks of a live review"
    means = [
        (title, *_cells(np.mean([result[title] for result in results.values()], axis=0)))
        for title in next(iter(results.values()))
    ]
    by_set = [
        (name, title, *_cells(result[title]))
        for name, result in results.items()
        for title in ("tagmend alone", "the model alone", _WHOLE)
    ]
    tables = (
        table(("ranking", *header), means),
        table(("set", "ranking", *header), by_set),
        _calibration(probabilities),
    )
    _report("\n\n".join(tables), out, "reader")


@app.command
def weights(folder: Path, readings: Path, /) -> None:
    """Fit the weights of a reader's suggestions to all recorded readings."""
    lines = _recorded_lines(readings)
    print(_fitted_weights((Case.named(folder, name), lines[name]) for name in lines))


@app.command
def real(folder: Path, /, *, llm: str, llm_url: str, sets: str, limit: int = 1_000) -> None:
    """Have a language model read the likeliest rows, and score it against the true tags."""
    from tagmend.llm.reader import LanguageModel

    model = LanguageModel(llm, llm_url, lambda line: print(line, file=sys.stderr))
    lines = []
    for name in names_in(sets):
        case = Case.named(folder, name)
        opinions = read_rows(case.audit._state, model, limit)
        said = opinions.said
        before = case.measures(case.audit)[0]
        after = case.measures(case.with_opinions(opinions))[0]
        counts = (
            len(opinions.recalls),
            case.is_error[list(opinions.recalls)].sum(),
            len(said.rows),
            case.is_error[said.rows, said.labels].sum(),
            opinions.details["trust"],
        )
        lines.append((name, *map(str, counts), f"{before} / {after}"))
    header = "set", "rows read", "their errors", "suggested", "right", "trust"
    print(table((*header, "top 100, without / with"), lines))


@app.command
def simulated(
    folder: Path, /, *, sets: str = "curated", draws: int = 5, out: Path | None = None
) -> None:
    """The errors in the top 100, with functions that answer yes or no, and err at random."""
    counts = {}
    for name in names_in(sets):
        case = Case.named(folder, name)
        counts[name] = [_top_100(case, case.audit)]
        for accuracy in _ACCURACIES:
            readers = (_simulated_reader(case.data, accuracy, seed) for seed in range(draws))
            asked = (ask_function(reader, case.audit._state, 500) for reader in readers)
            counts[name].append(fmean(_top_100(case, case.with_opinions(one)) for one in asked))
    counts["**mean**"] = np.mean(list(counts.values()), axis=0)
    header = ("set", "no reader", *(f"{accuracy:.0%} right" for accuracy in _ACCURACIES))
    lines = ((name, *(f"{count:.1f}" for count in own)) for name, own in counts.items())
    _report(table(header, lines), out, "reader functions")


def _recorded_lines(readings: Path) -> dict[str, pl.DataFrame]:
    """The sets number their rows from 0, so an id is a position."""
    paths = sorted(readings.glob("*.csv"))
    return {path.stem: pl.read_csv(path).rename({"id": "row"}) for path in paths}


def _fitted_weights(readings: Iterable[tuple[Case, pl.DataFrame]]) -> Weights:
    predictors, errors, shares = [], [], []
    for case, lines in readings:
        state = case.audit._state
        opinions = case.opinions(lines)
        said = opinions.said
        own = state.scores.candidates.including(said.rows[said.fits], said.labels[said.fits])
        places, values = opinions.predictors(own)
        predictors.append(values.T)
        errors.append(case.is_error[own.rows[places], own.labels[places]])
        shares.append(np.full(len(places), _LINES_A_SET / len(places)))
    fit = LogisticRegression(C=10, fit_intercept=False, max_iter=500)
    fit.fit(np.vstack(predictors), np.hstack(errors), np.hstack(shares))
    return Weights(*fit.coef_[0].round(2).tolist())


def _quarter(case: Case, lines: pl.DataFrame, _: np.random.Generator) -> pl.DataFrame:
    return lines.filter(pl.col("row").is_in(case.audit.rows_to_read(len(case.data.given) // 4)))


def _moved(case: Case, lines: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Each change goes to a random row on which it is possible."""
    changes = lines.drop_nulls("label")
    given = case.data.given
    labels = flat_cells(case.audit, changes) % given.shape[1]
    pairs = zip(labels, changes["action"] == "remove", strict=True)
    rows = [rng.choice(np.flatnonzero(given[:, label] == has_it)) for label, has_it in pairs]
    return _all_read(lines, changes.with_columns(row=pl.Series(rows, dtype=pl.Int64)))


def _half_random(case: Case, lines: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Half of the changes are replaced by one of the same kind on a random cell."""
    changes = lines.drop_nulls("label")
    given = case.data.given
    cells = flat_cells(case.audit, changes)
    is_replaced = rng.random(len(cells)) < 0.5
    for has_it in (True, False):
        chosen = is_replaced & ((changes["action"] == "remove").to_numpy() == has_it)
        cells[chosen] = rng.choice(np.flatnonzero(given == has_it), chosen.sum())
    rows, labels = np.divmod(cells, given.shape[1])
    names = pl.Series(case.audit.label_names)[labels]
    return _all_read(lines, changes.with_columns(row=rows, label=names))


def _all_read(lines: pl.DataFrame, changes: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([changes, lines.select("row").unique().sort("row")], how="diagonal")


_WHOLE = "both, every row read"
_VARIANTS: dict[str, Callable[[Case, pl.DataFrame, np.random.Generator], pl.DataFrame]] = {
    _WHOLE: lambda case, lines, rng: lines,
    "both, a quarter of the rows read": _quarter,
    "both, with every confidence set to 9": lambda case, lines, rng: lines.with_columns(
        confidence=9
    ),
    "both, with half of the changes at random": _half_random,
    "both, with the changes moved to random rows": _moved,
    "both, with no changes suggested": lambda case, lines, rng: _all_read(lines, lines.head(0)),
}


def _calibration(sets: list[list[Array]]) -> str:
    shown, is_error = np.hstack(sets)
    bins = np.digitize(shown, _BINS)
    lines = []
    for n, (low, high) in enumerate(zip(_BINS, [*_BINS[1:], 1], strict=True), 1):
        own = bins == n
        by_set = [e[np.digitize(p, _BINS) == n].mean() for p, e in sets]
        shares = shown[own].mean(), is_error[own].mean(), min(by_set), max(by_set)
        lines.append((f"{low} to {high}", f"{own.sum():,}", *(f"{one:.2f}" for one in shares)))
    header = "probability shown", "cells", "its mean", "share of known errors"
    return table((*header, "on the lowest set", "on the highest"), lines)


def _cells(measures: Iterable[float]) -> list[str]:
    forms = (".0f", ".0f", ".3f", ".0f")
    return [format(value, form) for value, form in zip(measures, forms, strict=True)]


def _simulated_reader(data: BenchmarkSet, accuracy: float, seed: int) -> Reader:
    def reader(questions: pl.DataFrame) -> Array:
        errs = np.random.default_rng(seed).random(len(questions)) > accuracy
        labels = [data.label_names.index(name) for name in questions["label"]]
        return (data.true[questions["row"].to_numpy(), labels] != errs).astype(float)

    return reader


def _top_100(case: Case, audit: tagmend.Audit) -> int:
    return int(case.is_error.ravel()[flat_cells(audit, audit.suggestions().head(100))].sum())


def _report(text: str, out: Path | None, section: str) -> None:
    print(text)
    if out is not None:
        write_tables(out, text, section)


if __name__ == "__main__":
    app()
