import json
from pathlib import Path

import polars as pl
import pytest

SPOT_CHECK = """id,text,tags,gold
1,the first text,a;b,a
2,the second text,b,?
3,the third text,a,a;new
4,the fourth text,b,[]
5,the fifth text,a,?
"""


def test_label_dependent_noise_is_named_with_its_draws(run):
    run("corrupt tickets.csv --noise ldn --rate 0.4 --out n.csv")
    out = run("diagnose n.csv --reference true_labels").out
    for part in ("Flip rates", "refund -> billing", "chi-square", "is not class-conditional"):
        assert part in out


def test_class_conditional_noise_passes_at_the_chosen_level(run):
    run("corrupt tickets.csv --noise ccn --rate 0.4 --out n.csv")
    out = run("diagnose n.csv --reference true_labels --level 0.01").out
    for part in ("0 of 90 pairs", "0 of 45 pairs", "may be class-conditional", "1% level"):
        assert part in out


def test_only_checked_rows_count_and_new_labels_are_missing(run):
    Path("d.csv").write_text(SPOT_CHECK)
    found = run("diagnose d.csv --reference gold --json").json
    assert (found["rows"], found["wrong"], found["missing"]) == (3, 2, 1)
    assert [(row["label"], row["missing_rate"]) for row in found["labels"]] == [
        ("a", 0),
        ("b", None),
        ("new", 1),
    ]
    out = run("diagnose d.csv --reference gold").out
    assert "Compared 3 of 5 rows" in out
    assert "only in the reference: 'new'" in out


def test_a_file_of_checked_rows_is_matched_by_id(run):
    run("corrupt tickets.csv --noise ldn --rate 0.4 --out n.csv")
    rows = [
        {"id": name, "true_labels": tags.split(";") if tags else []}
        for name, tags in pl.read_csv("tickets.csv").select("id", "tags").rows()[::-5]
    ]
    Path("checked.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert run("diagnose n.csv --reference checked.jsonl --json").json["rows"] == 100
    assert "no noise" in run("diagnose tickets.csv --reference checked.jsonl").out


def test_one_reference_column_a_label(run):
    Path("d.csv").write_text("text,a,b,true_a\none text,1,0,0\ntwo texts,0,1,1\nmore text,1,1,1\n")
    found = run("diagnose d.csv --labels a,b --reference 'true_*' --json").json
    assert [(row["wrong"], row["missing"]) for row in found["labels"]] == [(1, 1), (0, 0)]


def test_a_reference_with_any_name_is_not_guessed_to_be_the_tags(run):
    rows = [{"text": f"text number {i}", "topics": ["a"], "labels": ["a", "c"]} for i in range(30)]
    Path("d.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    found = run("diagnose d.jsonl --reference labels --json").json
    assert (found["file"]["tag_columns"], found["missing"]) == (["topics"], 30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--reference golt", "'gold'"),
        ("--reference tags --labels tags", "holds the given tags"),
        ("--reference text", "has none of the given labels"),
        ("--reference gold --level 5", "between 0 and 1"),
        ("", "--reference"),
    ],
)
def test_bad_options_get_one_message(run, options, message):
    Path("d.csv").write_text(SPOT_CHECK)
    assert message in run(f"diagnose d.csv {options}", status=2).err
