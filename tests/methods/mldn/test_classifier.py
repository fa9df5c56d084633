import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import average_precision_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import tagmend
from tagmend import InputError, MLDNClassifier, TagmendWarning
from tagmend.cli import main
from tagmend.encoders.tokens import words
from tests.methods.test_base import CHECKS_THAT_CANNOT_HOLD
from tests.samples import EXAMPLES, audited, blobs

CUT_AT_A_HALF = {"check_classifier_multioutput": "it expects a cut at 0.5, and the cut is tuned"}


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
@parametrize_with_checks(
    [MLDNClassifier(tol=0.01)],
    expected_failed_checks=lambda _: CHECKS_THAT_CANNOT_HOLD | CUT_AT_A_HALF,
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_it_learns_the_true_tags_and_finds_the_errors():
    X, given, true = blobs(1500, missing=0.3)
    audit = audited(MLDNClassifier(), X[:1000], given[:1000])
    model = audit.model
    assert model.score(X[1000:], true[1000:]) > 0.95
    errors, scores = (given != true)[:1000], audit.scores.toarray()
    assert average_precision_score(errors.ravel(), scores.ravel()) > 0.9
    assert scores.sum() == pytest.approx(errors.sum(), rel=0.15)
    assert (np.diff(model.objective_history_) < 0).all()


def test_probabilities_are_those_of_the_true_tags():
    X, given, true = blobs(4000, missing=0.3)
    X += np.random.default_rng(1).normal(0, 1.5, X.shape)
    probabilities = MLDNClassifier().fit(X[:2000], given[:2000]).predict_proba(X[2000:])
    bins = np.digitize(probabilities, [0.1, 0.35, 0.65, 0.9])
    for cells in (bins == number for number in range(5)):
        assert probabilities[cells].mean() == pytest.approx(true[2000:][cells].mean(), abs=0.07)


def test_the_scores_are_XW():
    X, given, _ = blobs()
    model = MLDNClassifier().fit(X, given)
    rows = (X - X.mean(axis=0)) / X.std(axis=0) / np.sqrt(20)
    expected = rows @ model.W_ + (2 * given - 1).mean(axis=0)
    np.testing.assert_allclose(model.denoised_scores(X), expected, atol=1e-5)
    assert model.denoised_scores([]).shape == (0, 4)


def test_labels_that_are_always_given_together_do_not_tie():
    X, given, _ = blobs()
    model = MLDNClassifier(beta_ratio=1, gamma_ratio=1).fit(X, given[:, [0, 0]])
    assert np.diff(model.decision_function(X)).all()


def test_the_users_probabilities_serve_the_audit():
    X, given, true = blobs()
    errors, found = (given != true).ravel(), []
    for probabilities in (None, 0.1 + 0.8 * true):
        audit = audited(MLDNClassifier(), X[:, :1], given, probabilities=probabilities)
        found.append(average_precision_score(errors, audit.scores.toarray().ravel()))
    assert found[0] < 0.5 < 0.8 < found[1]


def test_random_tags_are_not_learnt_by_heart():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 300)), rng.random((100, 4)) < 0.3
    audit = audited(MLDNClassifier(alpha_ratio=0.02), X, y)
    assert not audit.summary()["features_predict_tags"]
    assert not audit.suggestions()["auto"].any()


def test_the_feature_that_drives_the_noise_is_named_first():
    rng = np.random.default_rng(1)
    true = rng.random((1000, 8)) < 0.3
    X = np.tile(true, 2) + rng.normal(0, 0.4, (1000, 16))
    hurried = rng.random(1000) < 0.3
    given = true | (hurried[:, None] & (rng.random(true.shape) < 0.4))
    names = list("abcdefgh")
    frame = pd.DataFrame(X).add_prefix("x").assign(hurried=hurried * 1.0)
    audit = audited(MLDNClassifier(), frame, pd.DataFrame(given, columns=names))
    model = audit.model
    assert audit.summary()["method_details"]["noise_features"][0] == "hurried"
    lengths = dict(zip(names, np.linalg.norm(model.Q_, axis=1), strict=True))
    expected = sorted(filter(lengths.get, names), key=lengths.get, reverse=True)
    assert audit.summary()["method_details"]["noise_labels"] == expected != []


