"""Has a server's model read rows, a batch at a time, and keeps what it says of each row."""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue
from typing import Any

from tagmend import progress
from tagmend.errors import InputError, warn
from tagmend.llm.cache import store_replies, stored_replies
from tagmend.llm.collection import Change, Changes, Collection
from tagmend.llm.prompt import INSTRUCTIONS, ROOM, SCHEMA, Prompts, tokens_in
from tagmend.llm.replies import replies_in, without_thinking
from tagmend.llm.server import CutOffError, Server, TooLongError, UnusableError
from tagmend.wording import counted, listed

_PARALLEL_REQUESTS = 4
_LEAST_ROOM = 2_000  # The room is halved while the server says that a prompt is too long.
_MOST_ROWS = 40
_FEWEST_ROWS = 5  # Cut-off replies make the later batches smaller, down to this.
_MOST_FAILURES_IN_A_ROW = 20  # A model that can't follow the format shouldn't be paid for long.
_TOKENS_OF_ONE_REPLY = 8_000


class LanguageModel:
    """`announce` is told what will be sent, before anything is."""

    def __init__(
        self,
        model: str,
        url: str,
        announce: Callable[[str], None],
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self._server = Server(model, url, options or {}, announce)
        self._announce = announce

    def read_rows(
        self,
        collection: Collection,
        rows: Sequence[int],
        on_news: Callable[[Changes], None] = lambda changes: None,
    ) -> Changes:
        """Read `rows` in order. `on_news` is given all changes so far, whenever there are more."""
        # Counts and examples move with any edit, so a row's key leaves them out.
        pairs = zip(collection.names, collection.definitions, strict=True)
        setting = self._key_of(INSTRUCTIONS, sorted(pair for pair in pairs if pair[1]))
        keys = {row: setting + bytes.fromhex(collection.digest(row)) for row in rows}
        copies = defaultdict(list)
        for row, key in keys.items():
            copies[key].append(row)
        changes: Changes = {}

        def take(replies: Mapping[bytes, Any]) -> None:
            for key, lines in replies.items():
                for row in copies[key]:
                    changes[row] = [Change(*line) for line in lines]
            if replies:
                on_news(changes)

        def keep(read: Changes) -> None:
            replies = {keys[row]: lines for row, lines in read.items()}
            store_replies(replies)
            take(replies)

        take(stored_replies(copies))
        new = [first for first, *_ in copies.values() if first not in changes]
        run = _Run(self._server, collection, new, self._announce)
        self._announce(self._notice(run, len(new), len(changes)))
        try:
            run.complete(keep)
        except InputError as error:
            kept = (
                f" What it said of {len(changes):,} of {counted(len(rows), 'row')} is kept, and "
                "the same command will send only the rest."
            )
            raise InputError(f"{error}{kept if changes else ''}") from None
        unread = [int(collection.numbers[row]) for row in rows if row not in changes]
        self._report(unread, len(rows), run.failure)
        return changes

    def ask(self, prompt: str, about: str) -> str:
        """The reply to one prompt. `about` says in a few words what it holds."""
        server = self._server
        key = self._key_of(prompt)
        if key in (stored := stored_replies([key])):
            return str(stored[key])
        self._announce(f"Sending {about}, {_about(tokens_in(prompt))}, to {server.destination}.")
        try:
            reply = server.complete([{"role": "user", "content": prompt}], _TOKENS_OF_ONE_REPLY)
        except UnusableError as error:
            raise InputError(f"{server.model} gave no usable reply to {about}: {error}.") from None
        reply = without_thinking(reply)
        store_replies({key: reply})
        return reply

    def stop(self) -> None:
        """Send nothing more. Another thread may call this."""
        self._server.stopped.set()

    def _key_of(self, *parts: Any) -> bytes:
        server = self._server
        whole = json.dumps([server.url, server.model, server.options, *parts], sort_keys=True)
        return hashlib.sha256(whole.encode()).digest()[:16]

    def _notice(self, run: "_Run", n_new: int, n_cached: int) -> str:
        if not n_new:
            reason = "Its replies are cached" if n_cached else "There is no row to read"
            return f"{reason}, so nothing is sent to {self._server.host}."
        sizes = run.prompt_sizes()
        notice = (
            f"Sending {counted(n_new, 'row')} in {counted(len(sizes), 'request')}, "
            f"{_about(sum(sizes))}, to {self._server.destination}."
        )
        if run.shows_examples:
            notice += " The start of some other rows goes along, as examples of the tags."
        if n_cached:
            notice += f" The cache has {counted(n_cached, 'more row')}."
        return notice

    def _report(self, unread: list[int], n_rows: int, failure: str) -> None:
        server = self._server
        if not unread or server.stopped.is_set():
            return
        if len(unread) == n_rows:
            raise InputError(
                f"{server.model} at {server.host} gave no usable reply. The last time, {failure}. "
                "Try another model, or check the address."
            )
        warn(
            f"{server.model} gave no usable reply on {len(unread):,} of {counted(n_rows, 'row')} "
            f"({listed(unread)}). The last time, {failure}. These rows are judged without it, "
            "and the next run will send them again."
        )


class _Run:
    """The batches that are still to be sent. One that fails is split, down to single rows."""

    def __init__(
        self,
        server: Server,
        collection: Collection,
        rows: list[int],
        announce: Callable[[str], None],
    ) -> None:
        self.failure = ""  # Why the last batch failed.
        self._server = server
        self._collection = collection
        self._announce = announce
        self._n_rows = len(rows)
        self._prompts = Prompts(collection, ROOM, _MOST_ROWS)
        self._waiting = deque(self._prompts.batches(rows))
        self._failures_in_a_row = 0

    @property
    def shows_examples(self) -> bool:
        return self._prompts.shows_examples

    def prompt_sizes(self) -> list[int]:
        prompts = self._prompts
        return [tokens_in(prompts.shared + prompts.text_of(rows, "")) for rows in self._waiting]

    def complete(self, keep: Callable[[Changes], None]) -> None:
        """After a failure of the server, the requests under way still finish, and are kept."""
        finished: SimpleQueue[tuple[list[int], Prompts, Changes | Exception]] = SimpleQueue()
        fatal = None
        under_way = 0
        # The first request goes alone. It shows what the server takes, and fills its cache.
        most_under_way = 1

        def send(batch: list[int], prompts: Prompts) -> None:
            try:
                finished.put((batch, prompts, self._read(batch, prompts)))
            except Exception as error:  # The waiting thread deals with it.
                finished.put((batch, prompts, error))

        # Unlike an executor's threads, this pool's don't hold up the exit after Ctrl-C.
        pool = ThreadPool(_PARALLEL_REQUESTS)
        with pool, progress.step(f"Asking {self._server.model}", self._n_rows) as advance:
            while True:
                while fatal is None and under_way < most_under_way and self._may_send():
                    pool.apply_async(send, (self._waiting.popleft(), self._prompts))
                    under_way += 1
                if not under_way:
                    break
                batch, prompts, result = finished.get()
                under_way -= 1
                if isinstance(result, UnusableError):
                    self._retry(batch, prompts, result)
                elif isinstance(result, Exception):
                    fatal = fatal or result
                else:
                    keep(result)
                    self._failures_in_a_row = 0
                    most_under_way = _PARALLEL_REQUESTS
                    for _ in batch:
                        advance()
        if fatal is not None:
            raise fatal

    def _may_send(self) -> bool:
        is_hopeless = self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW
        return bool(self._waiting) and not is_hopeless and not self._server.stopped.is_set()

    def _read(self, batch: list[int], prompts: Prompts) -> Changes:
        rows = {int(self._collection.numbers[row]): row for row in batch}
        messages = [
            {"role": "system", "content": prompts.shared},
            {"role": "user", "content": prompts.text_of(batch, f"b{min(rows)}")},
        ]
        content = self._server.complete(messages, prompts.reply_tokens, SCHEMA)
        replies = replies_in(content)
        if replies and not replies[-1].is_whole:
            raise CutOffError(f"its reply broke off: {self._server.quoted(content[-150:])}")
        changes = replies[-1].changes_to(rows) if replies else {}
        if len(changes) < len(batch):
            raise UnusableError(f"it replied {self._server.quoted(content)}")
        return changes

    def _retry(self, batch: list[int], sent: Prompts, error: UnusableError) -> None:
        self.failure = str(error)
        self._failures_in_a_row += 1
        room = self._prompts.room
        if isinstance(error, TooLongError) and sent.room > _LEAST_ROOM:
            if sent.room == room:
                room //= 2
                self._announce(f"A batch was too long, so each now takes under {room:,} tokens.")
            self._plan_again(batch, room, self._prompts.most_rows)
            return
        if len(batch) == 1:
            return
        half = (len(batch) + 1) // 2
        if isinstance(error, CutOffError) and _FEWEST_ROWS <= half < self._prompts.most_rows:
            self._plan_again(batch, room, half)
        elif len(batch) > 2 * _FEWEST_ROWS:
            self._waiting.extendleft([batch[half:], batch[:half]])
        else:
            # A few hard rows go last, so that they can't make the whole run seem hopeless.
            self._waiting.extend([batch[:half], batch[half:]])

    def _plan_again(self, batch: list[int], room: int, most_rows: int) -> None:
        rows = batch + [row for waiting in self._waiting for row in waiting]
        self._prompts = Prompts(self._collection, room, most_rows)
        self._waiting = deque(self._prompts.batches(rows))


def _about(tokens: int) -> str:
    return f"about {int(float(f'{tokens:.2g}')):,} tokens"
