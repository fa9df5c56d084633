import pytest
import scipy.sparse as sp

from benchmarks import large


def test_an_error_without_a_score_counts_as_never_found():
    errors = sp.csr_matrix([[True, False], [True, True]])
    scores = sp.csr_matrix([[0.9, 0.8], [0.7, 0]])
    assert large._judged(scores, errors) == pytest.approx(((1 + 2 / 3) / 3, 2))


@pytest.mark.benchmark_script
def test_the_table_of_detection(tmp_path):
    large.detection(rows=1500, labels=(5,), samples=(300,), out=tmp_path / "page.md")
    lines = [line.split(" | ") for line in (tmp_path / "page.md").read_text().splitlines()[3:6]]
    whole, everywhere, kept = (float(cells[3]) for cells in lines)
    assert whole > everywhere > kept > 0.2
