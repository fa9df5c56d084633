import json

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp

from benchmarks import recall, scaling
from benchmarks.generated import Generated


def test_a_list_is_scored_by_hand():
    true = sp.csr_matrix([[1, 0], [0, 1], [1, 1]])
    given = sp.csr_matrix([[0, 1], [0, 0], [1, 0]])  # Four errors.
    lines = {"row": [0, 2, 1], "label": ["b", "a", "b"], "auto": [True, False, False]}
    figures = scaling.scored(pl.DataFrame(lines), Generated([], given, true, ["a", "b"]))
    assert figures == pytest.approx({"detection": (1 + 2 / 3) / 4, "errors_left": 3 / 4})


@pytest.mark.benchmark_script
def test_a_case_is_run_once_and_set_against_a_tenth_of_its_rows(tmp_path):
    results, page = tmp_path / "results.json", tmp_path / "speed.md"
    small = {
        "seconds": 1.0,
        "second": 1.0,
        "gigabytes": 0.01,
        "detection": 0.123,
        "errors_left": 0.9,
    }
    results.write_text(json.dumps({"channel:60x4": small}))
    scaling.main(cases="channel:60x4,channel:600x4", results=results, out=page)
    kept = json.loads(results.read_text())
    assert kept["channel:60x4"] == small
    large = kept["channel:600x4"]
    assert 0 < large["detection"] < 1
    assert f"| {large['gigabytes']:.2f} | {large['gigabytes'] / 0.01:.1f} |" in page.read_text()


def test_recall_by_hand():
    best = np.array([[0.9, 0.5, 0.4], [0.6, 0, 0]])
    found = np.array([[0.9, 0.4], [0.6, -np.inf]])
    assert recall.agreement(found, best) == pytest.approx((2 / 3, 1.9 / 2))


@pytest.mark.benchmark_script
def test_the_recall_table_is_written(tmp_path):
    recall.main(tmp_path, sets="", rows="500", out=tmp_path / "speed.md")
    *_, line, _ = (tmp_path / "speed.md").read_text().splitlines()
    name, rows, *shares = line.strip("| ").split(" | ")[:6]
    assert (name, rows) == ("generated", "500")
    assert all(0.8 < float(share) <= 1 for share in shares)
