import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.cli.conftest import run  # noqa: F401


@pytest.fixture
def server(monkeypatch):
    pytest.importorskip("httpx2")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    yield from mock_server()


@pytest.fixture
def proxy():
    yield from mock_server()


def mock_server():
    """A mock on the loopback address. `respond` returns a reply's text, or a status and a body."""
    mock = SimpleNamespace(
        requests=[], keys=set(), seen_headers=[], headers={"retry-after-ms": "1"}
    )
    mock.respond = lambda request: '{"changes": []}'

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            mock.requests.append(request)
            mock.keys.add(self.headers["Authorization"])
            mock.seen_headers.append(dict(self.headers))
            reply = mock.respond(request)
            if isinstance(reply, str):
                reply = 200, json.dumps({"choices": [{"message": {"content": reply}}]})
            self.send_response(reply[0])
            for name, value in (mock.headers | {"Content-Type": "application/json"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply[1].encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        mock.host = f"127.0.0.1:{http.server_port}"
        mock.url = f"http://{mock.host}/v1"
        mock.stop = lambda: (http.shutdown(), http.server_close())
        yield mock
        http.shutdown()
