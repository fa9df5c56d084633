"""Scores the requests that are waiting together, since a few rows cost little more than one.

Nothing waits for company: a request that finds the model idle is scored at once, alone.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from typing import Any, NamedTuple

from tagmend.server.model.api import MAX_BYTES, Json

_ROW_FIELDS = ("text", "features", "image", "tags")
_MOST_ROWS = 256  # Beyond this a batch is no cheaper a row, and its first request waits longer.


class _Waiting(NamedTuple):
    request: Any
    size: int  # In bytes.
    reply: asyncio.Future[Json]


class Batcher:
    """Answers the requests to one route, each as `operation` would answer it alone.

    Args:
        known_tags: the model's labels. A row with any other is scored alone, since the spellings
            of unknown tags are compared across rows, and one client must not see another's.
    """

    def __init__(
        self, operation: Callable[[Any], Json], known_tags: list[str], worker: Executor
    ) -> None:
        self._operation = operation
        self._known_tags = set(known_tags)
        self._worker = worker
        self._waiting: list[_Waiting] = []
        self._working: asyncio.Task[None] | None = None

    async def answer(self, request: Any, size: int) -> Json:
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(request, size, reply))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return await reply

    def replies(self, requests: list[Any]) -> list[Json | Exception]:
        batches: defaultdict[Hashable, list[int]] = defaultdict(list)
        for place, request in enumerate(requests):
            batches[self._options_of(request) or place].append(place)
        replies: dict[int, Json | Exception] = {}
        for places in batches.values():
            together = self._together([requests[place] for place in places])
            replies.update(zip(places, together, strict=True))
        return [replies[place] for place in range(len(requests))]

    async def _work(self) -> None:
        while self._waiting:
            taken = self._take()
            requests = [one.request for one in taken]
            replies = await asyncio.wrap_future(self._worker.submit(self.replies, requests))
            for one, reply in zip(taken, replies, strict=True):
                if one.reply.cancelled():
                    continue
                if isinstance(reply, Exception):
                    one.reply.set_exception(reply)
                else:
                    one.reply.set_result(reply)

    def _take(self) -> list[_Waiting]:
        """The oldest requests, which together are no larger than one may be."""
        taken = [self._waiting.pop(0)]
        size = taken[0].size
        while self._waiting and len(taken) < _MOST_ROWS:
            size += self._waiting[0].size
            if size > MAX_BYTES:
                break
            taken.append(self._waiting.pop(0))
        return taken

    def _options_of(self, request: Any) -> str | None:
        """What requests must share to be scored together; None for one that goes alone."""
        if not isinstance(request, dict) or "rows" in request:
            return None
        tags = request.get("tags", [])
        if not isinstance(tags, list):
            return None
        if not all(type(tag) in (str, int) and str(tag) in self._known_tags for tag in tags):
            return None
        options, _ = _split(request)
        if any(isinstance(value, list | dict) for value in options.values()):
            return None
        return json.dumps(options, sort_keys=True)

    def _together(self, requests: list[Json]) -> list[Json | Exception]:
        """A batch that fails is halved, until each fault reaches only its own request."""
        try:
            if len(requests) == 1:
                return [self._operation(requests[0])]
            options, rows = zip(*map(_split, requests), strict=True)
            return list(self._operation({**options[0], "rows": list(rows)})["rows"])
        except Exception as error:
            if len(requests) == 1:
                return [error]
        half = len(requests) // 2
        return [*self._together(requests[:half]), *self._together(requests[half:])]


def _split(request: Json) -> tuple[Json, Json]:
    """A single row's request, as its options and its row."""
    options = {name: value for name, value in request.items() if name not in _ROW_FIELDS}
    row = {name: value for name, value in request.items() if name in _ROW_FIELDS}
    return options, row
