"""In tiny pieces, `fix` writes the bytes that it writes in memory, or refuses as it does there."""

import gzip
import io
import json
import random
import warnings
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tagmend
from tagmend import InputError
from tagmend.data import limits
from tagmend.large.fix import excerpt_to_fix
from tagmend.sources.formats.layout import Layout
from tagmend.sources.formats.pieces import PieceSize
from tagmend.sources.pieces.large_data import LargeData
from tagmend.sources.pieces.partitions import Partitioned
from tests.answering import decided

TAGS = ["billing", "bug", "café", "login", "rare"]
WORDS = ["card", "crash", 'a "quote"', "two\nlines", "naïve", "x, y", "refund", "slow"]
FORMS = ["a.csv", "a.csv.gz", "flags.csv", "utf16.csv", "a.jsonl", "a.parquet", "shards"]


def some_rows(rng, has_ids):
    rows = []
    for number in range(rng.randint(25, 45)):
        text = "about the " + " ".join(rng.choices(WORDS, k=3))
        if rows and rng.random() < 0.2:
            text = rng.choice(rows)["text"]
        tags = sorted(set(rng.choices(TAGS, [9, 9, 5, 5, 1], k=rng.randint(0, 3))))
        row = {"text": text, "tags": tags, "note": rng.choice("pq")}
        rows.append({"id": f"r{number - (rng.random() < 0.1)}"} | row if has_ids else row)
    return rows


