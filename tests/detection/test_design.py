"""The compact forms give what the plain ones do."""

import numpy as np
import pytest

from tagmend.detection.answers.design import Factor, GlobalDesign
from tagmend.detection.ordering import highest


def test_the_design_acts_as_its_matrix(monkeypatch):
    monkeypatch.setattr("tagmend.detection.answers.design._CELLS_AT_ONCE", 16)
    rng = np.random.default_rng(0)
    covariates = rng.normal(size=(3, 50)).astype(np.float32)
    factors = [Factor(rng.integers(4, size=50), 4, 0.5), Factor(rng.integers(2, size=50), 2, 2.0)]
    given, assessed = rng.random(50) < 0.4, rng.random(50) < 0.9
    design = GlobalDesign(list(covariates), factors, given, assessed)

    once = np.hstack([covariates.T, *(f.value * np.eye(f.n_levels)[f.levels] for f in factors)])
    kinds = np.column_stack([given, ~given]) * assessed[:, None]
    matrix = (once[:, :, None] * kinds[:, None, :]).reshape(50, -1)
    weights, shares, groups = rng.normal(size=18), rng.random(50), rng.integers(3, size=50)
    assert design[np.array([7, 2])].toarray() == pytest.approx(matrix[[7, 2]])
    assert design[np.zeros(0, int)].shape == (0, 18)
    assert design @ weights == pytest.approx(matrix @ weights, abs=1e-5)
    expected = (np.eye(3)[groups].T * shares) @ matrix
    assert design.sums(groups, 3, shares).toarray() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("n", [0, 1, 17, 60, 99])
def test_the_highest_are_the_start_of_a_stable_sort(n):
    scores = np.random.default_rng(0).integers(5, size=120).astype(float)
    cells = np.arange(0, 120, 2)
    assert highest(cells, scores, n).tolist() == sorted(cells, key=lambda c: -scores[c])[:n]
