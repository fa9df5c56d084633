"""Time, memory and detection of `tagmend audit` on generated files of growing size."""

import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from cyclopts import App

from benchmarks.child import empty_cache, machine, usage_of_command
from benchmarks.generated import Generated, generate
from benchmarks.tables import table, write_tables
from tagmend.storage import write_file

app = App(name="python -m benchmarks.scaling")

Figures = Mapping[str, float]

CASES = (
    "channel:10000x100,channel:100000x100,channel:1000000x100,"
    "channel:100000x500,channel:100000x5000,channel:100000x50000,mldn:20000x20"
)
_DECISIONS = 200


class Case(NamedTuple):
    method: str
    rows: int
    labels: int

    @classmethod
    def parsed(cls, name: str) -> "Case":
        method, _, shape = name.partition(":")
        rows, _, labels = shape.partition("x")
        if not (rows.isdigit() and labels.isdigit()):
            sys.exit(f"{name} is no case. Write METHOD:ROWSxLABELS, such as channel:10000x100.")
        return cls(method, int(rows), int(labels))

    def __str__(self) -> str:
        return f"{self.method}:{self.rows}x{self.labels}"


@app.default
def main(*, cases: str = CASES, results: Path | None = None, out: Path | None = None) -> None:
    """Audit generated files, each in a fresh process with an empty cache, and print the table.

    Parameters
    ----------
    cases
        METHOD:ROWSxLABELS, joined by commas.
    results
        A JSON file of finished cases. They aren't run again, and all are in the table.
    out
        A Markdown page whose table is replaced.
    """
    kept = json.loads(results.read_text()) if results and results.exists() else {}
    for case in [Case.parsed(name) for name in cases.split(",")]:
        if str(case) not in kept:
            kept[str(case)] = run(case)
            if results:
                write_file(results, json.dumps(kept, indent=1).encode())
    text = to_markdown({Case.parsed(name): figures for name, figures in kept.items()})
    print(text)
    if out is not None:
        write_tables(out, text, "scaling")


def run(case: Case) -> Figures:
    data = generate(case.rows, case.labels)
    with tempfile.TemporaryDirectory() as name, empty_cache():
        file, folder, decisions = (Path(name, n) for n in ("data.csv", "audit", "decisions.csv"))
        data.write_csv(file)
        audit = "audit", file, "--method", case.method, "--out", folder
        first = usage_of_command(*audit)
        suggestions = pl.read_csv(folder / "suggestions.csv")
        # As the report's download, which holds only the decided lines.
        suggestions.head(_DECISIONS).with_columns(decision=pl.lit("accept")).write_csv(decisions)
        second = usage_of_command(*audit, "--decisions", decisions)
    usage = {"seconds": first.seconds, "gigabytes": first.peak_megabytes / 1000}
    return {**usage, "second": second.seconds, **scored(suggestions, data)}


def scored(suggestions: pl.DataFrame, data: Generated) -> Figures:
    """Detection is the list's average precision, where an unlisted error is never found."""
    errors = data.given != data.true
    labels = suggestions["label"].cast(pl.Enum(data.label_names)).to_physical()
    # SciPy fails on arrays whose memory is polars's.
    cells = tuple(column.to_numpy().copy() for column in (suggestions["row"], labels))
    right = np.asarray(errors[cells]).ravel()
    precisions = np.cumsum(right) / np.arange(1, len(right) + 1)
    applied = right[suggestions["auto"].to_numpy()]
    return {
        "detection": float(precisions[right].sum() / errors.nnz),
        "errors_left": float(1 + ((~applied).sum() - applied.sum()) / errors.nnz),
    }


def to_markdown(results: Mapping[Case, Figures]) -> str:
    def cells(case: Case) -> list[str]:
        own, tenth = results[case], results.get(case._replace(rows=case.rows // 10))

        def with_ratio(measure: str, form: str) -> list[str]:
            ratio = f"{own[measure] / tenth[measure]:.1f}" if tenth else ""
            return [format(own[measure], form), ratio]

        return [
            *(case.method, f"{case.rows:,}", f"{case.labels:,}"),
            *with_ratio("seconds", ",.1f"),
            *with_ratio("gigabytes", ".2f"),
            *(f"{own['second']:.1f}", f"{own['seconds'] / own['second']:.1f}"),
            *(f"{own['detection']:.3f}", f"{own['errors_left']:.2f}"),
        ]

    header = "method", "rows", "labels", "seconds", "ratio", "peak GB", "ratio"
    header += "second audit, s", "first / second"
    order = sorted(results, key=lambda case: (case.method, case.labels, case.rows))
    return (
        f"Measured on {machine()}. Each ratio compares the figure to its left with the same case "
        "at a tenth of the rows.\n\n"
        f"{table((*header, 'detection', 'errors left'), map(cells, order))}"
    )


if __name__ == "__main__":
    app()
