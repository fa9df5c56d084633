"""What an audit needs of a method. Unlike an estimator, this imports no scikit-learn.

That import takes longer than the audit of a small file.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import logit

from tagmend import devices, parallel
from tagmend.arrays import Array
from tagmend.data.access import access_of
from tagmend.data.dataset import (
    Dataset,
    defined_labels,
    features_of,
    name_of,
    reading_of,
)
from tagmend.data.definitions import glossary_of
from tagmend.data.features import Features, has_pictures
from tagmend.data.fingerprints import Fingerprints
from tagmend.data.limits import check_job_fits
from tagmend.data.reading_record import ReadingRecord
from tagmend.data.training import TrainingLabels
from tagmend.detection.scores import ErrorScores
from tagmend.encoders.embedding import Embedding
from tagmend.encoders.views import AUTO, EncoderChoice, view_from_state
from tagmend.errors import InputError
from tagmend.methods.model_input import ModelInput
from tagmend.methods.tuning import Tuning, checked_cutoff
from tagmend.storage import Access, State


class Method(ModelInput, ABC):
    method_name: ClassVar[str]
    # Whether the data and the parameters decide a fit alone, so that its scores can be cached.
    _is_cacheable: ClassVar[bool] = False
    _bytes_per_cell: ClassVar[int] = 50  # The least that a fit takes.
    encoder: EncoderChoice
    n_jobs: int | None

    cutoff_: float | Array  # After tuning, one for each label.
    _tuning: Tuning | None = None
    definitions_: dict[str, str]
    # Where several processes fitted the model together, only one of them should write it.
    is_main_process_: bool = True
    _reading: ReadingRecord  # How the training data was read.
    _rules: str | None  # The text of the rules file that it was trained with.
    _defined_tags: list[str] | None  # Its controlled vocabulary, if it had definitions.
    _fingerprints: Fingerprints | None = None  # Of the training rows, to tell their copies by.
    _access: Access  # Who may read the training data, and so the model.

    @abstractmethod
    def _fit(self, features: Features, cells: TrainingLabels) -> ErrorScores | None:
        """Set `views_` and `cutoff_`. Return the training cells' scores, if the method has any."""

    @abstractmethod
    def _parameters_by_name(self) -> dict[str, Any]: ...

    @abstractmethod
    def _unfitted(self, **changes: Any) -> Self:
        """A copy with the same parameters, but for `changes`."""

    @abstractmethod
    def _log_odds(self, features: Features) -> Array:
        """That each tag is true; shape (rows, labels)."""

    @abstractmethod
    def _fitted_state(self) -> State:
        """What `_fit` learnt, beyond the views and the cut-off."""

    @abstractmethod
    def _restore_fitted_state(self, state: State) -> None: ...

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = cls(**state["parameters"])
        model.views_ = [view_from_state(view) for view in state["views"]]
        embeddings = [view.name for view in model.views_ if isinstance(view, Embedding)]
        model.encoder = next(filter(None, embeddings), AUTO)
        n_labels = len(state["label_names"])
        model.cutoff_ = checked_cutoff(state["cutoff"], n_labels)
        tuning = state.get("tuning")
        model._tuning = tuning and Tuning.from_state(tuning, n_labels)
        model.definitions_ = dict(state.get("definitions", {}))
        model._reading = ReadingRecord.from_json(state.get("reading"), "The model")
        model._rules = state.get("rules")
        if not isinstance(model._rules, str | None):
            raise TypeError("the rules are no text")
        defined = state.get("defined_tags")
        model._defined_tags = None if defined is None else list(map(str, defined))
        stored = state.get("fingerprints")
        model._fingerprints = stored and Fingerprints(**stored)
        model._restore_fitted_state(state["fitted"])
        model._remember(state["label_names"], state["n_features"], state["feature_names"])
        return model

    def _fit_dataset(self, data: Dataset, cells: TrainingLabels) -> ErrorScores | None:
        features = features_of(data)
        least = self._least_bytes_per_cell(features, cells)
        check_job_fits(name_of(data), len(data), data.Y.shape[1], least)
        _check_trainable(name_of(data), features, cells)
        self._tuning = None
        with parallel.threads(self.n_jobs), devices.using(self._device):
            scores = self._fit(features, cells)
        values = features.values
        n_features = None if isinstance(values, list) else values.shape[1]
        self._remember(data.label_names, n_features, features.names)
        self.definitions_ = defined_labels(data)
        self._reading = reading_of(data)
        self._rules = None
        glossary = glossary_of(data)
        self._defined_tags = None if glossary is None else list(glossary.tags)
        self._access = access_of(data)
        return scores

    def _finish_fit(self) -> None:
        """Fit what only new rows need, if `_fit` has left that. Most audits have none."""

    def _quiet(self, log_odds: Array) -> Array:
        """The log odds of rows that give nothing to go by, lowered until they get no tag."""
        ceiling = logit(self.cutoff_ / 2)
        if self._tuning is not None:
            ceiling = self._tuning.calibration.undone(ceiling)
        return log_odds - np.maximum((log_odds - ceiling).max(axis=1, keepdims=True), 0)

    def _least_bytes_per_cell(self, features: Features, cells: TrainingLabels) -> float:
        return self._bytes_per_cell


def _check_trainable(name: str, features: Features, cells: TrainingLabels) -> None:
    if len(features) < 2:
        raise InputError(f"{name} has only 1 sample. A row is judged by the others, so add more.")
    if not cells.targets.nnz:
        raise InputError(f"{name} holds no tags. At least some rows must be tagged.")
    values = features.values
    if isinstance(values, list) and not has_pictures(values) and not any(map(str.strip, values)):
        raise InputError(f"{name} holds only empty texts. Pass the texts that were tagged.")
    first = features.digests([0])
    if all(features.digests([row]) == first for row in range(1, len(features))):
        raise InputError(f"{name} has the same features in every row. Check the feature columns.")
