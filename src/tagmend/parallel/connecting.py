"""Finds the cluster: at an address, or behind the user's own Dask client."""

import asyncio
import logging
import re
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Thread

from distributed import Client, Security, get_worker, rpc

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
        try:
            client.close(timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            client.status = "closed"  # Or it would wait again, and complain, when it is dropped.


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
    # Dask's own limit doesn't hold for a port that takes the connection and then says nothing.
    kind: Future[str] = Future()
    Thread(target=lambda: asyncio.run(_ask_its_kind(address, kind)), daemon=True).start()
    try:
        if kind.result(_SECONDS_TO_CONNECT) == "Scheduler":
            return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        cause = f"it is a Dask {kind.result().lower()}"
    except OSError:
        raise InputError(
            f"No Dask scheduler answers at {address}. Check the address, and that "
            "`dask scheduler` is running there."
        ) from None
    except Exception as error:  # Dask has no error of its own for a protocol that doesn't fit.
        cause = cause_of(error)
    raise InputError(
        f"{address} can't be used as a cluster ({cause}). Give the address that "
        "`dask scheduler` prints."
    )


async def _ask_its_kind(address: str, kind: Future[str]) -> None:
    try:
        security = Security().get_connection_args("client")
        async with rpc(address, timeout=_SECONDS_TO_CONNECT, connection_args=security) as server:
            kind.set_result((await server.identity())["type"])
    except Exception as error:
        if not kind.done():
            kind.set_exception(error)


def _silence_dask() -> None:
    """Dask logs a traceback for each failure that is mended here, or told in one line.

    It goes on doing so until the command's process ends, so this is never undone.
    """
    for name in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
