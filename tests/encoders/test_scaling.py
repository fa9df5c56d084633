import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.preprocessing import scale

from tagmend.arrays import dense
from tagmend.encoders.scaling import Scaling


def test_full_matrices_get_standard_scores():
    X = np.random.default_rng(0).normal(size=(30, 4)) * [1, 1e6, 1e-6, 0] + 0.1
    rows = Scaling.fit_transform(X)[1]
    np.testing.assert_allclose(rows[:, :3], scale(X[:, :3]) / np.sqrt(3), atol=1e-5)
    assert not rows[:, 3].any()


@pytest.mark.parametrize("density", [0.1, 0.9])
def test_the_container_makes_no_difference(density):
    X = sp.random(40, 30, density, format="csr", random_state=0)
    from_sparse, from_dense = (dense(Scaling.fit_transform(x)[1]) for x in (X, X.toarray()))
    np.testing.assert_array_equal(from_sparse, from_dense)


def test_a_column_in_large_units_does_not_drown_a_sparse_matrix():
    X = np.hstack([np.eye(20), np.full((20, 1), 1e6)])
    assert Scaling.fit_transform(X)[1].diagonal().min() > 0.3
