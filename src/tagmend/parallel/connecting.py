"""Finds the cluster: at an address, or behind the user's own Dask client."""

import logging
import re
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Thread

from distributed import Client, get_worker

from tagmend.errors import InputError
from tagmend.parallel.cluster import Cluster, cause_of

_SECONDS_TO_CONNECT = 4
_ADDRESS = re.compile(r"(\w+://)?([\w.-]+|\[[\w:.%]+\]):(?P<port>[0-9]{1,5})/?")
_LAST_PORT = 65_535

_latest: Cluster | None = None


@contextmanager
def cluster_at(address: str) -> Iterator[Cluster]:
    """A cluster that is known to answer, and to have workers that can do the work."""
    parts = _ADDRESS.fullmatch(address)
    if not parts or not 0 < int(parts["port"]) <= _LAST_PORT:
        raise InputError(
            f"{address!r} is no address of a Dask scheduler. Give its host and port, as in "
            "tcp://scheduler.example:8786."
        )
    _silence_dask()
    client = _client(address.removesuffix("/"))
    try:
        cluster = Cluster(client)
        cluster.workers()
        yield cluster
    finally:
        with suppress(TimeoutError):
            client.close(timeout=_SECONDS_TO_CONNECT)


def users_cluster() -> Cluster | None:
    """None also within one of the user's own Dask tasks, which would wait for itself."""
    global _latest
    with suppress(ValueError):
        get_worker()
        return None
    try:
        client = Client.current()
    except ValueError:
        return None
    if client.asynchronous:  # Waiting here would stop its event loop.
        return None
    cluster = _latest
    if cluster is None or cluster.client is not client:
        cluster = _latest = Cluster(client)
    return cluster


def _client(address: str) -> Client:
    made: Future[Client] = Future()

    def connect() -> None:
        try:
            made.set_result(Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False))
        except Exception as error:
            made.set_exception(error)

    # Dask's own limit doesn't hold for a port that takes the connection and then says nothing.
    Thread(target=connect, daemon=True).start()
    try:
        return made.result(_SECONDS_TO_CONNECT)
    except OSError:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address, and that "
            "`dask scheduler` is running there."
        ) from None
    except Exception as error:  # Dask has no error of its own for a protocol that doesn't fit.
        raise InputError(
            f"The cluster at {address} can't be used ({cause_of(error)}). Give the address that "
            "`dask scheduler` prints."
        ) from None


def _silence_dask() -> None:
    """Dask logs a traceback for each failure that is mended here, or told in one line.

    It goes on doing so until the command's process ends, so this is never undone.
    """
    for name in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
