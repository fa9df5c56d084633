"""Sends a table of questions to a server, a request each, and keeps every reply."""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any

import polars as pl

from tagmend import progress
from tagmend.errors import InputError, warn
from tagmend.llm.cache import store_reply, stored_replies
from tagmend.llm.prompt import RESPONSE_FORMAT, Reply, messages_for, parse_reply
from tagmend.llm.server import Server, UnusableError
from tagmend.wording import counted

_PARALLEL_REQUESTS = 4
_CHARACTERS_PER_TOKEN = 4
_MAX_UNUSABLE_AT_FIRST = 20


class LanguageModel:
    """A reader for `tagmend.audit`. `announce` is told what will be sent, before anything is."""

    def __init__(self, model: str, url: str, announce: Callable[[str], None]) -> None:
        self._server = Server(model, url, {}, announce)
        self._model, self._url, self._announce = model, self._server.url, announce
        self._host = self._server.host

    def __call__(self, questions: pl.DataFrame) -> pl.DataFrame:
        if not any(questions["text"]):
            raise InputError(
                "A language model needs a text to read, and these rows have none. Name a column "
                "with --text, or leave --llm out."
            )
        prompts = [messages_for(question) for question in questions.iter_rows(named=True)]
        keys = [self._key_of(prompt) for prompt in prompts]
        replies = stored_replies(keys)
        new = {key: prompt for key, prompt in zip(keys, prompts, strict=True) if key not in replies}
        rows = {row for row, key in zip(questions["row"], keys, strict=True) if key in new}
        self._announce(self._notice(list(new.values()), len(rows), len(replies)))
        if new:
            self._ask_all(new, replies)
        lines = [replies.get(key, (None, None)) for key in keys]
        return pl.DataFrame(lines, {"probability": pl.Float64, "reason": pl.String}, orient="row")

    def _key_of(self, prompt: Any) -> bytes:
        return hashlib.sha256(json.dumps([self._url, self._model, prompt]).encode()).digest()

    def _notice(self, prompts: Sequence[Any], n_rows: int, n_cached: int) -> str:
        if not prompts:
            return f"All of the model's answers are cached, so nothing is sent to {self._host}."
        length = sum(len(message["content"]) for prompt in prompts for message in prompt)
        tokens = int(float(f"{length / _CHARACTERS_PER_TOKEN:.2g}"))
        return (
            f"Sending {counted(len(prompts), 'question')} on {counted(n_rows, 'row')}, about "
            f"{tokens:,} tokens, to {self._server.destination}."
            + (f" The cache has {counted(n_cached, 'more answer')}." if n_cached else "")
        )

    def _ask_all(self, prompts: dict[bytes, Any], replies: dict[bytes, Reply]) -> None:
        """Adds to `replies`. After a failure, the requests under way still finish, and are kept."""
        unusable, failures, stop = list[str](), list[InputError](), threading.Event()
        n_questions = len(prompts) + len(replies)

        def ask(key: bytes) -> None:
            if stop.is_set():
                return
            try:
                reply = self._ask(prompts[key])
                store_reply(key, reply)
                replies[key] = reply
            except UnusableError as error:
                unusable.append(str(error))
                if not replies and len(unusable) >= _MAX_UNUSABLE_AT_FIRST:
                    stop.set()
            except InputError as error:
                failures.append(error)
                stop.set()

        # Unlike an executor's threads, this pool's don't hold up the exit after Ctrl-C.
        pool = ThreadPool(_PARALLEL_REQUESTS)
        with pool, progress.step(f"Asking {self._model}", len(prompts)) as advance:
            for _ in pool.imap_unordered(ask, prompts):
                advance()

        if failures:
            kept = (
                f" {len(replies):,} of {counted(n_questions, 'answer')} are kept, and the same "
                "command will ask only for the rest."
            )
            raise InputError(f"{failures[0]}{kept if replies else ''}")
        if not replies:
            raise InputError(
                f"{self._model} at {self._host} gave no usable answer to "
                f"{counted(len(unusable), 'question')}. The first time, {unusable[0]}. Check the "
                "address, or try another model."
            )
        if unusable:
            warn(
                f"{self._model} gave no usable answer to {len(unusable):,} of "
                f"{counted(n_questions, 'question')}. The first time, {unusable[0]}. These cells "
                "are judged without it, and the next run will ask again."
            )

    def _ask(self, prompt: Any) -> Reply:
        content = self._server.complete(prompt, 2_000, RESPONSE_FORMAT["json_schema"]["schema"])  # type: ignore[index]
        if (reply := parse_reply(content)) is None:
            raise UnusableError(f"it replied {self._server.quoted(content)}")
        return reply
