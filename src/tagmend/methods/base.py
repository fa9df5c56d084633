"""What all classifiers share: input at the boundary, the cut-off, and saving."""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tagmend import devices, metrics, parallel, storage
from tagmend.arrays import Array, dense
from tagmend.data.dataset import (
    Dataset,
    as_dataset,
    features_of,
    labels_by_number,
    labels_of,
    name_of,
)
from tagmend.data.definitions import defined_by, of_dict
from tagmend.data.fingerprints import Fingerprints
from tagmend.data.labels import tag_lists
from tagmend.data.splits import scored_rows, take, training_part
from tagmend.data.training import TrainingLabels
from tagmend.encoders.views import view_to_state
from tagmend.encoders.vision.readable import blank_rows, without_blank_rows
from tagmend.errors import InputError, warn
from tagmend.methods.chunks import log_odds_in_chunks
from tagmend.methods.method import Method
from tagmend.methods.trusted_rows import validation_part, without_copies
from tagmend.methods.tuning import check_precision, checked_cutoff, tuned
from tagmend.storage.packing import packed
from tagmend.wording import listed


class TagClassifier(ClassifierMixin, BaseEstimator, Method):
    """A subclass fits and predicts on matrices, and sets the attributes that `_fit` names."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        verified: Any = None,
        *,
        groups: Any = None,
        annotators: Any = None,
        probabilities: Any = None,
        definitions: Mapping[str, str] | None = None,
    ) -> Self:
        """Learn the true tags from noisy ones.

        Args:
            X: texts, a matrix, a data frame, or a `Dataset` (then leave `y` out). Of a `Dataset`
                with splits, only the training rows are used.
            y: each row's tags, or a 0/1 matrix in which NaN means "not assessed".
            verified: a person's answers, shaped like y: +1 true, -1 not true, 0 unchecked.
            groups: a value for each row; rows that share one are never each other's evidence.
            annotators: who tagged each row.
            probabilities: out-of-sample probabilities from another model, shaped like y.
            definitions: what each tag means. A defined tag that no row has becomes a further
                label. To read them from a file, use `tagmend.audit(...).model`.
        """
        data, _ = without_blank_rows(as_dataset(X, y), self.n_jobs)
        cells = TrainingLabels.from_dataset(
            data, verified, groups=groups, annotators=annotators, probabilities=probabilities
        )
        if definitions is not None:
            data = _defined(replace(data, probabilities=cells.probabilities), definitions)
            cells.verified.resize(data.Y.shape)
            people = {"groups": groups, "annotators": annotators}
            cells = TrainingLabels.from_dataset(data, cells.verified, **people)
        data, cells = training_part(data, cells)
        self._fit_dataset(data, cells)
        self._finish_fit()
        self._fingerprints = Fingerprints.of(features_of(data))
        return self

    def tune(self, X: Any, y: Any = None, precision: float | None = None) -> Self:
        """Calibrate the probabilities, and give each label its own cut-off in `cutoff_`.

        Args:
            X, y: as for `fit`: rows that the model hasn't learnt from, with tags that you trust.
                Of a `Dataset` with splits, the validation rows are used.
            precision: reach this precision with the most recall, instead of the best F1.
        """
        check_is_fitted(self, "label_names_")
        check_precision(precision)
        data = validation_part(as_dataset(X, y))
        if self._fingerprints is not None:
            copies = self._fingerprints.copies_among(self._features_like_training(data))
            data = without_copies(data, copies)
        truth = self.true_cells(data)
        if not np.nansum(truth):
            raise InputError(f"{name_of(data)} holds none of the model's tags. Give tagged rows.")
        untuned = copy(self)
        if self._tuning is not None:
            untuned.cutoff_ = self._tuning.fitted_cutoff
            untuned._tuning = None
        log_odds = untuned._checked_log_odds(data)
        names = self.label_names_
        self._tuning, self.cutoff_ = tuned(log_odds, truth, names, untuned.cutoff_, precision)
        return self

    @property
    def tuning_(self) -> dict[str, Any] | None:
        """What `tune` measured on its `rows`, or None for a model that isn't tuned.

        It has the `precision` with its 95% `precision_range`, the `recall`, the
        `recall_for_best_f1`, the `target_precision`, and the `labels_out_of_reach` of that.
        """
        return None if self._tuning is None else self._tuning.report

    def _parameters_by_name(self) -> dict[str, Any]:
        return self.get_params(deep=False)

    def _unfitted(self, **changes: Any) -> Self:
        return clone(self).set_params(**changes)

    def predict_proba(self, X: Any) -> Array:
        """The probability that each tag is true; shape (rows, labels)."""
        return expit(self._checked_log_odds(X))

    def decision_function(self, X: Any) -> Array:
        """Log odds relative to the cut-off: positive exactly where `predict` says 1."""
        return self._checked_log_odds(X) - logit(self.cutoff_)

    def predict(self, X: Any) -> Array:
        """A 0/1 array of shape (rows, labels), with columns as in `label_names_`."""
        return (self.decision_function(X) > 0).astype(int)

    def predict_tags(self, X: Any) -> list[list[str]]:
        """Each row's predicted tags, by name."""
        return tag_lists(sp.csr_matrix(self.predict(X)), self.label_names_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Micro-F1 against `y`, over the labels that the model knows.

        `sample_weight` says how much each row counts. By default they all count the same.
        """
        data = as_dataset(X, y)
        data = take(data, scored_rows(data))
        truth = self.true_cells(data)
        predicted = self.predict(data)
        if sample_weight is None:
            return metrics.micro_f1(truth, predicted)
        weights = np.asarray(sample_weight, dtype=float)
        if weights.shape != (len(data),) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError(
                f"sample_weight needs a number from 0 for each of the {len(data):,} rows."
            )
        hits = weights @ (predicted * (truth == 1)).sum(axis=1)
        total = weights @ np.nansum(truth + predicted, axis=1)
        return float(2 * hits / total) if total else np.nan

    def true_cells(self, y: Any) -> Array:
        """Any form of `y` as a 0/1 array with the model's columns; NaN where not assessed.

        Tags are matched by name. The columns of a bare matrix are taken in order.
        """
        check_is_fitted(self)
        labels = labels_of(y)
        label_of = labels_by_number(y)
        names = [label_of.get(name, name) for name in self.label_names_]
        numbered = labels.names == [str(column) for column in range(len(names))]
        if not numbered or any(name.isdecimal() for name in names):
            if unseen := labels.outside(names):
                if len(unseen) == len(labels.names):
                    raise InputError(
                        f"{name_of(y)} has none of the model's tags, only {listed(unseen)}. "
                        f"Use data with its labels: {listed(names)}."
                    )
                warn(f"Tags that the model never saw are left out: {listed(unseen)}.")
            labels = labels.in_columns(names)
        return np.where(dense(labels.unassessed), np.nan, dense(labels.given))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a folder of JSON and safetensors, for `tagmend.load`."""
        check_is_fitted(self)
        parameters = self.get_params(deep=False)
        del parameters["encoder"]  # The views say which it was.
        parameters.pop("device", None)  # The next machine may have other devices.
        state = {
            "method": self.method_name,
            "parameters": {name: _plain(value) for name, value in parameters.items()},
            "label_names": self.label_names_,
            "definitions": self.definitions_,
            "n_features": getattr(self, "n_features_in_", None),
            "feature_names": self._feature_names(),
            "reading": self._reading.to_json(),
            "rules": self._rules,
            "fingerprints": self._fingerprints and vars(self._fingerprints),
            "defined_tags": self._defined_tags,
            "cutoff": checked_cutoff(self.cutoff_, len(self.label_names_)),
            "tuning": self._tuning and self._tuning.to_state(),
            "views": [view_to_state(view) for view in self.views_],
            "fitted": self._fitted_state(),
        }
        storage.save_state(Path(path), packed(state), self._access)

    def _checked_log_odds(self, X: Any) -> Array:
        check_is_fitted(self, "label_names_")
        if isinstance(X, list) and not X:
            return np.empty((0, len(self.label_names_)))
        features = self._features_like_training(X)
        with parallel.threads(self.n_jobs), devices.using(self._device):
            blank = blank_rows(features)
            log_odds = log_odds_in_chunks(self, features)
        log_odds[blank] = self._quiet(log_odds[blank])
        return log_odds if self._tuning is None else self._tuning.calibration.applied(log_odds)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        tags.classifier_tags.multi_label = True
        return tags


def _plain(parameter: Any) -> Any:
    """The parameter as JSON can hold it; None for an object such as a random generator."""
    if isinstance(parameter, os.PathLike):
        return os.fspath(parameter)
    return parameter if isinstance(parameter, str | int | float | np.generic) else None


def _defined(data: Dataset, definitions: Any) -> Dataset:
    if not isinstance(definitions, Mapping):
        raise InputError(
            "fit takes the definitions as a dict from each tag to its definition. For a path, use "
            "tagmend.audit(X, y, method=estimator, definitions=path).model."
        )
    return defined_by(data, of_dict(definitions))
