"""What the error model's constants are worth on a set that they weren't chosen on.

Each set is left out in turn. Each constant is then chosen on the other sets, with the rest at
their defaults, and the left-out set is scored with all those choices together.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from cyclopts import App

from benchmarks.datasets import BenchmarkSet, load_named
from benchmarks.groups import GROUPS, TUNED_ON, complete_groups, names_in
from benchmarks.scoring import detection
from benchmarks.tables import table, write_tables
from tagmend.arrays import BLOCK_CELLS, row_blocks
from tagmend.data.features import as_features
from tagmend.data.labels import from_indicators
from tagmend.data.training import TrainingLabels
from tagmend.detection.channel.error_model import ErrorModel
from tagmend.detection.channel.noise_model import NoiseModel
from tagmend.encoders.views import AUTO, fit_view, words_of
from tagmend.evidence.base import TrainingData, assign_folds
from tagmend.evidence.registry import fit_sources
from tagmend.settings import SETTINGS

app = App(name="python -m benchmarks.tuning")
Choice = tuple[tuple[str, float], ...]

CONSTANTS = (
    *("slip_add", "slip_drop", "slip_swap", "large_vocabulary", "novel_use"),
    *("spurious_wrong", "spurious_missing", "tail_weight"),
)
FACTORS = (1, 0.5, 2)
ABLATIONS: dict[str, Choice] = {
    "no swaps": (("slip_swap", 0),),
    "no novel uses": (("novel_use", 0),),
    "light noise alone": (("min_spurious", 1e9),),
    "one drop rate for all vocabularies": (("large_vocabulary", 1), ("slip_drop", 0.1)),
    "no allowance for the tail": (("tail_weight", 0),),
}


class Scorer:
    """Fits a set once. Its cells can then be ranked under any constants."""

    def __init__(self, data: BenchmarkSet) -> None:
        features, rng = as_features(data.X), np.random.RandomState(0)
        cells = TrainingLabels.from_labels(from_indicators(data.given, data.label_names))
        groups, words = cells.held_out_together(features), words_of(features, weighted=True)
        folds, view = assign_folds(groups, rng), fit_view(features, AUTO, words)[1]
        fits = fit_sources([TrainingData(features, view, cells, groups, folds, words)])
        noise_model = NoiseModel.fit([scores for _, scores in fits], cells, rng)
        self._data, self._model = data, ErrorModel.fit(noise_model, folds)
        self._known: dict[Choice, tuple[float, int]] = {}

    def __call__(self, choice: Choice = ()) -> tuple[float, int]:
        """Detection, and the errors among the 100 likeliest cells."""
        choice = tuple((name, value) for name, value in choice if value != getattr(SETTINGS, name))
        if choice not in self._known:
            model, data = (
                replace(self._model, settings=replace(SETTINGS, **dict(choice))),
                self._data,
            )
            blocks = row_blocks(data.given.shape, BLOCK_CELLS)
            p_error = np.concatenate([model.error_proba(rows).p_error for rows in blocks])
            top = np.argpartition(-p_error, 100, axis=None)[:100]
            found = int((data.given != data.true).ravel()[top].sum())
            self._known[choice] = detection(data, p_error), found
        return self._known[choice]


def chosen_on(scorers: Mapping[str, Scorer]) -> Choice:
    """The values with the best mean of the logarithm of detection, so that all sets count alike."""

    def merit(name: str, value: float) -> float:
        return fmean(np.log(score(((name, value),))[0]) for score in scorers.values())

    return tuple(
        (name, max((f * getattr(SETTINGS, name) for f in FACTORS), key=lambda v: merit(name, v)))
        for name in CONSTANTS
    )


@app.default
def main(folder: Path, /, *, sets: str = ",".join(GROUPS), out: Path | None = None) -> None:
    """Print the tables, and write them into the page `out`."""
    scorers = {name: Scorer(load_named(folder, name)) for name in names_in(sets)}
    tuned = [name for name in names_in(",".join(TUNED_ON)) if name in scorers]
    variants = {"the defaults": {name: score() for name, score in scorers.items()}}
    variants["chosen without the set"] = {
        name: score(chosen_on({other: scorers[other] for other in tuned if other != name}))
        for name, score in scorers.items()
    }
    for title, choice in ABLATIONS.items():
        variants[title] = {name: score(choice) for name, score in scorers.items()}

    groups, tables = complete_groups(scorers), []
    for measure, (title, form) in enumerate((("detection", ".3f"), ("top 100", ".0f"))):
        lines = [
            (variant, *(format(fmean(r[n][measure] for n in ns), form) for ns in groups.values()))
            for variant, r in variants.items()
        ]
        tables.append(table((title, *groups), lines))
    print(text := "\n\n".join(tables))
    if out is not None:
        write_tables(out, text, "tuning")


if __name__ == "__main__":
    app()
