"""Three rows and three labels, worked by hand."""

from math import log, sqrt

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tagmend import led
from tagmend.methods.led.selection import confident_rows

PROBABILITIES = np.array([[0.9, 0.5, 0.2], [0.1, 0.8, 0.4], [0.6, 0.3, 0.7]])
TAGS = np.array([[1, 0, 1], [1, 1, 0], [0, 0, 1]])
LOSSES = -np.log([[0.9, 0.5, 0.2], [0.1, 0.8, 0.6], [0.4, 0.7, 0.7]])
FIRST, SECOND, THIRD = 1, 1 + log(2), 1 + log(3)


def test_the_loss_is_weighted_by_rank():
    weights = [[FIRST, SECOND, THIRD], [THIRD, FIRST, SECOND], [SECOND, THIRD, FIRST]]
    found = led.ranking_enhanced_loss(PROBABILITIES, TAGS, mirror=False)
    assert_allclose(found, LOSSES * weights, rtol=1e-6)


def test_theta_caps_the_weights_and_absent_tags_are_mirrored():
    weights = [[FIRST, 3 - SECOND, 2], [2, FIRST, 3 - SECOND], [3 - SECOND, 1, FIRST]]
    assert_allclose(led.ranking_enhanced_loss(PROBABILITIES, TAGS, 2), LOSSES * weights, rtol=1e-6)
    assert_allclose(led.ranking_enhanced_loss(PROBABILITIES, TAGS, 1), LOSSES)


@pytest.mark.parametrize(
    ("probabilities", "chosen"),
    [
        # Mean 0.5, threshold (0.2 + 0.55 x 1.1 + 0.6 x 1.2 + 0.65 x 1.3) / 4 = 0.5925.
        ([0.2, 0.55, 0.6, 0.65], [2, 3]),
        # Mean 0.25, threshold (0.97 x 3.88 + 0.03) / 4 = 0.948.
        ([0.01, 0.01, 0.97, 0.01], [2]),
        # No probability is above the threshold, which is 0.5.
        ([0.5, 0.5, 0.5, 0.5], [0, 1, 2, 3]),
    ],
)
def test_confident_rows(probabilities, chosen):
    column, tags = np.array([*probabilities, 0.99])[:, None], np.array([1, 1, 1, 1, 0])[:, None]
    assert np.flatnonzero(confident_rows(column, tags)).tolist() == chosen


@pytest.mark.parametrize("container", [np.array, sp.csr_matrix])
def test_centroid_distance(container):
    # The centroids are rows 0, 1 and 2 themselves.
    features = container(np.array([[2.0, 0], [0, 3], [1, 1]]))
    half = sqrt(0.5)
    expected = [[-1, 0, -half], [0, -1, half], [half, half, -1]]
    assert_allclose(led.centroid_distance(features, PROBABILITIES, TAGS), expected, atol=1e-6)


def test_a_centroid_is_the_mean_of_the_confident_rows():
    features = np.array([[9.0, 9], [-9, 9], [3, 0], [0, 4], [4, -3]])
    probabilities, tags = np.c_[[0.2, 0.55, 0.6, 0.65, 0.9]], np.c_[[1, 1, 1, 1, 0]]
    distances = led.centroid_distance(features, probabilities, tags)
    assert_allclose(distances[2:, 0], [-0.6, -0.8, 0], atol=1e-6)


def test_the_metric_scales_given_and_absent_tags_apart():
    tags = np.c_[[1, 1, 1, 0, 0, np.nan]]
    losses, distances = np.c_[[1.0, 2, 5, 10, 30, 99]], np.c_[[0.0, -1, -0.5, 0.3, 0.3, 99]]
    expected = [0.3, 0.7 * 0.25, 0.7 + 0.3 * 0.5, 0, 0.7, 0]
    assert_allclose(led.holistic_metric(losses, distances, tags)[:, 0], expected)


@given(st.integers(0, 2**16), st.integers(1, 12), st.integers(1, 4))
def test_any_output_gives_probabilities_and_targets(seed, n_rows, n_labels):
    rng = np.random.default_rng(seed)
    probabilities = rng.choice([0, 1e-30, 0.3, 0.5, 1], (n_rows, n_labels))
    tags = rng.choice([0, 1, np.nan], probabilities.shape)
    features = rng.integers(0, 2, (n_rows, 2)).astype(float)
    metric = led.holistic_metric(
        led.ranking_enhanced_loss(probabilities, tags),
        led.centroid_distance(features, probabilities, tags),
        tags,
    )
    clean = led.clean_probabilities(metric, tags)
    safer = led.guarded(clean, metric, probabilities, tags, probabilities)
    targets = led.corrected_tags(safer, tags)
    assert (safer >= clean).all()
    np.testing.assert_array_equal(np.isnan(targets), np.isnan(tags))
    for values in (metric, clean, safer, targets[~np.isnan(tags)]):
        assert ((values >= 0) & (values <= 1)).all()
