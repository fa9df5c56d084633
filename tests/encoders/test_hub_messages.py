"""Why a model can't be fetched, against a hub on loopback."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from tagmend import InputError
from tagmend.encoders.model_files import find_model


@pytest.mark.parametrize(
    ("code", "is_offline", "message"),
    [
        ("GatedRepo", False, r"from 127\.0\.0\.1, where it is gated\. Accept its terms"),
        ("RepoNotFound", False, r"from 127\.0\.0\.1, which shows no such model"),
        ("RepoNotFound", True, "while HF_HUB_OFFLINE is set"),
    ],
)
def test_the_message_names_the_cause_and_the_host(code, is_offline, message, tmp_path, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("X-Error-Code", code)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", is_offline)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(InputError, match=message):
            find_model("someone/model")
        server.shutdown()
