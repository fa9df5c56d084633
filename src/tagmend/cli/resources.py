"""Puts --jobs, --cluster and --device into force around any command that has them."""

import ctypes
import gc
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import wraps
from typing import Any

from threadpoolctl import threadpool_limits

from tagmend import devices, parallel

# Each library reads its own when it is loaded, and the commands load them only when they run.
_POOL_SIZES = (
    "POLARS_MAX_THREADS",
    "RAYON_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_M_ARENA_MAX = -8
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def with_resources(command: Callable[..., int | None]) -> Callable[..., int | None]:
    @wraps(command)
    def run(*arguments: Any, **options: Any) -> int | None:
        given = vars(options["fitting"]) if "fitting" in options else options
        with (
            _collecting_rarely(),
            _within_address_space(),
            _bounded(given.get("jobs")),
            parallel.connected(given.get("cluster")),
            devices.using(given.get("device")),
        ):
            return command(*arguments, **options)

    return run


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Rows make many objects and few cycles, and each full collection walks through them all."""
    earlier = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*earlier)


def _within_address_space() -> AbstractContextManager[None]:
    """Under `ulimit -v`, what threads reserve counts, and is many times what they use."""
    from tagmend.data import limits

    if (space := limits.address_space()) is None:
        return nullcontext()
    limits.check_address_space(space)
    with suppress(AttributeError):  # Only glibc reserves a heap for each thread.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Its own reserves a gigabyte.
    most = (space - limits.RESERVED) // (2 * limits.RESERVED_A_THREAD)  # Half is left for data.
    names = (*_POOL_SIZES, "LOKY_MAX_CPU_COUNT")  # The last is what "all cores" means to joblib.
    return _bounded(min(most, len(os.sched_getaffinity(0))), names)


@contextmanager
def _bounded(jobs: int | None, names: tuple[str, ...] = _POOL_SIZES) -> Iterator[None]:
    if jobs is None:
        yield
        return
    count = parallel.thread_count(jobs)
    earlier = {name: os.environ[name] for name in names if name in os.environ}
    os.environ.update(dict.fromkeys(names, str(count)))
    try:
        with threadpool_limits(count):  # For those that are loaded already.
            yield
    finally:
        for name in names:
            os.environ.pop(name, None)
        os.environ.update(earlier)
