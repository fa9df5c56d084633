"""How often a check catches one common tag that has been put on a row at random.

Run: python -m benchmarks.out_of_place FOLDER --out docs/benchmarks/finding-errors.md
"""

import warnings
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from cyclopts import App
from sklearn.model_selection import KFold

import tagmend
from benchmarks.datasets import BenchmarkSet, load_named
from benchmarks.groups import names_in
from benchmarks.tables import table, write_tables
from tagmend.arrays import Array
from tagmend.data.labels import tag_lists

_SETS = "apps_sole,lucide,fdroid,reuters_everyday,aapd_everyday"
_COMMON_FROM = 10
_HEADER = (
    *("set", "right rows that fail, %", "or get a warning, %"),
    *("with an extra tag: fail, %", "or get a warning, %", "fail on that tag, %"),
    *("with a swapped tag: fail, %", "or get a warning, %"),
)

app = App(name="python -m benchmarks.out_of_place")


class Shares(NamedTuple):
    right_failed: float
    right_flagged: float
    extra_failed: float
    extra_flagged: float
    extra_named: float
    swapped_failed: float
    swapped_flagged: float

    @classmethod
    def mean(cls, results: list["Shares"]) -> "Shares":
        return cls(*map(fmean, zip(*results, strict=True)))

    def cells(self) -> list[str]:
        return [f"{100 * share:.1f}" for share in self]


def measure(data: BenchmarkSet, n_fifths: int = 5, encoder: str = "auto") -> Shares:
    """The mean over the fifths. The model learns from the true tags of the other four."""
    names = data.label_names or [f"tag {column}" for column in range(data.true.shape[1])]
    rng = np.random.default_rng(0)

    def inputs(rows: Array, tags: Array) -> tuple[Any, list[list[str]]]:
        X = [data.X[row] for row in rows] if isinstance(data.X, list) else data.X[rows]
        return X, tag_lists(sp.csr_matrix(tags), names)

    results = []
    for seen, new in list(KFold(5, shuffle=True, random_state=0).split(data.true))[:n_fifths]:
        model = tagmend.ChannelClassifier(encoder=encoder).fit(*inputs(seen, data.true[seen]))
        right = data.true[new]
        planted = _one_more(right, data.true[seen].sum(axis=0), rng)
        lost = _drawn(right, rng)
        checks = [
            tagmend.check(model, *inputs(new, tags))
            for tags in (right, right + planted, right + planted - lost)
        ]
        removals = set(checks[1].suggestions(only="remove")["row", "label"].rows())
        named = fmean((row, names[label]) in removals for row, label in np.argwhere(planted))
        right_shares, extra_shares, swapped_shares = map(_failed_and_flagged, checks)
        results.append(Shares(*right_shares, *extra_shares, named, *swapped_shares))
    return Shares.mean(results)


def _one_more(tags: Array, uses: Array, rng: np.random.Generator) -> Array:
    """For each row a common label that it lacks, drawn as often as that label is used."""
    return _drawn((1 - tags) * uses * (uses >= _COMMON_FROM), rng)


def _drawn(weights: Array, rng: np.random.Generator) -> Array:
    """0/1, with a 1 in each row that has any weight."""
    race = weights / rng.exponential(size=weights.shape)
    return ((race == race.max(axis=1, keepdims=True)) & (weights > 0)).astype(int)


def _failed_and_flagged(check: tagmend.Check) -> tuple[float, float]:
    """A tag that is new to the model counts only where it fails its row."""
    n_rows = check.summary()["rows_checked"]
    failed = set(check.suggestions()["row"])
    warned = {warning["row"] for warning in check.summary()["warnings"]}
    return len(failed) / n_rows, len(failed | warned) / n_rows


@app.default
def main(
    folder: Path,
    *,
    sets: str = _SETS,
    fifths: int = 5,
    encoder: str = "auto",
    out: Path | None = None,
) -> None:
    """Print the table, and write it into the page `out`."""
    results = {}
    for name in names_in(sets):
        with warnings.catch_warnings(action="ignore", category=tagmend.TagmendWarning):
            results[name] = measure(load_named(folder, name), fifths, encoder)
        print(name, *results[name].cells(), flush=True)
    results["**mean**"] = Shares.mean(list(results.values()))
    text = table(_HEADER, ((name, *shares.cells()) for name, shares in results.items()))
    print(text)
    if out:
        write_tables(out, text, "out of place")


if __name__ == "__main__":
    app()