class BagOfWords:
    def __init__(self, texts):
        self.terms = sorted({word for text in texts for word in words(text)})

    def encode(self, texts):
        return np.array(
            [[term in found for term in self.terms] for found in map(words, texts)], "f"
        )


@pytest.mark.parametrize("embed", [False, True])
def test_the_word_that_drives_the_noise_is_named_first(tickets, embed):
    rng = np.random.default_rng(0)
    hurried = rng.random(len(tickets.X)) < 0.25
    texts = [text + " zqxwv" * int(h) for text, h in zip(tickets.X, hurried, strict=True)]
    given = tickets.Y.toarray() | (hurried[:, None] & (rng.random(tickets.Y.shape) < 0.3))
    audit = audited(MLDNClassifier(encoder=BagOfWords(texts) if embed else "auto"), texts, given)
    named = audit.summary()["method_details"]["noise_features"]
    assert named[0] == "zqxwv"
    assert len(set(named)) == len(named) <= 20


def test_nothing_is_named_on_true_tags():
    X, _, true = blobs()
    audit = audited(MLDNClassifier(beta_ratio=0.05, gamma_ratio=0.05), X, true)
    assert audit.model.P_.any()
    details = audit.summary()["method_details"]
    assert (details["noise_features"], details["noise_labels"]) == ([], [])


def test_the_commands(tmp_path, capsys):
    data, mldn = str(EXAMPLES / "tickets.csv"), ["--method", "mldn", "--out"]
    assert main(["audit", data, *mldn, str(tmp_path / "a")]) == 0
    details = json.loads((tmp_path / "a/summary.json").read_text())["method_details"]
    assert details["noise_features"] == []  # No word drives the planted errors.
    assert main(["train", data, *mldn, str(tmp_path / "m")]) == 0
    assert tagmend.load(tmp_path / "m").predict_tags(["I forgot my password."]) == [["login"]]


