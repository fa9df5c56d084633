"""Two threads against two worker processes on this machine: python -m benchmarks.cluster"""

import os
import platform
import tempfile
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
from cyclopts import App

import tagmend
from benchmarks.generated import generate
from benchmarks.large import write
from benchmarks.loopback import Loopback
from benchmarks.tables import table, write_tables
from tagmend import parallel
from tagmend.arrays import Array, Matrix
from tagmend.encoders.embedding import Embedding
from tagmend.large.audit import excerpt_to_audit
from tagmend.sources.pieces.large_data import LargeData

_PAGE = Path(__file__).parents[1] / "docs" / "benchmarks" / "speed.md"
_WORKERS, _LABELS, _ROWS_TO_WARM_UP = 2, 100, 300
_FILE = "data.parquet"
_ROWS_FOR_TWO_CHUNKS = 2100
_HEADER = ("job", "two threads, seconds", "two workers, seconds", "largest difference")

app = App()


@app.default
def main(*, rows: int = 10_000, texts: int = 1000, large: int = 400_000) -> None:
    """Write the table into docs/benchmarks/speed.md.

    Parameters
    ----------
    rows
        So many generated texts are audited, and twice as many are tagged.
    texts
        So many are embedded with minilm.
    large
        So many are in the file whose row groups the workers read and score.
    """
    warnings.simplefilter("ignore", tagmend.TagmendWarning)  # Of the rarest labels.
    data, models = generate(3 * rows, _LABELS), []

    def audit(n_rows: int = rows) -> Matrix:
        result = tagmend.audit(data.texts[:n_rows], data.given[:n_rows], n_jobs=_WORKERS)
        models.append(result.model)
        return result.scores

    def embed() -> Array:
        with tempfile.TemporaryDirectory() as cache, parallel.threads(_WORKERS):
            os.environ["TAGMEND_CACHE"] = cache
            return embedding.transform(data.texts[:texts])

    def audit_partitions() -> Matrix:
        model = tagmend.ChannelClassifier(n_jobs=_WORKERS)
        excerpt, options = excerpt_to_audit(
            LargeData.open(Path(folder, _FILE)), model, 3 * rows, {}
        )
        return tagmend.audit(excerpt, **options).scores

    embedding = Embedding.of("minilm")
    jobs: dict[str, Callable[[], Matrix]] = {
        f"audit {rows:,} texts with {_LABELS} labels": audit,
        f"predict {2 * rows:,} texts": lambda: models[-1].predict_proba(data.texts[rows:]),
        f"embed {texts:,} texts with minilm": embed,
        f"audit {large:,} texts in Parquet, by a sample of {3 * rows:,}": audit_partitions,
    }
    lines = []
    with tempfile.TemporaryDirectory() as folder, Loopback(Path(folder)) as loopback:
        loopback.fill(_WORKERS)
        write(Path(folder, _FILE), large, _LABELS)
        with parallel.connected(loopback.address):
            # So that no process is timed while it imports. Each worker gets a chunk of these rows.
            audit(_ROWS_TO_WARM_UP)
            models[-1].predict(data.texts[:_ROWS_FOR_TWO_CHUNKS])
        for name, job in jobs.items():
            here, seconds_here = _timed(job, None)
            there, seconds_there = _timed(job, loopback.address)
            difference = np.abs(here - there).max()
            lines.append((name, f"{seconds_here:.1f}", f"{seconds_there:.1f}", f"{difference:g}"))
    machine = f"{os.cpu_count()} {platform.machine()} cores, with Dask {version('distributed')}"
    text = f"{table(_HEADER, lines)}\n\nMeasured on {machine}."
    print(text)
    write_tables(_PAGE, text, "cluster")


def _timed(job: Callable[[], Matrix], address: str | None) -> tuple[Matrix, float]:
    with parallel.connected(address):
        start = time.perf_counter()
        return job(), time.perf_counter() - start


if __name__ == "__main__":
    app()
