"""Inputs that trip up tools of this kind, through the public interface alone.

Those that concern a file's format are in tests/data, and decisions in tests/auditing.
"""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import tagmend
from tagmend import ChannelClassifier, InputError, TagmendWarning, metrics
from tests.samples import blobs, tags_of


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("a,b", "','"),
        ("a;b", "';'"),
        ("a|b", "'|'"),
        ("a#b", "'#'"),
        ("a b", "spaces"),
        ("[a, b]", "lists"),
        ("['a','b']", "lists"),
        ('[""a"",""b""]', "lists"),
    ],
)
def test_the_separator_is_found_and_said(write, cell, said):
    alone = "[{}]" if said == "lists" else "{}"
    cells = [cell, alone.format("a"), alone.format("b")]
    data = tagmend.read(write("d.csv", "text,tags\n" + "".join(f't,"{c}"\n' for c in cells)))
    assert tags_of(data) == [["a", "b"], ["a"], ["b"]]
    assert said in data.summary()["file"]["tag_layout"]


def test_odd_tags_and_texts_stay_as_typed_all_the_way(write, tickets, tmp_path):
    odd = ["C#", "Food, drink", "None", "NA", "null", "=SUM(A1)", "</script><b>x"]
    renamed = dict(zip(tickets.label_names, odd, strict=False))
    frame = pl.DataFrame(
        {
            "id": [f"00{row}" for row in range(len(tickets))],
            "text": [f"{odd[5 + row % 2]} {text}" for row, text in enumerate(tickets.X)],
            "tags": ["|".join(renamed.get(t, t) for t in tags) for tags in tags_of(tickets)],
        }
    )
    data = tagmend.read(write("d.csv", frame.write_csv()))
    tagmend.audit(data).save(tmp_path)
    listed = pl.read_csv(tmp_path / "suggestions.csv", infer_schema=False)
    assert not any(listed[name].str.starts_with("=").any() for name in listed.columns)
    assert "</script><b>x" not in (tmp_path / "report.html").read_text(encoding="utf-8")

    done = tagmend.fix(data, tmp_path / "suggestions.csv", out=tmp_path / "m.csv", auto=True)
    mended = tagmend.read(tmp_path / "m.csv")
    assert (done.unmatched, mended.ids[7], mended.X) == (0, "007", data.X)
    assert done.added > 0
    assert (mended.Y != done.Y).nnz == 0
    assert set(mended.label_names) >= set(odd)


def test_rows_without_tags_or_text_are_valid_and_counted(tickets):
    texts, tags = ["", " ", *tickets.X[2:]], [*tags_of(tickets)[:-3], [], [], []]
    summary = tagmend.audit(texts, tags).summary()
    assert summary["rows_without_text"] == 2
    assert summary["rows_without_tags"] == sum(not row for row in tags)


def test_one_tag_a_row():
    classes = np.arange(150) % 3
    X = np.eye(3)[classes] + 0.1 * np.random.default_rng(0).normal(size=(150, 3))
    assert (ChannelClassifier().fit(X, classes.tolist()).predict(X) == np.eye(3)[classes]).all()


def test_cells_that_are_not_assessed_are_never_called_errors():
    X, given, _ = blobs()
    blank = np.random.default_rng(1).random(given.shape) < 0.3
    scores = tagmend.audit(X, np.where(blank, np.nan, given)).scores.toarray()
    assert (scores[blank].max(), scores[~blank].max() > 0.5) == (0, True)


def test_hundreds_of_rare_tags_and_a_tag_on_every_row(tickets):
    tags = [[*row, "all", f"rare{number % 200}"] for number, row in enumerate(tags_of(tickets))]
    with pytest.warns(TagmendWarning) as caught:
        result = tagmend.audit(tickets.X, tags)
    messages = [str(warning.message) for warning in caught]
    assert sum("rare0" in message for message in messages) == 1
    kept = result.corrected().toarray().sum(axis=0)
    given = result.noise["given"].to_numpy()
    special = [name == "all" or name.startswith("rare") for name in result.label_names]
    assert (kept >= given)[special].all()


def test_a_label_with_no_true_and_no_predicted_tag_in_a_macro_average():
    true, predicted = np.array([[1, 0], [1, 0]]), np.array([[1, 0], [1, 0]])
    assert metrics.macro_f1(true, predicted) == 1


def test_a_column_of_true_labels_is_never_used_to_fit(write):
    X, given, true = blobs()
    frame = pl.DataFrame(X).hstack(pl.DataFrame(given, schema=list("abcd")))
    leaky = frame.hstack(pl.DataFrame(true, schema=[f"true_{name}" for name in "abcd"]))
    data = tagmend.read(write("d.csv", leaky.write_csv()))
    assert (data.X.shape[1], data.label_names) == (20, list("abcd"))
    assert "never used to fit" in data.summary()["file"]["notes"][0]
    with pytest.raises(InputError, match="would leak"):
        tagmend.read(write("t.csv", "text,tags,true_labels\nx,a,b\n"), text="text,true_labels")


def test_features_that_repeat_the_labels_get_a_warning(tmp_path):
    X, given, _ = blobs()
    np.savez(tmp_path / "d.npz", X=np.hstack([X, 2 * given[:, 2:] - 1]), Y=given)
    with pytest.warns(TagmendWarning, match=r"repeat 2 labels \('2', '3'\)"):
        tagmend.read(tmp_path / "d.npz")


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        (["", " "], [["a"], ["b"]], "empty texts"),
        (["one text"], [["a"]], "only 1 sample"),
        ([[1.0], [np.nan]], [["a"], ["b"]], r"X\[1, 0\] is nan"),
        ([[np.inf], [1.0]], [["a"], ["b"]], r"X\[0, 0\] is inf"),
    ],
)
def test_hopeless_data_gets_its_cause(X, y, cause):
    with pytest.raises(InputError, match=cause):
        tagmend.audit(X, y)


def test_thai_is_audited_as_well_as_english(tickets, tickets_audit):
    thai = str.maketrans({chr(ord("a") + k): chr(0x0E01 + k) for k in range(26)} | {" ": None})
    result = tagmend.audit([text.lower().translate(thai) for text in tickets.X], tags_of(tickets))
    english = tickets_audit.corrected() != tickets.Y
    assert (result.corrected() != tickets_audit.corrected()).nnz < 0.35 * english.nnz


def test_evidence_in_the_last_of_two_thousand_words(tickets):
    filler = "the weather was mild and we walked along the river " * 200
    text = filler + "I forgot my password and cannot log in."
    result = tagmend.audit([*tickets.X, text], [*tags_of(tickets), ["login"]])
    assert result.scores[-1, result.label_names.index("login")] < 0.5


def test_a_text_alone_and_in_a_batch(tickets, tickets_audit):
    alone, batch = (tickets_audit.model.predict_proba(tickets.X[:n]) for n in (1, 200))
    np.testing.assert_allclose(alone[0], batch[0], rtol=1e-6)


def test_a_script_without_a_main_guard_gives_one_result_for_any_jobs(write):
    script = (
        "import numpy as np, tagmend\n"
        "X = np.random.default_rng(0).normal(size=(200, 5))\n"
        "first, second = (tagmend.audit(X, X[:, :3] > 0, n_jobs=n).scores for n in (1, 2))\n"
        "print(first.nnz > 0, (first != second).nnz)\n"
    )
    output = subprocess.check_output([sys.executable, write("script.py", script)], text=True)
    assert output == "True 0\n"


def test_a_mistyped_model_folder(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        tagmend.load(tmp_path / "owner/modle")
