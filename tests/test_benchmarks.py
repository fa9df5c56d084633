import numpy as np
import pytest

from benchmarks import scoring
from benchmarks.__main__ import main
from benchmarks.datasets import BenchmarkSet, load_named
from benchmarks.everyday import with_everyday_noise
from benchmarks.generated import generate
from benchmarks.tables import END, START
from tests.samples import blobs


def test_measures_worked_by_hand():
    given, true = np.array([[1, 0], [1, 0]]), np.array([[0, 1], [1, 0]])
    data = BenchmarkSet(None, given, true, None, None)
    assert scoring.detection(data, np.array([[0.9, 0.2], [0.5, 0.1]])) == pytest.approx(5 / 6)
    assert scoring.errors_left(data, np.array([[True, False], [True, True]])) == 1.5


@pytest.mark.benchmark_script
def test_the_command_replaces_the_tables_of_a_page(tmp_path, write, own_cache):
    X, given, true = blobs()
    np.savez(tmp_path / "blobs.npz", X=X, Y=given, Y_true=true, is_test=np.arange(400) % 5 == 0)
    page = write("page.md", f"above\n{START}\nstale\n{END}\nbelow\n")
    main(tmp_path, out=page)
    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1], "stale" in lines) == ("above", "below", False)
    detection = next(line for line in lines if line.startswith("| blobs")).split("|")[2:4]
    assert all(0.5 < float(figure) <= 1 for figure in detection)


@pytest.mark.parametrize(
    ("name", "least", "most_errors_left"),
    [
        ("sigma", {"detection": 0.12, "top_100": 38}, 1),
        ("lucide", {"detection": 0.075, "top_100": 20}, 1),
        ("apps_sole", {"detection": 0.3, "top_100": 30}, 1),
        ("aapd_everyday", {"detection": 0.42, "top_100": 85}, 1),
        ("goemotions_rater", {"detection": 0.37, "top_100": 55, "micro_f1": 0.465}, 1),
        ("aapd", {"detection": 0.6, "micro_f1": 0.55}, 1),
        ("scene", {"detection": 0.91, "micro_f1": 0.77}, 0.4),
    ],
)
def test_accuracy_on_public_data_holds(shared, name, least, most_errors_left):
    scores = scoring.score_tagmend(load_named(shared, name))
    assert not {measure: scores[measure] for measure in least if scores[measure] < least[measure]}
    assert scores["errors_left"] <= most_errors_left
    assert scores["false_alarms"] <= 0.005


def test_accuracy_on_generated_data_holds():
    """It needs no folder of data sets, so it guards every checkout."""
    data = generate(3000, 20)
    given = data.given.toarray()
    true = data.true.toarray()
    scores = scoring.score_tagmend(BenchmarkSet(data.texts, given, true, [], true[:0]))
    assert (scores["detection"] > 0.52, scores["top_100"] >= 88) == (True, True), scores
    assert scores["errors_left"] <= 1


def test_everyday_noise_has_its_rates_and_leaves_every_row_a_tag():
    true = (np.random.default_rng(0).random((3000, 30)) < 0.2).astype(int)
    given = with_everyday_noise(true)
    assert given[true.any(axis=1)].any(axis=1).all()
    rates = [(given > true).sum() / true.sum(), (given < true).sum() / true.sum()]
    assert rates == pytest.approx([0.06, 0.1], abs=0.01)
