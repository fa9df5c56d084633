"""How quickly `tagmend check` starts and `tagmend serve` answers, and whether replies are right.

Run: python -m benchmarks.serving FOLDER --out docs/benchmarks/speed.md
"""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median, quantiles
from threading import Barrier
from typing import Any, NamedTuple

from cyclopts import App

import tagmend
from benchmarks.child import machine, usage_of
from benchmarks.datasets import find_sets, records
from benchmarks.tables import table, write_tables

_SHORT = 200  # Characters.
_SECONDS_TO_WAIT = 60

app = App(name="python -m benchmarks.serving")


class Address(NamedTuple):
    port: int
    token: str


class Reply(NamedTuple):
    content: Any  # None if the request failed.
    seconds: float


@contextmanager
def served(model: Path, *options: str) -> Iterator[Address]:
    command = [sys.executable, "-m", "tagmend", "serve", str(model), "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            found = (re.search(r":(\d+)/\?token=(\S+)", line) for line in process.stdout)
            port, token = next(filter(None, found)).groups()
            yield Address(int(port), token)
        finally:
            process.terminate()
            process.communicate()


def replies(address: Address, route: str, rows: list[Any], n_clients: int = 1) -> list[Reply]:
    """One request a row. The clients start together, and each keeps its connection open."""
    headers, start = {"Authorization": f"Bearer {address.token}"}, Barrier(n_clients)

    def ask(connection: http.client.HTTPConnection, row: Any) -> Reply:
        began = time.perf_counter()
        try:
            connection.request("POST", route, json.dumps(row).encode(), headers)
            response = connection.getresponse()
            body = response.read()
            content = json.loads(body) if response.status == http.client.OK else None
        except (OSError, http.client.HTTPException):
            connection.close()
            content = None
        return Reply(content, time.perf_counter() - began)

    def client(number: int) -> list[Reply]:
        connection = http.client.HTTPConnection("127.0.0.1", address.port, _SECONDS_TO_WAIT)
        with closing(connection):
            start.wait()
            return [ask(connection, row) for row in rows[number::n_clients]]

    with ThreadPoolExecutor(n_clients) as pool:
        parts = list(pool.map(client, range(n_clients)))
    return [parts[row % n_clients][row // n_clients] for row in range(len(rows))]


def _serving(model: Path, rows: list[dict], n_clients: int) -> str:
    """A reply is right if it has what the library gives for all the rows at once."""
    texts, tags = [row["text"] for row in rows], [row["tags"] for row in rows]
    changes: list[list[str]] = [[] for _ in rows]
    for row, label in tagmend.check(model, texts, tags).suggestions()["row", "label"].iter_rows():
        changes[row].append(label)
    routes = {
        "/predict": (tagmend.load(model).predict_tags(texts), lambda reply: reply["tags"]),
        "/check": (changes, lambda reply: [line["label"] for line in reply["suggestions"]]),
    }
    lines = []
    with served(model) as address:
        for route, (expected, gist) in routes.items():
            for clients in (1, n_clients):
                start = time.perf_counter()
                got = replies(address, route, rows, clients)
                rate = len(rows) / (time.perf_counter() - start)
                pairs = zip((reply.content for reply in got), expected, strict=True)
                right = [gist(one) == wanted for one, wanted in pairs if one is not None]
                centiles = quantiles([1000 * reply.seconds for reply in got], n=100)
                times = f"{centiles[49]:.1f}", f"{centiles[98]:.1f}", f"{rate:.0f}"
                faults = str(right.count(False)), str(len(rows) - len(right))
                lines.append((f"`{route}`", str(clients), *times, *faults))
    header = "route", "clients", "median, ms", "99th percentile, ms", "replies a second"
    return table((*header, "wrong", "lost"), lines)


def _starting(model: Path, rows: list[dict], repeats: int) -> str:
    file = model.with_name("new.jsonl")
    file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    check = f"from tagmend.cli import main; assert main({['check', str(model), str(file)]}) < 2"
    codes = {"Python alone": "pass", f"`tagmend check`, {len(rows)} rows": check}
    rounds = [[usage_of(code).seconds for code in codes.values()] for _ in range(repeats)]
    times = map(median, zip(*rounds, strict=True))
    lines = [(name, f"{seconds:.2f}") for name, seconds in zip(codes, times, strict=True)]
    return table(("process", f"seconds, median of {repeats}"), lines)


@app.default
def main(
    folder: Path,
    *,
    name: str = "reuters",
    requests: int = 1000,
    clients: int = 50,
    repeats: int = 5,
    out: Path | None = None,
) -> None:
    """Print the tables, and write them into the page `out`. `name` is a set with test rows."""
    train, test = (records(find_sets(folder)[name], split) for split in ("train", "test"))
    rows = [{"text": row["text"][:_SHORT], "tags": row["labels"]} for row in test[:requests]]
    fitted = tagmend.ChannelClassifier().fit(*([r[k] for r in train] for k in ("text", "labels")))
    with tempfile.TemporaryDirectory() as scratch:
        fitted.save(model := Path(scratch, "model"))
        tables = _starting(model, rows[:10], repeats), _serving(model, rows, clients)
    size = f"{len(train):,} texts and {len(fitted.label_names_)} labels"
    note = (
        f"The model is that of {name}, with {size}. Each line of the second table has "
        f"{len(rows):,} requests. Measured on {machine()}."
    )
    text = "\n\n".join([*tables, note])
    print(text)
    if out:
        write_tables(out, text, "serving")


if __name__ == "__main__":
    app()
