import numpy as np
import pytest

from tagmend.auditing import estimates
from tagmend.detection import candidates as candidates
from tagmend.detection.candidates import BlockScores, CandidateCells
from tests.samples import cells_of, state_for


def test_scores_hold_every_given_tag_and_the_likeliest_absent_ones():
    rng = np.random.default_rng(0)
    given = rng.random((60, 300)) < 0.4
    errors = np.where(given, 0, rng.random(given.shape))
    errors[0] = 0.0005
    state = state_for(given, errors)
    scores = state.matrix
    assert (np.diff(scores.indptr) - given.sum(axis=1)).tolist() == [0] + [100] * 59
    assert np.sort(scores[1].data)[-100:] == pytest.approx(np.sort(errors[1])[-100:])
    assert estimates.by_label(state)["missing"].to_numpy() == pytest.approx(
        (errors * ~given).sum(axis=0), rel=1e-4
    )


def test_scores_that_run_against_the_tags_are_no_skill():
    """Leaving a row out moves its score away from its tags, which a free weight can exploit."""
    given = np.random.default_rng(0).random((200, 3)) < 0.3
    state = state_for(given, np.ones(given.shape), scores=-given.astype(np.float32))
    assert (state.scores.skill, state.scores.informative) == (pytest.approx(-1), False)


def test_skill_is_the_correlation_within_labels():
    rng = np.random.default_rng(0)
    given = rng.random((40_000, 2)) < [0.1, 0.6]
    scores = given + rng.normal([0, 5], 2, given.shape)
    centred = [(values - values.mean(axis=0)).ravel() for values in (given, scores)]
    result = state_for(given, np.zeros(given.shape), scores=scores).scores
    assert result.skill == pytest.approx(np.corrcoef(*centred)[0, 1])
    assert not state_for(given, 0 * scores, scores=0 * scores + 0.3).scores.informative


@pytest.mark.parametrize("seed", range(5))
def test_answers_can_join_suspects_that_were_chosen_without_them(seed):
    rng = np.random.default_rng(seed)
    given = rng.random((30, 5)) < 0.3
    errors = rng.random(given.shape) * (rng.random(given.shape) < 0.5)
    verified = rng.choice([-1, 0, 0, 1], given.shape)
    verified[[0, -1]] = 1
    cells = state_for(given, errors, verified=verified).candidates
    answers = np.full(given.shape, np.nan)
    answers[cells.rows, cells.labels] = cells.answers
    np.testing.assert_array_equal(answers, np.where(verified, (verified > 0) != given, np.nan))
    assert (np.diff(cells.rows * 5 + cells.labels) > 0).all()


def test_the_more_rows_the_fewer_absent_tags_each_keeps():
    errors = np.random.default_rng(0).uniform(0.1, 1, (60, 50))
    given, scores = np.eye(60, 50, dtype=bool), BlockScores(errors, 0 * errors, errors)
    cells = CandidateCells.select(slice(0, 60), scores, cells_of(given), max_absent=1200)
    assert len(cells.rows) == 1200 + 50
    missing = cells.by_label(cells.p_error)[1] + cells.left_out
    assert missing == pytest.approx((errors * ~given).sum(axis=0), rel=1e-4)
