"""The routes of `tagmend serve`."""

import json
import warnings
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any

from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from tagmend.errors import InputError, TagmendError, TagmendWarning
from tagmend.server.model.api import MAX_BYTES, Json, ModelApi, TooLargeError
from tagmend.server.model.batching import Batcher
from tagmend.server.model.openapi import description
from tagmend.server.safety import Listener
from tagmend.wording import listed


def serve_model(api: ModelApi, listener: Listener) -> None:
    """The model works in a thread that leaves /health free to answer."""
    worker = ThreadPoolExecutor(1)
    described = description(api)
    if listener.public:
        described["servers"] = [{"url": listener.url.rstrip("/")}]

    def posted_to(operation: Callable[[Any], Json]) -> Callable[[Request], Awaitable[Response]]:
        batcher = Batcher(operation, api.model.label_names_, worker)

        async def answer(request: Request) -> Response:
            if unknown := sorted(request.query_params.keys() - {"token"}):
                problem = f"The address has no use for {listed(unknown)}. Put options in the JSON."
                return PlainTextResponse(problem, HTTPStatus.BAD_REQUEST)
            try:
                body = await request.body()
            except ClientDisconnect:
                return Response(status_code=HTTPStatus.BAD_REQUEST)
            return await _reply(batcher, body)

        return answer

    routes = [
        Route("/", lambda _: _as_json(api.health())),
        Route("/health", lambda _: _as_json(api.health())),
        Route("/openapi.json", lambda _: _as_json(described)),
        Route("/predict", posted_to(api.predict), methods=["POST"]),
        Route("/check", posted_to(api.check), methods=["POST"]),
    ]
    try:
        # They would put what the clients send into the server's log.
        with warnings.catch_warnings(action="ignore", category=TagmendWarning):
            listener.serve(Starlette(routes=routes), max_bytes=MAX_BYTES)
    finally:
        worker.shutdown(cancel_futures=True)


async def _reply(batcher: Batcher, body: bytes) -> Response:
    try:
        try:
            request = json.loads(body)
        except (ValueError, RecursionError):
            raise InputError("The request isn't JSON.") from None
        return _as_json(await batcher.answer(request, len(body)))
    except TagmendError as error:
        is_large = isinstance(error, TooLargeError)
        status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE if is_large else HTTPStatus.BAD_REQUEST
        return PlainTextResponse(str(error).encode(errors="replace"), status)


def _as_json(content: Json) -> Response:
    return Response(json.dumps(content, allow_nan=False), media_type="application/json")
