"""Prediction in fixed chunks of rows, here or on a cluster. Both give the same bits."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from tagmend import parallel, progress
from tagmend.arrays import Array, row_blocks
from tagmend.data.features import Features
from tagmend.encoders.embedding import Embedding
from tagmend.encoders.protocol import View
from tagmend.encoders.views import AUTO
from tagmend.encoders.vision.view import PictureEmbedding
from tagmend.errors import InputError

_EMBEDDINGS = (Embedding, PictureEmbedding)
_MAX_ROWS = 2048
_MAX_CELLS = 1_000_000


class FittedModel(Protocol):
    label_names_: list[str]
    views_: list[View]

    def _log_odds(self, features: Features) -> Array: ...


def chunks_of(n_rows: int, n_labels: int) -> list[slice]:
    return row_blocks((n_rows, max(n_labels, _MAX_CELLS // _MAX_ROWS)), _MAX_CELLS)


def log_odds_in_chunks(model: FittedModel, features: Features) -> Array:
    shape = len(features), len(model.label_names_)
    slices = chunks_of(*shape)
    if parallel.on_cluster():
        chunks = _Chunks(features, slices, model.views_)
        parts = parallel.spread(_of_chunk, _replica_of(model), chunks)
    else:  # One after the other, since each has the threads to itself.
        parts = (_of_chunk(model, _Chunk.cut(features, rows)) for rows in slices)

    log_odds = np.empty(shape)
    several = len(slices) > 1
    with (
        progress.step("Predicting" if several else None, len(slices)) as advance,
        progress.hidden() if several else nullcontext(),
    ):
        for rows, part in zip(slices, parts, strict=True):
            log_odds[rows] = part
            advance()
    return log_odds


class _Chunk(NamedTuple):
    start: int
    features: Features
    embedded: dict[int, Array]  # By the position of the view.

    @classmethod
    def cut(cls, features: Features, rows: slice) -> "_Chunk":
        return cls(rows.start, replace(features, values=features.values[rows]), {})


@dataclass
class _Chunks(Sequence[_Chunk]):
    """Made when asked for. They are embedded from the client, which has the cache."""

    features: Features
    slices: list[slice]
    views: list[Any]

    def __len__(self) -> int:
        return len(self.slices)

    def __getitem__(self, number: Any) -> Any:
        chunk = _Chunk.cut(self.features, self.slices[number])
        for position, view in enumerate(self.views):
            if isinstance(view, _EMBEDDINGS) and isinstance(chunk.features.values, list):
                with _rows_counted_from(chunk.start):
                    chunk.embedded[position] = view.transform(chunk.features.values)
        return chunk


@dataclass
class _Embedded:
    """Takes an embedding's place among the views, for one chunk."""

    rows: Array

    def transform(self, values: object) -> Array:
        return self.rows


def _of_chunk(model: Any, chunk: _Chunk) -> Array:
    if chunk.embedded:
        model = copy(model)
        model.views_ = [
            _Embedded(chunk.embedded[position]) if view is None else view
            for position, view in enumerate(model.views_)
        ]
    with _rows_counted_from(chunk.start):
        return model._log_odds(chunk.features)


@contextmanager
def _rows_counted_from(start: int) -> Iterator[None]:
    """A message about a row must name its place in the data, not in the chunk."""
    try:
        yield
    except InputError as error:
        if error.row is not None:
            error.row += start
        raise


# With each model's attributes at the time, by which a new fit is noticed.
_replicas: WeakKeyDictionary[Any, tuple[dict[str, Any], parallel.Lasting[Any]]]
_replicas = WeakKeyDictionary()


def _replica_of(model: FittedModel) -> parallel.Lasting[Any]:
    """The part of the model that predicts. It is kept, so that the workers get it only once."""
    now = dict(vars(model))
    if model in _replicas:
        then, kept = _replicas[model]
        if then.keys() == now.keys() and all(then[name] is now[name] for name in now):
            return kept
    replica: Any = type(model).__new__(type(model))
    views = [None if isinstance(view, _EMBEDDINGS) else view for view in model.views_]
    vars(replica).update(now, views_=views, encoder=AUTO, n_jobs=1, _detector=None)
    _replicas[model] = now, parallel.Lasting(replica)
    return _replicas[model][1]
