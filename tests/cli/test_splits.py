"""No command learns from test rows, or scores on training rows in silence."""

import pickle

import polars as pl
import pytest

import tagmend
from tests.samples import EXAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")


@pytest.fixture(scope="module")
def parts():
    """Of the test rows, the first ten are copies and the next ten near-copies of training rows."""
    rows = pl.read_csv(EXAMPLES / "tickets.csv").select("id", "text", "tags").drop_nulls()
    rows = rows.with_columns(
        text=pl.format("{} {}", "text", pl.col("id").repeat_by(12).list.eval(
            pl.element().str.slice(2) + pl.int_range(pl.len()).cast(pl.String)
        ).list.join(" "))
    )  # fmt: skip
    copied = rows.head(20).with_columns(
        id=pl.format("C{}", pl.int_range(20)),
        text=pl.when(pl.int_range(20) < 10).then("text").otherwise(pl.col("text") + " Thanks!"),
    )
    new = rows[150:180].with_columns(text=pl.col("text") + " zyzzyva")
    return {"train": rows[:120], "validation": rows[120:150], "test": pl.concat([copied, new])}


@pytest.fixture
def table(parts, tmp_path):
    marked = [part.with_columns(split=pl.lit(name)) for name, part in parts.items()]
    pl.concat(marked).write_csv(tmp_path / "all.csv")
    return tmp_path / "all.csv"


@pytest.mark.parametrize("source", ["all.csv", "files"])
def test_train_and_evaluate_keep_to_the_splits(run, table, parts, tmp_path, source):
    (tmp_path / "files").mkdir()
    for name, part in parts.items():
        part.write_csv(tmp_path / "files" / f"{name}.csv")
    assert "only the 120 rows" in run(f"train {source} --out model --no-keep-rows").out
    assert "zyzzyva" not in (tmp_path / "model" / "model.json").read_text()

    scores = run(f"evaluate model {source} --json").json
    assert scores["rows"] == 50
    assert [(one["id"], one["exact"]) for one in scores["copies"]] == [
        (f"C{n}", n < 10) for n in range(20)
    ]
    parts["test"][20:].write_csv(tmp_path / "new.csv")
    honest = run("evaluate model new.csv --json").json
    assert honest["copies"] == []
    assert scores["without_copies"]["micro_f1"] == pytest.approx(honest["micro_f1"])
    assert "20 of 50 (10 exact and 10 near: 'C0'" in run(f"evaluate model {source}").out
    assert "nothing about new rows" in run("evaluate model files/train.csv").out


def test_python_learns_from_the_same_rows(table, parts):
    data = tagmend.read(table)
    audit = tagmend.audit(data, cache=False)
    alone = tagmend.ChannelClassifier().fit(tagmend.read(parts["train"]))
    for model in (tagmend.ChannelClassifier().fit(data), pickle.loads(pickle.dumps(audit.model))):
        assert model.predict_proba(data) == pytest.approx(alone.predict_proba(data), abs=1e-4)
    with pytest.warns(tagmend.TagmendWarning, match="20 of the 50 rows"):
        tagmend.score_labels(alone, data)
    assert alone.score(data) == alone.score(tagmend.read(parts["test"]))

    leaks = audit.summary()["leaks"]
    assert [(one["row"], one["copy_of"]["row"]) for one in leaks] == [
        (150 + n, n) for n in range(20)
    ]


def test_compare_says_why_it_leaves_rows_out(run, table):
    result = run("compare all.csv --json").json
    assert (result["training_rows"], result["scored_rows"]) == (100, 50)
    assert result["left_out"] == {
        "other_splits": 80,
        "copies": 10,
        "near_copies": 10,
        "group_mates": 0,
    }
