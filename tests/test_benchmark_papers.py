from importlib import import_module

import cyclopts
import numpy as np
import pytest

from benchmarks import papers
from tests.samples import blobs


@pytest.mark.parametrize("full", [False, True])
def test_every_step_is_a_command_that_exists(tmp_path, full):
    steps = [
        *papers.led_steps(tmp_path, tmp_path, full),
        *papers.mldn_steps(tmp_path, tmp_path, full),
    ]
    assert len(dict(steps)) == len(steps)
    for _, (name, *arguments) in steps:
        module = import_module(name)
        module = import_module(f"{name}.__main__") if hasattr(module, "__path__") else module
        app = getattr(module, "app", None) or cyclopts.App(default_command=module.compare)
        _, bound, _ = app.parse_args(arguments, exit_on_error=False)
        assert bound.args[0] == tmp_path


@pytest.mark.benchmark_script
def test_a_missing_set_is_named_and_the_other_steps_are_made(tmp_path, capfd):
    X, given, true = blobs(50)
    np.savez(tmp_path / "rcv1_subset1.npz", X=X, Y=given, Y_true=true, is_test=np.arange(50) >= 40)
    assert papers.make_all(tmp_path, out=tmp_path / "out", only="led-table-1") == 1
    said = capfd.readouterr().err
    assert "aapd: found no file" in said
    assert "failed, for the reasons above: led-table-1-aapd." in said
    (made,) = (tmp_path / "out/small").iterdir()
    assert "| rcv1_subset1 | 40 | 10 | 4 |" in made.read_text()


def test_an_unknown_step_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="no step 'lde'"):
        papers.make_all(tmp_path, out=tmp_path, only="mldn,lde")
