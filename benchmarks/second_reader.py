"""What a second reader adds: simulated ones of known accuracy, or a real language model."""

import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from cyclopts import App
from sklearn.metrics import roc_auc_score

import tagmend
from benchmarks.datasets import BenchmarkSet, load_named
from benchmarks.groups import names_in
from benchmarks.tables import table, write_tables
from tagmend.auditing.policy import GatedScores
from tagmend.auditing.second_reader import Reader, ask

app = App(name="python -m benchmarks.second_reader")
_ACCURACIES = (0.5, 0.7, 0.85, 0.95)


@app.default
def simulated(
    folder: Path,
    /,
    *,
    sets: str = "curated",
    limit: int = 500,
    draws: int = 5,
    out: Path | None = None,
) -> None:
    """Count the errors in the top 100, with readers that answer yes or no, and err at random."""
    counts = {}
    for name in names_in(sets):
        data = load_named(folder, name)
        audit = _audited(data)
        counts[name] = [_top_100(audit, data)]
        for accuracy in _ACCURACIES:
            readers = (_simulated_reader(data, accuracy, seed) for seed in range(draws))
            counts[name].append(np.mean([_top_100(_read(audit, r, limit), data) for r in readers]))
    counts["**mean**"] = np.mean(list(counts.values()), axis=0)
    header = ("set", "no reader", *(f"{accuracy:.0%} right" for accuracy in _ACCURACIES))
    print(text := table(header, ((n, *(f"{c:.1f}" for c in cs)) for n, cs in counts.items())))
    if out is not None:
        write_tables(out, text)


@app.command
def real(folder: Path, /, *, llm: str, llm_url: str, sets: str, limit: int = 500) -> None:
    """Ask a language model, and score its opinions on the doubtful cells against the true tags."""
    from tagmend.llm.reader import LanguageModel

    reader, lines = LanguageModel(llm, llm_url, lambda line: print(line, file=sys.stderr)), []
    for name in names_in(sets):
        data = load_named(folder, name)
        before = _audited(data)
        after = _read(before, reader, limit)
        opinions, skill = after._state.opinions, after.summary()["reader"]
        rows, labels, truth = opinions.questions
        scored = np.isnan(truth) & ~np.isnan(opinions.probabilities)
        columns = [data.label_names.index(after.label_names[label]) for label in labels[scored]]
        auc = roc_auc_score(data.true[rows[scored], columns], opinions.probabilities[scored])
        lines.append(
            (
                name,
                f"{skill['answered']} of {skill['asked']}",
                f"{skill['controls_right']} of {skill['controls']}",
                "yes" if skill["beats_chance"] else "no",
                f"{auc:.2f}",
                f"{_top_100(before, data)} / {_top_100(after, data)}",
            )
        )
    header = ("answered", "control cells right", "given weight", "AUC", "top 100, without / with")
    print(table(("set", *header), lines))


def _audited(data: BenchmarkSet) -> tagmend.Audit:
    tags = [[data.label_names[j] for j in np.flatnonzero(row)] for row in data.given]
    with warnings.catch_warnings(action="ignore", category=tagmend.TagmendWarning):
        return tagmend.audit(data.X, tags, cache=False)


def _read(audit: tagmend.Audit, reader: Reader, limit: int) -> tagmend.Audit:
    """As `tagmend.audit(reader=)`, without fitting the method again."""
    state = replace(audit._state, opinions=ask(reader, audit._state, limit))
    return tagmend.Audit(GatedScores.apply(state), audit._fit)


def _simulated_reader(data: BenchmarkSet, accuracy: float, seed: int) -> Reader:
    def reader(questions: pl.DataFrame) -> np.ndarray:
        errs = np.random.default_rng(seed).random(len(questions)) > accuracy
        return (data.true[_cells(questions, data)] != errs).astype(float)

    return reader


def _top_100(audit: tagmend.Audit, data: BenchmarkSet) -> int:
    return int((data.given != data.true)[_cells(audit.suggestions().head(100), data)].sum())


def _cells(lines: pl.DataFrame, data: BenchmarkSet) -> tuple[np.ndarray, list[int]]:
    return lines["row"].to_numpy(), [data.label_names.index(name) for name in lines["label"]]


if __name__ == "__main__":
    app()
