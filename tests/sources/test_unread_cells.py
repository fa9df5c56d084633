"""Cells that the reader doesn't understand are named, and never written to."""

import csv
import io
import json
import random
import warnings

import pytest

import tagmend
from tagmend import InputError, TagmendWarning
from tagmend.data.dataset import unread_rows
from tagmend.sources.writing import write_retagged
from tests.samples import tags_of

NAMES = ["a", "b", "c d"]
ODD = [
    {"env": "prod", "owner": "ann"},
    {},
    [["a"], ["b"]],
    ["a", ["b", "kept"]],
    ["a", {"kept": 1}],
    [{"start": 1, "kept": 2}],
    ["a", True],
]
SPELLINGS = {
    "lists": list,
    "objects": lambda tags: [{"name": tag} for tag in tags],
    "commas": ",".join,
    "bars": "|".join,
    "json": json.dumps,
    "python": repr,
}


def saved(rows, suffix):
    if suffix == "json":
        return json.dumps(rows, indent=2)
    if suffix == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def loaded(path):
    text = path.read_text()
    if path.suffix == ".csv":
        return list(csv.DictReader(io.StringIO(text)))
    return json.loads(text) if path.suffix == ".json" else list(map(json.loads, text.splitlines()))


@pytest.mark.parametrize("seed", range(120))
def test_a_row_is_refused_or_changed_in_its_tags_alone(write, tmp_path, seed):
    rng = random.Random(seed)
    suffix = rng.choice(["json", "jsonl", "csv"])
    spell = SPELLINGS[rng.choice(list(SPELLINGS)[2 if suffix == "csv" else 0 :])]
    tags = [NAMES, *(rng.sample(NAMES, rng.randint(0, 3)) for _ in range(19))]
    rows = [{"text": f"text {n}", "tags": spell(own), "z": "1,2"} for n, own in enumerate(tags)]
    odd_row, odd = rng.randrange(1, 20), rng.choice(ODD)
    as_text = suffix == "csv" or (isinstance(spell([]), str) and rng.random() < 0.5)
    rows[odd_row]["tags"] = json.dumps(odd) if as_text else odd
    path, out = write(f"d.{suffix}", saved(rows, suffix)), tmp_path / f"new.{suffix}"

    with pytest.warns(TagmendWarning, match="tags of 1 row aren't understood"):
        data = tagmend.read(path)
    assert (list(unread_rows(data)), data.label_names) == ([odd_row], NAMES)
    assert data.unassessed[odd_row].nnz == data.unassessed.nnz == 3

    Y = data.Y.toarray()
    row = rng.choice([row for row in range(1, 20) if row != odd_row])
    Y[row] = 1 - Y[row]
    write_retagged(data, Y, out)
    wanted = [name for name in NAMES if name not in tags[row]]
    before, after = loaded(path), loaded(out)
    with warnings.catch_warnings(action="ignore"):
        assert tags_of(tagmend.read(out))[row] == wanted
    after[row]["tags"] = before[row]["tags"]
    assert after == before

    Y[odd_row, 0] = 1
    with pytest.raises(InputError, match=r"line \d+: column 'tags' .* never written over"):
        write_retagged(data, Y, tmp_path / f"other.{suffix}")
    assert not (tmp_path / f"other.{suffix}").exists()


def test_such_rows_are_not_counted_as_untagged(write):
    path = write("d.csv", "text,tags\nx,\n" + "x,a;b\n" * 10 + 'y,"{""env"": 1}"\n')
    with pytest.warns(TagmendWarning, match="d.csv, line 13: column 'tags'"):
        summary = tagmend.read(path).summary()
    assert (summary["rows_without_tags"], summary["rows_not_understood"]) == (1, 1)


@pytest.mark.parametrize("header", ["text,tags", "text,tag1,tag2"])
def test_no_separator_is_invented(write, tmp_path, header):
    rows = "x,a\ny,b\nz,c\n" if header == "text,tags" else "x,a,\ny,b,c\n"
    path, out = write("d.csv", f"{header}\n{rows}"), tmp_path / "new.csv"
    Y = tagmend.read(path).Y.toarray()
    Y[1] = 1
    with pytest.raises(InputError, match=r"line 3: .* no cell shows .* --separator"):
        write_retagged(tagmend.read(path), Y, out)
    write_retagged(tagmend.read(path, separator="|"), Y, out)
    assert tags_of(tagmend.read(out))[1] == ["a", "b", "c"]


def test_doccano_s_own_separator_needs_no_option(write, tmp_path):
    data = tagmend.read(write("d.csv", "id,text,Comments,label\n1,x,,a\n2,y,,b\n"))
    write_retagged(data, [[1, 1], [0, 1]], tmp_path / "new.csv")
    assert "1,x,,a#b\n" in (tmp_path / "new.csv").read_text()


def test_a_row_with_thousands_of_tags_is_refused_before_any_memory_is_taken(write):
    import tracemalloc

    crowded = ";".join(f"t{n}" for n in range(10_000))
    data = write("d.csv", "text,tags\n" + "x y,a;b\n" * 50 + f"z,{crowded}\n")
    with warnings.catch_warnings(action="ignore"):
        data = tagmend.read(data)
    audit = tagmend.audit
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="line 52: this row has 10,000 tags"):
            audit(data)
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()
    with pytest.raises(InputError, match="Row 50: this row has 10,000 tags"):
        audit(data.X, data.Y)


def test_a_library_that_fails_to_write_is_not_taken_for_damage(tmp_path, monkeypatch):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"text": ["x", "y"], "tags": [["a"], ["b"]]}), tmp_path / "d.parquet")
    data = tagmend.read(tmp_path / "d.parquet")
    monkeypatch.setattr(pq, "ParquetWriter", lambda sink, schema: None)
    with pytest.raises(InputError, match=r"the library .* failed .* Upgrade") as refusal:
        write_retagged(data, [[1, 1], [0, 1]], tmp_path / "new.parquet")
    assert "damaged" not in str(refusal.value)


def argilla_record(text, **answers):
    responses = {name: [{"value": value, "user_id": "u"}] for name, value in answers.items()}
    return {"fields": {"text": text}, "responses": responses}


def test_argilla_gets_no_response_without_labels(write, tmp_path):
    out, Y = tmp_path / "new.jsonl", [[0, 0], [0, 1]]
    records = [argilla_record("x", topic=["a"]), argilla_record("y", topic=["b"])]
    data = tagmend.read(write("d.jsonl", saved(records, "jsonl")))
    with pytest.warns(TagmendWarning, match="loses its last label is left out"):
        write_retagged(data, Y, out)
    assert loaded(out)[0]["responses"] == {"topic": []}

    records[0] = argilla_record("x", topic=["a"], stars=4)
    data = tagmend.read(write("d.jsonl", saved(records, "jsonl")))
    with pytest.raises(InputError, match=r"line 1: .* seems to be required"):
        write_retagged(data, Y, tmp_path / "other.jsonl")
