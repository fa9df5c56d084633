"""Data that is larger than memory: python -m benchmarks.large [detection]"""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import scipy.sparse as sp
from cyclopts import App
from sklearn.metrics import average_precision_score

import tagmend
from benchmarks.child import Usage, empty_cache, machine, usage_of
from benchmarks.generated import Generated, generate
from benchmarks.tables import table, write_tables
from tagmend.arrays import Array, Sparse
from tagmend.data.dataset import positions_of
from tagmend.large.audit import SampleFit, Scorer, excerpt_to_audit
from tagmend.large.sizes import sample_size
from tagmend.sources.excerpt import RowCells
from tagmend.sources.pieces.large_data import LargeData

_PAGE = Path(__file__).parents[1] / "docs" / "benchmarks" / "speed.md"
_PART_ROWS = 100_000
_ACCEPTED = 50_000
_TOP = 10_000
_SPEED = (
    *("rows", "format", "file, MB", "audit, CPU seconds", "audit, peak MB"),
    *("rows a CPU second", "fix, CPU seconds", "fix, peak MB"),
)
_DETECTION = ("labels", "audit", "rows fitted", "detection", "cost", f"errors in the top {_TOP:,}")

app = App(name="python -m benchmarks.large")


@app.default
def speed(
    *,
    rows: tuple[int, ...] = (1_000_000, 10_000_000),
    formats: tuple[str, ...] = ("csv", "parquet"),
    labels: int = 100,
    gigabytes: float = 4,
    out: Path = _PAGE,
) -> None:
    """Time `audit` and `fix`, each told that the machine has so many `gigabytes`."""
    lines = []
    for n_rows, kind in ((n_rows, kind) for n_rows in rows for kind in formats):
        with tempfile.TemporaryDirectory() as name, empty_cache():
            data, folder = Path(name, f"data.{kind}"), Path(name, "audit")
            write(data, n_rows, labels)
            audit = _usage(gigabytes, "audit", data, "--out", folder)
            listed = pl.read_csv(folder / "suggestions.csv", infer_schema=False).head(_ACCEPTED)
            listed.with_columns(decision=pl.lit("accept")).write_csv(folder / "decisions.csv")
            options = "--decisions", folder / "decisions.csv", "--out", Path(name, f"new.{kind}")
            fix = _usage(gigabytes, "fix", data, *options)
            figures = (
                *(data.stat().st_size / 1e6, audit.cpu_seconds, audit.peak_megabytes),
                *(n_rows / audit.cpu_seconds, fix.cpu_seconds, fix.peak_megabytes),
            )
        form = {"csv": "CSV", "parquet": "Parquet"}[kind]
        lines.append((f"{n_rows:,}", form, *(f"{figure:,.0f}" for figure in figures)))
        print(*lines[-1], sep=" | ", flush=True)
    note = (
        f"With {labels:,} labels, and sizes chosen for {gigabytes:g} GB. Measured on {machine()}."
    )
    write_tables(out, f"{table(_SPEED, lines)}\n\n{note}", "large")


@app.command
def detection(
    *,
    rows: int = 1_000_000,
    labels: tuple[int, ...] = (100,),
    samples: tuple[int, ...] = (),
    out: Path = _PAGE,
) -> None:
    """Compare an audit in memory with one of each size of sample; by default the usual one."""
    warnings.simplefilter("ignore", tagmend.TagmendWarning)  # Of the rarest labels.
    lines = []
    for n_labels in labels:
        with tempfile.TemporaryDirectory() as name:
            path = Path(name, "data.parquet")
            write(path, rows, n_labels)
            data = LargeData.open(path)
            errors = sp.vstack([part.given != part.true for part in _parts(rows, n_labels)], "csr")
            errors = errors[:, [int(label.removeprefix("tag")) for label in data.label_names]]
            whole = _judged(_p_error(tagmend.audit(path, cache=False)), errors)
            results = [("in memory", rows, *whole)]
            for size in samples or [sample_size(data)]:
                everywhere, kept = _sampled(data, size)
                results.append(("sampled, all rows", size, *_judged(everywhere, errors)))
                results.append(("sampled, rows kept", size, *_judged(kept, errors)))
        for title, n_fitted, found, top in results:
            figures = f"{n_fitted:,}", f"{found:.3f}", f"{1 - found / whole[0]:.1%}", f"{top:,}"
            lines.append((f"{n_labels:,}", title, *figures))
            print(*lines[-1], sep=" | ", flush=True)
    write_tables(out, f"{table(_DETECTION, lines)}\n\nOn {rows:,} rows.", "detection")


def write(path: Path, n_rows: int, n_labels: int) -> None:
    """A part at a time. In Parquet, each is a row group."""
    frames = (part.frame() for part in _parts(n_rows, n_labels))
    if path.suffix == ".csv":
        with path.open("wb") as file:
            for number, frame in enumerate(frames):
                frame.write_csv(file, include_header=not number)
        return
    tags = pl.col("tags").str.split("|").list.filter(pl.element() != "")
    tables = (frame.with_columns(tags).to_arrow() for frame in frames)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for one in tables:
            writer.write_table(one)


def _parts(n_rows: int, n_labels: int) -> Iterator[Generated]:
    for part, start in enumerate(range(0, n_rows, _PART_ROWS)):
        yield generate(min(_PART_ROWS, n_rows - start), n_labels, part=part)


def _usage(gigabytes: float, *words: object) -> Usage:
    setup = f"from tagmend.data import limits; limits.machine_memory = lambda: {gigabytes * 1e9}"
    code = f"from tagmend.cli import main; assert not main({list(map(str, words))})"
    return usage_of(code, setup)


def _p_error(audit: tagmend.Audit) -> Sparse:
    """Of every candidate, as for the other rows. `scores` leaves the least likely ones out."""
    cells = audit._state.candidates
    return cells.as_matrix(cells.p_error, cells.p_error > 0, audit.scores.shape[0])


def _sampled(data: LargeData, size: int) -> tuple[Sparse, Sparse]:
    """The error probabilities of all rows, and those of the rows that the audit keeps."""
    excerpt, options = excerpt_to_audit(data, tagmend.ChannelClassifier(), size, {})
    own = _p_error(tagmend.audit(excerpt, **options)).tocoo()
    positions, shape = positions_of(excerpt, range(len(excerpt))), (data.files.n_rows, own.shape[1])
    kept = sp.csr_matrix((own.data, (positions[own.row], own.col)), shape)
    # The sample is seeded, so this is the audit's own model.
    job = data, SampleFit.of(data, tagmend.ChannelClassifier(), size, data.label_names).scorer
    scored = sp.vstack(list(data.files.scan(_scores, job, "Scoring")), "csr")
    is_other = ~np.isin(np.arange(shape[0]), positions)
    return kept + sp.diags(is_other.astype(np.float32)) @ scored, kept


def _scores(job: tuple[LargeData, Scorer], rows: RowCells) -> Sparse:
    cells = job[1].of_piece(job[0].dataset(rows))
    return cells.as_matrix(cells.p_error, cells.p_error > 0, len(rows.lines))


def _judged(scores: Sparse, errors: Sparse) -> tuple[float, int]:
    """The average precision, where an unscored error adds nothing, and the errors at the top."""
    cells = scores.tocoo()
    is_error: Array = np.asarray(errors[cells.row, cells.col]).ravel()
    precision = average_precision_score(is_error, cells.data) * is_error.sum() / errors.nnz
    return float(precision), int(is_error[np.argsort(-cells.data, kind="stable")[:_TOP]].sum())


if __name__ == "__main__":
    app()
