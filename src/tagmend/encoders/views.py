"""Chooses the views of a data set's features, and stores them by kind."""

import os
from typing import TypeAlias

from tagmend import progress
from tagmend.arrays import Matrix
from tagmend.data.features import Features, has_pictures
from tagmend.encoders.counting import Counts, count_words
from tagmend.encoders.embedding import Embedding
from tagmend.encoders.fields import Fields
from tagmend.encoders.prose import Prose
from tagmend.encoders.protocol import Encoder, View
from tagmend.encoders.scaling import Scaling
from tagmend.encoders.tfidf import Tfidf
from tagmend.encoders.vision.view import PictureEmbedding
from tagmend.errors import InputError, warn
from tagmend.storage import State

EncoderChoice: TypeAlias = str | os.PathLike[str] | Encoder

AUTO = "auto"
_KINDS: dict[str, type[View]] = {
    "tfidf": Tfidf,
    "scaling": Scaling,
    "embedding": Embedding,
    "pictures": PictureEmbedding,
}


def embeds(encoder: EncoderChoice) -> bool:
    return not (isinstance(encoder, str) and encoder == AUTO)


def words_of(features: Features, *, weighted: bool = False) -> Counts | None:
    """With `weighted`, they count as `Prose` says, and otherwise each once."""
    if not isinstance(features.values, list):
        return None
    with progress.step("Counting words"):
        return count_words(features.values, Prose.fit(features.values) if weighted else None)


def fit_view(
    features: Features, encoder: EncoderChoice, words: Counts | None = None
) -> tuple[View, Matrix]:
    """For a method with one view: scaled numbers, pictures, TF-IDF or a sentence embedding."""
    if not has_pictures(features.values):
        return _fit_plain_view(features, encoder, words)
    if embeds(encoder):
        raise InputError("This method uses the pictures alone. Leave the encoder out.")
    if _has_text(features):
        warn("This method uses the pictures alone. The method 'channel' also uses their texts.")
    return PictureEmbedding.fit_transform(features.values)


def _has_text(features: Features) -> bool:
    return any(map(str.strip, features.values))


def _fit_plain_view(
    features: Features, encoder: EncoderChoice, words: Counts | None
) -> tuple[View, Matrix]:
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
    """All views that apply, in this order: numbers or TF-IDF, a sentence embedding, pictures."""
    values = features.values
    if has_pictures(values) and not _has_text(features):
        if embeds(encoder):
            raise InputError(
                "--encoder is for texts, and these rows have only pictures. Leave it out, or "
                "name a vision model with --image-encoder."
            )
        return [PictureEmbedding.fit_transform(values)]
    view, rows = _fit_plain_view(features, encoder, words)
    before = [_fit_plain_view(features, AUTO, words)] if isinstance(view, Embedding) else []
    after = [PictureEmbedding.fit_transform(values)] if has_pictures(values) else []
    return [*before, (view, rows), *after]


def view_to_state(view: View) -> State:
    kind = next(name for name, kind in _KINDS.items() if type(view) is kind)
    return {"kind": kind, **view.to_state()}


def view_from_state(state: State) -> View:
    return _KINDS[state["kind"]].from_state(state)
