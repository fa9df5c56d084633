"""Workers read and score their own partitions of large data."""

import pytest

from tagmend import InputError, parallel
from tagmend.cli import main
from tagmend.sources.pieces.large_data import LargeData
from tests.encoders.tiny_model import make_tiny_model
from tests.large.test_sampled_audit import audit, audited, folder  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::tagmend.TagmendWarning")


@pytest.mark.parametrize(("name", "n_killed"), [("a.parquet", 0), ("shards", 1)])
def test_the_result_is_the_local_one(folder, audit, loopback, midway, name, n_killed):  # noqa: F811
    def event():
        for worker in sorted(loopback.workers)[:n_killed]:
            loopback.kill(worker)

    with parallel.connected(loopback.address), midway("Scoring all rows", event):
        there = audited(folder / name)
    assert len(loopback.workers) == 2 - n_killed
    assert there.suggestions().equals(audit.suggestions())


def test_the_command_with_an_encoder(folder, loopback, tmp_path):  # noqa: F811
    make_tiny_model(tmp_path / "encoder")
    line = f"audit {folder}/shards --sample-rows 300 --encoder {tmp_path}/encoder --json --out"
    assert main([*line.split(), str(tmp_path / "here")]) == 0
    assert main([*line.split(), str(tmp_path / "there"), "--cluster", loopback.address]) == 0
    here, there = (tmp_path / side / "suggestions.csv" for side in ("here", "there"))
    assert there.read_bytes() == here.read_bytes()


def test_a_file_that_a_worker_does_not_have(loopback, write):
    data = LargeData.open(path := write("a.csv", "text,tags\none,a\ntwo,b\n"))
    path.unlink()
    with parallel.connected(loopback.address), pytest.raises(InputError, match="every worker"):
        list(data.files.scan(slice, None, "Reading"))
