import numpy as np
import pytest
from scipy import stats

from tagmend.noise import contingency
from tagmend.noise.contingency import Tables, chi_square, discoveries, fisher_log_p


def tables_of(squares):
    both, only_first, only_second, _ = np.reshape(squares, (-1, 4)).T
    return Tables(np.sum(squares, axis=(1, 2)), both + only_first, both + only_second, both)


@pytest.mark.parametrize("largest", [4, 30, 3000])
def test_both_tests_match_scipy(largest, monkeypatch):
    monkeypatch.setattr(contingency, "_TERMS_AT_ONCE", 500)
    squares = np.random.default_rng(0).integers(largest, size=(80, 2, 2))
    squares = squares[tables_of(squares).testable()]
    tables = tables_of(squares)
    exact = [stats.fisher_exact(square).pvalue for square in squares]
    assert np.exp(fisher_log_p(tables)) == pytest.approx(exact, rel=1e-6, abs=1e-290)
    pearson = [stats.chi2_contingency(square, correction=False).statistic for square in squares]
    assert chi_square(tables) == pytest.approx(pearson)


def test_the_tea_tasting_table_counts_its_equally_probable_mirror():
    assert np.exp(fisher_log_p(tables_of([[[3, 1], [1, 3]]]))) == pytest.approx([34 / 70])


def test_huge_tables_keep_their_order():
    tables = tables_of([[[n, 10], [10, 2_000_000]] for n in (500, 90_000)])
    weaker, stronger = fisher_log_p(tables)
    assert -np.inf < stronger < weaker < -1000
    assert chi_square(tables) == pytest.approx(tables.rows, rel=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_discoveries_match_scipy_without_the_large_p_values(seed):
    p = np.sort(np.random.default_rng(seed).random(200) ** 3)
    expected = (stats.false_discovery_control(p) <= 0.05).sum()
    assert 0 < discoveries(p[p <= 0.05], 200, 0.05) == expected
