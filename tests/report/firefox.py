"""Drives a stock Firefox, which Playwright can't, through its built-in Marionette protocol."""

import json
import os
import socket
import subprocess
import time

# It picks a free port, and looks up no name, so it reaches none of its maker's services.
_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0}
_WHEN_SETTLED = """
const [id, done] = arguments;
const look = () =>
  document.body.ariaBusy === "false"
    ? done(document.getElementById(id).textContent)
    : setTimeout(look, 20);
look();
"""


class Firefox:
    def __init__(self, program, profile):
        profile.mkdir(exist_ok=True)
        lines = (f'user_pref("{name}", {json.dumps(v)});\n' for name, v in _PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        self._port_file = profile / "MarionetteActivePort"
        self._port_file.unlink(missing_ok=True)
        self._command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
        self._environment = os.environ | {"HOME": str(profile)}

    def __enter__(self):
        self._process = subprocess.Popen(self._command, env=self._environment)
        try:
            while not (self._port_file.exists() and (port := self._port_file.read_text())):
                assert self._process.poll() is None
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port))) as connection:
                self._stream = connection.makefile("rwb")
            self._receive()  # Its greeting.
            self._send("WebDriver:NewSession")
        except BaseException:
            self._process.kill()
            raise
        return self

    def __exit__(self, *_):
        try:
            self._send("Marionette:Quit")  # Only then is the storage sure to be on the disk.
            self._process.wait(60)
        finally:
            self._stream.close()
            self._process.kill()
            self._process.wait()

    def open(self, address):
        self._send("WebDriver:Navigate", url=address)

    def text(self, element_id):
        return self._send("WebDriver:ExecuteAsyncScript", script=_WHEN_SETTLED, args=[element_id])[
            "value"
        ]

    def press(self, key):
        strokes = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": strokes}
        self._send("WebDriver:PerformActions", actions=[keyboard])

    def _send(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))
