from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import precision_recall_fscore_support

import tagmend
from tagmend.decisions.keys import row_keys
from tests.samples import tags_of

FIX = "fix tickets.csv --decisions audit/suggestions.csv"


def test_fix_says_what_it_would_change(run, tickets_audit):
    tickets_audit.save("audit")
    dry = run(f"{FIX} --auto --only remove --tags 'bill*' --out m.csv --dry-run --json").json
    assert not Path("m.csv").exists()
    wanted = tickets_audit.suggestions().filter(
        pl.col("probability") > 0.5, label="billing", action="remove"
    )
    assert 0 < dry["removed"] == len(wanted) - dry["held_to_keep_one"]
    assert dry["by_label"] == [{"label": "billing", "added": 0, "removed": dry["removed"]}]
    assert "billing" in run(f"{FIX} --auto --dry-run").out
    assert "Add --auto" in run(f"{FIX} --only add --dry-run", status=2).err
    assert "0 to 1" in run(f"{FIX} --auto --min-probability 7 --dry-run", status=2).err
    assert "Did you mean 'billing'" in run(f"{FIX} --tags biling --dry-run", status=2).err
    assert "--dry-run" in run(FIX, status=2).err


def test_audit_and_fix_agree_under_rules_and_a_part_of_the_vocabulary(run, write, tickets):
    rules = write("r.txt", "account becomes profile\nbilling implies subscription")
    chosen = ["profile", "billing", "subscription"]
    with pytest.warns(tagmend.TagmendWarning, match="new tags: 'profile'"):
        audit = tagmend.audit(tickets, rules=rules, tags=chosen)
    audit.save("audit")
    assert set(audit.suggestions()["label"]) == set(chosen)
    run(f"{FIX} --auto --rules r.txt --tags {','.join(chosen)} --out m.csv")
    mended = tagmend.read("m.csv")
    columns = [mended.label_names.index(name) for name in audit.label_names]
    assert not (mended.Y[:, columns] != audit.corrected()).nnz
    for before, after in zip(tags_of(tickets), tags_of(mended), strict=True):
        assert set(before) - {"account", *chosen} == set(after) - set(chosen)
        assert "billing" not in after or "subscription" in after


def test_edited_rules_are_never_written_over(run, tickets_audit):
    path = Path("audit/rules.txt")
    tickets_audit.save("audit")
    path.write_text(edited := path.read_text() + "billing implies account\n")
    out = run("audit tickets.csv --out audit --rules audit/rules.txt --min-count 90").out
    assert path.read_text() == edited
    assert "Your rules are broken in" in out
    assert "--rules=audit/rules.txt --min-count=90" in out.replace("\\", "/")


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("d.csv", "text,tags\nx y,a|b\ny z,c\n", "text,tags\nx y,b|top\ny z,C\n"),
        (
            "d.txt",
            "__label__a __label__b x\n__label__c y\n",
            "__label__b __label__top x\n__label__C y\n",
        ),
    ],
)
def test_rules_alone_merge_rename_and_complete(run, write, name, before, after):
    write(name, before)
    write("r.txt", "a becomes b\nb implies top\nc becomes C")
    done = run(f"fix {name} --rules r.txt --out m{name} --json").json
    assert Path(f"m{name}").read_text() == after
    assert (done["renamed"], done["added"], done["rows_changed"]) == (2, 1, 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv", "text,a,b\nx y,1,0\ny z,0,1\n"),
        ("d.csv", "text,tags\nx y,a b\ny z,b\nz z,a\n"),
        ("d.txt", "__label__a x\n__label__b y\n"),
    ],
)
def test_a_name_that_the_file_cannot_hold_is_refused(run, write, name, content):
    write(name, content)
    write("r.txt", "a becomes two words")
    assert "can't take the new tag" in run(f"fix {name} --rules r.txt --out m{name}", 2).err
    assert not Path(f"m{name}").exists()


def test_fix_warns_when_it_breaks_a_rule_without_exceptions(run, write):
    rows = [f"text {n},{'rye;bread' if n < 10 else 'soup'}" for n in range(60)]
    data = tagmend.read(write("d.csv", "\n".join(["text,tags", *rows])))
    line = f"{row_keys(data, [0])[0]},bread,remove,0.9,"
    write("s.csv", f"key,label,action,probability,decision,auto\n{line},true\n")
    fix = "fix d.csv --decisions s.csv --auto --dry-run"
    assert "'rye implies bread' in 1 row" in run(fix).err
    write("r.txt", "rye implies bread")
    assert "held back 1 suggestion" in run(f"{fix} --rules r.txt").out


def test_predict_and_evaluate(run, write, tickets_audit):
    model, test = tickets_audit.model, tagmend.read("tickets_test.csv")
    model.save("model")
    rules = write("r.txt", "billing excludes subscription")
    limits = "--min-tags 2 --max-tags 2 --rules r.txt"
    run(f"predict model tickets_test.csv --out p.jsonl {limits} --write-probabilities p.csv")
    tags = pl.read_ndjson("p.jsonl")["tags"].to_list()
    assert tags == tagmend.predict(model, test, min_tags=2, max_tags=2, rules=rules)
    assert all(len(row) == 2 and row != ["billing", "subscription"] for row in tags)
    assert tagmend.predict(model, test) == model.predict_tags(test)
    written = pl.read_csv("p.csv")[model.label_names_].to_numpy()
    np.testing.assert_allclose(written, model.predict_proba(test), atol=1e-6)
    run("predict model tickets_test.csv --out p.csv --min-tags 2 --max-tags 1", status=2)

    table = tagmend.score_labels(model, test)
    expected = precision_recall_fscore_support(model.true_cells(test), model.predict(test))
    np.testing.assert_allclose(table["precision", "recall", "f1", "true"].to_numpy().T, expected)
    listed = run("evaluate model tickets_test.csv --json").json["by_label"]
    assert sorted(listed, key=lambda line: line["label"]) == table.to_dicts()
    assert "precision" in run("evaluate model tickets_test.csv").out


def test_compare_scores_on_a_checked_sample(run):
    run("compare tickets.csv --sample 40 --out check.csv")
    pl.read_csv("check.csv").with_columns(true_tags=pl.lit("ok")).write_csv("check.csv")
    assert "a new file" in run("compare tickets.csv --sample 40 --out check.csv", status=2).err
    out = run("compare tickets.csv --checked check.csv --min-probability 1").out
    assert "scored on 40 others" in out
    assert "no measurable difference. The mending changed no tag." in out
