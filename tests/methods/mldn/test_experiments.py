"""The benchmark commands, on a tiny set."""

import json

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from benchmarks.mldn import __main__ as commands
from benchmarks.mldn import paper
from benchmarks.mldn.fits import Scaled, measured, penalties_of, split
from tagmend import MLDNClassifier
from tests.samples import blobs


@pytest.fixture
def folder(tmp_path):
    X, given, true = blobs(100)
    np.savez(tmp_path / "blobs.npz", X=X, Y=given, Y_true=true, is_test=np.arange(100) % 5 == 0)
    return tmp_path


def test_a_random_split_keeps_rows_with_their_tags(folder):
    X, _, true = blobs(100)
    data = split(folder / "blobs.npz", "extra", 1)
    rows = [np.flatnonzero((X == row).all(axis=1))[0] for row in data.test_X]
    assert len(rows) == 20
    assert rows != list(range(0, 100, 5))
    np.testing.assert_array_equal(data.test_true, true[rows])


@pytest.mark.parametrize(("kind", "sign"), [("extra", 1), ("missing", -1)])
def test_a_set_in_its_published_form_gets_the_papers_noise(tmp_path, kind, sign):
    X, _, true = blobs(400)
    dump_svmlight_file(X, true, str(tmp_path / "mine.svm"), multilabel=True)
    data = split(tmp_path / "mine", kind, 1)
    changes = data.given - data.true
    assert set(changes.ravel()) == {0, sign}
    assert abs(changes).sum() / data.true.sum() == pytest.approx(0.2, abs=0.07)


@pytest.mark.benchmark_script
def test_the_timed_fit_is_the_classifiers(folder):
    data = split(folder / "blobs.npz", "extra", 0)
    chosen, scaled = MLDNClassifier().fit(data.X, data.given).penalties_, Scaled.of(data)
    model = MLDNClassifier(**chosen).fit(data.X, data.given)
    scores = scaled.scores(scaled.mldn(penalties_of(model)).blocks.W)
    np.testing.assert_allclose(scores, model.denoised_scores(data.test_X), atol=1e-4)


@pytest.mark.benchmark_script
def test_the_commands_keep_their_results_and_fill_a_page(folder, monkeypatch):
    monkeypatch.setattr(paper, "EURLEX_SHAPE", (60, 400))
    monkeypatch.setattr(paper, "EURLEX_LABELS", 4)
    results, page = folder / "results.json", folder / "page.md"
    for command in (commands.run_accuracy, commands.ablation, commands.kernel):
        command(folder, results, sets="blobs", splits=1)
    commands.race(folder, results, sets="blobs")
    commands.scale(folder, results)
    commands.scale(folder, results, name="blobs", with_defaults=True)
    commands.sensitivity(folder, folder / "plot.png", name="blobs")
    first = json.loads(results.read_text())
    commands.run_accuracy(folder, results, sets="blobs", splits=2)
    assert json.loads(results.read_text()).items() > first.items()

    commands.tables(results, out=page)
    assert page.read_text().count("### ") == 8
    assert "| blobs | extra | 2 | - |" in page.read_text()
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "least"), [("scene", 0.83), ("mirflickr_5k", 0.76)])
def test_accuracy_on_public_data_holds(shared, name, least):
    data = split(shared / f"data/features/{name}.npz", "extra", 0)
    scores = MLDNClassifier().fit(data.X, data.given).decision_function(data.test_X)
    assert measured(data, scores)["average_precision"] >= least
