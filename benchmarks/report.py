"""Measures the report and its reasons: python -m benchmarks.report FOLDER --sets NAME,NAME"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from cyclopts import App

import tagmend
from benchmarks import tables
from benchmarks.datasets import find_sets, load_set
from tagmend.encoders.tokens import words

_SAMPLED_CELLS = 300
_MOST_HELD_OUT = 0.1
_OPENINGS = 5
_HEADER = (
    *("set", "suggestions", "fit, s", "reasons, s", "page, s", "size, MB", "first key, s"),
    *("without the words for", "without the words against", "without other words"),
)

app = App(name="python -m benchmarks.report")


@app.default
def main(folder: Path, /, *, sets: str, out: Path | None = None) -> None:
    """Print a line for each of the text sets, whose names are joined by commas.

    Parameters
    ----------
    out
        A page in which to put the table, between its markers.
    """
    paths = find_sets(folder)
    if unknown := {name for name in sets.split(",") if not paths.get(name, Path("-")).is_dir()}:
        sys.exit(f"{folder} has no text set {', '.join(sorted(unknown))}.")
    text = tables.table(_HEADER, [(name, *_figures(paths[name])) for name in sets.split(",")])
    print(text)
    if out:
        tables.write_tables(out, text, "report")


def _figures(path: Path) -> list[str]:
    data = load_set(path)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        audit, fitting = _processor_seconds(tagmend.audit, data.X, data.given)
        table, listing = _processor_seconds(audit.suggestions)
        _, writing = _processor_seconds(audit.to_html, page)
        return [
            f"{len(table):,}",
            *(f"{seconds:.1f}" for seconds in (fitting, listing, writing)),
            f"{page.stat().st_size / 1e6:.1f}",
            f"{_seconds_to_first_key(page):.1f}",
            *(f"{move:+.3f}" for move in word_effects(audit, data.X, data.given)),
        ]


def word_effects(audit: tagmend.Audit, texts: list[str], given: np.ndarray) -> list[float]:
    """The mean change in a tag's probability when words are deleted from the text.

    They are the words named for the tag; those named against it; and unnamed ones at random, as
    many as were named for it. A model that saw a row would recall its tags, so the probabilities
    come from one that is fitted without the sampled rows.
    """
    table = audit.suggestions()
    size = min(len(table), _SAMPLED_CELLS, int(_MOST_HELD_OUT * len(texts)))
    sample = table.with_row_index("line").sample(size, seed=0)
    rows = sample["row"].to_numpy()
    labels = np.array([audit.label_names.index(label) for label in sample["label"]])
    reasons = audit._default_list.reasons
    terms = [reasons[line] for line in sample["line"]]
    rest = np.setdiff1d(np.arange(len(texts)), rows)
    model = tagmend.ChannelClassifier().fit([texts[row] for row in rest], given[rest])
    tokens, rng = [words(texts[row]) for row in rows], np.random.default_rng(0)

    def without(deleted: list[list[str]]) -> np.ndarray:
        left = [[w for w in text if w not in d] for text, d in zip(tokens, deleted, strict=True)]
        return model.predict_proba(list(map(" ".join, left)))[np.arange(size), labels]

    others = [
        rng.permutation(sorted(set(text) - {*t.towards, *t.away})).tolist()[: len(t.towards)]
        for text, t in zip(tokens, terms, strict=True)
    ]
    whole = without([[]] * size)
    return [
        float((without(deleted) - whole)[list(map(bool, deleted))].mean())
        for deleted in ([t.towards for t in terms], [t.away for t in terms], others)
    ]


def _processor_seconds(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def _seconds_to_first_key(report: Path) -> float:
    """From opening the file until the count shows a decision made by a key; the median."""
    from playwright.sync_api import sync_playwright  # The tests import this module without it.

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        times = []
        for _ in range(_OPENINGS):
            with browser.new_page() as page:
                start = time.perf_counter()
                page.goto(f"{report.as_uri()}#review")
                page.wait_for_selector("#card")
                page.keyboard.press("a")
                page.get_by_text("found in").wait_for()
                times.append(time.perf_counter() - start)
    return float(np.median(times))


if __name__ == "__main__":
    app()
