"""Data in which several annotators have tagged each item."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

import tagmend
from benchmarks.datasets import load_named
from tagmend.auditing.duplicates import ExactCopies
from tagmend.cli import main
from tagmend.data.dataset import as_dataset
from tests.samples import tags_of

SLIPS = {"ann": 0.05, "bob": 0.2, "cy": 0.45}
LABELS = ["a", "b", "c", "d"]


@pytest.fixture(scope="module")
def lines():
    """Each annotator gives a random other tag at a rate of their own. Half the texts tell none."""
    rng = np.random.default_rng(0)
    lines = []
    for item in range(150):
        true = item % 4
        text = f"w{item} key{true if rng.random() < 0.5 else 9} w{rng.integers(20)}"
        for name, rate in SLIPS.items():
            given = (true + rng.integers(1, 4)) % 4 if rng.random() < rate else true
            lines.append((f"item{item}", text, name, [LABELS[given]], given != true))
    return pl.DataFrame(lines, ["id", "text", "annotator", "labels", "is_wrong"], orient="row")


@pytest.fixture(scope="module")
def data(lines, tmp_path_factory):
    path = tmp_path_factory.mktemp("items") / "items.jsonl"
    lines.drop("is_wrong").write_ndjson(path)
    return tagmend.read(path)


@pytest.fixture(scope="module")
def audit(data):
    return tagmend.audit(data, cache=False)


def test_votes_give_rates_near_the_true_ones(audit, lines):
    table = audit.annotators
    assert table["annotator", "rank"].rows() == [("cy", 1), ("bob", 2), ("ann", 3)]
    for name, rate in table["annotator", "wrong_rate"].rows()[:2]:
        assert 0.5 < rate / lines.filter(annotator=name)["is_wrong"].mean() < 2


def test_without_grounds_the_annotators_are_only_ranked(lines, tmp_path, capsys):
    one_each = lines[[3 * item + item % 3 for item in range(150)]].drop("is_wrong")
    one_each.write_ndjson(path := tmp_path / "one.jsonl")
    table = tagmend.audit(path).annotators
    assert table["rank"].to_list() == [1, 2, 3]
    assert table["wrong", "missing", "wrong_rate", "missing_rate"].null_count().row(0) == (3,) * 4
    assert main(["audit", str(path), "--out", str(tmp_path / "out")]) == 0
    assert "rates are unknown" in capsys.readouterr().out


@pytest.mark.parametrize("goal", [None, "sample", "errors", "auto", "estimate"])
def test_an_items_tag_is_asked_about_once(audit, goal):
    if goal is None:
        table = audit.suggestions()
    else:
        table = audit.review_sample(200) if goal == "sample" else audit.review().next(200, goal)
    assert len(table) >= 12
    assert not table.select("id", "label").is_duplicated().any()
    assert set(table["copies"]) == {2}


@pytest.mark.parametrize("decision", ["accept", "reject"])
@pytest.mark.parametrize("action", ["add", "remove"])
def test_an_answer_settles_the_item(audit, data, action, decision):
    line = audit.suggestions(only=action).filter(pl.col("reason").str.contains("by [12] of"))[0]
    line = line.with_columns(decision=pl.lit(decision))
    row, label = line["row", "label"].row(0)
    mended = tagmend.fix(data, line).Y[row - row % 3 :][:3, data.label_names.index(label)]
    assert mended.nnz == (3 if (action == "add") == (decision == "accept") else 0)

    review = audit.review()
    review.decide(line)
    assert review.next(2000).filter(id=line["id"][0], label=label).is_empty()


def test_a_few_equal_texts_are_no_items(tickets):
    texts = [*tickets.X, "Thanks!", "Thanks!"]
    data = as_dataset(texts, [*tags_of(tickets), ["bug"], []])
    assert ExactCopies(data, np.arange(502) % 2).of(500) == []


def test_crowd_workers_are_ranked_as_their_true_errors_rank_them(shared):
    data = load_named(shared, "crowdtruth_three")
    wrong = (data.given > data.true).sum(axis=1)
    true = pl.DataFrame({"annotator": data.annotators, "true": wrong}).group_by("annotator").sum()
    table = tagmend.audit(data.X, data.given, annotators=data.annotators).annotators
    table = table.drop_nulls().join(true, on="annotator")
    assert len(table) > 40
    assert spearmanr(table["wrong_rate"], table["true"] / table["given"]).statistic > 0.8
    assert (table["wrong"] / table["true"]).is_between(0.5, 2).mean() > 0.9
