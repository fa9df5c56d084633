"""`predict` in pieces of a few rows and bytes must do just what it does with the file whole."""

import contextlib
import gzip
import io
import json
import os
import threading
import tracemalloc
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import tagmend
from tagmend.cli import main, model_input
from tagmend.data import limits
from tagmend.sources.columns import survey
from tagmend.sources.formats import read_pieces, read_table
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.pieces import PieceSize
from tagmend.sources.formats.table import Table
from tests.sources.formats import writers

Y = np.random.default_rng(0).integers(0, 2, (13, 4))
WORDS = ["parcel late", "pay twice", "é login", "reset it now"]
ROWS = "".join(f"r{row},{WORDS[row % 4]} again today\n" for row in range(20))
ASCII = ROWS.replace("é", "e")
OBJECTS = [{"text": WORDS[row % 4], "meta": {"a": row}} for row in range(20)]
NUMBERS = "a;b\n" + "1,234;2\n" * 10


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("models"), np.random.default_rng(0)
    tags = np.eye(4, dtype=int)[np.arange(40) % 4]
    texts = [f"{WORDS[k % 4]} {writers.TEXTS[k % 4]} number{k}" for k in range(40)]
    numbers = rng.random((40, 7)) + tags @ rng.random((4, 7))
    inputs = {
        "texts": texts,
        "numbers": numbers,
        "ab": pl.DataFrame(numbers[:, :2], schema=["a", "b"]),
        "fields": pl.DataFrame({"text": texts, "price": numbers[:, 0]}),
    }
    for name, X in inputs.items():
        # The search for similar rows rounds a row a little differently beside other rows.
        tagmend.ChannelClassifier(keep_rows=False, n_jobs=1).fit(X, tags).save(folder / name)
    return folder


def predicted(model, path, *options):
    """All that the command prints and writes."""
    targets = [path.with_name("out.csv.gz"), path.with_name("out.jsonl")]
    for target in targets:
        target.unlink(missing_ok=True)
    words = [model, path, "--out", targets[0], "--write-probabilities", targets[1], *options]
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        status = main(["predict", *map(str, words)])
    written = [target.read_bytes() for target in targets if target.exists()]
    assert len(written) == (0 if status else 2)
    assert not list(path.parent.glob(".*.tmp"))
    return printed.getvalue(), *written


def alike(model, path, *options, rows=3, characters=40):
    with patch.object(
        model_input, "read_data_pieces", lambda path, how, _: [read_table(path, how)]
    ):
        whole = predicted(model, path, *options)
    with patch.multiple(model_input, PIECE_ROWS=rows, PIECE_CHARACTERS=characters):
        assert predicted(model, path, *options) == whole
    return whole


@pytest.mark.parametrize("name", writers.WRITERS)
def test_every_format(models, tmp_path, name):
    path = writers.write_sample(tmp_path, name, Y)
    model = models / ("numbers" if name in writers.OF_NUMBERS else "texts")
    _, tags, _ = alike(model, path)
    assert gzip.decompress(tags).count(b"\n") == 1 + len(Y)
    is_whole = path.suffix in (".json", ".xlsx", ".npz", ".mat")
    is_whole |= name.startswith(("nyt10", "argilla", "prodigy-binary"))  # They regroup the lines.
    sizes = [len(table) for table in read_pieces(path, Layout(), PieceSize(5, 10**6))]
    assert sizes == ([13] if is_whole else [5, 5, 3])


def lines(*more):
    return writers.json_lines([*OBJECTS, *more])


