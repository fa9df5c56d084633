import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from benchmarks.led.curves import draw_curves
from benchmarks.led.mixtures import compare
from benchmarks.led.plots import draw
from benchmarks.led.runs import GIVEN, TRUE, Bench, paths_of
from benchmarks.tables import table
from tagmend import TagmendError

app = App(name="python -m benchmarks.led")

Options = Annotated[Bench, Parameter(name="*")]
_DEFAULTS = Bench()
_PAPER_SETS = "aapd,reuters,rcv1_subset1"
_PAIR = "BCE,LeD"
_TEST = ("micro", "macro", "mAP", "tuned micro", "tuned macro")
_CHANGES = ("micro", "tuned micro", "mAP", "detection", "errors left", "added", "removed")
_FORMATS = {"detection": ".3f", "errors left": ".2f", "added": ",.0f", "removed": ",.0f"}


@app.command
def given(folder: Path, /, *, sets: str = "aapd,reuters", bench: Options = _DEFAULTS) -> None:
    """LeD beside plain BCE and the published rule, on each set's given and true tags."""
    _compare(bench, paths_of(folder, sets), [GIVEN, TRUE], f"{_PAIR},as published")


@app.command
def statistics(folder: Path, /, *, sets: str = _PAPER_SETS) -> None:
    """Table 1: the sizes of the sets."""
    rows = []
    for path in paths_of(folder, sets):
        data = _DEFAULTS.loaded(path)
        n_rows, n_labels = data.true.shape
        is_text = isinstance(data.X, list)
        words = f"{sum(len(text.split()) for text in data.X) / n_rows:.0f}" if is_text else "-"
        sizes = (f"{size:,}" for size in (n_rows, len(data.test_true), n_labels))
        rows.append([path.stem, *sizes, f"{(data.true == 1).sum() / n_rows:.1f}", words])
    print(table(["set", "training rows", "test rows", "labels", "tags a row", "words a row"], rows))


@app.command
def rates(
    folder: Path,
    /,
    *,
    sets: str = _PAPER_SETS,
    methods: str = _PAIR,
    epsilon: float = 0.05,
    bench: Options = _DEFAULTS,
) -> None:
    """Tables 2 to 4, at the three rates. --methods may also name classes of tagmend.baselines."""
    _compare(bench, paths_of(folder, sets), [0.2, 0.4, 0.6], methods, epsilon=epsilon)


@app.command
def ablation(
    folder: Path, /, *, sets: str = _PAPER_SETS, epsilon: float = 0.05, bench: Options = _DEFAULTS
) -> None:
    """Table 6: the parts of the selection metric, at rate 0.4."""
    variants = ("loss alone", "REL alone", "CD alone", "LeD")
    _vary(bench, paths_of(folder, sets), 0.4, variants, _CHANGES[:5], epsilon=epsilon)


@app.command
def departures(folder: Path, /, *, sets: str = "aapd,reuters", bench: Options = _DEFAULTS) -> None:
    """LeD with each of its departures from the paper undone, and the guards on true tags."""
    paths, guards = paths_of(folder, sets), ("LeD", "no guard", "mean guard")
    others = ("ranks not mirrored", "distance not mirrored", "learnt centroids")
    others += ("3 warm-up epochs", "BCE, 10 epochs")
    _vary(bench, paths, GIVEN, guards + others, _CHANGES)
    _vary(bench, paths, TRUE, guards, ("micro", "mAP", "added", "removed"))


@app.command
def bags(
    folder: Path,
    /,
    *,
    sets: str = "crowdtruth_distant",
    methods: str = _PAIR,
    bench: Options = _DEFAULTS,
) -> None:
    """Table 5: PCNN with attention, on bags of the sentences that share a head and a tail."""
    paths = paths_of(folder, sets)
    _compare(bench, paths, [GIVEN], methods, backbone="pcnn", alpha=0.6, epsilon=0.15)


@app.command
def finetune(folder: Path, /, *, sets: str = "aapd", bench: Options = _DEFAULTS) -> None:
    """A fine-tuned encoder, MiniLM-L6 by default, on each set's given tags."""
    bench = replace(bench, backbone=bench.backbone or "sentence-transformers/all-MiniLM-L6-v2")
    _compare(bench, paths_of(folder, sets), [GIVEN], _PAIR)


@app.command
def plots(
    folder: Path,
    /,
    *,
    out: Path,
    name: str = "aapd",
    rate: float = 0.4,
    label: str | None = None,
    bench: Options = _DEFAULTS,
) -> None:
    """Figures 2, 3, 5 and 6. Figure 5 is that of --label, or else of the commonest label."""
    data = bench.loaded(paths_of(folder, name)[0])
    options = bench.options_for(data, {})
    draw(data, rate, options, out, label)
    draw_curves(data, rate, options, out)


@app.command
def mixtures(*, rows: int = 10_000, labels: int = 1_000) -> None:
    """The time and the results of the mixtures, beside a loop over scikit-learn's."""
    print(compare(rows, labels))


def _compare(
    bench: Bench, paths: list[Path], tags: Sequence[Any], methods: str, **options: Any
) -> None:
    """Print a line for each of the methods, on each set and each kind of tags."""
    rows = []
    for path, kind, method in product(paths, tags, methods.split(",")):
        scores = bench.mean_scores(path, kind, method, **options)
        rows.append([path.stem, str(kind), method, *(_figure(scores, name) for name in _TEST)])
    print(table(["set", "tags", "method", *_TEST], rows), end="\n\n")


def _vary(
    bench: Bench,
    paths: list[Path],
    tags: Any,
    variants: Sequence[str],
    measures: Sequence[str],
    **options: Any,
) -> None:
    rows = []
    for path in paths:
        for variant in variants:
            scores = bench.mean_scores(path, tags, variant, **options)
            figures = (_figure(scores, name) for name in measures)
            rows.append([path.stem, str(tags), variant, *figures])
    print(table(["set", "tags", "variant", *measures], rows), end="\n\n")


def _figure(scores: dict[str, float], measure: str) -> str:
    return format(scores[measure], _FORMATS.get(measure, ".1f"))


if __name__ == "__main__":
    try:
        app()
    except TagmendError as error:
        sys.exit(str(error))
