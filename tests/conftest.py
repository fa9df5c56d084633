import pytest
from hypothesis import settings

import tagmend
from tests.samples import EXAMPLES, SHARED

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
