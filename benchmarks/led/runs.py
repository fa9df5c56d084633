"""Fits and scores one variant on one set, and keeps the result for the next call."""

import json
import sys
import warnings
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import tagmend
from benchmarks.datasets import BenchmarkSet, find_sets, records
from benchmarks.led.bags import load_bags
from benchmarks.led.variants import VARIANTS
from benchmarks.methods.sets import set_named
from benchmarks.scoring import detection, errors_left
from tagmend import InputError, LeDClassifier, baselines, metrics, noise
from tagmend.storage import write_file

GIVEN, TRUE = "given", "true"
_OF_A_NETWORK = ("backbone", "max_tokens", "warmup_epochs", "epochs", "checkpoint")
_OF_LED_ALONE = {"alpha", "epsilon"}  # A rival may use these names for something else.


@dataclass(frozen=True, kw_only=True)
class Bench:
    """
    Parameters
    ----------
    seeds
        How many seeds each figure is the mean of. A seed sets both the noise and the network.
    encoder
        The MLP's features for texts.
    backbone
        A Hugging Face encoder to fine-tune in place of the MLP.
    max_tokens, warmup_epochs, epochs
        The backbone's own, by default.
    checkpoint
        A folder for each fit's last epoch. With it, LeD and plain BCE share their warm-up.
    rows
        Use only so many of the first training rows, and of the first test rows.
    all_labels
        Count a label without true test tags as 0 in macro-F1 and mAP, as the paper does.
    results
        A JSON file that keeps each finished fit, so that a stopped run goes on from there.
    jobs
        Threads to use; all cores by default.
    """

    seeds: int = 3
    encoder: str = "minilm"
    backbone: str | None = None
    max_tokens: int | None = None
    warmup_epochs: int | None = None
    epochs: int | None = None
    checkpoint: Path | None = None
    rows: int | None = None
    all_labels: bool = False
    results: Path | None = None
    jobs: int | None = None

    def mean_scores(
        self, path: Path, tags: str | float, variant: str, **options: Any
    ) -> dict[str, float]:
        """`tags` is GIVEN, TRUE, or the rate of label-dependent noise to draw."""
        runs = [self._kept_scores(path, tags, variant, seed, options) for seed in range(self.seeds)]
        return {measure: float(np.mean([run[measure] for run in runs])) for measure in runs[0]}

    def options_for(self, data: BenchmarkSet, options: dict[str, Any]) -> dict[str, Any]:
        own = {name: value for name in _OF_A_NETWORK if (value := getattr(self, name))}
        options = own | options
        embeds = isinstance(data.X, list) and "backbone" not in options
        return {"n_jobs": self.jobs, "encoder": self.encoder if embeds else "auto", **options}

    def loaded(self, path: Path, *, as_bags: bool = False) -> BenchmarkSet:
        data, first = _loaded(path, as_bags), slice(self.rows)
        parts = data.X, data.given, data.true, data.test_X, data.test_true
        return BenchmarkSet(*(part[first] for part in parts), data.label_names)

    def _kept_scores(
        self, path: Path, tags: str | float, variant: str, seed: int, options: dict[str, Any]
    ) -> dict[str, float]:
        settings = asdict(replace(self, seeds=0, results=None, jobs=None, checkpoint=None))
        key = json.dumps([path.stem, tags, variant, seed, settings, options], default=str)
        kept = (
            json.loads(self.results.read_text()) if self.results and self.results.exists() else {}
        )
        if key not in kept:
            print(f"{path.stem}, {tags} tags, {variant}, seed {seed}", file=sys.stderr)
            data = self.loaded(path, as_bags=options.get("backbone") == "pcnn")
            model = _model(variant, {"random_state": seed, **self.options_for(data, options)})
            kept[key] = _scores(model, _with_tags(data, tags, seed), self.all_labels)
            if self.results:
                write_file(self.results, json.dumps(kept, indent=1).encode())
        return kept[key]


def paths_of(folder: Path, sets: str) -> list[Path]:
    """A set that isn't in the benchmarks' layout is sought in its published files."""
    own = find_sets(folder)
    paths = [own.get(name, folder / name) for name in sets.split(",")]
    for path in paths:
        _loaded(path, False)  # A mistyped name shouldn't wait for the fits of the others.
    return paths


@cache
def _loaded(path: Path, as_bags: bool) -> BenchmarkSet:
    # NYT10's own files are read as bags anyway.
    if as_bags and any(path.glob("train.jsonl*")) and "head" in records(path, "train")[0]:
        return load_bags(path)
    return set_named(path.parent, path.name.removesuffix(".npz"))


def _model(name: str, options: dict[str, Any]) -> Any:
    if name in VARIANTS:
        return VARIANTS[name](**options)
    if name not in baselines.__all__:
        known = ", ".join([*VARIANTS, *baselines.__all__])
        raise InputError(f"There is no method {name!r}. Choose from {known}.")
    rival = getattr(baselines, name)()
    shared = rival.get_params().keys() - _OF_LED_ALONE
    return rival.set_params(**{key: value for key, value in options.items() if key in shared})


def _with_tags(data: BenchmarkSet, tags: str | float, seed: int) -> BenchmarkSet:
    if isinstance(tags, str):
        return replace(data, given={GIVEN: data.given, TRUE: data.true}[tags])
    return replace(
        data, given=noise.label_dependent(data.true, tags, random_state=seed).Y.toarray()
    )


def _scores(model: Any, data: BenchmarkSet, all_labels: bool) -> dict[str, float]:
    if not isinstance(model, LeDClassifier):
        return _test_scores(model.fit(data.X, data.given), data, all_labels)
    with warnings.catch_warnings(action="ignore", category=tagmend.TagmendWarning):
        audit = tagmend.audit(data.X, data.given, method=model)
    errors = audit.scores.toarray()
    changed = (errors > 0.5) & model.correct
    return _test_scores(audit.model, data, all_labels) | {
        "detection": detection(data, errors) if (data.given != data.true).any() else np.nan,
        "errors left": errors_left(data, changed),
        "added": float((changed & (data.given == 0)).sum()),
        "removed": float((changed & (data.given == 1)).sum()),
    }


def _test_scores(model: Any, data: BenchmarkSet, all_labels: bool) -> dict[str, float]:
    true, probabilities = data.test_true, model.predict_proba(data.test_X)
    at_half, tuned = probabilities > 0.5, probabilities > model.cutoff_
    return {
        "micro": 100 * metrics.micro_f1(true, at_half),
        "macro": 100 * metrics.macro_f1(true, at_half, all_labels=all_labels),
        "mAP": 100 * metrics.mean_average_precision(true, probabilities, all_labels=all_labels),
        "tuned micro": 100 * metrics.micro_f1(true, tuned),
        "tuned macro": 100 * metrics.macro_f1(true, tuned, all_labels=all_labels),
    }
