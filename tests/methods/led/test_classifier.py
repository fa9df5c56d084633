import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.utils.estimator_checks import parametrize_with_checks

import tagmend
from tagmend import InputError, LeDClassifier, metrics
from tagmend.cli import main
from tagmend.neural.learner import Learner
from tests.methods.test_base import CHECKS_THAT_CANNOT_HOLD
from tests.samples import EXAMPLES, audited, blobs

QUICK = {"warmup_epochs": 2, "epochs": 2}


@pytest.fixture
def targets(monkeypatch):
    """What each stage was trained on, but for those of the twin that chooses the cut-off."""
    seen, train = [], Learner.train

    def spy(self, description, tags, *rest):
        if len(tags) == len((seen or [tags])[0]):
            seen.append(tags)
        train(self, description, tags, *rest)

    monkeypatch.setattr(Learner, "train", spy)
    return seen


@pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")
@parametrize_with_checks(
    [LeDClassifier(warmup_epochs=1, epochs=1)],
    expected_failed_checks=lambda _: CHECKS_THAT_CANNOT_HOLD,
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_the_correction_beats_plain_training(targets):
    X, given, true = blobs(1200, missing=0.45, wrong=0.1)
    models = [LeDClassifier(correct=c).fit(X[:800], given[:800]) for c in (True, False)]
    led, plain = (metrics.micro_f1(true[800:], m.predict_proba(X[800:]) > 0.5) for m in models)
    assert led > 0.9 > 0.8 > plain
    assert np.abs(targets[1] - true[:800]).sum() < 0.4 * (given != true)[:800].sum()
    np.testing.assert_array_equal(targets[3], given[:800])


def test_only_the_guard_leaves_true_tags_alone():
    X, _, true = blobs(600)
    guarded, printed = (
        (audited(LeDClassifier(guard=guard, epochs=1), X, true).scores > 0.501).nnz
        for guard in (True, False)
    )
    assert guarded < 10 < 50 < printed


def test_auto_changes_nothing_without_a_spot_check():
    X, _, true = blobs(600)
    audit = audited(LeDClassifier(guard=False, epochs=1), X, true)
    np.testing.assert_array_equal(audit.corrected().toarray(), true)
    assert audit.summary()["needs_review"]


def test_learnt_centroids_are_those_of_the_hidden_layer():
    class Spy(LeDClassifier):
        def _metric(self, probabilities, features, tags):
            self.width_ = features.shape[1]
            return super()._metric(probabilities, features, tags)

    X, given, _ = blobs(100)
    widths = [Spy(learnt_centroids=way, **QUICK).fit(X, given).width_ for way in (False, True)]
    assert widths == [X.shape[1], 256]


def test_verified_unassessed_and_rare_cells_are_not_corrected(targets):
    X, given, true = blobs(400, missing=0.3)
    y = np.c_[given, np.arange(400) < 4].astype(float)
    y[:50, 0] = np.nan
    verified = np.zeros(y.shape, int)
    verified[100:200, 1] = 1 - 2 * true[100:200, 1]  # Against all that the features say.
    audit = audited(LeDClassifier(guard=False, **QUICK), X, y, verified)
    corrected = targets[1]
    assert np.isnan(corrected[:50, 0]).all()
    assert not audit.scores[:50, 0].nnz
    np.testing.assert_array_equal(corrected[100:200, 1], 1 - true[100:200, 1])
    np.testing.assert_array_equal(corrected[:, 4], y[:, 4])
    assert not audit.suggestions()["auto"].any()
    assert (corrected[:, 2] != y[:, 2]).any()


def test_the_guard_counts_errors_by_the_users_own_probabilities():
    X, given, true = blobs(400, missing=0.3)
    blind = X[:, :1]
    aided, alone = (
        audited(LeDClassifier(**QUICK), blind, given, probabilities=own).noise["missing"].sum()
        for own in (0.1 + 0.8 * true, None)
    )
    assert alone + 30 < aided


def test_the_rows_of_a_group_share_a_fold():
    X, given, _ = blobs(300)
    groups = np.repeat(np.arange(30), 10)
    X, given = np.eye(30)[groups] + X[:, :1] / 100, given[groups]  # Only the group tells the tags.
    apart, together = (
        audited(LeDClassifier(**QUICK), X, given, groups=g).summary()["features_predict_tags"]
        for g in (None, groups)
    )
    assert (apart, together) == (True, False)


def test_nothing_is_corrected_where_the_features_say_nothing(targets):
    X, given, _ = blobs(300)
    audit = audited(LeDClassifier(**QUICK), X[::-1], given)
    assert not audit.summary()["features_predict_tags"]
    np.testing.assert_array_equal(targets[1], given)


def test_the_seed_alone_decides_the_result(tickets):
    one, two, other = (
        LeDClassifier(n_jobs=jobs, random_state=seed, **QUICK).fit(tickets).predict_proba(tickets)
        for jobs, seed in [(1, 0), (2, 0), (2, 1)]
    )
    np.testing.assert_array_equal(one, two)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize("kind", ["text", "dense", "sparse"])
def test_a_saved_model_predicts_the_same(tickets, tmp_path, kind):
    X, y = (tickets.X, tickets.Y) if kind == "text" else blobs()[:2]
    X = sp.csr_matrix(X > 2) if kind == "sparse" else X
    model = LeDClassifier(alpha=np.float32(0.5), **QUICK).fit(X, y)
    model.save(tmp_path / "m")
    loaded = tagmend.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    assert loaded.get_params() == model.get_params()


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (["a", "b"], [["x"], ["y"]]),
        (["one two", "two three", ""], [["x"], ["x"], ["x"]]),
        (np.eye(6), np.eye(6)),
        (np.arange(8.0)[:, None] * 1e30, np.c_[np.arange(8) > 3, np.full(8, np.nan)]),
    ],
)
def test_degenerate_data_gives_probabilities_and_no_change(X, y):
    audit = audited(LeDClassifier(**QUICK), X, y)
    model = audit.model
    assert np.isfinite(model.decision_function(X)).all()
    assert audit.scores.max() <= 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 2}, "alpha can't be 2"),
        ({"epsilon": float("nan")}, "epsilon can't be nan"),
        ({"epochs": 0}, "whole number above 0"),
        ({"learning_rate": 1e30}, "diverged"),
        ({"max_tokens": 64}, "Leave max_tokens out"),
        ({"backbone": "pcnn"}, "Row 0: a line doesn't have both entities"),
        ({"backbone": "pcnn", "encoder": "minilm"}, "Leave the encoder out"),
        ({"backbone": "pcn"}, "no folder and no known name"),
        ({"checkpoint": EXAMPLES / "tickets.csv"}, "checkpoint"),
        ({"checkpoint": "unused", "random_state": None}, "must be repeatable"),
    ],
)
def test_refusals(tickets, options, message):
    with pytest.raises(InputError, match=message):
        LeDClassifier(**options).fit(tickets)


def test_only_the_mlp_takes_numbers():
    with pytest.raises(InputError, match="needs texts"):
        LeDClassifier(backbone="pcnn").fit(*blobs()[:2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--backbone pcnn", "channel has no option --backbone"),
        ("--no-guard", "channel has no option --no-guard"),
        ("--method led --checkpoint m/epochs", "Choose a --checkpoint outside it"),
    ],
)
def test_misplaced_options(options, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", str(EXAMPLES / "tickets.csv"), "--out", "m", *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_without_torch_it_says_what_to_install(tmp_path):
    script = (
        "import sys; from tagmend.cli import main; import tagmend; tagmend.LeDClassifier(); "
        "assert 'torch' not in sys.modules; "
        "import importlib.util as u; found = u.find_spec; "
        "u.find_spec = lambda name, *a: None if name == 'torch' else found(name, *a); "
        "sys.exit(main())"
    )
    arguments = ["train", EXAMPLES / "tickets.csv", "--method", "led", "--out", tmp_path / "m"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert 'pip install ".[neural]"' in done.stderr
