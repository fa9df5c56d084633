"""Threads, and the limits on the threads of native libraries."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from numbers import Integral
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from tagmend import progress
from tagmend.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)
_n_threads: ContextVar[int] = ContextVar("n_threads", default=1)
within_work: ContextVar[bool] = ContextVar("within_work", default=False)


def thread_count(n_jobs: int | None, processes: int = 1) -> int:
    """None and -1 mean all cores, -2 all but one, and so on. `processes` share the cores."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"The number of jobs can't be {n_jobs!r}. Use 1 or more, or -1 for all.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    from joblib import cpu_count  # It loads NumPy, which --jobs must reach before it is loaded.

    return max(1, cpu_count() // processes + 1 + (n_jobs or -1))


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Let `each` use `n_jobs` threads, and hold native libraries to one thread in each."""
    count = thread_count(n_jobs)
    with ExitStack() as stack:
        stack.enter_context(_libraries().limit(limits=1))
        pool = None
        if count > 1:
            pool = ThreadPoolExecutor(count, initializer=work_alone)
            stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(_pool.reset, _pool.set(pool))
        stack.callback(_n_threads.reset, _n_threads.set(count))
        yield


def each(
    work: Callable[[Item], Result], items: Sequence[Item], description: str | None = None
) -> Iterator[Result]:
    """`work` on every item, in order. Outside `threads`, and within `work`, it runs serially."""
    pool = _pool.get()
    results = pool.map(work, items) if pool and len(items) > 1 else map(work, items)
    with progress.step(description, len(items)) as advance:
        for result in results:
            advance()
            yield result


def openmp_threads() -> AbstractContextManager[object]:
    """Hand the threads to code that can't be cut into items, such as a user's torch model."""
    return _libraries().select(user_api="openmp").limit(limits=_n_threads.get())


def work_alone() -> None:
    """From now on, this thread starts no others. OpenMP and MKL keep a limit for each thread."""
    within_work.set(True)
    _libraries().limit(limits=1)


def _libraries() -> ThreadpoolController:
    return _loaded(len(sys.modules))


@lru_cache(maxsize=1)
def _loaded(n_modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is repeated only after an import."""
    return ThreadpoolController()
