"""Chooses the views of a data set's features, and stores them by kind."""

import os
from typing import TypeAlias

from tagmend import progress
from tagmend.arrays import Matrix
from tagmend.data.features import Features
from tagmend.encoders.embedding import Embedding
from tagmend.encoders.protocol import Encoder, View
from tagmend.encoders.scaling import Scaling
from tagmend.encoders.tfidf import Tfidf
from tagmend.errors import InputError
from tagmend.storage import State

EncoderChoice: TypeAlias = str | os.PathLike[str] | Encoder

AUTO = "auto"
_KINDS: dict[str, type[View]] = {"tfidf": Tfidf, "scaling": Scaling, "embedding": Embedding}


def fit_views(features: Features, encoder: EncoderChoice) -> list[tuple[View, Matrix]]:
    """Each view with its rows: scaled numbers, or TF-IDF and then any sentence embedding."""
    values, embeds = features.values, not (isinstance(encoder, str) and encoder == AUTO)
    if not isinstance(values, list):
        if embeds:
            raise InputError("A sentence encoder needs texts, not numbers. Leave the encoder out.")
        return [Scaling.fit_transform(values)]
    embedding = Embedding.of(encoder) if embeds else None  # A wrong name fails before any work.
    with progress.step("Counting words"):
        views: list[tuple[View, Matrix]] = [Tfidf.fit_transform(values)]
    if embedding is not None:
        views.append((embedding, embedding.transform(values)))
    return views


def view_to_state(view: View) -> State:
    kind = next(name for name, kind in _KINDS.items() if type(view) is kind)
    return {"kind": kind, **view.to_state()}


def view_from_state(state: State) -> View:
    return _KINDS[state["kind"]].from_state(state)
