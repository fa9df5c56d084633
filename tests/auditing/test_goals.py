"""The three goals of a review, on made-up error probabilities whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit
from scipy.stats import betabinom, kstest

from tagmend.auditing import estimates
from tagmend.auditing.output.ranking import default_list
from tagmend.auditing.policy import Permission
from tagmend.auditing.reviewing.goals import next_cells
from tagmend.auditing.spot_check import SpotCheck
from tagmend.auditing.state import UnansweredAudit
from tagmend.detection.answers.counting import answered_start, lots
from tagmend.detection.answers.recalibration import Answers
from tagmend.detection.channel.fitted_noise import FittedNoise
from tests.samples import state_for

UNSURE = FittedNoise(0.1, 0.1, expected_f1=0.5, tail=0, drops_are_even=True, emptied=0)


@pytest.fixture(scope="module")
def start():
    rng = np.random.default_rng(0)
    given, log_odds = rng.random((500, 4)) < 0.5, rng.normal(-1.5, 1.5, (500, 4))
    return state_for(given, expit(log_odds), noise=UNSURE), given, log_odds


def case(start, seed, shift):
    """A state with its own random samples, and errors that are off from its probabilities."""
    state, given, log_odds = start
    unanswered = UnansweredAudit(state.scores, state.cells, seed)
    errors = np.random.default_rng([seed, 1]).random(given.shape) < expit(log_odds + shift)
    return replace(state, unanswered=unanswered), errors


def ask(state, errors, goal, n, at_a_time=None):
    verified, true = state.cells.verified.toarray(), state.cells.given.toarray() != errors
    while n > 0 and len(cells := next_cells(state, min(n, at_a_time or n), goal)):
        places = state.candidates.rows[cells], state.candidates.labels[cells]
        assert not verified[places].any()
        verified[places], n = 2 * true[places] - 1, n - len(cells)
        state = state.with_answers(sp.csr_matrix(verified))
    return state


def test_the_first_questions_try_both_kinds_and_the_later_ones_are_the_likeliest(start):
    state, errors = case(start, 0, 0)
    assert state.candidates.given[next_cells(state, 10, "errors")].sum() in (4, 5, 6)
    state = ask(state, errors, "errors", 20, at_a_time=5)
    cells, given = next_cells(state, 5, "errors"), state.candidates.given
    for kind in (True, False):
        p_error = state.candidates.p_error * (~state.candidates.answered & (given == kind))
        own = cells[given[cells] == kind].tolist()
        assert own == np.argsort(-p_error)[: len(own)].tolist()


@pytest.mark.parametrize("chosen_first", [0, 150])
def test_the_range_of_the_errors_left_holds_about_as_often_as_it_says(start, chosen_first):
    holds, ratios = [], []
    for seed in range(40):
        state, errors = case(start, seed, np.random.default_rng(seed).normal(0, 1))
        state = ask(state, errors, "errors", chosen_first)
        assert not state.has_sample
        state = ask(state, errors, "estimate", 1000)
        estimate, low, high = estimates.all_errors_left(state)
        left = errors.sum() - (state.candidates.answers == 1).sum()
        holds.append(low <= left <= high)
        ratios.append(estimate / left)
    assert 0.8 <= np.mean(holds) < 1
    assert np.mean(ratios) == pytest.approx(1, abs=0.08)


def test_with_every_cell_answered_the_range_is_the_count(start):
    state, errors = case(start, 0, 0)
    given = state.cells.given.toarray()
    state = state.with_answers(sp.csr_matrix(np.where(given != errors, 1, -1)))
    wrong = estimates.errors(state, by_label=True)[1]
    np.testing.assert_array_equal(wrong.T, np.tile((errors & (given > 0)).sum(axis=0), (3, 1)))
    assert estimates.all_errors_left(state).tolist() == [0, 0, 0]


@pytest.mark.parametrize(("shift", "allows"), [(4, True), (-3, False)])
def test_a_spot_check_allows_changes_only_where_they_are_mostly_right(start, shift, allows):
    for seed in range(10):
        state, errors = case(start, seed, shift)
        assert not Permission.of(state).allowed.any()
        state = ask(state, errors, "auto", 1000, at_a_time=5)
        cells = state.candidates
        allowed = Permission.of(state).allowed
        assert cells.answered.sum() <= 100
        assert (allowed.sum() > 50) == allows
        assert errors[cells.rows[allowed], cells.labels[allowed]].sum() >= 0.8 * allowed.sum()


def test_answers_to_the_top_of_the_list_allow_nothing_further_down(start):
    state, errors = case(start, 0, 9)
    state = ask(state, errors, "errors", 12)
    assert not Permission.of(state).allowed.any()


@pytest.mark.parametrize(("n_cells", "precision"), [(40, 0.5), (40, 0.8), (9000, 0.6), (9000, 0.8)])
def test_a_band_passes_when_scipys_posterior_says_so(n_cells, precision):
    band = np.arange(n_cells)
    rest = n_cells - 12
    for right in range(13):
        check = SpotCheck.judge([band], Answers(band[:12], band[:12] < right), precision)
        confidence = betabinom(rest, 1 + right, 13 - right).sf(np.ceil(precision * rest) - 1)
        assert len(check.passed) == (rest if confidence > 0.9 else 0)
        assert (check.asked, check.right) == (12, right)


@pytest.mark.parametrize("precision", [0.5, 0.8, 0.95, 0.99])
def test_a_band_just_under_the_precision_seldom_passes_and_a_flawless_one_does(precision):
    band = np.arange(3000)

    def passes(is_right):
        n = 0
        while (check := SpotCheck.judge([band], Answers(band[:n], is_right[:n]), precision)).wanted:
            n += check.wanted
        return len(check.passed) > 0

    rng = np.random.default_rng(0)
    share = precision - 0.2 * (1 - precision)
    assert np.mean([passes(rng.random(3000) < share) for _ in range(100)]) <= 0.1
    assert passes(np.ones(3000, bool))


def test_a_skipped_cell_counts_against_its_band_and_is_never_allowed():
    band = np.arange(1000)
    answered = np.delete(band[:19], 5)
    early = SpotCheck.judge([band], Answers(answered[:11], np.ones(11, bool)), 0.8)
    assert (len(early.passed), early.wanted) == (0, 7)
    late = SpotCheck.judge([band], Answers(answered, np.ones(18, bool)), 0.8)
    assert late.passed.tolist() == band[19:].tolist()


def test_lots_are_uniform_and_depend_on_the_seed(start):
    one, other = (lots(start[0].candidates, seed) for seed in (0, 1))
    assert kstest(one, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(one, other)[0, 1]) < 0.1


def test_a_few_skipped_cells_do_not_end_a_sample():
    assert answered_start(np.r_[np.arange(30) != 12, np.zeros(20), 1] > 0) == 30
    assert answered_start(np.array([False, True, False])) == 0


def test_an_allowed_change_is_listed_however_unlikely_it_seems(start):
    state = start[0]
    least_likely = np.argmin(state.probabilities)
    permission = Permission.of(state)
    assert least_likely not in default_list(permission)
    permission.allowed[least_likely] = True
    assert least_likely in default_list(permission)
