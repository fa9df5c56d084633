"""What the generators flip, how often `diagnose` rejects, and what it says on real noise."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from cyclopts import App

from benchmarks.child import machine
from benchmarks.datasets import BenchmarkSet, find_sets, load_set
from benchmarks.tables import table, write_tables
from tagmend import noise
from tagmend.noise.contingency import discoveries

app = App(name="python -m benchmarks.diagnosis")

LEVEL = 0.05
LED_RATE, MLDN_RATE = 0.4, 0.2
SPOT_CHECKS = (200, 1000)
REAL = (
    "goemotions_rater,crowdtruth_worker,crowdtruth_distant,brighter_deu,docred,"
    "mirflickr_5k,yeast_cc,yeast_bp"
)


def flips(sets: dict[str, BenchmarkSet]) -> Iterator[Sequence[str]]:
    yield "set", "noise", "rate", "scale", "wrong, % of true tags", "missing, %"
    for name, data in sets.items():
        y = sp.csr_matrix(data.true)
        if isinstance(data.X, list):
            drawn = {("ccn", LED_RATE, "balanced"): noise.class_conditional(y, LED_RATE)}
            for scale in ("balanced", "printed", "x100"):
                drawn["ldn", LED_RATE, scale] = noise.label_dependent(y, LED_RATE, scale=scale)
        else:
            drawn = {
                (kind, MLDN_RATE, scale): noise.instance_dependent(
                    data.X, y, MLDN_RATE, kind=kind, scale=scale
                )
                for kind in ("extra", "missing")
                for scale in ("balanced", "printed")
            }
        for setting, noisy in drawn.items():
            shares = (f"{100 * count / y.nnz:.1f}" for count in (noisy.wrong, noisy.missing))
            yield name, *map(str, setting), *shares


def rejections(sets: dict[str, BenchmarkSet], seeds: int) -> Iterator[Sequence[str]]:
    yield "set", "noise", "checked rows", "verdict", "draws", "pairs", "pairs by chi-square"
    for name, data in sets.items():
        y = sp.csr_matrix(data.true)
        sizes = [*(size for size in SPOT_CHECKS if size < y.shape[0]), y.shape[0]]
        for kind, generate in (("ccn", noise.class_conditional), ("ldn", noise.label_dependent)):
            counts = np.zeros((len(sizes), 4), dtype=int)
            for seed in range(seeds):
                given = generate(y, LED_RATE, random_state=seed).Y
                order = np.random.default_rng([seed, 1]).permutation(y.shape[0])
                counts += [_rejects(given[order[:size]], y[order[:size]]) for size in sizes]
            for size, row in zip(sizes, counts, strict=True):
                yield name, kind, f"{size:,}", *map(str, row)


def _rejects(given: sp.csr_matrix, true: sp.csr_matrix) -> list[bool]:
    found = noise.diagnose(given, true, level=LEVEL)
    # The pairs that aren't listed are far from significant by chi-square too.
    chi_square_p = found.pairs["chi_square_p"].sort().to_numpy()
    return [
        found.rejected,
        found.draws["significant"].any(),
        found.pairs["significant"].any(),
        discoveries(chi_square_p, found.pairs_tested, LEVEL / 2) > 0,
    ]


def real_noise(sets: dict[str, BenchmarkSet]) -> Iterator[Sequence[str]]:
    tests = "draws significant", "draws tested", "pairs significant", "pairs tested"
    yield "set", "wrong", "missing", *tests, "top chi-square", "rejected", "seconds"
    for name, data in sets.items():
        start = time.perf_counter()
        found = noise.diagnose(data.given, data.true, level=LEVEL)
        seconds = time.perf_counter() - start
        yield (
            name,
            f"{found.wrong:,}",
            f"{found.missing:,}",
            f"{found.draws['significant'].sum():,}",
            f"{found.draws_tested:,}",
            f"{found.pairs['significant'].sum():,}",
            f"{found.pairs_tested:,}",
            f"{found.pairs['chi_square'][0]:,.1f}" if len(found.pairs) else "-",
            "yes" if found.rejected else "no",
            f"{seconds:.2f}",
        )


def _section(title: str, rows: Iterable[Sequence[str]]) -> str:
    header, *body = rows
    return f"### {title}\n\n{table(header, body)}"


@app.default
def main(
    folder: Path,
    /,
    *,
    generated: str = "aapd,medical",
    injected: str = "goemotions,reuters,aapd",
    real: str = REAL,
    seeds: int = 100,
    out: Path | None = None,
) -> None:
    """Measure the noise generators and the diagnosis, and print the tables.

    Parameters
    ----------
    folder
        Holds the data sets, at any depth.
    generated
        The sets on which each generator's flips are counted, joined by commas.
    injected
        The sets whose true tags get noise of a known kind, which is then diagnosed.
    real
        The sets whose own noise is diagnosed.
    seeds
        How many times noise is injected.
    out
        A Markdown page whose tables are replaced.
    """
    paths = find_sets(folder)
    if unknown := {*f"{generated},{injected},{real}".split(",")} - paths.keys():
        sys.exit(f"{folder} has no set {', '.join(sorted(unknown))}. It has: {', '.join(paths)}.")

    def loaded(names: str) -> dict[str, BenchmarkSet]:
        return {name: load_set(paths[name]) for name in names.split(",")}

    sections = (
        f"Measured on {machine()}, on the training rows, at the {LEVEL:.0%} level.",
        _section("What the generators flip", flips(loaded(generated))),
        _section(
            f"Rejections in {seeds} seeds, at rate {LED_RATE}", rejections(loaded(injected), seeds)
        ),
        _section("Real noise", real_noise(loaded(real))),
    )
    tables = "\n\n".join(sections)
    print(tables)
    if out is not None:
        write_tables(out, tables, "noise tests")


if __name__ == "__main__":
    app()
