import http.client
import json
import re
import subprocess
import sys
import threading
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import uvicorn

from tagmend.auditing.reviewing.review import session_of
from tagmend.server.review.app import ReviewApp
from tagmend.server.review.mended_copy import MendedCopy
from tagmend.server.safety import Guard, Listener
from tests.browsing import browser, open_page, settled  # noqa: F401


class Client:
    def __init__(self, address):
        self.address = address
        self.token = address.partition("token=")[2]
        self.port = urlsplit(address).port

    def send(self, method, path, body=None, **headers):
        """The status and the text of the response."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(
                method, path, body, {k.replace("_", "-"): v for k, v in headers.items()}
            )
            response = connection.getresponse()
            return response.status, response.read().decode()

    def post(self, operation, **values):
        body = json.dumps({"reviewer": "first", **values})
        return self.send("POST", f"/api/{operation}", body, Authorization=f"Bearer {self.token}")

    def ask(self, operation, **values):
        status, text = self.post(operation, **values)
        assert status == 200, text
        return json.loads(text)


class Server(Client):
    """`tagmend review` in a process of its own."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "tagmend", "review", *map(str, arguments)]
        self.process = subprocess.Popen(
            [*command, "--no-browser", "--port", "0"], stdout=subprocess.PIPE, text=True
        )
        self.printed = ""
        while not (found := re.search(r"(http://\S+token=\S+)\n", self.printed)):
            line = self.process.stdout.readline()
            assert line, self.printed
            self.printed += line
        super().__init__(found[1])

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def serve():
    servers = []

    def serve(*arguments):
        servers.append(Server(*arguments))
        return servers[-1]

    yield serve
    for server in servers:
        if server.process.returncode is None:
            server.kill()


class ServerInAThread(Client):
    """The live review of an audit that is at hand, which is much quicker to start."""

    def __init__(self, audit, data, folder, public_url=None, **fix_options):
        review = audit.review(folder)
        self.session = session_of(review)
        self.copy = folder / "data.mended.csv"
        app = ReviewApp(review, MendedCopy(data, self.copy, fix_options), "data.csv")
        self._listener = Listener.open("127.0.0.1", 0, public_url=public_url)
        self._server = uvicorn.Server(None)
        self._thread = threading.Thread(target=app.serve, args=[self])
        self._thread.start()
        super().__init__(f"{self._listener.own_url}?token={self._listener.token}")

    def serve(self, app, *, max_bytes):
        """As `Listener.serve`, whose signals work only in the main thread."""
        guarded = Guard(app, self._listener, max_bytes)
        self._server.config = uvicorn.Config(guarded, log_config=None, lifespan="off", ws="none")
        self._server.run([self._listener.socket])

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def host(tmp_path):
    servers = []

    def host(audit, data, **options):
        servers.append(ServerInAThread(audit, data, tmp_path / "review", **options))
        return servers[-1]

    yield host
    for server in servers:
        server.stop()


@pytest.fixture
def join(open_page):  # noqa: F811
    def join(server, name, **options):
        page = open_page(server.address, **options)
        page.get_by_label("What is your name?").last.fill(name)
        page.keyboard.press("Enter")
        return settled(page)

    return join
