import numpy as np
import pytest

from benchmarks import scoring
from benchmarks.__main__ import main
from benchmarks.datasets import BenchmarkSet, load_set
from benchmarks.tables import END, START
from tests.samples import blobs


def test_measures_worked_by_hand():
    given, true = np.array([[1, 0], [1, 0]]), np.array([[0, 1], [1, 0]])
    data = BenchmarkSet(None, given, true, None, None)
    assert scoring.detection(data, np.array([[0.9, 0.2], [0.5, 0.1]])) == pytest.approx(5 / 6)
    assert scoring.errors_left(data, np.array([[True, False], [True, True]])) == 1.5


def test_the_command_replaces_the_tables_of_a_page(tmp_path, write, own_cache):
    X, given, true = blobs()
    np.savez(tmp_path / "blobs.npz", X=X, Y=given, Y_true=true, is_test=np.arange(400) % 5 == 0)
    page = write("page.md", f"above\n{START}\nstale\n{END}\nbelow\n")
    main(tmp_path, out=page)
    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1], "stale" in lines) == ("above", "below", False)
    detection = next(line for line in lines if line.startswith("| blobs")).split("|")[2]
    assert all(0.5 < float(figure) <= 1 for figure in detection.split("/"))


@pytest.mark.parametrize(
    ("path", "detection", "micro_f1"),
    [("text/aapd", 0.58, 0.55), ("features/scene.npz", 0.93, 0.77)],
)
def test_accuracy_on_public_data_holds(shared, path, detection, micro_f1):
    scores = scoring.score_tagmend(load_set(shared / "data" / path))
    assert scores["detection"] >= detection
    assert scores["micro_f1"] >= micro_f1
