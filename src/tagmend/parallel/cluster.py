"""A Dask cluster under watch. Dask would wait for ever for a worker; nothing here does."""

import asyncio
import pkgutil
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from importlib.metadata import version
from typing import Any

from distributed import Client

from tagmend import progress
from tagmend.errors import InputError
from tagmend.wording import shortened

SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_WITHOUT_WORKERS = 6  # Time enough for Dask to restart one.
_SECONDS_FOR_AN_ANSWER = 30


class Cluster:
    def __init__(self, client: Client) -> None:
        self.client, self.address = client, client.scheduler.address
        self._threads: dict[str, int] = {}
        self._checked: set[str] = set()
        self._looked_at = -float("inf")

    def workers(self, *, afresh: bool = False) -> dict[str, int]:
        """The number of threads of each worker that can take work now; never empty."""
        if afresh or time.monotonic() - self._looked_at > SECONDS_BETWEEN_LOOKS:
            self._threads = self._look() or self._wait_for_workers()
            self._looked_at = time.monotonic()
        return self._threads

    def started(self, call: Callable[[], Awaitable[Any]]) -> Future[Any]:
        """Make a call in the client's own thread, where its methods don't block."""

        async def made() -> Any:
            return await call()

        self.check_connection()
        return asyncio.run_coroutine_threadsafe(made(), self.client.loop.asyncio_loop)

    def check_connection(self) -> None:
        if self.client.status != "running":
            raise self._silent()

    def _wait_for_workers(self) -> dict[str, int]:
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        with progress.step("Waiting for workers"):
            while time.monotonic() < deadline:
                time.sleep(SECONDS_BETWEEN_LOOKS)
                if found := self._look():
                    return found
        if self._checked:
            raise InputError(
                f"The cluster at {self.address} has lost all its workers, or they are out of "
                "memory. See their logs, start them again, and repeat the job."
            )
        raise InputError(
            f"The cluster at {self.address} has no workers. Start some with: "
            f"dask worker {self.address}"
        )

    def _look(self) -> dict[str, int]:
        known = self._answer(lambda: self.client.scheduler.identity())["workers"]
        able = {address: worker for address, worker in known.items() if _is_able(worker)}
        if new := sorted(able.keys() - self._checked):
            self._check_versions(new)
        return {a: able[a]["nthreads"] for a in sorted(able.keys() & self._checked)}

    def _check_versions(self, workers: list[str]) -> None:
        # The question is put without any of tagmend's own code, which a worker may lack.
        question = pkgutil.resolve_name, "tagmend:__version__"
        own = version("tagmend")
        answers = self._answer(
            lambda: self.client.run(*question, workers=workers, on_error="return")
        )
        for worker, answer in answers.items():
            if isinstance(answer, OSError):  # It has just gone.
                continue
            if answer != own:
                found = f"has tagmend {answer}"
                if isinstance(answer, Exception):
                    found = f"can't import tagmend ({cause_of(answer)})"
                raise InputError(
                    f"The worker {worker} {found}. Install tagmend {own} on every worker, as on "
                    "this machine, and restart them."
                )
            self._checked.add(worker)

    def _answer(self, question: Callable[[], Awaitable[Any]]) -> Any:
        asked, deadline = self.started(question), time.monotonic() + _SECONDS_FOR_AN_ANSWER
        while not wait([asked], SECONDS_BETWEEN_LOOKS).done:
            self.check_connection()
            if time.monotonic() > deadline:
                raise self._silent()
        if asked.cancelled() or isinstance(asked.exception(), OSError):
            raise self._silent()
        return asked.result()

    def _silent(self) -> InputError:
        return InputError(
            f"The cluster at {self.address} has stopped answering. Check its scheduler and "
            "workers, and repeat the job."
        )


def cause_of(error: BaseException) -> str:
    return shortened(f"{type(error).__name__}: {error}", 200)


def _is_able(worker: dict[str, Any]) -> bool:
    """A worker that is short of memory pauses. If it is idle too, it may never go on."""
    is_busy = worker["metrics"].get("task_counts", {}).get("executing")
    return worker["status"] == "running" or bool(is_busy)
