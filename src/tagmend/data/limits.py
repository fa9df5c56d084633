"""Limits far above real use, so that a hostile or hopeless input is refused at once.

The command line imports this before it bounds the threads, so it must not import NumPy or SciPy.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from tagmend.errors import InputError
from tagmend.wording import counted

if TYPE_CHECKING:
    from tagmend.arrays import Sparse

MOST_CELL_CHARACTERS = 20_000_000
MOST_LABELS = 1_000_000
MOST_FEATURES = 2**24
MOST_NESTING = 100
MOST_PAIRS_A_TAG = 500  # Of tags that share a row.
FREE_PAIRS = 10_000_000  # Any data may have so many.
MOST_EXPANSION = 200  # Times the size on disk.
FREE_EXPANSION = 250_000_000  # Bytes that any file may expand to.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

_SAMPLE = "Take a sample of the rows, or leave out the rarest labels."
_FEWER_ROWS = (
    "Leave out the rarest labels with --min-count, or take a sample of the rows. For a table, "
    "tagmend audit does that with --sample-rows."
)
_BYTES_A_ROW = 1500  # The least that a fit takes, even with few labels and short texts.
# Of address space, which is mostly reserved and never used: for the libraries, and for a thread.
RESERVED, RESERVED_A_THREAD = 1_000_000_000, 100_000_000

TOO_DEEP = f"values are nested over {MOST_NESTING} levels deep, which is the limit"
TOO_LONG = f"a cell has over {MOST_CELL_CHARACTERS:,} characters, which is the limit"


def check_count(place: object, count: int, noun: str, most: int) -> None:
    if count > most:
        raise InputError(
            f"{place}: there are {counted(count, noun)}, and the limit is {most:,}. "
            f"Check the file, or leave out the rarest {noun}s."
        )


def check_pairs(tags: "Sparse", place: Callable[[int], str] | None = None) -> None:
    """Learning which labels go together takes memory for each pair of tags that share a row."""
    sizes = (tags.indptr[1:] - tags.indptr[:-1]).astype("int64")
    n_pairs = min(int(sizes @ sizes), tags.shape[1] ** 2)
    most = max(FREE_PAIRS, MOST_PAIRS_A_TAG * tags.nnz)
    if n_pairs <= most:
        return
    row = int(sizes.argmax())
    problem = (
        f"this row has {sizes[row]:,} tags. With it, {n_pairs:,} pairs of tags share a row, and "
        f"the limit for this data is {most:,}. Mend or remove such rows."
    )
    raise InputError(f"{place(row)}: {problem}") if place else InputError(problem, row=row)


def most_expanded(size: int) -> int:
    return max(FREE_EXPANSION, MOST_EXPANSION * size)


def check_expansion(path: Path, size: int, expanded: int) -> None:
    """As `check_ratio`, for contents that must also fit in memory."""
    check_ratio(path, size, expanded)
    check_memory(f"Reading {path}", expanded)


def check_ratio(path: Path, size: int, expanded: int) -> None:
    """Refuse a file of `size` bytes that unpacks, or says that it would, to far more."""
    if expanded > most_expanded(size):
        raise InputError(
            f"{path} would expand from {_amount(size)} to {_amount(expanded)} or more, and the "
            f"limit for its size is {_amount(most_expanded(size))}. If the file is sound, save "
            "it uncompressed or in another format."
        )


def check_job_fits(name: str, n_rows: int, n_labels: int, bytes_a_cell: float) -> None:
    job = f"Fitting {counted(n_rows, 'row')} by {counted(n_labels, 'label')} ({name})"
    check_memory(job, int(n_rows * (_BYTES_A_ROW + bytes_a_cell * n_labels)), _FEWER_ROWS)


def check_memory(job: str, needed: int, remedy: str = _SAMPLE) -> None:
    memory = machine_memory()
    if needed > memory:
        raise InputError(
            f"{job} needs about {_amount(needed)} of memory, and this machine has "
            f"{_amount(memory)}{' within ulimit -v' * (address_space() is not None)}. {remedy}"
        )


@cache
def machine_memory() -> int:
    """The bytes of memory that this machine has, or that this process may use if that is less."""
    sizes = [psutil.virtual_memory().total]
    if (space := address_space()) is not None:
        sizes.append(max(space - RESERVED, 0))
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            sizes.append(int(Path(path).read_bytes()))
    return min(sizes)


def address_space() -> int | None:
    """The limit that `ulimit -v` sets, if there is one."""
    if sys.platform != "linux":  # Others lack it, or don't enforce it.
        return None
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit


def check_address_space(space: int) -> None:
    """polars and OpenBLAS end the process when they can't get memory, without a message of ours."""
    if space < (needed := RESERVED + 2 * RESERVED_A_THREAD):
        raise InputError(
            f"tagmend needs {_amount(needed)} of address space, though it uses far less, and the "
            f"limit is {_amount(space)}. Raise it with ulimit -v."
        )


def _amount(n_bytes: int) -> str:
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if n_bytes >= size:
            return f"{min(n_bytes, 10**30) / size:,.1f} {unit}"
    return counted(n_bytes, "byte")
