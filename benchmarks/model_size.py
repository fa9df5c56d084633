"""How large a saved model is, and how far storing it moves its predictions."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from cyclopts import App

import tagmend
from benchmarks.tables import table

app = App(name="python -m benchmarks.model_size")


@app.default
def sizes(*files: Path) -> None:
    """Train on each file, with and without keeping its rows."""
    lines = []
    for path in files:
        data = tagmend.read(path)
        kept, moved = _stored(data, keep_rows=True)
        without, moved_too = _stored(data, keep_rows=False)
        shape = f"{len(data):,}", f"{len(data.label_names):,}"
        change = f"{max(moved, moved_too):g}"
        lines.append((path.parent.name, *shape, f"{kept:.1f}", f"{without:.1f}", change))
    header = "set", "rows", "labels", "MB", "MB with `--no-keep-rows`"
    print(table((*header, "largest change of a probability"), lines))


def _stored(data: tagmend.Dataset, *, keep_rows: bool) -> tuple[float, float]:
    model = tagmend.ChannelClassifier(keep_rows=keep_rows).fit(data)
    with TemporaryDirectory() as folder:
        model.save(folder)
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        change = abs(tagmend.load(folder).predict_proba(data) - model.predict_proba(data)).max()
    return size / 1e6, float(change)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=tagmend.TagmendWarning):
        app()
