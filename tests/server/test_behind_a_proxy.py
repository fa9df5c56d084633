"""The servers at a public address: what the guard lets through, and a real nginx on loopback."""

import base64
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest

from tagmend.errors import InputError
from tagmend.server.safety import PublicAddress
from tests.browsing import click, press

# Chromium and this test take every name under .localhost for 127.0.0.1, and tagmend doesn't.
NAME = "tags.localhost"
LOGIN = {"username": "someone", "password": "secret"}
CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port};
    auth_basic "tags";
    auth_basic_user_file logins;
    location /user/me/ {{ {passing} }}
  }}
}}
"""
STRIPS_THE_PATH = "proxy_pass http://127.0.0.1:{}/;"
KEEPS_PATH_AND_HOST = "proxy_pass http://127.0.0.1:{}; proxy_set_header Host $http_host;"


class Nginx:
    def __init__(self, program, folder):
        self._command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        self._folder = folder
        self.process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://{NAME}:{self.port}/user/me/"

    def start(self, passing):
        (self._folder / "logins").write_text("{username}:{{PLAIN}}{password}\n".format(**LOGIN))
        configuration = CONFIGURATION.format(port=self.port, passing=passing)
        (self._folder / "nginx.conf").write_text(configuration)
        self.process = subprocess.Popen(self._command)
        while not (self._folder / "nginx.pid").exists():  # It is written once the port is open.
            assert self.process.poll() is None
            time.sleep(0.02)

    def send(self, path, body=None):
        login = base64.b64encode(":".join(LOGIN.values()).encode()).decode()
        headers = {"Host": f"{NAME}:{self.port}", "Authorization": f"Basic {login}"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST" if body else "GET", f"/user/me/{path}", body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()


@pytest.fixture
def nginx(tmp_path):
    program = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        pytest.skip("nginx isn't installed")
    proxy = Nginx(program, tmp_path)
    yield proxy
    if proxy.process:
        proxy.process.terminate()
        proxy.process.wait()


@pytest.mark.slow
@pytest.mark.parametrize("passing", [STRIPS_THE_PATH, KEEPS_PATH_AND_HOST])
def test_a_review_through_nginx(passing, nginx, tickets, tickets_audit, host, open_page):
    server = host(tickets_audit, tickets, public_url=nginx.url)
    nginx.start(passing.format(server.port))
    page = open_page(f"{nginx.url}?token={server.token}", http_credentials=LOGIN)
    page.fill("#name-input", "first")
    page.keyboard.press("Enter")
    press(page, "a")
    click(page, "Finish", "link")
    click(page, "Save the mended copy")
    assert server.session.version == 1
    assert server.copy.exists()
    assert nginx.send("")[0] == 403  # The proxy's login doesn't stand in for the token.

    server.stop()
    click(page, "Review", "link")
    assert "The server doesn't answer." in page.inner_text("#problem")


@pytest.mark.slow
def test_a_model_through_nginx(nginx, tickets_audit, tmp_path):
    tickets_audit.model.save(tmp_path / "model")
    command = ["serve", tmp_path / "model", "--port", "0", "--public-url", nginx.url]
    with subprocess.Popen(
        [sys.executable, "-m", "tagmend", *command], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            _, address, target = (process.stdout.readline().strip() for _ in range(3))
            query = address.removeprefix(nginx.url)
            nginx.start(KEEPS_PATH_AND_HOST.format(re.search(r":(\d+)/", target)[1]))
            status, reply = nginx.send(f"predict{query}", '{"text": "I was charged twice"}')
            described = json.loads(nginx.send(f"openapi.json{query}")[1])
        finally:
            process.terminate()
    assert status == 200, reply
    assert "billing" in reply
    assert described["servers"] == [{"url": nginx.url.rstrip("/")}]


def test_only_the_named_address_is_let_in(tickets, tickets_audit, host):
    plain = host(tickets_audit, tickets)
    public = host(tickets_audit, tickets, public_url="https://Hub.example:443/user/me")

    def statuses(**headers):
        body = json.dumps({"reviewer": "first"})
        sent = (
            one.send("POST", f"/api/status?token={one.token}", body, **headers)
            for one in (plain, public)
        )
        return [status for status, _ in sent]

    assert statuses(Host="hub.example") == [403, 200]
    assert statuses(Origin="https://hub.example") == [403, 200]
    assert statuses(Authorization="Basic c29tZW9uZQ==") == [200, 200]
    assert statuses(Host="hub.example.other.example") == [403, 403]
    for origin in ("http://hub.example", "https://hub.example:8443", "https://other.example"):
        assert statuses(Origin=origin) == [403, 403]
    assert plain.send("GET", "/", Authorization=f"bearer {plain.token}")[0] == 200

    # A person with an old tab is told what a person can do.
    status, text = plain.send("POST", "/api/status", "{}", Tagmend_Token="of an earlier run")
    assert status == 403
    assert "earlier run" in text
    assert "Authorization" not in text


@pytest.mark.parametrize(
    "url", ["hub.example/x", "ftp://hub.example", "https://", "http://a:b", "http://a/?token=1"]
)
def test_what_is_no_public_address(url):
    with pytest.raises(InputError, match="--public-url can't be"):
        PublicAddress.parse(url)
