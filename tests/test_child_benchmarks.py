import sys

import pytest

from benchmarks import reading, startup
from benchmarks.child import usage_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no resource module")


@pytest.mark.benchmark_script
def test_memory_is_that_of_the_code_and_not_of_the_setup():
    used = usage_of("b = b'b' * 30_000_000", "a = b'a' * 50_000_000")
    assert 25 < used.added_megabytes < 40 < 80 < used.peak_megabytes


@pytest.mark.benchmark_script
def test_each_benchmark_fills_its_own_section(tmp_path):
    page = tmp_path / "page.md"
    reading.main(rows=(30,), formats="csv", out=page)
    startup.main(repeats=1, out=page)
    rows = [line.split(" | ")[0] for line in page.read_text().splitlines() if " | " in line]
    assert {"| CSV", "| `tagmend --help`"} <= set(rows)
