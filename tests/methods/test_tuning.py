"""Calibration and cut-offs on trusted rows, and the ways to choose tags with them."""

import json
import shutil
from copy import copy

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import multivariate_normal

import tagmend
from benchmarks.serving import replies, served
from tagmend.cli import main
from tagmend.errors import InputError, TagmendWarning
from tagmend.methods import calibration
from tagmend.methods.tuning import tuned
from tagmend.metrics import macro_f1
from tagmend.server.model.api import ModelApi
from tests.samples import EXAMPLES, ROOT
from tests.test_docs import examples

TRUSTED = EXAMPLES / "tickets_test.csv"
CHARGED = "I was charged twice"


def miscalibrated(rng, n_rows, n_labels=12):
    """Scores, and tags whose true log odds are another line of them for each label."""
    true_log_odds = rng.normal(np.linspace(-5, -1, n_labels), 2.5, (n_rows, n_labels))
    truth = rng.random(true_log_odds.shape) < expit(true_log_odds)
    return (true_log_odds - np.sin(np.arange(n_labels)) - 1) / 1.3, truth.astype(float)


@pytest.fixture(scope="module")
def model(tickets_audit):
    return copy(tickets_audit.model).tune(tagmend.read(TRUSTED), precision=0.9)


def test_the_calibration_is_the_most_probable_one():
    scores, truth = miscalibrated(np.random.default_rng(0), 80, 3)
    truth[::7, 1] = np.nan
    spreads = zip(calibration.LABEL_SPREAD, calibration._SHARED_SPREAD, strict=True)
    covariances = [own**2 * np.eye(3) + shared**2 for own, shared in spreads]

    def loss(lines):
        p_true = expit(scores * lines[:3] + lines[3:])
        likelihood = np.nansum(truth * np.log(p_true) + (1 - truth) * np.log1p(-p_true))
        prior = multivariate_normal.logpdf(lines[:3], np.ones(3), covariances[0])
        return -likelihood - prior - multivariate_normal.logpdf(lines[3:], None, covariances[1])

    found = calibration.Calibration.fit(scores, truth)
    expected = minimize(loss, [1, 1, 1, 0, 0, 0]).x
    assert [*found.slopes, *found.intercepts] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("precision", [None, 0.6, 0.8, 0.95])
def test_the_cutoffs_hold_on_new_rows(precision):
    rng = np.random.default_rng(1)
    scores, truth = miscalibrated(rng, 600)
    tuning, cutoffs = tuned(scores, truth, list("abcdefghijkl"), 0.5, precision)
    scores, truth = miscalibrated(rng, 20_000)
    predicted = expit(tuning.calibration.applied(scores)) > cutoffs
    if precision is None:
        assert macro_f1(truth, predicted * 1) > macro_f1(truth, (scores > 0) * 1) + 0.05
    else:
        assert truth[predicted].mean() == pytest.approx(precision, abs=0.04)


def test_a_label_that_the_scores_say_nothing_of_is_out_of_reach():
    rng = np.random.default_rng(2)
    scores, truth = miscalibrated(rng, 2000, 4)
    truth[:, 3] = rng.random(2000) < 0.1
    truth[:, 0] = np.nan
    tuning, cutoffs = tuned(scores, truth, list("abcd"), 0.5, 0.8)
    assert tuning.report["labels_out_of_reach"] == ["a", "d"]
    assert np.isfinite(cutoffs).all()


def test_a_tuned_model_is_saved_whole_and_checks_as_before(model, tickets_audit, tmp_path):
    data = tagmend.read(TRUSTED)
    model.save(tmp_path / "model")
    loaded = tagmend.load(tmp_path / "model")
    assert loaded.tuning_ == model.tuning_
    assert np.array_equal(loaded.predict(data), model.predict_proba(data) > model.cutoff_)
    assert loaded.predict_tags(["", "zzzz qqqq"]) == [[], []]
    assert loaded.tune(data, precision=0.9).cutoff_ == pytest.approx(model.cutoff_)
    before = tagmend.check(tickets_audit.model, data).suggestions()
    assert tagmend.check(loaded, data).suggestions().equals(before)


