"""One method on one case with one seed: tuned, scored, and kept as a file."""

import hashlib
import json
import sys
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import tagmend
from benchmarks.methods.cases import Case, Encoded, noisy_tags
from benchmarks.methods.entrants import Entrant
from tagmend import metrics
from tagmend.arrays import Array, Matrix, dense
from tagmend.detection.cutoff import best_threshold
from tagmend.storage import write_file

_OURS = (tagmend.ChannelClassifier, tagmend.LeDClassifier, tagmend.MLDNClassifier)
_HELD_OUT_SHARE = 0.2
_ROWS_TO_WARM_UP = 60


class Run(NamedTuple):
    """`scores` has the measures and `seconds`, or nothing if the method didn't run to its end.

    Without an `error`, that is because it needs texts, and the set has none.
    """

    method: str
    case: Case
    seed: int
    scores: dict[str, float]
    error: str | None = None


class Tuned(NamedTuple):
    model: Any
    candidate: int
    threshold: float
    held_out_f1: float


@dataclass
class Runner:
    """Takes a run from `folder` if it has succeeded before."""

    folder: Path
    _warm: set[str] = field(default_factory=set)

    def all_runs(
        self,
        entrants: Sequence[Entrant],
        cases: Iterable[Case],
        sets: Mapping[str, Encoded],
        seeds: int,
    ) -> list[Run]:
        self.folder.mkdir(parents=True, exist_ok=True)
        every = product(range(seeds), cases, entrants)
        return [self.run(entrant, case, sets[case.set], seed) for seed, case, entrant in every]

    def run(self, entrant: Entrant, case: Case, encoded: Encoded, seed: int) -> Run:
        if entrant.reads_texts and not isinstance(encoded.raw.X, list):
            return Run(entrant.name, case, seed, {})
        key = [tagmend.__version__, entrant.recipe(), encoded.digest, list(case), seed]
        path = self.folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]}.json"
        kept = json.loads(path.read_bytes()) if path.exists() else {}
        if not kept.get("scores"):
            kept = {"key": key, **self._outcome(entrant, case, encoded, seed)}
            write_file(path, json.dumps(kept, indent=1).encode())
            said = kept["error"] or f"{kept['scores']['seconds']:.1f} s"
            print(f"{case}, seed {seed}, {entrant.name}: {said}", file=sys.stderr)
        return Run(entrant.name, case, seed, kept["scores"], kept["error"])

    def _outcome(self, entrant: Entrant, case: Case, encoded: Encoded, seed: int) -> dict[str, Any]:
        data = encoded.data
        tags = noisy_tags(data.X, data.given, data.true, case, seed)
        X, test_X = data.X, data.test_X
        if entrant.reads_texts:
            X, test_X = np.array(encoded.raw.X, object), encoded.raw.test_X
        try:
            with warnings.catch_warnings(record=True) as warned, threadpool_limits(1):
                self._warm_up(entrant, X, tags)
                warned.clear()
                start = time.process_time()
                best = tuned(entrant.models(seed), X, tags, seed)
                seconds = time.process_time() - start
                scores = scores_of(best.model, test_X)
            measures = metrics.evaluate(data.test_true, scores > best.threshold, scores)
        except Exception as error:  # Whatever one method does, the others still run.
            return {"scores": {}, "error": " ".join(f"{type(error).__name__}: {error}".split())}
        return {
            "scores": measures | {"seconds": seconds},
            "error": None,
            "chosen": repr(entrant.candidates[best.candidate]),
            "warnings": sorted({str(warning.message) for warning in warned}),
        }

    def _warm_up(self, entrant: Entrant, X: Matrix, tags: Array) -> None:
        """Keeps imports, such as torch's, out of a method's first time."""
        if entrant.name not in self._warm:
            self._warm.add(entrant.name)
            with suppress(Exception):
                entrant.models(0)[0].fit(X[:_ROWS_TO_WARM_UP], tags[:_ROWS_TO_WARM_UP])


def tuned(models: list[Any], X: Matrix, tags: Array, seed: int) -> Tuned:
    """The model and the cut-off with the best micro-F1 on a held-out fifth of the given tags.

    tagmend's own methods keep the cut-off that they choose, since that is what users get.
    """
    order = np.random.default_rng(seed).permutation(len(tags))
    held, rest = map(np.sort, np.split(order, [round(_HELD_OUT_SHARE * len(tags))]))
    trials = []
    for candidate, model in enumerate(models):
        model.fit(X[rest], tags[rest])
        scores = scores_of(model, X[held])
        is_ours = isinstance(model, _OURS) and getattr(model, "correct", True)
        threshold = model.cutoff_ if is_ours else best_threshold(scores, tags[held])
        f1 = metrics.micro_f1(tags[held], scores > threshold)
        trials.append(Tuned(model, candidate, threshold, f1))
    return max(trials, key=lambda trial: trial.held_out_f1)


def scores_of(model: Any, X: Matrix) -> Array:
    """Shape (rows, labels).

    Probabilities come first: one-vs-rest gives a label without tags the margin 0, a high one.
    """
    if not hasattr(model, "predict_proba"):
        return dense(getattr(model, "decision_function", model.predict)(X))
    scores = model.predict_proba(X)
    if isinstance(scores, list):  # One array a label, with no second column if it had no tags.
        return np.column_stack([label[:, 1:].sum(axis=1) for label in scores])
    return dense(scores)
