from contextlib import nullcontext

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from numpy.testing import assert_allclose, assert_array_equal

from tagmend import InputError, LeDClassifier, progress
from tagmend.neural.backbones import new_network
from tagmend.neural.learner import Learner
from tagmend.neural.pcnn import Pcnn
from tagmend.neural.training import rate_factors
from tests.neural.bags import relation_bags
from tests.samples import blobs

SCHEDULE = {"warmup_epochs": 2, "epochs": 2, "batch_size": 8, "n_jobs": 1}
STEPS_AN_EPOCH = 4


def fit(model, X, y, stop_after=None):
    """Fit, and give the number of training steps that it took."""
    steps = []

    def advance():
        steps.append(1)
        if len(steps) == stop_after:
            raise KeyboardInterrupt

    def display(description, total):
        return nullcontext(advance if description in ("Warming up", "Retraining") else lambda: None)

    with progress.shown_by(display):
        model.fit(X, y)
    return len(steps)


@pytest.mark.parametrize(
    ("backbone", "epochs_done"), [("mlp", 1), ("mlp", 2), ("pcnn", 3), ("tiny_bert", 3)]
)
def test_a_stopped_run_ends_as_an_unbroken_one(backbone, epochs_done, tmp_path, request):
    backbone = request.getfixturevalue(backbone) if backbone == "tiny_bert" else backbone
    X, y = relation_bags(32)
    model = LeDClassifier(backbone=backbone, checkpoint=tmp_path, **SCHEDULE)
    with pytest.raises(KeyboardInterrupt):
        fit(model, X, y, stop_after=epochs_done * STEPS_AN_EPOCH + 2)
    assert fit(model, X, y) == (4 - epochs_done) * STEPS_AN_EPOCH
    unbroken = LeDClassifier(backbone=backbone, **SCHEDULE).fit(X, y)
    assert_array_equal(model.predict_proba(X), unbroken.predict_proba(X))


def test_a_checkpoint_serves_only_the_stages_that_are_the_same(tmp_path):
    X, y, other_y = blobs(32)

    def epochs(X=X, y=y, **options):
        model = LeDClassifier(checkpoint=tmp_path, **SCHEDULE, **options)
        return fit(model, X, y) / STEPS_AN_EPOCH

    assert [epochs(), epochs(), epochs(alpha=0.2), epochs(correct=False)] == [4, 0, 2, 2]
    others = [{"X": X**3}, {"y": other_y}, {"random_state": 1}, {"learning_rate": 0.1}]
    assert [epochs(**change) for change in others] == [4] * 4

    with_probabilities = LeDClassifier(checkpoint=tmp_path, **SCHEDULE)
    before = len(list(tmp_path.iterdir()))
    with_probabilities.fit(X, y, probabilities=0.1 + 0.8 * other_y)
    assert len(list(tmp_path.iterdir())) == before + 1


def test_a_damaged_checkpoint_is_named(tmp_path):
    model = LeDClassifier(checkpoint=tmp_path, **SCHEDULE).fit(*blobs(32)[:2])
    for path in tmp_path.glob("*/arrays.safetensors"):
        path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="Delete it to start anew"):
        model.fit(*blobs(32)[:2])


def test_mixed_precision_serves_both_stages_and_not_the_scores(monkeypatch, request):
    def reset():
        AcceleratorState._reset_state(reset_partial_state=True)

    reset()
    request.addfinalizer(reset)
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    seen, sentence_vectors = set(), Pcnn.sentence_vectors

    def spy(network, *batch):
        vectors = sentence_vectors(network, *batch)
        seen.add((network.training, vectors.dtype))
        return vectors

    monkeypatch.setattr(Pcnn, "sentence_vectors", spy)
    LeDClassifier(backbone="pcnn", **SCHEDULE).fit(*relation_bags(8))
    assert seen == {(True, torch.bfloat16), (False, torch.float32)}


def learner_of(X):
    return Learner(new_network("mlp", X, np.full(2, 0.5), None, seed=0), X)


def test_soft_targets_are_learnt_and_nan_cells_left_out():
    X = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32) / 10
    targets = np.c_[np.full(400, 0.3), np.where(np.arange(400) % 4, np.nan, 0.9)]
    learner = learner_of(X)
    learner.train("Training", targets, 6)
    assert_allclose(learner.probabilities_and_features()[0].mean(axis=0), [0.3, 0.9], atol=0.03)


def test_another_loss():
    def contrary(log_odds, targets):
        return (log_odds.sigmoid() - (1 - targets)) ** 2

    learner = learner_of(np.eye(400, 3, dtype=np.float32))
    learner.train("Training", np.tile([1.0, 0], (400, 1)), 6, loss=contrary)
    assert_allclose(learner.probabilities_and_features()[0].mean(axis=0), [0, 1], atol=0.2)


def test_the_rate_rises_for_a_tenth_and_then_falls():
    assert_allclose(rate_factors(20)[[0, 1, 2, 19]], [0.25, 0.75, 35 / 36, 1 / 36])


def test_the_callers_random_numbers_and_threads_are_left_alone():
    before = torch.get_rng_state(), torch.get_num_threads()
    LeDClassifier(**SCHEDULE).fit(*blobs(32)[:2])
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]