@pytest.mark.parametrize("kind", ["text", "dense", "sparse"])
def test_the_seed_alone_decides_and_a_saved_model_is_the_same(tickets, tmp_path, kind):
    X, y = (tickets.X[:200], tickets.Y[:200]) if kind == "text" else blobs()[:2]
    X = sp.csr_matrix(X > 2) if kind == "sparse" else X
    one, two = (MLDNClassifier(n_jobs=jobs, gamma_ratio=1).fit(X, y) for jobs in (1, 2))
    two.save(tmp_path / "m")
    loaded = tagmend.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.decision_function(X), one.decision_function(X))
    assert (loaded.get_params(), loaded.penalties_) == (two.get_params(), one.penalties_)
    for name in ("W_", "P_", "Q_", "objective_history_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(one, name))


def test_penalties_as_values_and_as_ratios():
    X, given, _ = blobs()
    values = {"alpha": 2.0, "beta": 3.0, "gamma": 4.0, "lam": 0.5}
    assert MLDNClassifier(**values).fit(X, given).penalties_ == values
    rows = (X - X.mean(axis=0)) / X.std(axis=0) / np.sqrt(20)
    audit = audited(MLDNClassifier(alpha_ratio=0.1, beta_ratio=1, gamma_ratio=0.5), X, given)
    model = audit.model
    assert model.penalties_["alpha"] == pytest.approx(0.2 * abs(rows.T @ given).max(), rel=1e-4)
    assert (model.P_.any(), model.Q_.any()) == (False, True)
    assert audit.summary()["method_details"]["noise_features"] == []


def test_alpha_follows_the_data():
    X, given, _ = blobs()
    useless = np.random.default_rng(0).normal(size=(400, 200))
    ratios = []
    for rows in (X, np.hstack([X, useless])):
        models = (MLDNClassifier(alpha_ratio=ratio).fit(rows, given) for ratio in (None, 0.5))
        chosen, half = (model.penalties_["alpha"] for model in models)
        ratios.append(chosen / (2 * half))
    assert 1.5 * ratios[0] < ratios[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "alpha is -1"),
        ({"beta": "auto"}, "finite number"),
        ({"gamma": np.inf}, "finite number"),
        ({"lam": np.nan}, "lam is nan"),
        ({"beta": 1, "beta_ratio": 0.5}, "Set one of them"),
        ({"alpha_ratio": 5}, "share from 0 to 1"),
        ({"n_neighbours": 0}, "whole number"),
        ({"max_iter": 2.5}, "whole number"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        MLDNClassifier(**options).fit(*blobs(20)[:2])


def test_the_papers_stopping_rule_is_an_option():
    X, given, _ = blobs()
    gains = -np.diff(MLDNClassifier(atol=1e-3, beta_ratio=0.5).fit(X, given).objective_history_)
    assert gains[:-1].min() >= 1e-3 > gains[-1]


def test_it_warns_if_it_does_not_converge():
    with pytest.warns(TagmendWarning, match="didn't converge in 2 steps"):
        assert MLDNClassifier(max_iter=2).fit(*blobs()[:2]).n_iter_ == 2


def test_unassessed_cells_are_not_taken_for_absent_tags():
    X, _, true = blobs(800)
    hidden = np.random.default_rng(1).random(true.shape) < 0.5
    audit = audited(MLDNClassifier(), X, np.where(hidden, np.nan, true))
    model = audit.model
    assert not audit.scores.toarray()[hidden].any()
    assert ((model.denoised_scores(X) > 0) == true).mean() > 0.97


def test_verified_cells_teach_the_model():
    X, given, true = blobs(600)
    given[:, 0], verified = given[:, 1], np.zeros_like(true)
    verified[:500, 0] = 2 * true[:500, 0] - 1
    model = MLDNClassifier().fit(X, given, verified)
    assert (model.predict(X[500:])[:, 0] == true[500:, 0]).mean() > 0.9


def test_constant_and_duplicate_features_and_an_empty_label_change_little():
    X, given, true = blobs()
    X = np.c_[X, X[:, :5], np.full(400, 0.1), np.zeros(400)]
    model = MLDNClassifier().fit(X, np.c_[given, np.zeros(400)])
    assert model.score(X, np.c_[true, np.zeros(400)]) > 0.95
    assert not any(part.any() for part in (model.W_[-2:], model.P_[-2:], model.predict(X)[:, -1]))


@pytest.mark.parametrize("options", [{}, {"alpha_ratio": 1}, {"alpha": 0, "beta": 0, "gamma": 0}])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (["a", "b"], [["x"], ["y"]]),
        (["one two", "two three", ""], [["x"], ["x"], ["x"]]),
        (np.eye(6), np.eye(6)),
        (np.arange(8.0)[:, None], np.c_[np.ones(8), np.zeros(8)]),
        (np.arange(8.0)[:, None] * 1e30, np.c_[np.arange(8) > 3, np.full(8, np.nan)]),
    ],
)
def test_degenerate_data_gives_probabilities_and_no_change(X, y, options):
    audit = audited(MLDNClassifier(**options), X, y)
    model = audit.model
    assert np.isfinite(model.decision_function(X)).all()
    assert audit.scores.max() <= 0.5


def test_nothing_is_dense_in_rows_x_rows_or_features_x_features():
    rng, n = np.random.default_rng(0), 6000
    X = sp.csr_matrix((rng.random(5 * n), (np.arange(5 * n) // 5, rng.integers(0, n, 5 * n))))
    y = (X @ rng.normal(size=(X.shape[1], 2))) > 0
    tracemalloc.start()
    MLDNClassifier(alpha_ratio=0.5, beta_ratio=0.8, gamma_ratio=0.8, n_jobs=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * n * n / 2
