import csv
import json

import numpy as np
import polars as pl
import pytest

import tagmend
from tagmend import ChannelClassifier, InputError, TagmendWarning
from tagmend.decisions.table import to_csv
from tests.samples import EXAMPLES, blobs, tags_of

COLUMNS = [
    "row",
    "id",
    "label",
    "action",
    "probability",
    "decision",
    "tags",
    "reason",
    "text",
    "key",
    "copies",
    "reviewer",
    "format",
]


def test_it_finds_the_planted_errors(tickets_audit):
    planted = set(pl.read_csv(EXAMPLES / "tickets_planted.csv").select("id", "label").rows())
    found = set(tickets_audit.suggestions(min_probability=0.5).select("id", "label").rows())
    assert len(found & planted) > 0.9 * len(found) > 0.55 * len(planted)


def test_suggestions_describe_their_cells(tickets, tickets_audit):
    table, tags = tickets_audit.suggestions(), tags_of(tickets)
    assert table.columns == [*COLUMNS, "auto"]
    assert tickets_audit.suggestions(min_probability=0.1)["probability"].is_sorted(descending=True)
    assert (table["probability"] < 0.5).sum() >= 100
    for line in table.iter_rows(named=True):
        row, column = line["row"], tickets.label_names.index(line["label"])
        assert line["probability"] == tickets_audit.scores[row, column]
        assert line["action"] == ("remove" if line["label"] in tags[row] else "add")
        assert (line["id"], line["text"]) == (tickets.ids[row], tickets.X[row])
        assert line["tags"] == "; ".join(tags[row])
    assert tickets_audit.suggestions(min_probability=2).schema == table.schema


def test_a_reason_names_rows_that_speak_for_the_change(tickets, tickets_audit):
    tags = tags_of(tickets)
    for label, action, reason in tickets_audit.suggestions()["label", "action", "reason"][
        :20
    ].rows():
        rows = reason.partition("see row")[2].strip("s )").split(", ")
        assert {label in tags[int(row)] for row in rows} == {action == "add"}


def test_the_noise_table_sums_the_scores(tickets, tickets_audit):
    wrong = tickets_audit.scores.multiply(tickets.Y).sum(axis=0).A1
    assert tickets_audit.noise["wrong"].to_numpy() == pytest.approx(wrong, rel=1e-4)
    assert tickets_audit.noise["label"].to_list() == tickets_audit.label_names


@pytest.mark.parametrize("seed", range(4))
def test_random_tags_are_called_unpredictable_and_left_alone(tickets, seed):
    rng = np.random.default_rng(seed)
    X = tickets.X if seed % 2 else rng.normal(size=(500, 10))
    given = rng.random((500, 5)) < 0.3
    audit = tagmend.audit(X, given)
    assert not audit.summary()["features_predict_tags"]
    assert not audit.summary()["confusions"]
    np.testing.assert_array_equal(audit.corrected().toarray(), given)


def test_rare_labels_get_one_warning():
    X, given, _ = blobs()
    with pytest.warns(TagmendWarning, match=r"2 labels \('4', '5'\)") as caught:
        tagmend.audit(X, np.c_[given, np.eye(400, 2)])
    assert len(caught) == 1


def test_a_tag_on_every_row_is_named_and_stays():
    X, given, _ = blobs()
    with pytest.warns(TagmendWarning, match=r"On every row.*1 label \('4'\)"):
        assert tagmend.audit(X, np.c_[given, np.ones(400)]).corrected()[:, 4].nnz == 400


def test_decisions_are_facts_and_stay_in_the_list(tickets, tickets_audit):
    table = tickets_audit.suggestions()
    answers = ["reject"] * 5 + [""] * (len(table) - 105) + ["accept"] * 100
    table = table.with_columns(decision=pl.Series(answers))
    again = tagmend.audit(tickets, decisions=table)

    def decided(table):
        return set(table.filter(pl.col("decision") != "")["key", "label", "decision"].rows())

    assert decided(again.suggestions()) == decided(table)
    assert tickets_audit.summary()["estimates_are_rough"]
    assert not again.summary()["estimates_are_rough"]
    assert (again.corrected() != tagmend.fix(tickets, again.suggestions(), auto=True).Y).nnz == 0


def test_a_configured_estimator_is_copied():
    X, given, _ = blobs()
    mine = ChannelClassifier(keep_rows=False, random_state=5)
    model = tagmend.audit(X, given, method=mine, n_jobs=1).model
    assert (model.keep_rows, model.random_state, model.n_jobs) == (False, 5, 1)
    assert not hasattr(mine, "cutoff_")
    with pytest.raises(InputError, match="no method 'other'"):
        tagmend.audit(X, given, method="other")


def test_saving_again_keeps_typed_decisions(tickets_audit, tmp_path):
    tickets_audit.save(tmp_path)
    tickets_audit.save(tmp_path)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"suggestions.csv", "summary.json", "report.html", "rules.txt"}
    assert json.loads((tmp_path / "summary.json").read_text()) == tickets_audit.summary()

    typed = to_csv(tickets_audit.suggestions().with_columns(decision=pl.lit("y")))
    (tmp_path / "suggestions.csv").write_bytes(typed)
    with pytest.warns(TagmendWarning, match="decisions-1.csv"):
        tickets_audit.save(tmp_path)
    assert (tmp_path / "decisions-1.csv").read_bytes() == typed


def test_texts_without_a_single_word_get_a_report(tmp_path):
    texts, tags = ["." * n for n in range(1, 21)], [["x"], ["y"]] * 10
    audit = tagmend.audit(texts, tags)
    audit.save(tmp_path)
    assert audit.summary()["lookalikes"] == []


def test_the_csv_runs_no_formula(tickets_audit):
    table = tickets_audit.suggestions()[:2].with_columns(
        text=pl.lit("=SUM(A1)"), label=pl.lit("+1")
    )
    lines = list(csv.DictReader(to_csv(table).decode().splitlines()))
    assert (lines[0]["text"], lines[0]["label"]) == ("'=SUM(A1)", "'+1")
