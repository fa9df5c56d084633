import numpy as np
import scipy.sparse as sp

from tagmend.noise.cooccurrence import cooccurrence


def test_worked_by_hand():
    tags = sp.csr_matrix([[1, 1, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1]], dtype=np.int8)
    expected = [[0, 2 / 3, 1 / 3, 0], [2 / 3, 0, 1 / 3, 0], [1 / 2, 1 / 2, 0, 0], [0, 0, 0, 0]]
    np.testing.assert_allclose(cooccurrence(tags).toarray(), expected, rtol=1e-6)


def test_counts_beyond_the_range_of_the_stored_type():
    tags = sp.csr_matrix([[1, 1, 0]] * 300 + [[1, 0, 1]] * 100, dtype=np.int8)
    np.testing.assert_allclose(cooccurrence(tags).toarray()[0], [0, 0.75, 0.25])
