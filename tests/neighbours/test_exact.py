import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from tagmend.neighbours import Index, exact


@given(st.integers(0, 999), st.integers(2, 300), st.integers(1, 12), st.booleans())
def test_equals_a_full_sort(seed, n_rows, k, sparse):
    rng = np.random.default_rng(seed)
    # Whole numbers make ties exact; the columns range from common to rare.
    rows = rng.integers(1, 4, (n_rows, 30)) * (rng.random((n_rows, 30)) < np.geomspace(1, 0.01, 30))
    rows = rows.astype(np.float32)
    groups = np.unique(rng.integers(n_rows, size=n_rows), return_inverse=True)[1]
    products = np.where(groups[:, None] == groups, -np.inf, rows @ rows.T)
    expected = np.argsort(-products, axis=1, kind="stable")[:, :k]

    matrix = sp.csr_matrix(rows) if sparse else rows
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact, "_BLOCK_CELLS", 5000)
        positions, values = Index(matrix).nearest(matrix, k, groups=groups)
    np.testing.assert_array_equal(positions, expected)
    np.testing.assert_array_equal(values, np.take_along_axis(products, expected, axis=1))
