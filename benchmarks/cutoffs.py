"""Cut-offs that are set on trusted rows, against a LinearSVC that is tuned on the same rows.

    python -m benchmarks.cutoffs FOLDER docred aapd --scores scores --page PAGE

A random tenth of the training rows is held out, with its true tags. Both models learn from the
given tags of the other rows.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import LinearSVC

import tagmend
from benchmarks.datasets import BenchmarkSet, load_named
from benchmarks.tables import table, write_tables
from tagmend.arrays import Array
from tagmend.detection.cutoff import best_threshold
from tagmend.methods.tuning import tuned
from tagmend.metrics import macro_f1, micro_f1

TRUSTED_SHARE = 0.1
COSTS = (0.1, 0.3, 1.0)
PRECISION = 0.8
SEEDS = 3


def fitted_scores(data: BenchmarkSet, seed: int) -> dict[str, Array]:
    """Each model's scores for the trusted rows and then for the test rows."""
    order = np.random.default_rng(seed).permutation(len(data.given))
    trusted, training = np.split(order, [round(TRUSTED_SHARE * len(order))])
    is_text = isinstance(data.X, list)
    X, X_trusted = (
        [data.X[k] for k in rows] if is_text else data.X[rows] for rows in (training, trusted)
    )
    given = data.given[training]
    names = data.label_names or [f"label {k}" for k in range(given.shape[1])]
    model = tagmend.ChannelClassifier().fit(X, pl.DataFrame(given, names, orient="row"))
    log_odds = [
        model.decision_function(rows) + logit(model.cutoff_) for rows in (X_trusted, data.test_X)
    ]

    encoder = (
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
        if is_text
        else MaxAbsScaler()
    )
    features = encoder.fit_transform(X)
    new = [encoder.transform(rows) for rows in (X_trusted, data.test_X)]
    margins = np.full((len(COSTS), len(trusted) + len(data.test_true), given.shape[1]), -10.0)
    for label in np.flatnonzero(given.any(axis=0) & ~given.all(axis=0)):
        for k, cost in enumerate(COSTS):
            svm = LinearSVC(C=cost, dual=True, random_state=0).fit(features, given[:, label])
            margins[k, :, label] = np.concatenate([svm.decision_function(rows) for rows in new])
    return {
        "log_odds": np.vstack(log_odds),
        "cutoff": np.array(model.cutoff_),
        "margins": margins.astype(np.float32),
        "trusted": data.true[trusted],
        "test": data.test_true,
    }


def stored_scores(folder: Path, name: str, seed: int, store: Path) -> dict[str, Array]:
    path = store / f"{name}-{seed}.npz"
    if not path.exists():
        store.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings(action="ignore"):
            np.savez(path, **fitted_scores(load_named(folder, name), seed))
    return dict(np.load(path))


def tuned_svm(scores: dict[str, Array]) -> Array:
    """The test rows' tags, by the cost and the labels' thresholds that suit the trusted rows."""
    truth = scores["trusted"].astype(float)
    candidates = []
    for margins in scores["margins"]:
        own, test = np.split(margins, [len(truth)])
        thresholds = np.full(truth.shape[1], best_threshold(own, truth))
        for label in np.flatnonzero(truth.any(axis=0) & (np.ptp(own, axis=0) > 0)):
            thresholds[label] = best_threshold(own[:, label], truth[:, label])
        candidates.append((macro_f1(truth, (own > thresholds).astype(int)), test > thresholds))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def tuned_tagmend(scores: dict[str, Array], precision: float | None = None) -> Array:
    truth = scores["trusted"].astype(float)
    own, test = np.split(scores["log_odds"], [len(truth)])
    names = list(map(str, range(truth.shape[1])))
    tuning, cutoffs = tuned(own, truth, names, float(scores["cutoff"]), precision)
    return expit(tuning.calibration.applied(test)) > cutoffs


def measures(scores: dict[str, Array]) -> dict[str, float]:
    truth = scores["test"]
    predictions = {
        "LinearSVC": tuned_svm(scores),
        "one cut-off": expit(scores["log_odds"][-len(truth) :]) > scores["cutoff"],
        "tuned": tuned_tagmend(scores),
    }
    results = {
        f"{title}, {name}": measure(truth, predicted.astype(int))
        for title, measure in (("macro-F1", macro_f1), ("micro-F1", micro_f1))
        for name, predicted in predictions.items()
    }
    precise = tuned_tagmend(scores, PRECISION)
    hits = (precise * truth).sum()
    results[f"precision, aiming at {PRECISION:.0%}"] = hits / max(precise.sum(), 1)
    results["its recall"] = hits / truth.sum()
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--scores", type=Path, required=True, help="keeps each fit's scores")
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--page", type=Path)
    options = parser.parse_args()
    lines = []
    for name in options.sets:
        seeds = range(options.seeds)
        fits = [stored_scores(options.folder, name, seed, options.scores) for seed in seeds]
        runs = pl.DataFrame(list(map(measures, fits)))
        precisions = 100 * runs[:, -2]
        means = [f"{100 * mean:.1f}" for mean in runs.mean().row(0)]
        means[-2] += f" ({precisions.min():.0f} to {precisions.max():.0f})"
        lines.append([name, f"{len(fits[0]['trusted']):,}", *means])
    text = table(["set", "trusted rows", *runs.columns], lines)
    print(text)
    if options.page:
        write_tables(options.page, text, "cutoffs")


if __name__ == "__main__":
    main()
