import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmend.methods.mldn.proximal import shrink_cells, shrink_rows


def test_cases_worked_by_hand():
    matrix = np.array([[3.0, -4], [0.6, 0], [0, 0]])
    np.testing.assert_allclose(shrink_cells(matrix, 1), [[2, -3], [0, 0], [0, 0]])
    np.testing.assert_allclose(shrink_rows(matrix, 1), [[2.4, -3.2], [0, 0], [0, 0]])
    assert not shrink_cells(matrix, np.inf).any()
    assert not shrink_rows(matrix, np.inf).any()


@pytest.mark.parametrize(("shrink", "order"), [(shrink_cells, 1), (shrink_rows, 2)])
@given(seed=st.integers(0, 1000), by=st.floats(0, 3))
def test_no_nearby_point_is_better(shrink, order, seed, by):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(4, 3))

    def cost(point):
        return np.sum((point - matrix) ** 2) / 2 + by * np.linalg.norm(point, order, axis=1).sum()

    best = shrink(matrix, by)
    assert cost(best) <= min(cost(best + move) for move in rng.normal(0, 1e-3, (20, 4, 3)))
