import itertools
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from scipy import stats

from benchmarks import diagnosis as benchmark
from benchmarks.datasets import load_set
from tagmend import InputError, noise
from tagmend.noise import dependence
from tests.samples import blobs


def test_flip_rates_worked_by_hand():
    given = [["a", "b"], ["b"], [], ["a"], ["a", "b"]]
    found = noise.diagnose(given, [["A"], ["A", "c"], [], None, ["A"]])
    assert (found.rows, found.true_tags, found.wrong, found.missing) == (4, 4, 3, 2)
    assert found.only_in_reference == ["c"]
    assert found.labels.rows() == [
        ("a", 3, 1, pytest.approx(1 / 3), 1, 0, 0),
        ("b", 0, 0, None, 4, 3, 0.75),
        ("c", 1, 1, 1, 3, 0, 0),
    ]
    assert found.draws.row(0)[:6] == ("a", "b", 3, 3, 1, 0)


def test_both_tests_match_a_plain_loop_with_unassessed_cells(monkeypatch):
    monkeypatch.setattr(dependence, "_BLOCK_PAIRS", 15)
    rng = np.random.default_rng(0)
    true = (rng.random((600, 7)) < 0.2).astype(float)
    given = np.where(rng.random(true.shape) < 0.1, 1 - true, true)
    given[:, 1] = np.maximum(given[:, 1], given[:, 0])
    given[:, 2] = 1 - given[:, 3]
    given[true[:, 4] == 1, 5] = 0
    given[rng.random(true.shape) < 0.1] = true[rng.random(true.shape) < 0.1] = np.nan
    known = ~np.isnan(given + true)
    absent = known & (true == 0)
    found = noise.diagnose(given, true)

    def p_value(rows, first, second):
        return stats.fisher_exact(stats.contingency.crosstab(first[rows], second[rows]).count)[1]

    pairs = {
        (str(j), str(k)): p_value(absent[:, j] & absent[:, k], given[:, j], given[:, k])
        for j, k in itertools.combinations(range(7), 2)
    }
    draws = {
        (str(j), str(k)): p_value(known[:, j] & absent[:, k], true[:, j], given[:, k])
        for j, k in itertools.permutations(range(7), 2)
    }
    assert (found.pairs_tested, found.draws_tested) == (21, 42)
    for table, expected in ((found.pairs, pairs), (found.draws, draws)):
        names = [row[:2] for row in table.rows()]
        assert table["p_value"].is_sorted()
        assert table["p_value"].to_list() == pytest.approx(
            [expected[n] for n in names], rel=1e-9, abs=0
        )
        adjusted = stats.false_discovery_control(list(expected.values()))
        significant = {pair for pair, p in zip(expected, adjusted, strict=True) if p <= 0.025}
        assert {row[:2] for row in table.filter("significant").rows()} == significant != set()


def test_wrong_tags_that_never_meet_are_found():
    given = np.repeat([[1, 0], [0, 1]], 20, axis=0)
    found = noise.diagnose(given, np.zeros((40, 2)))
    pair = found.pairs.row(0, named=True)
    assert (pair["both_wrong"], pair["expected"], pair["chi_square"]) == (0, 10, 40)
    assert pair["chi_square_p"] == pytest.approx(stats.chi2.sf(40, 1), rel=1e-9, abs=0)
    assert found.verdict.endswith("level. Wrong tags depend on each other.")


def test_the_level_holds_when_every_label_has_rates_of_its_own(tickets):
    true, rejected = tickets.Y.toarray(), 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        lost, gained = rng.uniform(0, 0.5, (2, 10))
        flips = rng.random(true.shape) < np.where(true, lost, gained)
        rejected += noise.diagnose(true ^ flips, true).rejected
    assert rejected <= stats.binom.ppf(0.99, 100, 0.05)


