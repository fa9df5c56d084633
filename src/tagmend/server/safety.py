"""What every server of tagmend does before it answers: the address, the token and the limits."""

import errno
import ipaddress
import secrets
import signal
import socket
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Self
from urllib.parse import unquote, urlsplit

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagmend.errors import InputError

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # The address holds the token.
    "X-Content-Type-Options": "nosniff",
}
_SECONDS_TO_STOP = 5
_DEFAULT_PORTS = {"http": 80, "https": 443}
# The review's page sends the token in this, since a proxy may need Authorization for its own login.
_TOKEN_HEADER = "tagmend-token"


@dataclass(frozen=True)
class PublicAddress:
    """Where a proxy offers the server. `path` ends in a slash."""

    origin: str  # Spelt as a browser sends it.
    name: str
    path: str

    @classmethod
    def parse(cls, url: str) -> Self:
        refusal = InputError(
            f"--public-url can't be {url!r}. Give the address that you would type into a browser, "
            "without a query, such as https://example.org/tagmend/."
        )
        try:
            parts = urlsplit(url)
            port = parts.port
            name = (parts.hostname or "").encode("idna").decode()
        except ValueError:
            raise refusal from None
        if parts.scheme not in _DEFAULT_PORTS or not name:
            raise refusal
        if parts.query or parts.fragment or parts.username:
            raise refusal
        origin = f"{parts.scheme}://{_in_a_url(name)}"
        if port not in (None, _DEFAULT_PORTS[parts.scheme]):
            origin += f":{port}"
        return cls(origin, name, parts.path.rstrip("/") + "/")

    def within(self, path: str) -> str:
        """A request's path as the server knows it. Some proxies strip their part, some don't."""
        own = unquote(self.path)
        return "/" + path.removeprefix(own) if path.startswith(own) else path


@dataclass(frozen=True)
class Listener:
    """A port that is taken at once, so that a busy one is reported before any long work."""

    host: str
    socket: socket.socket
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)
    public: PublicAddress | None = None

    @classmethod
    def open(
        cls, host: str, port: int, *, or_any_port: bool = False, public_url: str | None = None
    ) -> Self:
        public = None if public_url is None else PublicAddress.parse(public_url)
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listening = socket.create_server((host, port), family=family)
            # Or a reply's body would wait 40 ms for the client to acknowledge its headers.
            listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return cls(host, listening, public=public)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(
                    f"Can't listen on {host!r}, port {port}: {error.strerror}. Check that --host "
                    "is an address of this machine, and that you may use that --port."
                ) from None
            if or_any_port and public is None:  # A proxy knows only the one port.
                return cls.open(host, 0)
            raise InputError(
                f"Port {port} is in use, perhaps by another tagmend. Stop that program, or choose "
                "another --port."
            ) from None

    @property
    def is_local(self) -> bool:
        """Whether only this machine can connect."""
        return self._bound.is_loopback

    @property
    def url(self) -> str:
        """Where others reach the server, without the token."""
        if self.public:
            return self.public.origin + self.public.path
        return self._url_of(self._name)

    @property
    def own_url(self) -> str:
        """Where this machine reaches it, even if it can't look up its own name."""
        return self._url_of("localhost" if self._bound.is_unspecified else self.host)

    def accepts_host(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but can't own a number."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
            if name in {"localhost", self.host.lower(), self._name.lower()}:
                return True
            if self.public and name == self.public.name:
                return True
            return ipaddress.ip_address(name).is_loopback or not self.is_local
        except ValueError:
            return False

    def accepts_origin(self, origin: str, host: str) -> bool:
        """Whether a request comes from the server's own page."""
        if self.public and origin == self.public.origin:
            return True
        return origin in (f"http://{host}", f"https://{host}")

    def serve(self, app: ASGIApp, *, max_bytes: int) -> None:
        """Answers requests until the process is stopped, and then raises KeyboardInterrupt."""
        config = uvicorn.Config(
            Guard(app, self, max_bytes),
            access_log=False,  # It would print the token.
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_STOP,
        )
        # Being told to stop is then like Ctrl-C, after which the caller can finish its writing.
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            uvicorn.Server(config).run([self.socket])
        finally:
            signal.signal(signal.SIGTERM, earlier)

    @property
    def _bound(self) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        return ipaddress.ip_address(self.socket.getsockname()[0])

    @property
    def _name(self) -> str:
        return socket.gethostname() if self._bound.is_unspecified else self.host

    def _url_of(self, host: str) -> str:
        return f"http://{_in_a_url(host)}:{self.socket.getsockname()[1]}/"


@dataclass(frozen=True)
class Guard:
    """Lets a request through only with the token, from the server's own page, and if it is small.

    The token comes as `?token=...`, or in the header `Authorization: Bearer` or `Tagmend-Token`.
    """

    app: ASGIApp
    listener: Listener
    max_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = HTTPConnection(scope)
        refusal = self._refusal(request)
        app = PlainTextResponse(*refusal) if refusal else self.app
        if self.listener.public:
            scope = {**scope, "path": self.listener.public.within(scope["path"])}
        # A load balancer's probe has no token. It learns that the server is up, and nothing else.
        is_probe = scope["path"] == "/health" and scope["method"] in ("GET", "HEAD")
        is_probe &= self.listener.accepts_host(request.headers.get("host", ""))
        if is_probe and not self._has_token(request):
            app = JSONResponse({"status": "ok"})
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> tuple[str, HTTPStatus] | None:
        headers = request.headers
        host = headers.get("host", "")
        behind_a_proxy = "Behind a proxy, give tagmend the proxy's address as --public-url."
        if not self.listener.accepts_host(host):
            return (
                "This server isn't known by that name. Use the address that tagmend printed. "
                + behind_a_proxy,
                HTTPStatus.FORBIDDEN,
            )
        if "origin" in headers and not self.listener.accepts_origin(headers["origin"], host):
            return f"Requests from other sites are refused. {behind_a_proxy}", HTTPStatus.FORBIDDEN
        if not self._has_token(request):
            if _TOKEN_HEADER in headers or "text/html" in headers.get("accept", ""):
                return (
                    "This address is incomplete, or from an earlier run. Open the whole address "
                    "that tagmend printed when it was last started.",
                    HTTPStatus.FORBIDDEN,
                )
            return (
                "This request lacks the token, or has that of an earlier run. Use the whole "
                "address that tagmend printed when it was last started, or send the header "
                "'Authorization: Bearer TOKEN'.",
                HTTPStatus.FORBIDDEN,
            )
        # The server reads no more than the stated length, so that is all there is to check.
        if "transfer-encoding" in headers:
            return "A request must state its Content-Length.", HTTPStatus.LENGTH_REQUIRED
        if int(headers.get("content-length", 0)) > self.max_bytes:
            limit = f"A request may have at most {self.max_bytes:,} bytes. Send less at a time."
            return limit, HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        return None

    def _has_token(self, request: HTTPConnection) -> bool:
        """Any of its places will do, since a proxy may put its own login into the others."""
        offered = [request.query_params.get("token", ""), request.headers.get(_TOKEN_HEADER, "")]
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            offered.append(credentials.strip())
        token = self.listener.token.encode()
        return any(secrets.compare_digest(one.encode(), token) for one in offered)


def _in_a_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
