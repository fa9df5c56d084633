import numpy as np
import pytest

from tagmend.baselines.base import best_threshold
from tagmend.metrics import micro_f1


@pytest.mark.parametrize("seed", range(10))
def test_no_threshold_gives_a_larger_f1(seed):
    rng = np.random.default_rng(seed)
    tags = (rng.random((30, 4)) < rng.uniform(0.1, 0.9)).astype(float)
    scores = (tags + rng.normal(size=tags.shape)).round(1)
    tags[rng.random(tags.shape) < 0.2] = np.nan
    best = max(micro_f1(tags, scores >= value) for value in np.unique(scores))
    assert micro_f1(tags, scores > best_threshold(scores, tags)) == pytest.approx(best)


def test_cells_without_a_score_are_left_out():
    assert best_threshold(np.array([np.nan, 1.0, 3.0]), np.array([1.0, 0.0, 1.0])) == 2
