"""Chooses the views of a data set's features, and stores them by kind."""

import os
from typing import TypeAlias

from tagmend import progress
from tagmend.arrays import Matrix
from tagmend.data.features import Features
from tagmend.encoders.embedding import Embedding
from tagmend.encoders.fields import Fields
from tagmend.encoders.protocol import Encoder, View
from tagmend.encoders.scaling import Scaling
from tagmend.encoders.tfidf import Tfidf
from tagmend.errors import InputError
from tagmend.storage import State

EncoderChoice: TypeAlias = str | os.PathLike[str] | Encoder

AUTO = "auto"
_KINDS: dict[str, type[View]] = {"tfidf": Tfidf, "scaling": Scaling, "embedding": Embedding}


def fit_view(features: Features, encoder: EncoderChoice) -> tuple[View, Matrix]:
    """A view with its rows: scaled numbers, TF-IDF, or a sentence embedding in its place."""
    values, embeds = features.values, not (isinstance(encoder, str) and encoder == AUTO)
    if not isinstance(values, list):
        if embeds:
            raise InputError("A sentence encoder needs texts, not numbers. Leave the encoder out.")
        return Scaling.fit_transform(values, features.categorical)
    if embeds:
        embedding = Embedding.of(encoder)
        embedding.fields = Fields.fit(values)
        return embedding, embedding.transform(values)
    with progress.step("Counting words"):
        return Tfidf.fit_transform(values)


def fit_views(features: Features, encoder: EncoderChoice) -> list[tuple[View, Matrix]]:
    """As `fit_view`, but a sentence embedding comes after TF-IDF, and doesn't replace it."""
    view, rows = fit_view(features, encoder)
    before = [fit_view(features, AUTO)] if isinstance(view, Embedding) else []
    return [*before, (view, rows)]


def view_to_state(view: View) -> State:
    kind = next(name for name, kind in _KINDS.items() if type(view) is kind)
    return {"kind": kind, **view.to_state()}


def view_from_state(state: State) -> View:
    return _KINDS[state["kind"]].from_state(state)
