"""Threads over fixed blocks of work.

BLAS is held to one thread, and the blocks don't depend on the number of workers. Sums are
therefore taken in one order, and any `n_jobs` gives the same bits.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from numbers import Integral
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from tagmend import progress
from tagmend.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Let `each` use `n_jobs` threads. None and -1 mean all cores, -2 all but one, and so on."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"The number of jobs can't be {n_jobs!r}. Use 1 or more, or -1 for all.")
    wanted = -1 if n_jobs is None else n_jobs
    pool = ThreadPoolExecutor(wanted if wanted > 0 else max(1, cpu_count() + 1 + wanted))
    token = _pool.set(pool)
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _pool.reset(token)
        pool.shutdown(cancel_futures=True)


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


def spread(
    work: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    description: str | None = None,
) -> Iterator[Result]:
    """As `each`, for work that another process could do.

    `work` is a module's own function, and changes neither of its arguments. `shared` holds the
    large data, and the items are small.
    """
    return each(partial(work, shared), items, description)


@cache
def _blas() -> ThreadpoolController:
    # Finding the libraries takes milliseconds, too long to repeat for every prediction.
    return ThreadpoolController()
