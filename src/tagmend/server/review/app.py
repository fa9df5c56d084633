"""The live review's routes: one page, an address for each operation, pictures, and the copy."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from http import HTTPStatus
from itertools import compress
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from tagmend import parallel
from tagmend.auditing.reviewing.review import Review
from tagmend.data.dataset import defined_labels
from tagmend.data.pictures import quiet_pillow
from tagmend.errors import InputError, TagmendError
from tagmend.report.rendering import live_page_html
from tagmend.report.thumbnails import thumbnail
from tagmend.server.review.actions import StaleError
from tagmend.server.review.api import ReviewApi
from tagmend.server.review.mended_copy import MendedCopy
from tagmend.server.review.messages import Message
from tagmend.server.safety import Listener
from tagmend.sources.source import pictures_of

_MAX_REQUEST_BYTES = 16_000_000  # Enough to accept some 200,000 suggestions at once.
_SECONDS_BEFORE_AN_EXPORT = 0.1  # The next card goes first.
_EDGES = {"small": 240, "large": 1024}
_THUMBNAILS_KEPT = 200


class ReviewApp:
    def __init__(
        self, review: Review, copy: MendedCopy, file_name: str, show: Sequence[str] | None = None
    ) -> None:
        self._api = ReviewApi(review, copy, show)
        self.tags = self._api.tags
        self._lock = threading.Lock()
        self._data = self._api.session.scope.whole
        self._pictures = pictures_of(self._data)
        self._picture_lock = threading.Lock()
        self._thumbnail = lru_cache(_THUMBNAILS_KEPT)(thumbnail)
        state = self._api.session.standing().start
        unpredictable = [*compress(state.scope.audited().label_names, state.scores.unpredictable)]
        definitions = defined_labels(self._data)
        self._page = live_page_html(file_name, self._data.label_names, definitions, unpredictable)
        # An answer is safe once it is in the journal, so nobody waits for decisions.csv.
        self._exporter = ThreadPoolExecutor(1)
        self._is_export_due = False

    def between_requests(self, work: Callable[[], None]) -> None:
        """Lets another thread change the session. No card moves until its reader acts."""
        with self._lock:
            work()

    @property
    def note(self) -> str | None:
        """News of such a thread, which the page shows below the card."""
        return self._api.note

    @note.setter
    def note(self, text: str | None) -> None:
        self._api.note = text

    def serve(self, listener: Listener) -> None:
        routes = [
            Route("/", lambda _: HTMLResponse(self._page)),
            Route("/pictures/{row:int}/{size}", self._picture),
            Route("/api/mended", self._mended, methods=["POST"]),
            Route("/api/{operation}", self._operate, methods=["POST"]),
        ]
        try:
            listener.serve(Starlette(routes=routes), max_bytes=_MAX_REQUEST_BYTES)
        finally:
            self._exporter.shutdown()

    def _picture(self, request: Request) -> Response:
        """A request names a row, never a path, and gets pixels, never the file itself."""
        row = request.path_params["row"]
        edge = _EDGES.get(request.path_params["size"])
        if edge and row < len(self._pictures):
            with self._picture_lock, quiet_pillow():  # A large picture takes much memory.
                if jpeg := self._thumbnail(self._pictures[row], edge):
                    return Response(jpeg, media_type="image/jpeg")
        return PlainTextResponse("This row has no picture to show.", HTTPStatus.NOT_FOUND)

    def _mended(self, _: Request) -> Response:
        if not self._api.copy.path.is_file():
            return PlainTextResponse("Save the mended copy first.", HTTPStatus.NOT_FOUND)
        return FileResponse(self._api.copy.path, media_type="application/octet-stream")

    async def _operate(self, request: Request) -> Response:
        name = request.path_params["operation"]
        if name not in self._api.readings and name not in self._api.actions:
            return PlainTextResponse("There is no such operation.", HTTPStatus.NOT_FOUND)
        try:
            result, version = await run_in_threadpool(self._run, name, await request.body())
        except ClientDisconnect:
            return Response(status_code=HTTPStatus.BAD_REQUEST)
        except TagmendError as error:
            is_stale = isinstance(error, StaleError)
            status = HTTPStatus.CONFLICT if is_stale else HTTPStatus.BAD_REQUEST
            return PlainTextResponse(str(error).encode(errors="replace"), status)
        body = json.dumps(result, allow_nan=False)
        headers = {"Tagmend-Version": str(version)}
        return Response(body, headers=headers, media_type="application/json")

    def _run(self, name: str, body: bytes) -> tuple[Any, int]:
        """The reply, and the version of the review that it shows."""
        try:
            message = Message(json.loads(body), len(self._data))
        except (ValueError, RecursionError):
            raise InputError("The request isn't JSON.") from None
        with self._lock, parallel.threads(self._api.session.fit.estimator.n_jobs):
            result = self._api.run(name, message)
            if (name in self._api.actions or self._api.problem) and not self._is_export_due:
                self._is_export_due = True
                self._exporter.submit(self._export).add_done_callback(Future.result)  # Logs a bug.
            return result, self._api.session.version

    def _export(self) -> None:
        time.sleep(_SECONDS_BEFORE_AN_EXPORT)
        with self._lock:
            self._is_export_due = False
            standing = self._api.session.standing()
        try:
            self._api.session.export(standing)
            self._api.problem = None
        except TagmendError as error:
            self._api.problem = f"Your answers are saved, but {error}"
