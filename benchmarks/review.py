"""What 200 answers are worth. The answers are simulated from the true labels."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from cyclopts import App
from sklearn.metrics import average_precision_score

import tagmend
from benchmarks.contenders import audit_of
from benchmarks.datasets import BenchmarkSet, find_sets, load_set
from benchmarks.scoring import best_cleanlab, errors_left
from benchmarks.tables import table, write_tables
from tagmend.arrays import Array

app = App(name="python -m benchmarks.review")
ANSWERS = 200
_REVIEWED = 1000
_EDGES = np.linspace(0.2, 1, 9)


@dataclass(frozen=True)
class Outcome:
    """An audit, and the cells on which it is scored: those that nobody answered."""

    data: BenchmarkSet
    audit: tagmend.Audit
    open_cells: Array

    def cells(self) -> tuple[Array, Array]:
        errors = self.data.given != self.data.true
        return self.audit.scores.toarray()[self.open_cells], errors[self.open_cells]

    def detection(self) -> float:
        probabilities, errors = self.cells()
        return float(average_precision_score(errors, probabilities))

    def estimate(self) -> float:
        noise = self.audit.noise
        return (noise["wrong"] + noise["missing"]).sum() / (self.data.given != self.data.true).sum()

    def covered(self) -> int:
        """How many of the two ranges, of wrong and of missing tags, hold the true count."""
        summary, given, true = self.audit.summary(), self.data.given, self.data.true
        counts = {"wrong": (given > true).sum(), "missing": (given < true).sum()}
        ranges = {kind: summary[f"estimated_{kind}_range"] for kind in counts}
        return sum(low <= counts[kind] <= high for kind, (low, high) in ranges.items())

    def micro_f1(self) -> float:
        return 100 * self.audit.model.score(self.data.test_X, self.data.test_true)

    def errors_left(self) -> float:
        return errors_left(self.data, self.audit.corrected().toarray() != self.data.given)

    def calibration(self) -> float:
        return calibration_error(*self.cells())


def reliability(probabilities: Array, errors: Array) -> tuple[Array, Array, Array]:
    """For each filled bin of eight above 0.2: its cells, mean probability and share of errors."""
    kept = probabilities > _EDGES[0]
    bins = np.searchsorted(_EDGES, probabilities[kept])
    counts = np.bincount(bins)
    filled = counts > 0
    said, found = (np.bincount(bins, values[kept])[filled] for values in (probabilities, errors))
    return counts[filled], said / counts[filled], found / counts[filled]


def calibration_error(probabilities: Array, errors: Array) -> float:
    counts, said, found = reliability(probabilities, errors)
    return float(np.average(np.abs(said - found), weights=counts)) if len(counts) else np.nan


def answered(first: Outcome, questions: pl.DataFrame) -> Outcome:
    data, names = first.data, first.audit.label_names
    cells = questions["row"].to_numpy(), [names.index(label) for label in questions["label"]]
    answers = np.where(data.given[cells] != data.true[cells], "accept", "reject")
    audit = audit_of(data, data.given, decisions=questions.with_columns(decision=answers))
    open_cells = first.open_cells.copy()
    open_cells[cells] = False
    return Outcome(data, audit, open_cells)


@app.default
def main(folder: Path, /, *, sets: str, draws: int = 5, out: Path | None = None) -> None:
    """Print the tables. With --out, they go into that page, and the plots into images/."""
    names = sets.split(",")
    size = {"ncols": 4, "nrows": -(-len(names) // 4), "layout": "constrained", "squeeze": False}
    plots = [plt.subplots(**size, figsize=(12, 3 * size["nrows"])) for _ in range(2)]
    finding, trusting = [], []
    for number, name in enumerate(names):
        data = load_set(find_sets(folder)[name])
        first = Outcome(data, audit_of(data, data.given), np.ones(data.given.shape, bool))
        top = answered(first, first.audit.suggestions(min_probability=0)[:ANSWERS])
        samples = [
            answered(first, first.audit.review_sample(ANSWERS, random_state=seed))
            for seed in range(draws)
        ]

        def stages(measure, form, outcomes=([first], [top], samples)):
            return " / ".join(format(np.mean(list(map(measure, o))), form) for o in outcomes)

        # Answering the top removes the easiest cells, so it is compared on what is left.
        unaided = Outcome(data, first.audit, top.open_cells).detection()
        sampled = np.mean([sample.detection() for sample in samples])
        found = f"{first.detection():.3f} / {sampled:.3f}", f"{unaided:.3f} / {top.detection():.3f}"
        finding.append(
            (name, *found, stages(Outcome.errors_left, ".2f"), stages(Outcome.micro_f1, ".1f"))
        )
        ratios = [sample.estimate() for sample in samples]
        estimates = f"{stages(Outcome.estimate, '.2f')} ({min(ratios):.2f} to {max(ratios):.2f})"
        trusting.append(
            (name, estimates, stages(Outcome.covered, ".1f"), stages(Outcome.calibration, ".3f"))
        )
        _plot_reliability(plots[0][1].flat[number], name, first, samples)
        _plot_errors_found(plots[1][1].flat[number], name, first)

    titles = "detection, none / sample", "on the rest, none / top", "errors left", "test micro-F1"
    markdown = table(("set", *titles), finding) + "\n\n"
    titles = "estimated / true errors", "ranges that hold, of 2", "calibration error"
    print(markdown := markdown + table(("set", *titles), trusting))
    if out is not None:
        write_tables(out, markdown)
        (out.parent / "images").mkdir(exist_ok=True)
        for (figure, axes), name in zip(plots, ("reliability", "errors-found"), strict=True):
            axes.flat[0].legend()
            for unused in axes.flat[len(names) :]:
                unused.remove()
            figure.savefig(out.parent / "images" / f"review-{name}.png", dpi=80)


def _plot_reliability(axes: plt.Axes, name: str, first: Outcome, samples: list[Outcome]) -> None:
    axes.plot([0.2, 1], [0.2, 1], color="grey", linewidth=0.8)
    for label, outcomes in (("no answers", [first]), (f"{ANSWERS} answers", samples)):
        pooled = map(np.concatenate, zip(*(outcome.cells() for outcome in outcomes), strict=True))
        counts, said, found = reliability(*pooled)
        axes.plot(said[counts >= 10], found[counts >= 10], marker="o", label=label)
    axes.set(title=name, xlabel="probability", ylabel="share that are errors", ylim=(0, 1.02))


def _plot_errors_found(axes: plt.Axes, name: str, first: Outcome) -> None:
    ours, errors = first.cells()
    peers = best_cleanlab(first.data)[0].error_scores.ravel()
    for label, scores in (("tagmend", ours), ("cleanlab", peers)):
        found = np.cumsum(errors[np.argsort(-scores, kind="stable")[:_REVIEWED]])
        axes.plot(np.arange(1, len(found) + 1), found, label=label)
    axes.set(title=name, xlabel="cells reviewed, from the top", ylabel="errors found")


if __name__ == "__main__":
    app()
