import json
import shlex
import shutil
from types import SimpleNamespace

import pytest

from tagmend.cli import main
from tests.samples import EXAMPLES


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds the example."""
    monkeypatch.chdir(tmp_path)
    for name in ("tickets.csv", "tickets_test.csv"):
        shutil.copy(EXAMPLES / name, name)

    def run(line, status=0):
        code = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert code == status, err
        result = json.loads(out) if "--json" in line and not status else None
        return SimpleNamespace(out=out, err=err, json=result)

    return run
