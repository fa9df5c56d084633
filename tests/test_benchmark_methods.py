"""`python -m benchmarks.methods`."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge

from benchmarks.methods import papers, plots, runs
from benchmarks.methods.__main__ import compare
from benchmarks.methods.cases import Case, cases_in, noisy_tags
from benchmarks.methods.entrants import NAMES, entrant_named
from benchmarks.methods.tables import Results
from tagmend import InputError
from tests.samples import blobs

OWN = """
from sklearn.neighbors import KNeighborsClassifier

class Near(KNeighborsClassifier):
    candidates = [{"n_neighbors": 1}, {"n_neighbors": 15}]

class Broken:
    def fit(self, X, y):
        raise MemoryError("too big")
"""


def save_set(folder, seed=0):
    X, given, true = blobs(200, seed=seed)
    np.savez(folder / "blobs.npz", X=X, Y=given, Y_true=true, is_test=np.arange(200) % 5 == 0)


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    """Runs the command without plots, and returns how many runs it had to make."""
    monkeypatch.setattr("benchmarks.methods.__main__.draw", lambda *_: None)
    save_set(tmp_path)

    def run(*grids, **options):
        compare(
            tmp_path, *grids, out=tmp_path / "out", **{"methods": "ridge", "seeds": 1} | options
        )
        return capsys.readouterr().err.count(", seed ")

    return run


@pytest.mark.benchmark_script
def test_tables_plots_and_a_failure(tmp_path, write):
    save_set(tmp_path)
    own, page = write("own.py", OWN), write("page.md", "# Title\n")
    methods = f"leml,{own}:Near,{own}:Broken,sklearn.linear_model:Ridge"
    compare(tmp_path, "blobs@none,ldn:0.4", out=tmp_path, methods=methods, seeds=2, page=page)
    tables = (tmp_path / "tables.md").read_text()
    by_case = tables.split("### By case: micro-F1")[1].splitlines()[4:8]
    rows = {line.split(" | ")[0][2:]: line.replace("*", "").split(" | ")[1:] for line in by_case}
    for method in ("LEML", "Near", "Ridge"):
        clean, noisy = (float(cell.split(" ±")[0]) for cell in rows[method])
        assert clean > max(noisy, 90)
    assert rows["Broken"] == ["failed", "failed |"]
    assert "- Broken on blobs, ldn 0.4, seed 1: MemoryError: too big" in page.read_text()
    for name in ("methods-noise.png", "methods-time.png"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "images" / name).read_bytes()


@pytest.mark.benchmark_script
def test_only_what_is_new_is_run(run, tmp_path):
    assert run("blobs@given,extra:0.2") == 2
    tables = (tmp_path / "out/tables.md").read_text()
    assert run("blobs@given,extra:0.2") == 0
    assert (tmp_path / "out/tables.md").read_text() == tables
    assert run("blobs@extra:0.2,extra:0.3", seeds=2) == 3
    assert run("blobs", candidates=2) == 1
    save_set(tmp_path, seed=1)
    assert run("blobs") == 1


@pytest.mark.benchmark_script
def test_failed_runs_and_edited_estimators_are_run_again(run, write):
    own = write("own.py", OWN)
    assert [run("blobs", methods=f"{own}:Near,{own}:Broken") for _ in range(2)] == [2, 1]
    write("own.py", OWN.replace("15", "9"))
    assert run("blobs", methods=f"{own}:Near") == 1


def test_candidates_and_the_cutoff_are_chosen_on_held_out_rows():
    X, given, _ = blobs(300)
    by_heart = RandomForestClassifier(1, bootstrap=False, random_state=0)
    best = runs.tuned([by_heart, Ridge(), Ridge(1e9, fit_intercept=False)], X, given, 0)
    assert best.candidate == 1
    assert 0.2 < best.threshold < 0.7


def test_no_true_tag_reaches_a_method(run, monkeypatch):
    seen, tuned = [], runs.tuned
    monkeypatch.setattr(runs, "tuned", lambda m, X, y, s: seen.append(y) or tuned(m, X, y, s))
    run("blobs@given")
    np.testing.assert_array_equal(seen[0], blobs(200)[1][np.arange(200) % 5 != 0])


@pytest.mark.parametrize("name", NAMES)
def test_each_methods_candidates_differ_and_take_the_seed(name):
    settings = [model.get_params() for model in entrant_named(name, 3).models(7)]
    assert len(set(map(repr, settings))) == (1 if name in ("channel", "MLDN") else 3)
    assert all(setting.get("random_state", 7) == 7 for setting in settings)


@pytest.mark.parametrize(
    ("kind", "adds", "removes"),
    [("none", 0, 0), ("ldn", 1, 1), ("ccn", 1, 1), ("extra", 1, 0), ("missing", 0, 1)],
)
def test_noise_is_drawn_on_the_true_tags_that_were_assessed(kind, adds, removes):
    X, given, true = blobs()
    true = true.astype(float)
    true[:50, 0] = np.nan
    tags = noisy_tags(X, given, true, Case("blobs", kind, 0.3), 0)
    assert ((tags > true).any(), (tags < true).any()) == (adds, removes)
    np.testing.assert_array_equal(np.isnan(tags), np.isnan(true))


@pytest.mark.benchmark_script
def test_a_method_for_texts_is_not_run_on_numbers(run, tmp_path):
    assert run("blobs", methods="ridge,HTTN") == 1
    tables = (tmp_path / "out/tables.md").read_text()
    assert "| HTTN | needs texts |" in tables
    assert "failed" not in tables


@pytest.mark.benchmark_script
def test_the_plot_of_times_names_only_the_methods_that_it_shows():
    case = Case("blobs", "given", 0)
    ran = runs.Run("ridge", case, 0, {"micro_f1": 0.5, "seconds": 1.0})
    figure = plots._against_time(Results([ran, runs.Run("HTTN", case, 0, {})]))
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["ridge"]


@pytest.mark.benchmark_script
def test_a_papers_comparison_at_both_sizes(tmp_path, capsys, monkeypatch, write):
    X, given, true = blobs(1500)
    np.savez(tmp_path / "scene.npz", X=X, Y=given, Y_true=true, is_test=np.arange(1500) % 5 == 0)
    seen, tuned, page = set(), runs.tuned, write("page.md", "# Title\n")

    def with_ridge(models, X, tags, seed):
        seen.add((len(tags), len(models)))
        return tuned([Ridge()], X, tags, seed)

    monkeypatch.setattr(runs, "tuned", with_ridge)
    monkeypatch.setattr(runs.Runner, "_warm_up", lambda *_: None)
    for full, sizes in ((False, {(1000, 1), (1000, 2)}), (True, {(1200, 1), (1200, 3)})):
        seen.clear()
        papers.compare(tmp_path, "mldn", out=tmp_path / "out", full=full, seeds=1, page=page)
        assert seen == sizes
        assert ("corel5k is left out" in capsys.readouterr().err) == full
    for part in ("scene, extra 0.2", "scene, missing 0.2", "| PARTVLS |", "| MLMLFS |"):
        assert page.read_text().count(part) == 1
    with pytest.raises(InputError, match="none of this paper's sets"):
        papers.compare(tmp_path, "led", out=tmp_path / "out")


@pytest.mark.benchmark_script
def test_the_full_size_and_a_backbone_reach_only_their_methods():
    gce, ridge, lstm = (
        entrant_named(name, 1, full=True, backbone="bert") for name in ("GCE", "ridge", "LSFA")
    )
    assert (gce.models(0)[0].backbone, gce.reads_texts, ridge.reads_texts) == ("bert", True, False)
    assert lstm.models(0)[0].hidden_size > entrant_named("LSFA", 1).models(0)[0].hidden_size


def test_means_and_deviations_by_hand():
    case = Case("s", "ldn", 0.2)
    figures = [("a", 0, 0.1), ("a", 1, 0.3), ("b", 0, 0.25), ("b", 1, 0.25)]
    results = Results(runs.Run(m, case, seed, {"one_error": x}) for m, seed, x in figures)
    assert results.by_case([case], "one_error").splitlines()[2:] == [
        "| a | **20.0** ±14.1 |",
        "| b | 25.0 ±0.0 |",
    ]


@pytest.mark.parametrize("noise", ["ldn", "ldn:2", "ldn:x", "flip:0.2", "none:0.1"])
def test_unknown_noise_is_refused(noise):
    with pytest.raises(InputError, match="There is no noise"):
        cases_in(f"a@{noise}")


@pytest.mark.parametrize(
    ("name", "message"),
    [("svm", "no method"), ("json:Nothing", "has no"), ("absent.py:A", "can't be loaded")],
)
def test_unknown_methods_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        entrant_named(name, 3)
