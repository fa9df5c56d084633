import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from tagmend import InputError, led
from tagmend.methods.led import guard


def test_given_and_absent_tags_have_their_own_mixture():
    # 0.45 is high among the given tags, and low among the absent ones.
    metric = np.c_[[0, 0.02, 0.04, 0.45, 0.47, 0.43, 0.45, 0.47, 0.98, 1, 1]]
    tags = np.c_[[1, 1, 1, 1, 1, 0, 0, 0, 0, 0, np.nan]]
    expected = [1, 1, 1, 0, 0, 1, 1, 1, 0, 0, 1]
    assert_allclose(led.clean_probabilities(metric, tags)[:, 0], expected, atol=1e-6)


def test_the_three_way_correction():
    clean = np.array([[0.1, 0.25, 0.3, 0.75, 0.8]] * 2)
    tags = np.array([[1] * 5, [0] * 5])
    expected = [[0, 0, 0.3, 0.75, 1], [1, 1, 0.7, 0.25, 0]]
    assert_allclose(led.corrected_tags(clean, tags, epsilon=0.25), expected)


def test_error_counts_by_hand():
    scores = np.stack([np.arange(200.0), np.arange(200.0) - 500], axis=1)
    tags = np.zeros((200, 2))
    # 16 of the 20 surest cells are given. Each label has 24 tags, with 1 and 5 in its lower half.
    tags[[3, *range(170, 177), *range(184, 200)], 0] = 1
    tags[[*range(5), *range(181, 200)], 1] = 1
    wrong, missing = guard.error_counts(scores, tags)
    assert_allclose(wrong, [0.2 * 24, 10])
    assert_allclose(missing, [19.2 / 4, 14 / 4])


def test_the_guard_lets_the_most_suspicious_cells_change():
    metric, tags = np.c_[[0.7, 0.9, 0.8, 0.1, 0.9, 0.2]], np.c_[[1, 1, 1, 1, 0, 0]]
    found = guard.count_bound(metric, tags, np.array([2]), np.array([0]))
    assert_allclose(
        found[:, 0], [6.25 / 10.25, 0.25 / 4.25, 2.25 / 6.25, 12.25 / 16.25, 1, 1], rtol=1e-6
    )


def test_the_guard_keeps_what_the_model_agrees_with():
    probabilities, tags = np.c_[[0.9, 0.2, 0.125, 0.75, 0]], np.c_[[1, 1, 0, 0, np.nan]]
    assert_allclose(guard.belief_bound(probabilities, tags)[:, 0], [0.9, 0.2, 0.8, 0.4, 1])


TAGS, BELIEFS = np.eye(4, 3), np.full((4, 3), 0.3)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (led.ranking_enhanced_loss, (BELIEFS - 1, TAGS), "probabilities must lie between"),
        (led.ranking_enhanced_loss, (BELIEFS, sp.csr_matrix(TAGS)), "toarray"),
        (led.centroid_distance, (np.eye(3), BELIEFS, TAGS), "features has 3 rows"),
        (led.centroid_distance, (np.eye(4), BELIEFS, TAGS.tolist()), "tags must be a NumPy array"),
        (led.holistic_metric, (BELIEFS, BELIEFS[:, :1], TAGS), "distances has the shape"),
        (led.clean_probabilities, (BELIEFS * np.nan, TAGS), "metric must lie between"),
        (led.corrected_tags, (BELIEFS, 2 * TAGS - 1), "only 1"),
        (led.guarded, (*[BELIEFS] * 3, TAGS, BELIEFS[:1]), "held_out_scores has the shape"),
    ],
)
def test_arguments_that_would_be_misread_are_refused(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)
