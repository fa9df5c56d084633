"""An audit that fits to a sample, and keeps the most suspect of the other rows."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest

import tagmend
from benchmarks.generated import generate
from tagmend.auditing.reviewing.review import session_of
from tagmend.data import limits
from tagmend.decisions.keys import line_keys
from tagmend.decisions.review_folder import stored_lines
from tagmend.large.audit import excerpt_to_audit
from tagmend.large.sampling import draw_sample
from tagmend.server.review.mended_copy import MendedCopy
from tagmend.sources.formats.pieces import PieceSize
from tagmend.sources.pieces.large_data import LargeData

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")

DATA = generate(3000, 8)
PIECES = PieceSize(rows=500, characters=10**6)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The same rows in three forms. The last 300 repeat the first."""
    folder, frame = tmp_path_factory.mktemp("large"), DATA.frame()
    frame = pl.concat([frame, frame[:300]]).with_columns(note=pl.int_range(3300) % 7)
    frame.write_csv(folder / "a.csv")
    pq.write_table(frame.to_arrow(), folder / "a.parquet", row_group_size=500)
    (folder / "shards").mkdir()
    for number, part in enumerate(frame.iter_slices(700)):
        part.write_csv(folder / "shards" / f"{number}.csv")
    return folder


def audited(path, answers=(), **options):
    data = LargeData.open(path, PIECES)
    excerpt, options = excerpt_to_audit(data, tagmend.ChannelClassifier(), 600, options, answers)
    return tagmend.audit(excerpt, **options)


@pytest.fixture(scope="module")
def audit(folder):
    return audited(folder / "a.csv")


def test_the_lines_name_their_rows_as_an_audit_in_memory_would(folder, audit):
    whole, lines = tagmend.read(folder / "a.csv"), audit.suggestions()
    rows = lines["row"].to_list()
    assert lines["text"].to_list() == [whole.X[row] for row in rows]
    assert lines["id"].to_list() == list(map(str, rows))
    assert [key.split()[0] for key in lines["key"]] == line_keys(whole, rows)
    assert any("-" in key for key in lines["key"])
    for line in lines.filter(action="add", copies=1).iter_rows(named=True):
        assert abs(int(line["key"].split()[1].split(":")[0]) - line["row"]) == 3000
    for line in lines.filter(action="add").head(30).iter_rows(named=True):
        for other in re.findall(r"\d+", line["reason"].partition("(see row")[2]):
            assert whole.Y[int(other), whole.label_names.index(line["label"])]


def test_errors_are_found_inside_and_outside_the_sample(folder, audit):
    sampled = draw_sample(LargeData.open(folder / "a.csv"), 600, 0).positions
    top, errors = audit.suggestions().head(150), DATA.given != DATA.true
    rows = top["row"].to_numpy()
    is_error = errors.toarray()[rows % 3000, [int(label[3:]) for label in top["label"]]]
    inside = np.isin(rows, sampled)
    assert 0.08 < inside.mean() < 0.35  # The sample is 18% of the rows.
    assert min(is_error[inside].mean(), is_error[~inside].mean()) > 0.6


def test_a_sample_keeps_a_rare_label_however_the_data_is_cut(tmp_path):
    tags = ["rare" if row % 500 == 7 else "ab"[row % 2] for row in range(5000)]
    pl.DataFrame({"text": "some words", "tags": tags}).write_csv(path := tmp_path / "a.csv")
    rows = draw_sample(LargeData.open(path), 400, 0)
    assert rows.columns["tags"].count("rare") == 10
    assert 340 < len(rows.lines) < 460
    cut = LargeData.open(path, PIECES)
    np.testing.assert_array_equal(draw_sample(cut, 400, 0).positions, rows.positions)
    assert list(draw_sample(cut, 400, 1).positions) != list(rows.positions)


def test_a_review_goes_on_with_its_spot_check_and_saves_a_whole_copy(folder, audit, tmp_path):
    review, asked = audit.review(tmp_path), []
    for _ in range(3):
        asked.append(review.next(10, "auto").with_columns(decision=pl.lit("accept")))
        review.decide(asked[-1])
    again = audited(folder / "a.csv", stored_lines(tmp_path)).review(tmp_path)
    assert again.progress["answered"] >= 30
    assert again.progress == review.progress
    assert again.next(5, "auto").equals(review.next(5, "auto"))

    session, whole = session_of(again), tagmend.read(folder / "a.csv")
    copy = MendedCopy(session.data, tmp_path / "copy.csv", {}, LargeData.open(folder / "a.csv"))
    copy.save(session.standing(), auto=False)
    mended = tagmend.read(tmp_path / "copy.csv")
    lines = pl.concat(asked)
    cells = {(row, whole.label_names.index(label)) for row, label in lines["row", "label"].rows()}
    assert {*zip(*(mended.Y != whole.Y).nonzero(), strict=True)} >= cells
    tagmend.fix(whole, tmp_path / "decisions.csv", out=tmp_path / "fixed.csv")
    assert (tmp_path / "copy.csv").read_bytes() == (tmp_path / "fixed.csv").read_bytes()


def test_a_decision_on_a_row_that_would_not_be_kept_is_carried_on(folder, audit):
    row = next(row for row in range(400, 3000) if str(row) not in audit._data.ids)
    line = {"id": [str(row)], "label": "new", "action": "add", "decision": "accept"}
    lines = audited(folder / "a.csv", decisions=pl.DataFrame(line)).suggestions()
    assert lines.filter(decision="accept")["row", "label"].rows() == [(row, "new")]


def test_the_command_samples_by_the_memory_and_says_so(run, folder, monkeypatch):
    monkeypatch.setattr(limits, "machine_memory", lambda: 15 * 10**6)
    assert run(f"audit {folder}/a.csv --out a --json").json["file"]["sample"]["rows"] == 3300
    printed = run(f"audit {folder}/a.csv --out a --sample-rows 500 --min-count 400").out
    summary = json.loads(Path("a/summary.json").read_text())
    assert f"cover only these {summary['rows']:,} rows" in printed
    assert summary["rows"] < 1200
    assert summary["labels"] == (tagmend.read(folder / "a.csv").Y.sum(axis=0) >= 400).sum()
    assert "The data has 3,300 rows." in Path("a/report.html").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tickets.csv --method mldn", "only with the default method"),
        ("tickets.csv --features tickets.csv", "--features needs all the rows"),
        ("long.csv", "a line for each tag of a row"),
        ("list.json", "no plain CSV, JSON Lines or Parquet table"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_what_cannot_be_sampled_is_refused(run, line, message):
    lines = (f"{n // 2},text number {n // 2},{'ab'[n % 2]}\n" for n in range(40))
    Path("long.csv").write_text("id,text,tag\n" + "".join(lines))
    Path("list.json").write_text(json.dumps([{"text": "one two", "tags": ["a"]}] * 3))
    assert message in run(f"audit {line} --out a --sample-rows 100", 2).err