@pytest.mark.parametrize(
    ("model", "name", "content", "said"),
    [
        ("texts", "d.csv", f"id,text\n{ASCII}z,café\n".encode("cp1252"), "word 'café'"),
        ("texts", "d.csv", f"id,text\n{ROWS}".encode() + b"z,\xe9\n", "line 22: these bytes"),
        ("texts", "d.csv", f"id,text\n{ROWS}".encode("utf-16"), "for 20 rows"),
        ("texts", "d.csv", f"id,text\n{ROWS}".encode("utf-16") + b"a", "line 22: these bytes"),
        ("texts", "d.csv", f"id,text\r{ROWS}z,é".replace("\n", "\r").encode()[:-1], "line 22"),
        ("texts", "d.csv", f'id,text\n{ROWS}z,"a\n\nb"\nz,a,b\n', "line 25: 3 fields"),
        ("texts", "d.csv", f'id,text\n{ROWS}z,"never closed\n{ROWS}', "line 22: a quoted"),
        ("texts", "d.csv", f"Title\n\nid,text\n{ROWS},\n{ROWS},\n", "Skipped 2 lines"),
        ("texts", "d.csv", f"id,text\n{ROWS}Total,\n{ROWS}", "1 row without text"),
        ("texts", "d.csv", f"id,text\n{ROWS}Total,\n", "line 22: this looks like"),
        ("texts", "d.csv", "id,text\n" + "1,\n" * 9 + ROWS, "9 rows without text"),
        ("texts", "d.csv", "id,text\n" + "1,\n" * 9, "every text in 'text' is empty"),
        ("texts", "d.csv", "id,text\n", "no rows"),
        ("texts", "d.csv", f"user_id,text\n{ROWS}", "id:      'user_id'"),
        ("texts", "d.csv", f"user_id,text\n{ROWS}r0,again\n", "unused:  'user_id'"),
        ("texts", "d.tsv", f'id\ttext\n{ROWS}z\t"a\nb"\n'.replace(",", "\t"), "for 21 rows"),
        ("texts", "d.tsv", f'id\ttext\na\t"a\n{ROWS}z\tb"\n'.replace(",", "\t"), "for 22 rows"),
        ("texts", "d.csv.gz", gzip.compress(f"id,text\n{ROWS}".encode())[:-9], "cut short"),
        ("texts", "d.jsonl", lines({"id": "z", "title": "late"}), "'text', 'title'"),
        ("texts", "d.jsonl", lines({"text": "a", "meta": {"b": 1}}), "'meta.a', 'meta.b'"),
        ("texts", "d.jsonl", lines({"text": "a", "meta": "plain"}), "unused:  'meta'\n"),
        ("texts", "d.jsonl", lines({"text": "a"}) + "\n{oops\n", "line 23: invalid JSON"),
        ("ab", "d.csv", NUMBERS + "0,5;1\n", "for 11 rows"),
        ("ab", "d.csv", NUMBERS, "line 2: column 'a' holds '1,234'"),
        ("ab", "d.csv", NUMBERS + "0,5;\n", "line 12: column 'b' is empty"),
        ("fields", "d.csv", "text,price\n" + "pay,1\n" * 9 + "pay,x\n", "line 11: column 'price'"),
        ("fields", "d.txt", ROWS.replace(",", " "), "gets none here"),
        ("numbers", "d.svm", "1 1:1\n" * 9 + "1 0:1 6:1\n", "for 10 rows"),
        ("numbers", "d.svm", "10 7 2\n" + "1 0:1\n" * 9 + "1 7:1\n", "line 11: the feature 7"),
        ("numbers", "d.svm", "10 7 2\n" + "1 0:1\n" * 9, "declares 10 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_shows_only_late_in_a_file(models, write, model, name, content, said):
    assert alike(models / model, write(name, content))[0].count(said) == 1


CELLS = st.lists(
    st.sampled_from([*WORDS, '"', ",", "\t", "\n", "\r\n", " ", "語", "1"]), max_size=4
)


@settings(max_examples=60, phases=[Phase.generate])
@given(
    cells=st.lists(st.tuples(CELLS.map("".join), CELLS.map("".join)), min_size=1, max_size=12),
    names=st.sampled_from([("id", "text"), ("key", "body"), ("a", "b"), ("title", "text")]),
    suffix=st.sampled_from([".csv", ".tsv", ".jsonl", ".txt"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "gbk"]),
    rows=st.integers(1, 4),
    characters=st.integers(1, 60),
)
def test_any_text_file(models, cells, names, suffix, line_end, encoding, rows, characters):
    if suffix == ".jsonl":
        objects = ({k: v for k, v in zip(names, row, strict=True) if v} for row in cells)
        text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in objects)
    elif suffix == ".txt":
        text = "".join(f"{first} {second}\n" for first, second in cells)
    else:
        frame = pl.DataFrame(cells, schema=names, orient="row")
        text = frame.write_csv(separator="," if suffix == ".csv" else "\t")
    path = models / f"any{suffix}"
    path.write_bytes(text.replace("\n", line_end).encode(encoding, errors="replace"))
    with patch.object(survey, "_MOST_SAMPLED_ROWS", 4):
        alike(models / "texts", path, rows=rows, characters=characters)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=8))
