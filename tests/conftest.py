import pytest
from hypothesis import settings

import tagmend
from tests.samples import EXAMPLES, ROOT, SHARED

# These need torch or Dask, or start many processes. Other slow tests have the mark themselves.
SLOW_PATHS = (
    "baselines",
    "large",
    "methods/led",
    "neural",
    "parallel",
    "methods/mldn/test_classifier.py",
    "test_interface.py",
    "test_benchmarks.py",
    "cli/test_streaming.py",
    "cli/test_imports.py",
    "data/test_limits.py",
    "server/test_requests.py",
    "pictures",
    "test_devices.py",
    "test_docs.py",
)
SLOW_FIXTURES = {"browser", "shared"}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("TAGMEND_CACHE", str(folder))
    return folder


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def tickets():
    return tagmend.read(EXAMPLES / "tickets.csv")


@pytest.fixture(scope="session")
def tickets_audit(tickets):
    return tagmend.audit(tickets)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the folder of public data sets isn't beside the checkout")
    return SHARED


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")


def pytest_ignore_collect(collection_path, config):
    """Even importing these files is slow."""
    if config.getoption("--quick") and _is_slow(collection_path):
        return True
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if _is_slow(item.path) or SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    if config.getoption("--quick"):
        marks = {"slow", "benchmark_script"}
        items[:] = [item for item in items if not marks & {m.name for m in item.iter_markers()}]


def _is_slow(path):
    return any(path.is_relative_to(ROOT / "tests" / name) for name in SLOW_PATHS)
