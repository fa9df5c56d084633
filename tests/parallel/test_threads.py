"""`n_jobs` and `--jobs` bound the threads. The tests count threads, and never time them."""

import json
import os
import subprocess
import sys
import threading

import pytest
import sklearn.cluster  # noqa: F401 (It loads BLAS and OpenMP.)
from joblib import cpu_count
from threadpoolctl import threadpool_info, threadpool_limits

from tagmend import InputError, parallel
from tagmend.cli import main
from tagmend.encoders.embedding import Embedding
from tests.encoders.tiny_model import make_tiny_model
from tests.parallel.work import Letters
from tests.samples import EXAMPLES

# Runs a command, and prints what its process then holds.
CENSUS = """
import json, sys, threading
from tagmend.cli import main

started, start = [], threading.Thread.start
threading.Thread.start = lambda thread: started.append(thread.name) or start(thread)
assert main(sys.argv[1:]) == 0
import polars, threadpoolctl
native = {library["num_threads"] for library in threadpoolctl.threadpool_info()}
heavy = {"dask", "distributed", "torch"} & sys.modules.keys()
print(json.dumps([started, polars.thread_pool_size(), sorted(native), sorted(heavy)]))
"""


def native_threads(kind):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == kind}


def test_counts():
    counts = [parallel.thread_count(n_jobs) for n_jobs in (3, None, -1, -2, -10_000)]
    assert counts == [3, cpu_count(), cpu_count(), max(1, cpu_count() - 1), 1]
    for bad in (0, 1.5, "2"):
        with pytest.raises(InputError, match="number of jobs"):
            parallel.thread_count(bad)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_so_many_threads_work_and_each_alone(n_jobs):
    together = threading.Barrier(n_jobs, timeout=60)

    def work(item):
        together.wait()
        return threading.get_ident(), native_threads("blas") | native_threads("openmp")

    with threadpool_limits(4):
        with parallel.threads(n_jobs):
            idents, native = zip(*parallel.each(work, range(6)), strict=True)
        assert native_threads("blas") == native_threads("openmp") == {4}
    assert len(set(idents)) == n_jobs
    assert (threading.get_ident() in idents) == (n_jobs == 1)
    assert set().union(*native) == {1}


def test_a_users_encoder_gets_the_threads_for_openmp():
    seen, encoder = [], Letters()
    encoder.encode = lambda texts: seen.append(native_threads("openmp")) or [[1.0]]
    with parallel.threads(3):
        Embedding.of(encoder).transform(["a"])
        assert native_threads("openmp") == {1}
    assert seen == [{3}]


def test_one_job_means_one_thread_in_every_pool(tmp_path):
    make_tiny_model(tmp_path / "encoder")
    line = ["audit", EXAMPLES / "tickets.csv", "--out", tmp_path / "audit", "--jobs", "1"]
    generous = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "4")
    done = subprocess.run(
        [sys.executable, "-c", CENSUS, *line, "--encoder", tmp_path / "encoder"],
        env=os.environ | generous,
        capture_output=True,
        text=True,
        check=True,
    )
    assert json.loads(done.stdout.splitlines()[-1]) == [[], 1, [1], []]


def test_a_command_leaves_the_environment_as_it_was(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    monkeypatch.delenv("POLARS_MAX_THREADS", raising=False)
    before = dict(os.environ)
    assert main(["evaluate", "no model", "no data", "--jobs", "1"]) == 2
    assert dict(os.environ) == before
