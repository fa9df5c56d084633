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


@given(st.lists(st.tuples(st.floats(1e-6, 1), st.integers(0, 5)), min_size=1, max_size=20))
def test_a_weight_counts_as_so_many_copies(pairs):
    p, copies = map(np.array, zip(*pairs, strict=True))
    assert best_cutoff(p, copies) == pytest.approx(best_cutoff(np.repeat(p, copies)))
