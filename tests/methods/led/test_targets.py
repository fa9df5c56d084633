"""The whole correction in one call, the published rule, and the cut-off."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.mixture import GaussianMixture

import tagmend
from tagmend import InputError, LeDClassifier, led
from tagmend.cli import main
from tests.samples import EXAMPLES, blobs


@pytest.fixture(scope="module")
def case():
    X, given, true = blobs(600)
    fits = (LogisticRegression(C=0.01).fit(X, tags) for tags in given.T)
    return X, np.column_stack([fit.predict_proba(X)[:, 1] for fit in fits]), given, true


def test_the_targets_have_fewer_errors_than_the_tags(case):
    X, probabilities, given, true = case
    targets = led.corrected_targets(X, probabilities, given)
    assert ((targets > 0.5) != true).sum() < 0.6 * (given != true).sum()


def test_tensors_and_sparse_matrices_give_the_same_targets(case):
    X, probabilities, given, _ = case
    expected = led.corrected_targets(X, probabilities, given)
    live = torch.tensor(probabilities, requires_grad=True)
    found = led.corrected_targets(torch.tensor(X), live, torch.tensor(given))
    assert (found.dtype, found.requires_grad) == (torch.float64, False)
    np.testing.assert_array_equal(found.numpy(), expected)
    sparse = led.corrected_targets(sp.csr_matrix(X), probabilities, sp.csr_matrix(given))
    assert (abs(sparse - expected) > 0.1).mean() < 0.005


def test_logits_are_refused(case):
    X, probabilities, given, _ = case
    with pytest.raises(InputError, match="probabilities must lie between 0 and 1"):
        led.corrected_targets(X, np.log(probabilities), given)


def by_the_paper(X, P, Y, alpha=0.7, epsilon=0.05, theta=3):
    """Eq. 5 to 12, a label at a time."""
    ranks = (-P).argsort(axis=1).argsort(axis=1) + 1
    targets = np.empty(Y.shape)
    for j in range(Y.shape[1]):
        p, y = P[:, j], Y[:, j]
        loss = np.minimum(1 + np.log(ranks[:, j]), theta) * -np.log(np.where(y, p, 1 - p))
        own = p[y == 1]
        centroid = X[y == 1][own > np.mean(np.maximum(own / own.mean(), 1) * own)].mean(axis=0)
        distance = -X @ centroid / np.linalg.norm(X, axis=1) / np.linalg.norm(centroid)
        for value in (0, 1):
            rows = y == value
            parts = [(v[rows] - v[rows].min()) / np.ptp(v[rows]) for v in (loss, distance)]
            metric = (alpha * parts[0] + (1 - alpha) * parts[1])[:, None]
            mixture = GaussianMixture(2, random_state=0).fit(metric)
            clean = mixture.predict_proba(metric)[:, mixture.means_.argmin()]
            hard = np.where(clean > 0.5, value, 1 - value)
            targets[rows, j] = np.where(abs(clean - 0.5) > epsilon, hard, clean)
    return targets


def test_as_published_is_the_papers_rule(case):
    X, probabilities, given, _ = case
    expected = by_the_paper(X, probabilities, given)
    published = led.corrected_targets(X, probabilities, given, as_published=True)
    default = led.corrected_targets(X, probabilities, given)
    assert (
        (abs(published - expected) > 0.05).mean() < 0.01 < (abs(default - expected) > 0.05).mean()
    )


def test_the_papers_options_reach_a_saved_model(tmp_path, capsys):
    command = ["train", str(EXAMPLES / "tickets.csv"), "--out", str(tmp_path), "--alpha=0.6"]
    options = ["--as-published", "--epsilon=0.15", "--theta=2", "--epochs=1"]
    assert main([*command, "--method=led", *options]) == 0
    model = tagmend.load(tmp_path)
    assert (model.as_published, model.alpha, model.epsilon, model.theta) == (True, 0.6, 0.15, 2)
    assert model.cutoff_ == 0.5
    assert main([*command, "--method=mldn"]) == 2
    assert "mldn has no option --alpha" in capsys.readouterr().err


def test_the_cutoff_is_nearly_the_best_one_for_new_rows():
    """Many columns let the network learn its few training rows by heart."""
    rng = np.random.default_rng(0)
    true = rng.random((900, 20)) < 0.1
    X = true @ rng.normal(size=(20, 300)) + 7 * rng.normal(size=(900, 300))
    model = LeDClassifier(correct=False).fit(X[:300], true[:300])
    probabilities = model.predict_proba(X[300:])

    def f1_at(cutoff):
        return f1_score(true[300:], probabilities > cutoff, average="micro")

    assert f1_at(model.cutoff_) > max(map(f1_at, np.linspace(0.01, 0.9, 30))) - 0.02
    assert f1_at(model.cutoff_) > f1_at(0.45) + 0.05
    assert (probabilities > 0.45).sum() < 0.5 * true[300:].sum()
