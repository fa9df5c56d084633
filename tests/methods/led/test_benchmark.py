import json

import numpy as np
import pytest

from benchmarks.datasets import BenchmarkSet
from benchmarks.led import __main__ as commands
from benchmarks.led import runs
from benchmarks.led.bags import load_bags
from benchmarks.led.curves import trained
from tagmend import InputError
from tests.samples import EXAMPLES, blobs


@pytest.fixture
def folder(tmp_path):
    X, given, true = blobs(80)
    np.savez(tmp_path / "blobs.npz", X=X, Y=given, Y_true=true, is_test=np.arange(80) >= 64)
    return tmp_path


@pytest.mark.benchmark_script
def test_a_second_run_fits_nothing_and_prints_the_same(folder, capsys, monkeypatch):
    bench = runs.Bench(seeds=1, results=folder / "results.json")
    commands.departures(folder, sets="blobs", bench=bench)
    first = capsys.readouterr().out
    monkeypatch.setattr(runs, "VARIANTS", {})
    commands.departures(folder, sets="blobs", bench=bench)
    assert capsys.readouterr().out == first
    assert first.count("| blobs |") == 11


@pytest.mark.benchmark_script
def test_bce_and_led_each_get_a_line_with_one_figure_a_cell(folder, capsys):
    commands.given(folder, sets="blobs", bench=runs.Bench(seeds=1))
    header, _, *lines = capsys.readouterr().out.strip().splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines]
    methods = ("BCE", "LeD", "as published")
    assert [row[1:3] for row in rows] == [[t, m] for t in ("given", "true") for m in methods]
    assert {len(row) for row in rows} == {header.count(" | ") + 1}
    assert all(0 <= float(cell) <= 100 for row in rows for cell in row[3:])


@pytest.mark.benchmark_script
def test_a_rival_gets_the_same_backbone_settings_on_a_published_set(tmp_path, capsys):
    (tmp_path / "mine.csv").write_bytes((EXAMPLES / "tickets.csv").read_bytes())
    bench = runs.Bench(seeds=1, encoder="auto", warmup_epochs=1, epochs=1, rows=40)
    commands.rates(tmp_path, sets="mine", methods="GCE", bench=bench)
    assert capsys.readouterr().out.count(" | GCE | ") == 3
    assert runs._model("GCE", {"epochs": 1, "epsilon": 0.1}).epochs == 1
    with pytest.raises(InputError, match="no method 'GCF'"):
        commands.rates(tmp_path, sets="mine", methods="GCF", bench=bench)


@pytest.mark.benchmark_script
def test_statistics(folder, capsys):
    commands.statistics(folder, sets="blobs")
    assert (
        f"| blobs | 64 | 16 | 4 | {blobs(80)[2][:64].sum() / 64:.1f} |" in capsys.readouterr().out
    )


@pytest.mark.benchmark_script
def test_plots(folder):
    commands.plots(folder, out=folder / "images", name="blobs", label="2")
    assert len(list(folder.glob("images/led-*.png"))) == 6
    with pytest.raises(InputError, match="no label 'x'"):
        commands.plots(folder, out=folder / "images", name="blobs", label="x")


@pytest.mark.benchmark_script
def test_the_curves_show_noisy_cells_with_a_higher_loss():
    X, given, true = blobs(300, missing=0.2, wrong=0.05)
    data = BenchmarkSet(X[:200], given[:200], true[:200], X[200:], true[200:])
    curves = trained(data, data.given, {"encoder": "auto", "n_jobs": 1, "epochs": 2})
    assert curves.training.shape == curves.test.shape == (10,)
    assert curves.training[-1] < curves.training[0]
    for side in ("given", "absent"):
        assert curves.means[side, "noisy"][-1] > 2 * curves.means[side, "clean"][-1]
        assert curves.samples[side, "noisy"].shape == (10, 8)


def test_a_bag_has_the_sentences_and_tags_of_its_pair(tmp_path):
    rows = [("Al met Bo", "Al", "x"), ("Cy met Bo", "Cy", "x"), ("Bo saw Al", "Al", "y")]
    records = [
        {"text": text, "head": head, "tail": "Bo", "labels": [tag], "true_labels": ["y"]}
        for text, head, tag in rows
    ]
    for split in ("train", "test"):
        (tmp_path / f"{split}.jsonl").write_text("\n".join(map(json.dumps, records)))
    bags = load_bags(tmp_path)
    assert bags.X[0] == "<h>Al</h> met <t>Bo</t>\n<t>Bo</t> saw <h>Al</h>"
    assert (bags.given.tolist(), bags.true.tolist()) == ([[1, 1], [1, 0]], [[0, 1], [0, 1]])
