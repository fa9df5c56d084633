import re

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import Ridge

import tagmend
from benchmarks.report import word_effects
from tagmend.data.features import Features
from tagmend.detection.reasons.explain import Explainer, ExplainerInputs, Explanations
from tagmend.detection.reasons.surrogate import LinearSurrogate, named_values


def test_the_named_words_move_the_model_more_than_others(tickets, tickets_audit):
    towards, away, others = word_effects(tickets_audit, tickets.X, tickets.Y)
    assert towards < -0.2
    assert away > 0.02
    assert abs(others) < abs(towards) / 4


@pytest.mark.parametrize("method", ["channel", "led", "mldn"])
def test_every_method_gives_reasons_that_belong_to_the_tag(tickets, method, tmp_path):
    audit = tagmend.audit(tickets, method=method)
    best = audit.suggestions().filter(action="add", label="refund")["reason"][:3]
    assert any(re.search(r"for the tag: [^;]*(refund|money)", reason) for reason in best)
    audit.to_html(tmp_path / "report.html")
    assert f"<dd>{method}</dd>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def read_out(features, p_true, rows, labels):
    """For each cell: what speaks for the tag, what against it, and what usually speaks for it."""
    readout = LinearSurrogate.fit(*named_values(features), sp.csr_matrix(p_true))
    rows, labels = np.asarray(rows), np.asarray(labels)
    towards, away = readout.strongest(rows, labels, p_true[rows, labels])
    return [
        (readout.named(towards[n]), readout.named(away[n]), readout.usual(label))
        for n, label in enumerate(labels)
    ]


def test_the_strongest_word_is_that_of_an_exact_ridge_regression(tickets, tickets_audit):
    features, p_true = Features(tickets.X), tickets_audit.model.predict_proba(tickets)
    values, names = named_values(features)
    rows, labels = np.nonzero(p_true > 0.9)
    weights = Ridge(alpha=3).fit(values.toarray(), p_true).coef_
    may_be_named = LinearSurrogate.fit(values, names, sp.csr_matrix(p_true)).weights.getnnz(0) > 0
    parts = values[rows].toarray() * weights[labels] * may_be_named
    columns = [names.index(found[0][0]) for found in read_out(features, p_true, rows, labels)]
    assert parts[np.arange(len(rows)), columns] == pytest.approx(parts.max(axis=1), rel=0.1)


def test_numeric_features_are_named_with_their_side():
    X = np.random.default_rng(0).normal(size=(300, 3)) * [1000, 1, 0.01]
    X[:2] = [[2000, 0, -0.02], [-2000, 0, 0]]
    p_true = (0.5 + X @ [1e-4, 0, -5])[:, None]
    assert read_out(Features(X, ["price", "age", "rate"]), p_true, [0, 1], [0, 0]) == [
        (("high price", "low rate"), (), ("high price", "low rate")),
        ((), ("low price",), ("high price", "low rate")),
    ]


def test_sparse_features_are_named_only_where_present():
    X = sp.csr_matrix(np.tile(np.eye(8), (20, 1)))
    found = read_out(Features(X), X[:, [5]].toarray(), [5, 6], [0, 0])
    assert [towards for towards, _, _ in found] == [("feature 5",), ()]


def test_no_word_speaks_for_a_tag_that_the_model_rules_out():
    p_true = np.array([[0.9], [0.9], [0.1]] * 20)
    p_true[0] = 0.001
    found = read_out(Features(["paid", "paid twice", "hello"] * 20), p_true, [0, 3], [0, 0])
    assert [towards for towards, _, _ in found] == [(), ("paid",)]


def test_overlapping_runs_of_chinese_are_named_once():
    found = read_out(Features(["退款", "你好"] * 20), np.array([[1.0], [0.0]] * 20), [0], [0])
    assert found == [(("退款",), (), ("退款",))]


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
def test_texts_that_share_no_word():
    table = tagmend.audit(["aa", "bb", "cc"], [["x"], ["y"], ["x"]]).suggestions()
    assert {reason.split("'; ")[-1] for reason in table["reason"]} == {"no similar rows"}


def test_similar_rows_are_found_where_the_method_has_none(tickets):
    rows = named_values(Features(tickets.X))[0]
    closest = Explainer.fit(ExplainerInputs(Features(tickets.X), rows), tickets.Y).closest
    cosines = (rows @ rows.T).toarray() - 2 * np.eye(500)
    for row in (3, 7):
        assert cosines[row, closest[row]] == pytest.approx(np.sort(cosines[row])[:-11:-1])


def test_the_short_form():
    readout = LinearSurrogate(sp.csr_matrix((1, 3)), ["paid", "bill", "login"], None)
    towards, away = np.array([[0, -1, 1], [-1] * 3, [1, -1, -1]]), np.array([[2], [-1], [-1]])
    examples, votes = np.array([[9, -1], [-1, -1], [0, 4]]), np.array([[1, 0, 2], [10, 7, 3]])
    assert Explanations(readout, towards, away, None, examples, *votes).short().to_list() == [
        "for the tag: paid, bill; against: login; "
        "given to 1 of the 10 most similar rows (see row 9)",
        "for the tag: nothing; given to 0 of the 7 most similar rows",
        "for the tag: bill; given to 2 of the 3 most similar rows (see rows 0, 4)",
    ]


def test_reasons_name_no_word_that_says_nothing_of_the_tags(tickets_audit):
    cited = " ".join(r.partition("given to")[0] for r in tickets_audit.suggestions()["reason"])
    words = set(re.findall(r"\w+", cited.replace("for the tag", "").replace("' with '", " ")))
    assert "refund" in words
    assert not words & {"as", "could", "was", "the", "my", "and"}


def test_the_reasons_of_many_rows_come_from_a_sample_and_cover_them_all(monkeypatch):
    monkeypatch.setattr("tagmend.detection.reasons.surrogate._MOST_ROWS", 100)
    # Sorted by tag, so that the first rows alone would show only one.
    texts = [f"{word} filler{n % 7}" for word in ("apple", "pear") for n in range(200)]
    p_true = np.repeat(np.eye(2, dtype=np.float32), 200, axis=0)
    reasons = read_out(Features(texts), p_true, [0, 399], [0, 1])
    assert [towards for towards, _, _ in reasons] == [("apple",), ("pear",)]
