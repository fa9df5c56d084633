import json
import re
from pathlib import Path

import polars as pl
import pytest

import tagmend
from tests.samples import blobs


@pytest.mark.parametrize("kind", ["ldn", "ccn", "extra", "missing"])
def test_the_copy_has_the_reported_noise_and_the_original_tags(run, kind):
    done = run(f"corrupt tickets.csv --noise {kind} --rate 0.3 --out n.csv --json").json
    before, after = pl.read_csv("tickets.csv"), pl.read_csv("n.csv")
    assert after.drop("tags", "true_labels").equals(before.drop("tags"))
    true = tagmend.read("tickets.csv").Y
    assert not (tagmend.read("n.csv", labels="true_labels").Y != true).nnz
    change = (tagmend.read("n.csv").Y - true).toarray()
    assert (done["wrong"], done["missing"]) == ((change == 1).sum(), (change == -1).sum())
    assert (done["wrong"] > 0, done["missing"] > 0) == (kind != "missing", kind != "extra")
    assert max(done["wrong"], done["missing"]) == pytest.approx(0.3 * true.nnz, rel=0.2)


def test_the_seed_and_the_scale_decide_the_file(run):
    def written(options):
        run(f"corrupt tickets.csv --noise ldn --rate 0.3 --out n.csv {options}")
        return Path("n.csv").read_bytes()

    assert (
        len({written(""), written("--seed 0"), written("--seed 1"), written("--scale x100")}) == 3
    )


def test_numeric_features_are_used_as_they_are(run):
    X, _, true = blobs()
    pl.DataFrame(X).hstack(pl.DataFrame(true, schema=list("abcd"))).write_csv("x.csv")
    run("corrupt x.csv --noise extra --rate 0.2 --out n.csv --seed 3")
    expected = tagmend.noise.instance_dependent(X, true, 0.2, random_state=3)
    assert not (tagmend.read("n.csv").Y != expected.Y).nnz
    found = run("diagnose n.csv --reference true_labels --json").json
    assert (found["rows"], found["wrong"], found["missing"]) == (len(X), expected.wrong, 0)


def test_the_printed_command_diagnoses_the_copy(run):
    out = run("corrupt tickets.csv --noise ldn --rate 0.4 --out 'my copy.csv'").out
    wrong, missing = re.search(r"added (\d+) wrong tags and removed (\d+)", out).groups()
    diagnosis = run(re.search(r"^  tagmend (.*)$", out, re.MULTILINE)[1]).out
    assert f"733 true tags, {missing} of them missing; {wrong} wrong tags" in diagnosis


def test_a_second_round_keeps_the_first_true_tags(run):
    rows = [{"text": f"text {i}", "tags": ["a", "b"] if i % 2 else ["c"]} for i in range(40)]
    Path("d.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    run("corrupt d.jsonl --noise ccn --rate 0.3 --out 1.jsonl")
    assert "kept as it is" in run("corrupt 1.jsonl --noise missing --rate 0.5 --out 2.jsonl").err
    assert pl.read_ndjson("2.jsonl")["true_labels"].to_list() == [row["tags"] for row in rows]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--noise ldn --rate 40 --out n.csv", "share from 0 to 1"),
        ("--noise ldn --rate nan --out n.csv", "share from 0 to 1"),
        ("--noise gauss --rate 0.2 --out n.csv", "ldn"),
        ("--noise ccn --rate 0.2 --scale printed --out n.csv", "has no scale printed"),
        ("--noise extra --rate 0.2 --scale x100 --out n.csv", "balanced or printed"),
        ("--noise ldn --rate 0.2 --seed=-1 --out n.csv", "whole number from 0"),
        ("--noise ldn --rate 0.2 --out n.jsonl", "keeps the format"),
        ("--noise ldn --rate 0.2 --out tickets.csv", "tickets.csv"),
    ],
)
def test_bad_options_write_nothing(run, options, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(f"corrupt tickets.csv {options}", status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
