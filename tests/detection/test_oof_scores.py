import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import tagmend
from tagmend.detection.channel.oof_scores import OutOfFoldScores, informative
from tagmend.evidence import registry
from tagmend.evidence.base import Scores
from tests.samples import blobs, cells_of


def test_the_stacked_score_equals_scikit_learns_non_negative_fit():
    rng = np.random.default_rng(0)
    tags = rng.random((300, 4)) < 0.3
    scores = [scale * tags + rng.normal(5, 1, tags.shape) for scale in (2, 0.7, -1)]
    stacked = OutOfFoldScores(list(map(Scores, scores)), cells_of(tags)).block(slice(0, 300))[1]
    X = np.column_stack([score.ravel() for score in scores])
    expected = LinearRegression(positive=True).fit(X, tags.ravel()).predict(X).clip(0, 1)
    np.testing.assert_allclose(stacked.ravel(), expected, atol=1e-4)


def test_a_source_is_judged_on_the_cells_that_it_covers():
    rng = np.random.default_rng(0)
    tags, covered = rng.random((2, 400, 4)) < 0.3
    sources = [
        Scores(rng.random(tags.shape)),
        Scores(np.where(covered, tags, 9.0 * ~tags), covered),
    ]
    assert informative(sources, cells_of(tags)) == [1]


@pytest.mark.parametrize("method", ["channel", "mldn"])
@pytest.mark.parametrize("spread", [0, 1])
def test_a_useless_source_changes_nothing(method, spread):
    X, given, _ = blobs(300)
    useless = 0.5 + spread * (np.random.default_rng(1).random(given.shape) - 0.5)
    plain, other = (
        tagmend.audit(X, given, method=method, probabilities=p) for p in (None, useless)
    )
    np.testing.assert_array_equal(plain.scores.toarray(), other.scores.toarray())
    assert plain.summary() == other.summary()


def test_a_source_that_covers_some_cells_helps_there_and_does_no_harm_elsewhere(monkeypatch):
    X, given, true = blobs(600)
    rng = np.random.default_rng(1)
    X, covered = X + 3 * rng.normal(size=X.shape), rng.random(true.shape) < 0.3

    class SecondReader:
        kind, per_view, predicts = "reader", False, False

        @classmethod
        def fit(cls, data):
            return cls(), Scores(np.where(covered, true, np.nan).astype(np.float32), covered)

    def found(audit, cells):
        scores, errors = audit.scores.toarray()[cells], (given != true)[cells]
        return errors[np.argsort(-scores)[: errors.sum()]].mean()

    before = tagmend.audit(X, given, cache=False)
    monkeypatch.setattr(registry, "SOURCES", [*registry.SOURCES, SecondReader])
    after = tagmend.audit(X, given, cache=False)
    assert found(after, covered) > found(before, covered) + 0.3
    assert found(after, ~covered) > found(before, ~covered) - 0.05
