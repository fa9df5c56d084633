import json
import sys
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from cyclopts import App

from benchmarks.datasets import BenchmarkSet, find_sets
from benchmarks.mldn import accuracy, paper, speed
from benchmarks.mldn.fits import has_noise, split
from benchmarks.mldn.tables import to_markdown
from benchmarks.tables import write_tables
from tagmend import TagmendError
from tagmend.storage import write_file

app = App(
    name="python -m benchmarks.mldn",
    help="The MLDN paper's experiments. FOLDER holds the data sets, and --sets picks some, joined "
    "by commas. Results are kept in the JSON file RESULTS, so a stopped run goes on where it was.",
)

PAPER_SETS = ",".join(paper.SETS)
GENERATED = "generated"


@app.command(name="accuracy")
def run_accuracy(
    folder: Path, results: Path, /, *, sets: str = PAPER_SETS, splits: int = 5
) -> None:
    """Tables 1 to 3, with the lasso and ridge."""
    cases = _cases(folder, sets, ("extra", "missing"), splits)
    _run(results, "accuracy", cases, lambda data, n: accuracy.compare(data, with_times=not n))


@app.command
def ablation(
    folder: Path, results: Path, /, *, sets: str = "medical,scene,mirflickr_5k", splits: int = 5
) -> None:
    """Table 4: without P, and without Q."""
    cases = _cases(folder, sets, ("extra",), splits)
    _run(results, "ablation", cases, lambda data, _: accuracy.ablate(data))


@app.command
def kernel(folder: Path, results: Path, /, *, sets: str = "scene,yeast", splits: int = 5) -> None:
    """MLDN after an RBF feature map, for dense sets."""
    cases = _cases(folder, sets, ("extra",), splits)
    _run(results, "kernel", cases, lambda data, _: accuracy.with_kernel(data))


@app.command
def race(
    folder: Path, results: Path, /, *, sets: str = "20ng,corel5k", most_rounds: int = 25
) -> None:
    """The solver against the plain algorithm."""
    cases = _cases(folder, sets, ("extra",), 1)
    _run(results, "race", cases, lambda data, _: speed.race(data, most_rounds))


@app.command
def scale(
    folder: Path, results: Path, /, *, name: str = GENERATED, with_defaults: bool = False
) -> None:
    """Time and memory on one set; by default a generated one of eurlex_dc's shape."""
    made = (name, "extra", 0), lambda: speed.generated(paper.EURLEX_SHAPE, paper.EURLEX_LABELS)
    cases = [made] if name == GENERATED else _cases(folder, name, ("extra",), 1)
    experiment = "scale with defaults" if with_defaults else "scale"
    _run(
        results,
        experiment,
        cases,
        lambda data, _: speed.at_scale(data, with_defaults=with_defaults),
    )


@app.command
def sensitivity(folder: Path, out: Path, /, *, name: str = "yeast") -> None:
    """Figure 3, as the picture OUT."""
    accuracy.plot_sensitivity(split(_path(folder, name), "extra", 0), out)


@app.command
def tables(results: Path, /, *, out: Path | None = None) -> None:
    """Print the tables, and with --out replace those of a Markdown page."""
    text = to_markdown(json.loads(results.read_text()))
    print(text)
    if out is not None:
        write_tables(out, text, "mldn experiments")


Case = tuple[tuple[str, str, int], Callable[[], BenchmarkSet]]


def _path(folder: Path, name: str) -> Path:
    own = find_sets(folder).get(name)
    if own and own.is_file():
        return own
    split(folder / name, "extra", 0)  # It says so if the set's published files aren't there either.
    return folder / name


def _cases(folder: Path, sets: str, noises: Iterable[str], splits: int) -> list[Case]:
    paths = {name: _path(folder, name) for name in sets.split(",")}
    return [
        ((name, noise, number), partial(split, paths[name], noise, number))
        for number, name, noise in product(range(splits), paths, noises)
        if has_noise(paths[name], noise)
    ]


def _run(
    results: Path, experiment: str, cases: list[Case], work: Callable[[BenchmarkSet, int], Any]
) -> None:
    kept = json.loads(results.read_text()) if results.exists() else {}
    for (name, noise, number), load in cases:
        key = f"{experiment}/{name}/{noise}/{number}"
        if key not in kept:
            kept[key] = work(load(), number)
            write_file(results, json.dumps(kept).encode())
            print(key, file=sys.stderr)
    print(to_markdown({key: kept[key] for key in kept if key.startswith(f"{experiment}/")}))


if __name__ == "__main__":
    try:
        app()
    except TagmendError as error:
        sys.exit(str(error))
