import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit

from tagmend.detection.channel.likelihood import Parameters
from tagmend.detection.channel.oof_scores import OutOfFoldScores
from tagmend.evidence.base import Scores
from tagmend.noise.cooccurrence import cooccurrence
from tests.samples import cells_of

ROWS, LABELS = 9, 3


def random_case(seed):
    rng = np.random.default_rng(seed)
    state = rng.choice(3, (ROWS, LABELS), p=[0.5, 0.35, 0.15])
    cells = cells_of(state == 1, state == 2, rng.choice([-1, 0, 0, 0, 1], state.shape))
    scores = list(rng.normal(0.3, 0.4, (2, ROWS, LABELS)))
    sizes = (6, 1, 1, 1, 1, 1, LABELS, LABELS, LABELS, LABELS)
    parameters = Parameters(*(rng.normal(0, 0.6, size) for size in sizes))
    block, stacked = OutOfFoldScores(list(map(Scores, scores)), cells).block(slice(0, ROWS))
    return block, parameters, (scores, stacked), cells


def plain_version(t, evidence, cells):
    """The formulas of docs/methods/channel.md, one cell at a time."""
    scores, stacked = evidence
    C, loss, errors = cooccurrence(cells.targets).toarray(), 0, np.zeros((ROWS, LABELS))
    for i, j in np.ndindex(ROWS, LABELS):
        pi = float(cells.frequencies[j])
        features = [
            value
            for s in scores
            for value in (s[i, j], 0.3 * math.log(max(s[i, j], 0) + 0.3 * pi), s[i, j] - max(s[i]))
        ]
        z = math.exp(t.label_gain[j]) * (t.weights @ features)
        p = expit(z + t.bias[0] + t.label_bias[j] + t.frequency_weight[0] * math.log(pi))
        m = 0.9 * expit(t.drop[0] + t.label_drop[j])
        u = stacked[i] ** 2
        related_label_rate = u @ C[:, j] / max(u.sum(), 1e-12)
        r = math.exp(t.add_at_random[0]) * pi + math.exp(t.add_related[0]) * related_label_rate
        r *= math.exp(t.label_add[j])
        f = (1 - m) * r / (1 + r / 0.9)
        if cells.unassessed[i, j]:
            true, untrue = p, 1 - p
        elif cells.given[i, j]:
            true, untrue = p * (1 - m), (1 - p) * f
        else:
            true, untrue = p * m, (1 - p) * (1 - f)
        errors[i, j] = (untrue if cells.given[i, j] else true) / (true + untrue)
        true, untrue = true * (cells.verified[i, j] >= 0), untrue * (cells.verified[i, j] <= 0)
        loss -= math.log(true + untrue)
    return loss, errors


@given(st.integers(0, 10**6))
def test_likelihood_and_bayes_rule_equal_the_plain_version(seed):
    block, parameters, scores, cells = random_case(seed)
    loss, errors = plain_version(parameters, scores, cells)
    assert block.loss_and_gradient(parameters)[0] == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(block.posterior(parameters).p_error, errors, atol=1e-5)


@given(st.integers(0, 10**6))
def test_gradient_equals_finite_differences(seed):
    block, parameters, _, _ = random_case(seed)
    weights = np.random.default_rng(seed).uniform(0, 2, block.sign.shape)
    block = replace(block, labels=np.array([2, 0, 2]), weights=weights)
    expected = approx_fprime(
        parameters.flat(), lambda vector: block.loss_and_gradient(parameters.like(vector))[0], 1e-7
    )
    np.testing.assert_allclose(block.loss_and_gradient(parameters)[1], expected, atol=1e-4)
