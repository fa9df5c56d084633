"""What a fitted model knows of its labels and its input. This part needs no scikit-learn."""

from pathlib import Path
from typing import Any

import numpy as np

from tagmend.arrays import Matrix
from tagmend.data.dataset import features_of, name_of
from tagmend.data.features import Features
from tagmend.encoders.embedding import Embedding
from tagmend.encoders.protocol import View
from tagmend.encoders.views import EncoderChoice
from tagmend.encoders.vision.view import check_pictures
from tagmend.errors import InputError
from tagmend.wording import listed


class ModelInput:
    views_: list[View]

    @property
    def _device(self) -> str | None:
        return getattr(self, "device", None)  # The comparison methods have no such parameter.

    def _remember(self, labels: list[str], n_features: int | None, names: list[str] | None) -> None:
        self.label_names_ = list(labels)
        self.classes_ = np.arange(len(labels))
        # scikit-learn's convention is that these are absent, not None, where they don't apply.
        self.__dict__.pop("n_features_in_", None)
        self.__dict__.pop("feature_names_in_", None)
        if n_features is not None:
            self.n_features_in_ = n_features
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _feature_names(self) -> list[str] | None:
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    def _features_like_training(self, X: Any) -> Features:
        features = features_of(X)
        source = name_of(X)
        values = features.values
        names = self._feature_names()
        if isinstance(values, list) == hasattr(self, "n_features_in_"):
            held, needed = (
                ("texts", "numbers") if isinstance(values, list) else ("numbers", "texts")
            )
            raise InputError(
                f"{source} holds {held}. The model was fitted on {needed}, and needs them."
            )
        if isinstance(values, list):
            check_pictures(self.views_, features, source)
            return features
        if names is not None and features.names is not None and names != features.names:
            position = {name: column for column, name in enumerate(features.names)}
            if lacking := [name for name in names if name not in position]:
                raise InputError(
                    f"{source} lacks the features {listed(lacking)}. Add these columns."
                )
            return Features(values[:, [position[name] for name in names]], names)
        if values.shape[1] != self.n_features_in_:
            raise InputError(
                f"{source} doesn't fit the model: X has {values.shape[1]} features, but "
                f"{type(self).__name__} is expecting {self.n_features_in_} features as input."
            )
        return features

    def _views_of(self, features: Features) -> list[Matrix]:
        views = [view.transform(features.values) for view in self.views_]
        # In float32, BLAS would round a row differently alone than in a batch.
        return [v.astype(np.float64) if isinstance(v, np.ndarray) else v for v in views]

    def _use_encoder(self, encoder: EncoderChoice | None, folder: Path) -> None:
        """For a model that has just been loaded from `folder`."""
        embedding = next((view for view in self.views_ if isinstance(view, Embedding)), None)
        if encoder is not None:
            if embedding is None:
                raise InputError(f"{folder} was fitted without an encoder. Leave the encoder out.")
            embedding.use(encoder)
        elif embedding is not None and embedding.name is None:
            raise InputError(
                f"{folder} was fitted with an encoder object, which isn't saved. "
                "Pass it again, in Python: tagmend.load(path, encoder=...)."
            )
