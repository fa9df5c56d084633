import numpy as np
import pytest

from tagmend.noise.weighted import WeightedCells, balancing_log_factor, draw


def in_blocks(log_weights, count):
    pieces = np.array_split(np.arange(len(log_weights)), count)
    return [WeightedCells(piece, log_weights[piece]) for piece in pieces]


def test_factor_worked_by_hand():
    # 0.8 is clipped at 1, and the others must sum to 1.5.
    blocks = in_blocks(np.log([0.1, 0.8, 0.1, 0.1]), 2)
    assert np.exp(balancing_log_factor(blocks, 2.5)) == pytest.approx(5)


@pytest.mark.parametrize("spread", [0, 1, 30, 5000])
@pytest.mark.parametrize("target", [0.3, 1, 17.5, 199.9, 200])
def test_chances_sum_to_the_target(spread, target):
    log_weights = np.random.default_rng(0).normal(size=200) * spread
    factor = balancing_log_factor(in_blocks(log_weights, 7), target)
    assert np.exp(np.minimum(log_weights + factor, 0)).sum() == pytest.approx(target)


@pytest.mark.parametrize(("target", "drawn"), [(0, []), (3.5, [0, 1, 2])])
def test_targets_at_the_ends_draw_nothing_or_all(target, drawn):
    blocks = in_blocks(np.log([1e-9, 0.5, 0.1]), 4)
    factor = balancing_log_factor(blocks, target)
    assert draw(blocks, factor, np.random.default_rng(0)).tolist() == drawn
