"""How well a saved model checks rows that it hasn't seen, against an audit of all the rows.

Run: python -m benchmarks.checking FOLDER --out docs/benchmarks/finding-errors.md
"""

import warnings
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from cyclopts import App
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold

import tagmend
from benchmarks.datasets import BenchmarkSet, load_named
from benchmarks.groups import complete_groups, names_in
from benchmarks.tables import table, write_tables
from tagmend.arrays import Array
from tagmend.data.labels import tag_lists

_HEADER = (
    *("set", "detection, audit", "detection, check", "check / audit, %", "threshold"),
    *("correct rows that fail, %", "rows with an error that fail, %"),
)

app = App(name="python -m benchmarks.checking")


class Result(NamedTuple):
    audit: float
    check: float
    threshold: float
    correct_failed: float
    wrong_failed: float

    @classmethod
    def mean(cls, results: list["Result"]) -> "Result":
        return cls(*map(fmean, zip(*results, strict=True)))

    def cells(self) -> list[str]:
        return [
            *(f"{self.audit:.3f}", f"{self.check:.3f}", f"{100 * self.check / self.audit:.0f}"),
            f"{self.threshold:.2f}",
            *(f"{100 * self.correct_failed:.1f}", f"{100 * self.wrong_failed:.0f}"),
        ]


def measure(data: BenchmarkSet, n_fifths: int = 5) -> Result:
    """The mean over the fifths. Tags go by name, so a model knows only those of its own rows."""
    names = data.label_names or [f"tag {column}" for column in range(data.given.shape[1])]
    errors = data.given != data.true

    def some(rows: Array) -> tuple[Any, list[list[str]]]:
        X = [data.X[row] for row in rows] if isinstance(data.X, list) else data.X[rows]
        return X, tag_lists(sp.csr_matrix(data.given[rows]), names)

    def scores(result: tagmend.Audit | tagmend.Check) -> Array:
        placed = np.zeros((result.scores.shape[0], len(names)))
        placed[:, [names.index(name) for name in result.label_names]] = result.scores.toarray()
        return placed

    audited, results = scores(tagmend.audit(*some(np.arange(len(errors))))), []
    for seen, new in list(KFold(5, shuffle=True, random_state=0).split(errors))[:n_fifths]:
        check = tagmend.check(tagmend.ChannelClassifier().fit(*some(seen)), *some(new))
        failed = np.isin(np.arange(len(new)), check.suggestions()["row"])
        is_wrong = errors[new].any(axis=1)
        results.append(
            Result(
                audit=average_precision_score(errors[new].ravel(), audited[new].ravel()),
                check=average_precision_score(errors[new].ravel(), scores(check).ravel()),
                threshold=check.summary()["threshold"],
                correct_failed=failed[~is_wrong].mean(),
                wrong_failed=failed[is_wrong].mean(),
            )
        )
    return Result.mean(results)


@app.default
def main(
    folder: Path, *, sets: str = "curated,everyday", fifths: int = 5, out: Path | None = None
) -> None:
    """Print the table, and write it into the page `out`."""
    results = {}
    for name in names_in(sets):
        with warnings.catch_warnings(action="ignore", category=tagmend.TagmendWarning):
            results[name] = measure(load_named(folder, name), fifths)
        print(name, *results[name].cells(), flush=True)
    for group, members in complete_groups(results).items():
        results[f"**{group}, mean**"] = Result.mean([results[name] for name in members])
    text = table(_HEADER, ((name, *result.cells()) for name, result in results.items()))
    print(text)
    if out:
        write_tables(out, text, "checking")


if __name__ == "__main__":
    app()
