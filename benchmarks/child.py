"""Tools for timing: a process of its own (Linux or macOS), an empty cache, the machine's name."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

_PROBE = """
import resource, sys, time
def peak():
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux hands ru_maxrss down from the parent process.
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
{setup}
before, start = peak(), time.process_time()
{code}
print("\\n", [time.process_time() - start, peak() / 1e6, (peak() - before) / 1e6])
"""


class Usage(NamedTuple):
    seconds: float  # By the clock, from the start of the process to its end.
    cpu_seconds: float  # Without the setup.
    peak_megabytes: float
    added_megabytes: float  # To the peak of the setup.


def usage_of(code: str, setup: str = "") -> Usage:
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", _PROBE.format(setup=setup, code=code)])
    return Usage(time.perf_counter() - start, *json.loads(output.splitlines()[-1]))


def usage_of_command(*words: object) -> Usage:
    return usage_of(f"from tagmend.cli import main; assert not main({list(map(str, words))})")


@contextmanager
def empty_cache() -> Iterator[None]:
    """So that a time includes the embedding and the fit, whatever ran before."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, TAGMEND_CACHE=folder):
        yield


def machine() -> str:
    return f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
