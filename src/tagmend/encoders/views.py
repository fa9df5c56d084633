"""Chooses the views of a data set's features, and stores them by kind."""

import os
from typing import TypeAlias

from tagmend import progress
from tagmend.arrays import Matrix
from tagmend.data.features import Features
from tagmend.encoders.counting import Counts, count_words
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


def embeds(encoder: EncoderChoice) -> bool:
    return not (isinstance(encoder, str) and encoder == AUTO)


def words_of(features: Features) -> Counts | None:
    if not isinstance(features.values, list):
        return None
    with progress.step("Counting words"):
        return count_words(features.values)


def fit_view(
    features: Features, encoder: EncoderChoice, words: Counts | None = None
) -> tuple[View, Matrix]:
    """A view with its rows: scaled numbers, TF-IDF, or a sentence embedding in its place."""
    values = features.values
    if not isinstance(values, list):
        if embeds(encoder):
            raise InputError("A sentence encoder needs texts, not numbers. Leave the encoder out.")
        return Scaling.fit_transform(values, features.categorical)
    if embeds(encoder):
        embedding = Embedding.of(encoder)
        embedding.fields = Fields.fit(values)
        return embedding, embedding.transform(values)
    with progress.step("Weighing words"):
        return Tfidf.fit_transform(values, words)


def fit_views(
    features: Features, encoder: EncoderChoice, words: Counts | None = None
) -> list[tuple[View, Matrix]]:
    """As `fit_view`, but a sentence embedding comes after TF-IDF, and doesn't replace it."""
    view, rows = fit_view(features, encoder, words)
    before = [fit_view(features, AUTO, words)] if isinstance(view, Embedding) else []
    return [*before, (view, rows)]


def view_to_state(view: View) -> State:
    kind = next(name for name, kind in _KINDS.items() if type(view) is kind)
    return {"kind": kind, **view.to_state()}


def view_from_state(state: State) -> View:
    return _KINDS[state["kind"]].from_state(state)
