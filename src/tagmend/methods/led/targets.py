"""LeD's steps in order: from a network's output to the targets that it trains on next."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Matrix, squared_lengths
from tagmend.data.training import TrainingLabels
from tagmend.errors import InputError
from tagmend.evidence.base import assign_folds
from tagmend.evidence.ridge import Ridge
from tagmend.methods.led.arguments import check_arrays
from tagmend.methods.led.correction import clean_probabilities, corrected_tags
from tagmend.methods.led.guard import guarded
from tagmend.methods.led.selection import centroid_distance, holistic_metric, ranking_enhanced_loss
from tagmend.settings import SETTINGS


def corrected_targets(
    features: Any,
    probabilities: Any,
    tags: Any,
    *,
    held_out_scores: Any = None,
    alpha: float = 0.7,
    epsilon: float = 0.05,
    theta: float = 3.0,
    as_published: bool = False,
) -> Any:
    """All of LeD's correction in one call, for a training loop of your own.

    The arguments may be arrays, sparse matrices or PyTorch tensors. The result is a tensor of
    the same type and device as `probabilities` if that is one, and otherwise an array. It is NaN
    where `tags` is.

    Args:
        features: a row of numbers for each training row, such as the network's last hidden layer.
        probabilities: the network's for the training rows, after a few epochs, without dropout.
        tags: the given tags.
        held_out_scores: scores of each cell from a model that didn't see its row's tags, by which
            the guard counts the errors. By default, ridge regression on `features` gives them.
        alpha, epsilon, theta, as_published: as for `LeDClassifier`.
    """
    rows = _unit_rows(features)
    beliefs = _as_array(probabilities)
    given = _as_array(tags)
    metric = selection_metric(beliefs, rows, given, alpha, theta, as_published=as_published)
    clean = clean_probabilities(metric, given, as_published=as_published)
    if not as_published:
        held_out = _ridge_scores(rows, given) if held_out_scores is None else held_out_scores
        clean = guarded(clean, metric, beliefs, given, _as_array(held_out))
        clean[:, is_too_rare(given)] = 1
    targets = corrected_tags(clean, given, epsilon, as_published=as_published)
    return probabilities.new_tensor(targets) if _is_tensor(probabilities) else targets


def selection_metric(
    probabilities: Array,
    features: Matrix,
    tags: Array,
    alpha: float,
    theta: float,
    *,
    as_published: bool,
) -> Array:
    losses = ranking_enhanced_loss(probabilities, tags, theta, mirror=not as_published)
    distances = centroid_distance(features, probabilities, tags, mirror=not as_published)
    return holistic_metric(losses, distances, tags, alpha)


def is_too_rare(tags: Array) -> Array:
    """A few tags give no centroid or mixture on which a tag could be corrected."""
    return (tags == 1).sum(axis=0) < SETTINGS.min_tags_to_judge


def _ridge_scores(rows: Matrix, tags: Array) -> Array:
    check_arrays(tags)
    given = sp.csr_matrix(tags == 1, dtype=np.int8)
    unassessed = sp.csr_matrix(np.isnan(tags), dtype=np.int8)
    verified = sp.csr_matrix(tags.shape, dtype=np.int8)
    folds = assign_folds(np.arange(len(tags)), np.random.RandomState(0))
    return Ridge.fit_folds(rows, TrainingLabels(given, unassessed, verified), folds)[1]


def _unit_rows(features: Any) -> Matrix:
    """Cosines don't mind the scale, and ridge's penalty is meant for rows of about length 1."""
    rows = (
        sp.csr_matrix(features, dtype=np.float32) if sp.issparse(features) else _as_array(features)
    )
    lengths = np.sqrt(squared_lengths(rows)) if rows.ndim == 2 else np.nan
    if not np.isfinite(lengths).all():
        raise InputError("features must be a matrix of finite numbers, with a row for each row.")
    return rows / np.float32(np.mean(lengths) or 1)


def _as_array(values: Any) -> Array:
    if _is_tensor(values):
        values = values.detach().to_dense().float().cpu().numpy()
    return np.asarray(values.toarray() if sp.issparse(values) else values, np.float32)


def _is_tensor(values: Any) -> bool:
    return hasattr(values, "new_tensor")  # Importing torch to ask would make it a dependency.