def test_the_sample_is_spread_evenly_whatever_the_pieces(sizes):
    ends = np.cumsum([0, *sizes]).tolist()
    spans = (list(range(start, end)) for start, end in pairwise(ends))
    pieces = [Table(None, "CSV", {"a": cells}, cells) for cells in spans]
    step = next(3**k for k in range(9) if ends[-1] <= 5 * 3**k)
    with patch.object(survey, "_MOST_SAMPLED_ROWS", 5):
        assert survey.Survey(pieces).sample == {"a": list(range(0, ends[-1], step))}


def test_the_tags_are_those_of_the_model_in_python(models, write):
    path = write("d.csv", f"id,text\n{ROWS}")
    said, tags, probabilities = alike(models / "texts", path, "--min-tags", "5")
    assert said.count("Under 5 tags in 20 rows") == 1
    assert gzip.decompress(tags).endswith(b"19,r19,0;1;2;3\n")
    expected = tagmend.load(models / "texts").predict_proba(tagmend.read(path, labels=[]))
    written = [
        list(json.loads(line)["probabilities"].values()) for line in probabilities.splitlines()
    ]
    np.testing.assert_allclose(written, expected, atol=1e-6)


def test_texts_beside_too_few_tags(models, write):
    write("d.labels.txt", "a\n" * 19)
    assert "has 20 lines and" in alike(models / "texts", write("d.txt", ROWS))[0]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_pipe_is_read_once(models, tmp_path):
    os.mkfifo(path := tmp_path / "d.csv")
    threading.Thread(target=path.write_text, args=(f"id,text\n{ASCII}",), daemon=True).start()
    assert "20 rows" in predicted(models / "texts", path)[0]


def test_a_piece_has_fewer_rows_where_there_are_more_labels(models, write, monkeypatch):
    monkeypatch.setattr(model_input, "PIECE_CELLS", 4 * 8)
    model, path = tagmend.load(models / "texts"), write("d.json", json.dumps(OBJECTS))
    stream = model_input.stream_for(model, path, model_input.Reading(), path.parent)
    assert [piece.rows for piece in stream] == [range(8), range(8, 16), range(16, 20)]
    assert stream.n_pieces == 3


@pytest.mark.parametrize("name", ["d.csv.gz", "d.jsonl"])
def test_memory_does_not_grow_with_the_rows(models, write, monkeypatch, name):
    monkeypatch.setattr(model_input, "PIECE_CHARACTERS", 50_000)
    monkeypatch.setattr(survey, "_MOST_SAMPLED_ROWS", 10)
    monkeypatch.setattr(limits, "machine_memory", lambda: 500_000)
    peaks = []
    for n_rows in (200, 2000):
        frame = pl.DataFrame({"key": range(n_rows), "text": "pay", "note": "x" * 1000})
        is_json = name == "d.jsonl"
        text = (frame.write_ndjson() if is_json else frame.write_csv()).encode()
        path = write(name, text if is_json else gzip.compress(text))
        tracemalloc.start()
        said = predicted(models / "texts", path)[0]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert f"{n_rows:,} rows" in said
    assert peaks[1] < peaks[0] + 500_000  # The larger file has 1,800,000 bytes more.
    with pytest.raises(tagmend.InputError, match="of memory"):
        tagmend.read(path, labels=[])
