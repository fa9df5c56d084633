import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmend.methods.cutoff import best_cutoff


@given(st.lists(st.floats(1e-6, 1), min_size=1, max_size=40))
def test_no_other_cut_expects_a_higher_f1(values):
    p = np.array(values)

    def expected_f1(chosen):
        return 2 * p[chosen].sum() / (p.sum() + chosen.sum())

    best = max(expected_f1(p >= cut) for cut in p)
    assert expected_f1(p > best_cutoff(p)) == pytest.approx(best)
