import re
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.linear_model import Ridge

import tagmend
from benchmarks.report import word_effects
from tagmend.data.features import Features
from tagmend.methods.readout import Readout, Terms
from tagmend.methods.reasons import Reason


def test_the_named_words_move_the_model_more_than_others(tickets, tickets_audit):
    towards, away, others = word_effects(tickets_audit, tickets.X, tickets.Y)
    assert towards < -0.2
    assert away > 0.02
    assert abs(others) < abs(towards) / 4


@pytest.mark.parametrize("method", ["channel", "led", "mldn"])
def test_every_method_gives_reasons_that_belong_to_the_tag(tickets, method, tmp_path):
    audit = tagmend.audit(tickets, method=method)
    best = audit.suggestions().filter(action="add", label="refund")["reason"][:3]
    assert any(re.match(r"for the tag: [^;]*(refund|money)", reason) for reason in best)
    audit.to_html(tmp_path / "report.html")
    assert f"<dd>{method}</dd>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_strongest_word_is_that_of_an_exact_ridge_regression(tickets_audit):
    reasons = tickets_audit.model.findings_.reasons
    readout = Readout.of(reasons.features)
    rows, labels = np.nonzero(reasons.beliefs > 0.9)
    weights = Ridge(alpha=3).fit(readout.values.toarray(), reasons.beliefs).coef_
    parts = readout.values[rows].toarray() * weights[labels]
    named = [terms.towards[0] for terms in readout.terms(reasons.beliefs, rows, labels)]
    columns = [readout.names.index(name) for name in named]
    assert parts[np.arange(len(rows)), columns] == pytest.approx(parts.max(axis=1), rel=0.1)


def test_numeric_features_are_named_with_their_side():
    X = np.random.default_rng(0).normal(size=(300, 3)) * [1000, 1, 0.01]
    X[:2] = [[2000, 0, -0.02], [-2000, 0, 0]]
    beliefs = (0.5 + X @ [1e-4, 0, -5])[:, None]
    readout = Readout.of(Features(X, ["price", "age", "rate"]))
    assert readout.terms(beliefs, np.array([0, 1]), np.array([0, 0])) == [
        Terms(("high price", "low rate"), (), ("high price", "low rate")),
        Terms((), ("low price",), ("high price", "low rate")),
    ]


def test_sparse_features_are_named_only_where_present():
    X = sp.csr_matrix(np.tile(np.eye(8), (20, 1)))
    found = Readout.of(Features(X)).terms(X[:, [5]].toarray(), np.array([5, 6]), np.zeros(2, int))
    assert [terms.towards for terms in found] == [("feature 5",), ()]


def test_no_word_speaks_for_a_tag_that_the_model_rules_out():
    readout = Readout.of(Features(["paid", "paid twice", "hello"] * 20))
    beliefs = np.array([[0.9], [0.9], [0.1]] * 20)
    beliefs[0] = 0.001
    found = readout.terms(beliefs, np.array([0, 3]), np.zeros(2, int))
    assert [terms.towards for terms in found] == [(), ("paid",)]


def test_overlapping_runs_of_chinese_are_named_once():
    readout = Readout.of(Features(["退款", "你好"] * 20))
    beliefs = np.array([[1.0], [0.0]] * 20)
    assert readout.terms(beliefs, np.array([0]), np.array([0]))[0].towards == ("退款",)


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
def test_texts_that_share_no_word():
    table = tagmend.audit(["aa", "bb", "cc"], [["x"], ["y"], ["x"]]).suggestions()
    assert set(table["reason"]) == {"for the tag: nothing; no similar rows"}


def test_similar_rows_are_found_where_the_method_has_none(tickets_audit):
    reasons = tickets_audit.model.findings_.reasons
    rows, labels = np.array([7, 3, 7]), np.array([0, 1, 2])
    cosines = (reasons.rows @ reasons.rows.T).toarray() - 2 * np.eye(500)
    for row, reason in zip(rows, replace(reasons, closest=None).in_full(rows, labels), strict=True):
        assert cosines[row, reason.similar] == pytest.approx(np.sort(cosines[row])[:-4:-1])


def test_the_short_form():
    reason = Reason(Terms(("paid", "bill"), ("login",), ()), (4, 9), (9,), 1, 10)
    assert reason.short() == (
        "for the tag: paid, bill; against: login; "
        "given to 1 of the 10 most similar rows (see row 9)"
    )
