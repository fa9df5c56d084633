"""Keeps the error scores of the last few audits on disk, for audits of the same data to reuse."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend import devices, storage
from tagmend.data.features import Features, JoinedText, pictures_in
from tagmend.data.training import TrainingLabels
from tagmend.detection.scores import ErrorScores
from tagmend.encoders.embedding import Embedding
from tagmend.encoders.views import embeds
from tagmend.encoders.vision.view import model_for
from tagmend.errors import InputError
from tagmend.methods.method import Method
from tagmend.storage.cache import cache_folder

_KEPT = 4
_TEXTS_PER_PIECE = 10_000
# An entry or its draft. The user chooses the cache's place, so it may hold their folders too.
_OURS = re.compile(r"\.?(scores|verdict)-[0-9a-f]{32}(\.[0-9a-f]{8}\.tmp)?")
# What is absent or damaged is only worked out again. RuntimeError: there is no home folder.
_UNUSABLE = (InputError, OSError, RuntimeError)


def key_of(model: Method, rows: str, cells: TrainingLabels) -> str | None:
    """A hash of all that a fit depends on; None if that can't be known.

    `rows` is the `digest_of` the features.
    """
    settings = model._parameters_by_name() | {"n_jobs": None}
    if embeds(model.encoder):
        with devices.using(model._device):
            embedding = Embedding.of(model.encoder)
        settings["encoder"] = getattr(embedding.encoder, "cache_key", None)
    is_ours = model._is_cacheable and type(model).__module__.startswith("tagmend.")
    if not (is_ours and settings["encoder"] and isinstance(settings["random_state"], Integral)):
        return None
    of_cells: tuple[Any, ...] = (
        cells.given,
        cells.unassessed,
        cells.verified,
        cells.names,
        cells.groups,
    )
    of_cells += (cells.probabilities, cells.suggest_for_untagged, cells.definitions)
    return f"scores-{_digest(_code_digest(), model.method_name, settings, rows, *of_cells)}"


def digest_of(features: Features) -> str:
    digest = _digest(features.values, features.names, features.categorical)
    if pictures := pictures_in(features.values):
        return _digest(digest, [p.digest for p in pictures], model_for(pictures[0]).fingerprint)
    return digest


def _digest(*values: Any) -> str:
    hashed = hashlib.sha256()
    for piece in (piece for value in values for piece in _pieces(value)):
        hashed.update(len(piece).to_bytes(8))
        hashed.update(piece)
    return hashed.hexdigest()[:32]


def load(key: str) -> ErrorScores | None:
    scores = None
    with suppress(*_UNUSABLE):
        scores = ErrorScores.from_state(storage.load_state(_folder() / key))
        os.utime(_folder() / key)
    return scores


def store(key: str, scores: ErrorScores) -> None:
    state = scores.to_state()
    with suppress(*_UNUSABLE):
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.rmtree(_folder() / key, ignore_errors=True)
        entries = (place for place in _folder().iterdir() if _OURS.fullmatch(place.name))
        newest_first = sorted(entries, key=lambda place: -place.stat().st_mtime)
        for place in newest_first[_KEPT - 1 :]:
            shutil.rmtree(place, ignore_errors=True)
        storage.save_state(_folder() / key, state)


def _folder() -> Path:
    return cache_folder() / "audits"


def _pieces(value: Any) -> Iterator[bytes | memoryview]:
    if isinstance(value, np.ndarray):
        yield repr((value.shape, value.dtype)).encode()
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif sp.issparse(value):
        value = value if value.has_sorted_indices else value.sorted_indices()
        for part in (value.shape, value.indptr, value.indices, value.data):
            yield from _pieces(part)
    elif isinstance(value, list):
        yield from _pieces(np.fromiter(map(len, value), np.int64, len(value)))
        for start in range(0, len(value), _TEXTS_PER_PIECE):
            texts = value[start : start + _TEXTS_PER_PIECE]
            yield "".join(texts).encode(errors="surrogatepass")
            joined = [text for text in texts if isinstance(text, JoinedText)]
            yield ascii([(text.columns, text.parts) for text in joined]).encode()
    else:
        yield ascii(value).encode()


@cache
def _code_digest() -> bytes:
    """Any other code may judge otherwise, whatever its version number is."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).digest()