def test_cutoffs_that_are_set_by_hand_are_saved(tickets_audit, tmp_path):
    model = copy(tickets_audit.model)
    model.cutoff_ = np.linspace(0.1, 0.9, len(model.label_names_))
    model.save(tmp_path / "model")
    assert np.array_equal(tagmend.load(tmp_path / "model").cutoff_, model.cutoff_)
    model.cutoff_ = model.cutoff_[1:]
    with pytest.raises(InputError, match="one for each"):
        model.save(tmp_path / "model")


def test_training_rows_are_not_tuned_on(tickets):
    texts = tickets.X[:300]
    tags = tickets.Y[:300].toarray()
    model = tagmend.ChannelClassifier().fit(texts[:200], tags[:200])
    with pytest.raises(InputError, match="learnt from every row"):
        model.tune(texts[:50], tags[:50])
    with pytest.warns(TagmendWarning, match="leaves out"):
        assert model.tune(texts[150:], tags[150:]).tuning_["rows"] <= 100
    assert model.fit(texts[:200], tags[:200]).tuning_ is None


def test_a_threshold_and_a_top_k_go_by_the_probabilities(model):
    texts = tagmend.read(TRUSTED).X[:40]
    names = np.array(model.label_names_)
    rows = model.predict_proba(texts)
    top = [set(names[np.argsort(-row)[:2]]) for row in rows]
    above = [set(names[row > 0.3]) for row in rows]
    assert list(map(set, tagmend.predict(model, texts, top_k=2))) == top
    assert list(map(set, tagmend.predict(model, texts, threshold=0.3))) == above
    both = tagmend.predict(model, texts, threshold=0.3, top_k=2)
    assert list(map(set, both)) == list(map(set.intersection, top, above))


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"text": "", "treshold": 0.5}, "no use for 'treshold'"),
        ({"rows": [{"text": "", "top_k": 1}]}, "Row 0 has no use for 'top_k'"),
        ({"text": "", "top_k": True}, "top k can't be True"),
        ({"text": "", "threshold": "0.5"}, "threshold can't be '0.5'"),
        ({"text": "", "reasons": "yes"}, "true or false"),
    ],
)
def test_a_request_with_a_strange_key_or_value_is_refused(model, request_, message):
    with pytest.raises(InputError, match=message):
        ModelApi(model).predict(request_)


def test_the_commands_tune_and_give_reasons(write, tmp_path, capsys):
    folder = str(tmp_path / "model")
    train = ["train", str(EXAMPLES / "tickets.csv"), "--out", folder, "--target-precision", "0.9"]
    assert main(train) == 2
    assert main([*train, "--validation", str(TRUSTED)]) == 0
    assert "the recall would be" in capsys.readouterr().out
    new = write("new.txt", CHARGED + "\n")
    assert main(["predict", folder, str(new), "--top-k", "1", "--reasons"]) == 0
    line = json.loads(capsys.readouterr().out)
    assert line["tags"] == ["billing"]
    assert "for the tag: charged" in line["reasons"]["billing"]


def test_results_are_shown_in_a_notebook_with_their_text_escaped(model, write):
    data = tagmend.read(write("rows.csv", f"id,text,tags\n<i>,{CHARGED},refund;technical\n"))
    assert "&lt;i&gt;" in tagmend.check(model, data)._repr_html_()


@pytest.mark.slow
def test_the_guide_leads_to_a_served_model_with_its_precision(tmp_path, monkeypatch):
    pytest.importorskip("datasets")
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in examples(ROOT / "docs/guides/ship.md"):
        exec(block, names)
    assert names["precision"] == pytest.approx(0.9, abs=0.04)
    rows = [{"text": CHARGED, "reasons": True}]
    with served(tmp_path / "tagger") as address:
        (reply,) = replies(address, "/predict", rows)
    assert reply.content["tags"] == names["model"].predict_tags([CHARGED])[0]
    assert "billing" in reply.content["reasons"]
