"""Groups sentences that have a `head` and a `tail` into bags, one for each pair."""

from pathlib import Path

import numpy as np

from benchmarks.datasets import BenchmarkSet, load_set, records
from tagmend.arrays import Array
from tagmend.data.bags import Span, bag_text, marked_sentence


def load_bags(folder: Path) -> BenchmarkSet:
    """A bag has the tags of all its sentences."""
    data = load_set(folder)
    texts, given, true = _bags(records(folder, "train"), data.given, data.true)
    return BenchmarkSet(texts, given, true, *_bags(records(folder, "test"), data.test_true))


def _bags(records: list[dict], *tags: Array) -> tuple:
    rows_of: dict[tuple[str, str], list[int]] = {}
    for row, record in enumerate(records):
        rows_of.setdefault((record["head"], record["tail"]), []).append(row)
    bags = list(rows_of.values())
    texts = [bag_text(_marked(records[row]) for row in bag) for bag in bags]
    return texts, *(np.array([matrix[bag].max(axis=0) for bag in bags]) for matrix in tags)


def _marked(record: dict) -> str:
    def span(entity: str) -> Span:
        start = record["text"].index(entity)
        return start, start + len(entity)

    return marked_sentence(record["text"], span(record["head"]), span(record["tail"]))
