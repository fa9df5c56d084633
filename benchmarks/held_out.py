"""What two constants gain on data that had no part in choosing them."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
from cyclopts import App
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.contenders import audit_of
from benchmarks.datasets import BenchmarkSet, load_named, records
from benchmarks.everyday import with_everyday_noise
from benchmarks.scoring import detection
from benchmarks.tables import table, write_tables
from tagmend import noise
from tagmend.encoders.tfidf import Tfidf
from tagmend.settings import EVIDENCE, SETTINGS

app = App(name="python -m benchmarks.held_out")
_SEEDS = (1, 2, 3)
_LEAST_USES = 5
_EXTRA_RATE = 0.4


@app.default
def main(
    folder: Path,
    /,
    *,
    titled: str = "projects,library",
    extra: str = "apps_everyday,cooking_everyday,goemotions_everyday,aapd_everyday,opp115",
    out: Path | None = None,
) -> None:
    """`titled` are vocabularies, and `extra` are sets of texts. Writes into the page `out`."""
    lines = []
    for name in titled.split(","):
        data = _of_vocabulary(next(folder.rglob(f"{name}/groups.json")).parent)
        draws = [replace(data, given=with_everyday_noise(data.true, seed)) for seed in _SEEDS]
        lines.append(("titles count twice", name, *_both(draws, EVIDENCE, title_weight=1)))
    for name in extra.split(","):
        data = load_named(folder, name)
        draws = [_with_extra_tags(data, seed) for seed in _SEEDS]
        lines.append(("mostly extra tags", name, *_both(draws, SETTINGS, lopsided_noise=0)))
    print(text := table(("rule", "set", "detection without it", "with it"), lines))
    if out is not None:
        write_tables(out, text, "held out")


def _both(draws: list[BenchmarkSet], settings: object, **without: float) -> list[str]:
    def mean_detection() -> str:
        audits = ((data, audit_of(data, data.given, cache=False)) for data in draws)
        return f"{fmean(detection(data, audit.scores.toarray()) for data, audit in audits):.3f}"

    with patch.dict(vars(settings), without):
        off = mean_detection()
    return [off, mean_detection()]


def _of_vocabulary(folder: Path) -> BenchmarkSet:
    """Its tags count as true. The rare ones, and the rows that have no others, are left out."""
    rows = records(folder, "rows")
    columns = MultiLabelBinarizer()
    tags = columns.fit_transform([{tag.casefold() for tag in row["tags"]} for row in rows])
    common = tags.sum(axis=0) >= _LEAST_USES
    kept = np.flatnonzero(tags[:, common].any(axis=1))
    true = tags[kept][:, common]
    texts = [rows[row]["text"] for row in kept]
    return BenchmarkSet(texts, true, true, [], true[:0], columns.classes_[common].tolist())


def _with_extra_tags(data: BenchmarkSet, seed: int) -> BenchmarkSet:
    rows = Tfidf.fit_transform(data.X)[1]
    noisy = noise.instance_dependent(rows, data.true, _EXTRA_RATE, kind="extra", random_state=seed)
    return replace(data, given=noisy.Y.toarray())


if __name__ == "__main__":
    app()