def test_verdicts(tickets):
    def verdict(noisy):
        found = noise.diagnose(noisy, tickets)
        assert json.loads(json.dumps(found.summary(), allow_nan=False))["verdict"] == found.verdict
        return found.verdict

    assert "no noise" in verdict(tickets.Y)
    assert "depend on the row's true tags" in verdict(noise.label_dependent(tickets, 0.4).Y)
    assert "may be class-conditional" in verdict(noise.class_conditional(tickets, 0.4).Y)
    assert "can't show" in verdict(np.zeros(tickets.Y.shape))


def test_label_dependent_noise_on_goemotions_fails_both_tests(shared):
    data = load_set(shared / "data/text/goemotions")
    found = noise.diagnose(data.given, data.true)
    assert (found.wrong, found.missing) == (20_517, 20_406)
    assert found.pairs["significant"].any()
    assert found.draws["significant"].any()


@pytest.mark.parametrize(
    "reference",
    [
        [["y"], None, [], ["x", "y"]],
        pd.Series([["y"], np.nan, [], ["x", "y"]]),
        pl.Series([["y"], None, [], ["x", "y"]]),
        pd.DataFrame({"y": [1, None, 0, 1], "x": [0, None, 0, 1]}),
        np.array([[0, 1], [np.nan, np.nan], [0, 0], [1, 1]]),
    ],
)
def test_every_form_of_reference_gives_the_same_counts(reference):
    found = noise.diagnose([["x"], ["x"], ["y"], ["y"]], reference)
    assert found.rows == 3
    assert found.labels.select("label", "wrong", "missing").rows() == [("x", 1, 1), ("y", 1, 1)]


@pytest.mark.parametrize("swap", [False, True])
def test_an_unassessed_row_stays_out_for_the_other_sides_labels(swap):
    sides = [["a"], ["b"]], pd.DataFrame({"a": [1, None]})
    found = noise.diagnose(*(sides[::-1] if swap else sides))
    assert (found.rows, found.wrong, found.missing) == (1, 0, 0)


def test_a_frame_says_nothing_of_labels_that_it_has_no_column_for():
    found = noise.diagnose([["a"], ["b"]], pl.DataFrame({"a": [0, 1]}))
    assert found.labels.select("absent", "wrong", "missing").rows() == [(1, 1, 1), (0, 0, 0)]


def test_tag_numbers_may_stop_short_of_a_matrix():
    found = noise.diagnose([{0}, {1}], sp.csr_matrix([[1, 0, 0], [0, 0, 1]]))
    assert found.labels.select("wrong", "missing").rows() == [(0, 0), (1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("y", "reference", "message"),
    [
        (np.eye(3), np.eye(3)[:2], "3 rows and the reference has 2"),
        (np.eye(3), np.eye(3)[:, :2], "3 labels and the reference has 2"),
        ([["a"], ["b"], []], np.eye(3), "matched by position"),
        (np.eye(3), np.full((3, 3), np.nan), "no row has both"),
        ([["a"], ["b"]], [None, None], "no row has both"),
        ([["a"], ["b"]], [["c"], ["d"]], "has none of the given labels"),
        (np.eye(3), "gold", "needs y from tagmend.read"),
        (np.eye(3), None, "reference is None"),
    ],
)
def test_bad_references_are_refused(y, reference, message):
    with pytest.raises(InputError, match=message):
        noise.diagnose(y, reference)


@pytest.mark.parametrize("level", [0, 1, 5, float("nan"), "5%"])
def test_bad_levels_are_refused(level):
    with pytest.raises(InputError, match="between 0 and 1"):
        noise.diagnose(np.eye(3), np.eye(3), level=level)


def test_the_benchmark_writes_its_tables(tmp_path, tickets):
    X, true = np.resize(blobs()[0], (500, 3)), tickets.Y.toarray()
    given = noise.label_dependent(true, 0.6).Y.toarray()
    np.savez(tmp_path / "s.npz", X=X, Y=given, Y_true=true, is_test=np.zeros(500))
    benchmark.main(tmp_path, generated="s", injected="s", real="s", seeds=2, out=tmp_path / "p.md")
    page = (tmp_path / "p.md").read_text()
    assert "| s | ldn | 500 | 2 | 2 |" in page
    assert "| yes |" in page
