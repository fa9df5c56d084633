"""One exchange with an OpenAI-compatible server: where it goes, its options and its failures."""

import ipaddress
import json
import os
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from tagmend.errors import InputError, MissingExtraError
from tagmend.wording import shortened

try:
    import httpx2
except ImportError:
    raise MissingExtraError("Language models", "llm") from None

KEY_VARIABLE = "OPENAI_API_KEY"
_SHORTEST_KEY = 7  # A shorter one, such as "ollama", is a placeholder, and may occur in any text.
_TIMEOUT = httpx2.Timeout(900, connect=10)  # A local server answers one request after another.

# Seconds before each further try. Together they outlast a limit per minute, or a model's loading.
_WAITS_WHILE_BUSY = (1, 2, 4, 8, 15, 30, 30, 30)
_LONGEST_WAIT = 120
_BUSY = (408, 429, 502, 503, 529)
_ABOUT_ONE_PROMPT = (400, 413, 422, 500, 504)  # Such as a text that a filter stops.
_REMEDIES = {
    401: f"Check the key in the environment variable {KEY_VARIABLE}.",
    403: f"Check the key in the environment variable {KEY_VARIABLE}.",
    404: "Check the model's name, and the address, which usually ends in /v1.",
    429: "Wait a while, or check your quota.",
}

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too (long|large)|too many tokens|max_model_len|"
    r"exceed\w* .{0,40}(context|tokens)",
    re.I,
)
# Ollama cuts a long prompt without a word. It only counts far fewer tokens than any text has.
_MOST_CHARACTERS_PER_TOKEN = 6.5
_FEWEST_TOKENS_AFTER_A_CUT = 1_000

_CAPS = ("max_tokens", "max_completion_tokens")
_NAMES_IN_REFUSALS = {
    "max_tokens": re.compile(r"max_completion_tokens"),
    "temperature": re.compile(r"temperature"),
    "response_format": re.compile(r"response_format|json_schema|grammar"),
}
_ROOM_TO_THINK = 16_000


class UnusableError(Exception):
    """One prompt got no usable reply, though others may. The message is a clause."""


class TooLongError(UnusableError):
    """The prompt doesn't fit into the model's context."""


class CutOffError(UnusableError):
    """The reply ended at the limit on its length."""


