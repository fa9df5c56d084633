"""Thousands of labels: what the shortlist costs, and training and predicting beside napkinXC."""

import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import numpy as np
from cyclopts import App
from sklearn.feature_extraction.text import TfidfVectorizer

import tagmend
from benchmarks.child import machine
from benchmarks.contenders import audit_of
from benchmarks.datasets import BenchmarkSet, load_named
from benchmarks.generated import generate
from benchmarks.scoring import detection
from benchmarks.tables import table, write_tables
from tagmend.arrays import Array, Sparse, dense
from tagmend.settings import EVIDENCE

app = App(name="python -m benchmarks.extreme")
Ranker = Callable[[list[str]], Array]  # Each text's five best labels, the best first.
_TEST_ROWS = 5000


@app.command
def shortlist(folder: Path, /, *, sets: str, out: Path | None = None) -> None:
    """Detection with every cell scored and with a shortlist, whatever the size of the set."""
    made = generate(20_000, 1000)
    cases = {name: load_named(folder, name) for name in sets.split(",")}
    cases["generated"] = BenchmarkSet(made.texts, dense(made.given), dense(made.true), [], [])
    lines = []
    for name, data in cases.items():
        found = []
        for limit in (np.inf, 0):
            forced = replace(EVIDENCE, shortlist_from=(limit, limit))
            with patch("tagmend.data.training.EVIDENCE", forced):
                scores = audit_of(data, data.given, cache=False).scores
            found.append(f"{detection(data, dense(scores)):.3f}")
        lines.append((name, *(f"{size:,}" for size in data.given.shape), *found))
    _report(table(("set", "rows", "labels", "every cell", "shortlist"), lines), out, "shortlist")


@app.command
def peers(*, rows: int = 100_000, labels: int = 5000, out: Path | None = None) -> None:
    """From raw texts and noisy tags to the five best labels of new texts."""
    data, lines = generate(rows + _TEST_ROWS, labels), []
    with tempfile.TemporaryDirectory() as folder:
        for name, train in (("tagmend", _tagmend), ("napkinXC", _napkin)):
            start = time.perf_counter()
            rank = train(data.texts[:rows], data.given[:rows], folder)
            trained = time.perf_counter()
            best = rank(data.texts[rows:])
            each = 1000 * (time.perf_counter() - trained) / _TEST_ROWS
            hits = np.take_along_axis(dense(data.true[rows:]), best, axis=1)
            precisions = (f"{hits[:, :k].mean():.3f}" for k in (1, 5))
            lines.append((name, f"{trained - start:.1f}", f"{each:.2f}", *precisions))
    header = "tool", "training, s", "predicting, ms a text", "precision at 1", "precision at 5"
    sizes = f"{rows:,} rows and {labels:,} labels, on {machine()}"
    _report(f"{table(header, lines)}\n\n{sizes}, napkinXC {version('napkinxc')}.", out, "peers")


def _tagmend(texts: list[str], tags: Sparse, _: str) -> Ranker:
    with warnings.catch_warnings(action="ignore", category=tagmend.TagmendWarning):
        model = tagmend.ChannelClassifier().fit(texts, tags)

    def rank(new: list[str]) -> Array:
        margins = model.decision_function(new)
        best = np.argpartition(-margins, 5)[:, :5]
        return np.take_along_axis(best, np.argsort(-np.take_along_axis(margins, best, 1)), 1)

    return rank


def _napkin(texts: list[str], tags: Sparse, folder: str) -> Ranker:
    from napkinxc.models import PLT

    tfidf = TfidfVectorizer(sublinear_tf=True, min_df=2, dtype=np.float32)
    model = PLT(folder, seed=0)
    model.fit(tfidf.fit_transform(texts), tags.tolil().rows.tolist())
    return lambda new: np.array(model.predict(tfidf.transform(new), top_k=5))


def _report(text: str, out: Path | None, section: str) -> None:
    print(text)
    if out is not None:
        write_tables(out, text, section)


if __name__ == "__main__":
    app()