def save(rows, path):
    frame = pl.DataFrame(rows, schema_overrides={"tags": pl.List(pl.String)})
    flat = frame.with_columns(pl.col("tags").list.join("|"))
    if path.name == "shards":
        path.mkdir(exist_ok=True)
        for number, part in enumerate(flat.iter_slices(len(rows) // 3 + 1)):
            part.write_csv(path / f"part-{5 * number}.csv")
    elif path.suffix == ".parquet":
        pq.write_table(frame.to_arrow(), path, row_group_size=10)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif path.name == "flags.csv":
        flags = {tag: pl.col("tags").list.contains(tag).cast(int) for tag in TAGS}
        frame.with_columns(**flags).drop("tags").write_csv(path)
    else:
        text = flat.write_csv(line_terminator="\r\n")
        content = text.encode("utf-16" if path.name == "utf16.csv" else "utf-8")
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def some_decisions(rng, data):
    cells = {(rng.randrange(len(data)), rng.choice(data.label_names)) for _ in range(12)}
    table = decided(data, *((*cell, rng.random() < 0.5) for cell in sorted(cells)))
    is_open = pl.Series([rng.random() < 0.3 for _ in cells])
    decision = pl.when(is_open).then(pl.lit("")).otherwise("decision")
    return table.with_columns(decision=decision, probability=0.9)


def disturbed(rng, rows, how):
    if how == "shuffled":
        return rng.sample(rows, len(rows))
    if how == "thinned":
        return [row for row in rows if rng.random() < 0.8]
    if how == "edited":
        return [row | {"text": row["text"] + "!" * (rng.random() < 0.2)} for row in rows]
    if how == "renumbered" and "id" in rows[0]:
        return [row | {"id": f"r{number}"} for number, row in enumerate(rows[1:])]
    return rows


def in_pieces(path, decisions, n_pilot=15, **options):
    data = LargeData.open(path, PieceSize(rows=4, characters=200), n_pilot)
    excerpt, options = excerpt_to_fix(data, decisions, options)
    return tagmend.fix(excerpt, decisions, **options)


def in_memory(path, decisions, **options):
    return tagmend.fix(tagmend.read(path), decisions, **options)


def contents(path):
    return (
        {one.name: one.read_bytes() for one in path.iterdir()}
        if path.is_dir()
        else path.read_bytes()
    )


def outcome(fix, path, decisions, out, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tagmend.TagmendWarning)
        try:
            done = fix(path, decisions, out=out, **options)
        except InputError as error:
            assert not out.exists()
            return str(error)
    counts = {name: value for name, value in vars(done).items() if isinstance(value, int)}
    return counts, done.by_label.rows(), contents(out)


@pytest.mark.parametrize("how", ["same", "shuffled", "thinned", "edited", "renumbered", "typed"])
@pytest.mark.parametrize("form", FORMS)
def test_the_same_outcome_as_in_memory(tmp_path, form, how):
    for has_ids in (False, True):
        rng, path = random.Random(f"{form} {how} {has_ids}"), tmp_path / str(has_ids) / form
        path.parent.mkdir()
        save(rows := some_rows(rng, has_ids), path)
        with warnings.catch_warnings(action="ignore"):
            decisions = some_decisions(rng, tagmend.read(path))
        if how == "typed":
            decisions = decisions["id", "label", "action", "decision", "probability"]
        save(disturbed(rng, rows, how), path)
        rules = path.with_name("rules.txt")
        rules.write_text("rare becomes bug\nlogin implies billing\n")
        options = rng.choice([{}, {"auto": True}, {"auto": True, "min_count": 8}, {"rules": rules}])
        one, other = (
            outcome(fix, path, decisions, path.parent / fix.__name__ / form, **options)
            for fix in (in_memory, in_pieces)
        )
        assert one == other
        assert how != "same" or one[0]["rows_changed"]


ADD_BUG = pl.DataFrame({"id": ["r7"], "label": "bug", "action": "add", "decision": "accept"})


def plain_rows(tags=("billing",)):
    return [
        {"id": f"r{n}", "text": f"row number {n}", "tags": [*tags] + ["bug"] * (n % 5 == 0)}
        for n in range(60)
    ]


@pytest.mark.parametrize("form", ["a.csv.gz", "a.parquet", "shards"])
def test_in_place(tmp_path, form):
    paths = [tmp_path / side / form for side in "ab"]
    for fix, path in zip((in_memory, in_pieces), paths, strict=True):
        path.parent.mkdir()
        save(plain_rows(), path)
        assert fix(path, ADD_BUG, in_place=True).added == 1
    assert contents(paths[0]) == contents(paths[1])


def test_renumbered_ids_are_noticed_though_the_row_has_moved_out_of_sight(tmp_path):
    rows = plain_rows()
    rows[41]["text"] = "something else altogether"
    save(rows, path := tmp_path / "a.csv")
    decisions = decided(tagmend.read(path), (2, "bug", True), (41, "bug", True))
    del rows[20]
    save([row | {"id": f"r{number}"} for number, row in enumerate(rows)], path)
    with pytest.raises(InputError, match="seem to have been renumbered"):
        in_pieces(path, decisions, n_pilot=5)


def test_a_separator_that_the_pilot_lacks(tmp_path):
    rows = [row | {"tags": row["tags"][-1:]} for row in plain_rows()]
    rows[41]["tags"] = ["billing", "bug"]
    save(rows, path := tmp_path / "a.csv")
    pilot = Partitioned.open(path, Layout(), PieceSize(4, 200), 10)[1]
    assert "billing|bug" not in pilot.columns["tags"]
    in_pieces(path, ADD_BUG, n_pilot=10, out=tmp_path / "b.csv")
    assert "r7,row number 7,billing|bug" in (tmp_path / "b.csv").read_text()


def test_an_id_that_repeats_only_outside_the_pilot_is_none(tmp_path):
    rows = [{"user_id": row.pop("id")} | row for row in plain_rows()]
    rows[41]["user_id"] = "r43"
    save(rows, path := tmp_path / "a.csv")
    assert LargeData.open(path, n_pilot=10).roles.id is None
    assert tagmend.read(path).summary()["file"]["id_column"] is None


def test_class_numbers_become_lists_in_every_row_group(tmp_path):
    names = {"label": {"names": ["billing", "bug", "login"], "_type": "ClassLabel"}}
    columns = {"id": [f"r{n}" for n in range(30)], "text": [f"row number {n}" for n in range(30)]}
    table = pa.table(columns | {"label": [0, 2, 1] * 10})
    table = table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": names}})}
    )
    pq.write_table(table, path := tmp_path / "a.parquet", row_group_size=5)
    one, other = (
        outcome(f, path, ADD_BUG, tmp_path / f"{f.__name__}.parquet")
        for f in (in_memory, in_pieces)
    )
    assert one == other
    assert pq.read_table(io.BytesIO(other[2]))["label"].to_pylist()[6:9] == [[0], [2, 1], [1]]


def test_nothing_is_written_if_the_file_changes_meanwhile(tmp_path):
    save(plain_rows(), path := tmp_path / "a.csv")
    excerpt, _ = excerpt_to_fix(LargeData.open(path), ADD_BUG, {})
    save(plain_rows()[1:], path)
    with pytest.raises(InputError, match="has changed since it was read"):
        tagmend.fix(excerpt, ADD_BUG, out=tmp_path / "b.csv")
    assert list(tmp_path.iterdir()) == [path]


def test_the_command_chooses_pieces_by_the_memory(run, monkeypatch):
    Path("d.csv").write_text("id,label,action,decision\nT-1001,billing,add,accept\n")
    run("fix tickets.csv --decisions d.csv --out whole.csv")
    monkeypatch.setattr(limits, "machine_memory", lambda: 10**6)
    printed = run("fix tickets.csv --decisions d.csv --out pieces.csv").out
    assert "500 rows" in printed
    assert contents(Path("pieces.csv")) == contents(Path("whole.csv"))
    assert "too large for a diff" in run("fix tickets.csv --decisions d.csv --diff", 2).err