class Server:
    """Several threads may use it at once.

    `options` are the user's own fields for every request. They replace tagmend's, and are never
    dropped. `announce` is told when the requests change to suit the server.
    """

    def __init__(
        self, model: str, url: str, options: Mapping[str, Any], announce: Callable[[str], None]
    ) -> None:
        self.model = model
        self.url = url.strip().rstrip("/")
        self.host = _host_of(self.url)
        self.options = dict(options)
        self.stopped = threading.Event()  # It ends the waits between tries.
        self._announce = announce
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} has characters that no key has. Set it again.")
        self._proxy = _proxy_for(self.url)
        self._certificates = httpx2.create_ssl_context()  # It honours a company's SSL_CERT_FILE.
        self._changes: set[str] = set()  # The refused options, and "thinking".
        self._has_taken_all_options = False
        self._lock = threading.Lock()

    @property
    def destination(self) -> str:
        """For the notice of what is sent."""
        words = f"{self.model} at {self.host}"
        if self._proxy:
            proxy = urlsplit(self._proxy).netloc.rpartition("@")[2]
            words += f", encrypted through the proxy {proxy}"
        if self._key:
            words += f", with the key in {KEY_VARIABLE}"
        return words

    def complete(
        self, messages: list[dict[str, str]], max_tokens: int, schema: dict[str, Any] | None = None
    ) -> str:
        """The model's whole reply. An `InputError` means that no other prompt would get one."""
        response, request = self._accepted(messages, max_tokens, schema)
        try:
            body = response.json()
            choice = body["choices"][0]
            message = choice["message"]
            content = _text_of(message.get("content") or message.get("refusal") or "")
            n_tokens = int((body.get("usage") or {}).get("prompt_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UnusableError(f"the server sent {self.quoted(response.text)}") from None

        length = sum(len(part["content"]) for part in messages)
        if _FEWEST_TOKENS_AFTER_A_CUT <= n_tokens < length / _MOST_CHARACTERS_PER_TOKEN:
            raise TooLongError(f"the server cut the prompt down to {n_tokens:,} tokens")
        if choice.get("finish_reason") not in ("length", "model_length"):
            return self.without_key(content)

        was_thinking = not content.strip() or ("<think>" in content and "</think>" not in content)
        has_own_cap = any(name in self.options for name in _CAPS)
        cap = request.get("max_tokens") or request.get("max_completion_tokens") or 0
        if was_thinking and not has_own_cap and cap < _ROOM_TO_THINK and self._may_think_longer():
            return self.complete(messages, max_tokens, schema)
        if was_thinking:
            raise CutOffError(
                "it was cut off while it was still thinking (--llm-option reasoning_effort=none "
                "or max_tokens=32000 may help)"
            )
        raise CutOffError("its reply was cut off at the limit on its length")

    def quoted(self, said: object) -> str:
        return repr(shortened(self.without_key(str(said)), 200))

    def without_key(self, text: str) -> str:
        """Some servers repeat the key in their messages."""
        return text.replace(self._key, "[the key]") if len(self._key) >= _SHORTEST_KEY else text

    def _accepted(
        self, messages: list[dict[str, str]], max_tokens: int, schema: dict[str, Any] | None
    ) -> tuple[httpx2.Response, dict[str, Any]]:
        """The response to the fullest request that the server takes, and that request.

        An option is given up for the whole run only if a refusal names it.
        """
        request = self._request(messages, max_tokens, schema)
        response = self._post(request)
        if response.is_success:
            self._has_taken_all_options = True
            return response, request

        said = _message_in(response)
        refusal = f"the server refused with status {response.status_code}: {self.quoted(said)}"
        if response.status_code == 413 or _TOO_LONG.search(said):
            if "thinking" in self._changes:
                self._changes.add("short context")  # It has no room for the longer thinking.
            raise TooLongError(refusal)
        for name, pattern in _NAMES_IN_REFUSALS.items():
            is_ours = name in request and name not in self.options
            if is_ours and pattern.search(said) and not self._has_taken(name):
                instead = "max_completion_tokens in its place" if name in _CAPS else "none"
                self._change(name, f"{self.host} refuses {name}, so it gets {instead}.")
                return self._accepted(messages, max_tokens, schema)
        if self._has_taken_all_options:
            raise UnusableError(refusal)

        # It hasn't said what it dislikes, so this one request is tried plainly, but still capped.
        optional = {"temperature", "response_format"} - self.options.keys()
        plain = {name: value for name, value in request.items() if name not in optional}
        if plain == request or not (response := self._post(plain)).is_success:
            raise UnusableError(refusal)
        notice = f"{self.host} took a request only without a temperature and a JSON schema."
        self._change("unnamed", notice)
        return response, plain

    def _request(
        self, messages: list[dict[str, str]], max_tokens: int, schema: dict[str, Any] | None
    ) -> dict[str, Any]:
        request: dict[str, Any] = {"model": self.model, "messages": messages}
        if "thinking" in self._changes and "short context" not in self._changes:
            max_tokens = max(max_tokens, _ROOM_TO_THINK)
        if not any(name in self.options for name in _CAPS):
            is_renamed = "max_tokens" in self._changes
            request["max_completion_tokens" if is_renamed else "max_tokens"] = max_tokens
        # A model that thinks may go round in circles at the temperature 0.
        if not self._changes & {"temperature", "thinking"}:
            request["temperature"] = 0
        if schema is not None and "response_format" not in self._changes:
            named = {"name": "reply", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        request |= self.options
        return {name: value for name, value in request.items() if value is not None}

    def _has_taken(self, name: str) -> bool:
        """Whether an option is known to work, so that a refusal must be about its prompt."""
        return self._has_taken_all_options and name not in self._changes

    def _may_think_longer(self) -> bool:
        if "short context" in self._changes:
            return False
        notice = f"{self.model} thinks at length, so a reply may take {_ROOM_TO_THINK:,} tokens."
        self._change("thinking", notice)
        return True

    def _change(self, name: str, notice: str) -> None:
        with self._lock:
            if name not in self._changes:
                self._changes.add(name)
                self._announce(notice)

    def _post(self, request: dict[str, Any]) -> httpx2.Response:
        """A success, or a refusal that may be about this request alone."""
        waits = iter(_WAITS_WHILE_BUSY)
        while (response := self._post_once(request)).status_code in _BUSY:
            wait = next(waits, None)
            if wait is None or "insufficient_quota" in response.text:
                break
            if self.stopped.wait(_wait_asked_for(response, wait)):
                break
        status = response.status_code
        if response.is_success or status in _ABOUT_ONE_PROMPT:
            return response
        remedy = "Check the address." if status < 500 else "Check the server, or try later."
        raise InputError(
            f"{self.host} answered with status {status}: {self.quoted(_message_in(response))}. "
            f"{_REMEDIES.get(status, remedy)}"
        )

    def _post_once(self, request: dict[str, Any]) -> httpx2.Response:
        """The rows go to the host that was announced, and to no other.

        So no redirect is followed, and no proxy, password or header comes from the environment.
        """
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        try:
            return httpx2.post(
                f"{self.url}/chat/completions",
                content=json.dumps(request),
                headers={"Content-Type": "application/json", **headers},
                proxy=self._proxy,
                verify=self._certificates,
                timeout=_TIMEOUT,
                follow_redirects=False,
                trust_env=False,
            )
        except (httpx2.ReadTimeout, httpx2.ReadError, httpx2.RemoteProtocolError) as error:
            raise UnusableError(f"no reply came back: {self.quoted(error)}") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise InputError(
                f"{self.host} doesn't answer: {self.quoted(error)}. Check that the server is "
                "running, and that --llm-url is its address."
            ) from None


def _text_of(content: Any) -> str:
    """Some servers give a list of parts, with the thinking in parts of its own."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return str(content)


def _message_in(response: httpx2.Response) -> str:
    try:
        body = response.json()
        error = body.get("error", body)
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, AttributeError):
        return response.text


def _wait_asked_for(response: httpx2.Response, otherwise: float) -> float:
    for header, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        value = response.headers.get(header, "")
        if value.isdecimal():
            return min(int(value) * seconds, _LONGEST_WAIT)
    return otherwise


def _proxy_for(url: str) -> str | None:
    """HTTPS_PROXY, for a host beyond the local network. It only passes encrypted bytes on."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    proxies = getproxies()
    proxy = proxies.get("https") or proxies.get("all")
    if not proxy or parts.scheme != "https" or _is_local(host) or proxy_bypass(parts.netloc):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if not proxy.startswith(("http://", "https://")):
        raise InputError(
            f"{host} can't be reached through a SOCKS proxy. Set HTTPS_PROXY to an HTTP proxy, or "
            "name the host in NO_PROXY."
        )
    return proxy


def _is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))


def _host_of(url: str) -> str:
    """The messages don't repeat the address, which may hold a secret."""
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or not url.isprintable() or " " in url:
        raise InputError("--llm-url must be an address such as http://localhost:11434/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "--llm-url can't have a password, or a part after ? or #. Put a key into the "
            f"environment variable {KEY_VARIABLE}."
        )
    return parts.netloc
