import numpy as np
import pytest

import tagmend
from tagmend.auditing import estimates
from tagmend.auditing.policy import Permission
from tests.samples import EVIDENT, blobs, state_for


def allowed_in(state):
    cells = state.candidates
    return cells.as_matrix(Permission.of(state).allowed, state.scored, 80).toarray()


def test_a_rare_label_never_changes_without_a_review():
    given = np.c_[np.arange(80) < 4, np.arange(80) < 40]
    allowed = allowed_in(state_for(given, np.ones(given.shape)))
    assert allowed[[0, -1]].tolist() == [[False, True], [False, True]]


def test_a_refusal_names_its_reason_and_leaves_the_probabilities_alone():
    rng = np.random.default_rng(0)
    given, p_error = rng.random((80, 3)) < 0.4, rng.uniform(0.01, 1, (80, 3))
    state = state_for(given, p_error, noise=EVIDENT._replace(expected_f1=0.5))
    permission = Permission.of(state)
    assert permission.needs_review
    assert not permission.allowed.any()
    assert set(permission.obstacles.values()) == {"the features don't predict the tags well enough"}
    np.testing.assert_allclose(state.matrix.toarray(), p_error, atol=1e-4)
    assert estimates.all_errors_left(state)[0] == pytest.approx(p_error.sum(), rel=1e-4)


@pytest.mark.parametrize(
    ("change", "removes", "adds"),
    [
        ({}, True, True),
        ({"wrong": 0.01}, False, True),
        ({"missing": 0.01}, True, False),
        ({"emptied": 0.5}, False, True),
        ({"drops_are_even": False}, False, False),
    ],
)
def test_each_kind_of_change_needs_noise_of_its_own(change, removes, adds):
    rng = np.random.default_rng(0)
    given, p_error = rng.random((80, 3)) < 0.4, rng.random((80, 3)) ** 4
    changed = allowed_in(state_for(given, p_error, noise=EVIDENT._replace(**change)))
    assert (changed[given].any(), changed[~given].any()) == (removes, adds)


@pytest.mark.filterwarnings("ignore:Too rare")
def test_leaving_out_a_long_tail_gives_no_licence_to_change():
    X, given, _ = blobs()
    for n_rare, changes in ((2, True), (150, False)):
        audit = tagmend.audit(X, np.c_[given, np.eye(400, n_rare)], min_count=10)
        assert (audit.summary()["auto_add"] > 0) == changes


@pytest.mark.parametrize("visible", [0, 0.25])
def test_a_tag_that_the_features_barely_show_is_not_stripped(visible):
    X, _, true = blobs(800)
    rng = np.random.default_rng(1)
    subtle = rng.random(800) < 0.1
    X = np.c_[X, 6 * (subtle & (rng.random(800) < visible))]
    audit = tagmend.audit(X, np.c_[true, subtle])
    assert audit.corrected()[:, 4].nnz == subtle.sum()
    if not visible:
        assert audit.summary()["unpredictable_labels"] == ["4"]
        assert audit.suggestions().filter(label="4", action="remove").is_empty()


def test_true_tags_without_a_keyword_stay():
    """Each tag has its keyword in nine rows of ten. A row's only tag lacks it as often."""
    rng = np.random.default_rng(0)
    tags = [rng.choice(4, rng.choice([1, 1, 2]), replace=False) for _ in range(600)]
    words = [[f"key{j}" for j in row if rng.random() < 0.9] for row in tags]
    texts = [" ".join([*row, *(f"w{n}" for n in rng.choice(300, 5))]) for row in words]
    summary = tagmend.audit(texts, [set(row) for row in tags]).summary()
    assert summary["auto_add"] == summary["auto_remove"] == 0


def test_suggestions_respect_the_rules(write):
    given = np.tile([[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 1, 1]], (15, 1))
    p_error = np.tile([[0.1, 0.9, 0.8, 0.7], [0, 0, 0.2, 0.9], [0, 0, 0.1, 0.3]], (15, 1))
    state = state_for(given, p_error, rules=write("r.txt", "0 implies 1\n2 excludes 3"))
    expected = [[0.1, 0.1, 0.8, 0.2], [0, 0, 0.2, 0.2], [0, 0, 0.25, 0.75]]
    np.testing.assert_allclose(state.matrix[:3].toarray(), expected, atol=0.006)


@pytest.mark.parametrize(("noise", "is_offered"), [(EVIDENT, True), (None, False)])
def test_only_heavy_noise_casts_doubt_on_an_unpredictable_label(noise, is_offered):
    given = np.random.default_rng(0).random((80, 2)) < 0.5
    scores = np.c_[given[:, 0], np.zeros(80)].astype(np.float32)
    state = state_for(given, np.full(given.shape, 0.9), scores=scores, noise=noise)
    removals = state.candidates.given & (state.candidates.labels == 1)
    assert set(state.offered[removals]) == {is_offered}
    assert not Permission.of(state).allowed[removals].any()
