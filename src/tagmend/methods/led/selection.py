"""The holistic selection metric (Eq. 5-11): how suspicious each cell is.

`probabilities` and `tags` are (rows, labels). `tags` is 1 for a given tag, 0 for an absent one,
and NaN for a cell that wasn't assessed.
"""

import numpy as np

from tagmend.arrays import Array, Matrix, dense, squared_lengths
from tagmend.errors import InputError
from tagmend.methods.led.arguments import check_arrays

_MIN_PROBABILITY = 1e-7


def cell_losses(probabilities: Array, tags: Array) -> Array:
    """Binary cross-entropy (Eq. 5)."""
    of_the_tags = np.where(tags == 1, probabilities, 1 - probabilities)
    return -np.log(np.maximum(of_the_tags, _MIN_PROBABILITY))


def ranking_enhanced_loss(
    probabilities: Array, tags: Array, theta: float = 3.0, *, mirror: bool = True
) -> Array:
    """The loss times min(1 + ln rank, theta), where a row's likeliest label has rank 1 (Eq. 6-7).

    As printed, that weighs the likeliest missing tags least. With `mirror`, an absent tag's
    weight falls from theta to 1 instead. With `theta` = 1 this is the plain loss.
    """
    check_arrays(tags, probabilities=probabilities)
    ranks = np.arange(1, probabilities.shape[1] + 1, dtype=np.float32)
    weights = np.empty(probabilities.shape, np.float32)
    order = np.argsort(-probabilities, axis=1, kind="stable")
    np.put_along_axis(weights, order, np.minimum(1 + np.log(ranks), theta), axis=1)
    if mirror:
        weights = np.where(tags == 1, weights, theta + 1 - weights)
    return weights * cell_losses(probabilities, tags)


def confident_rows(probabilities: Array, tags: Array) -> Array:
    """For each label, the given tags that its centroid is made of (Eq. 9-11); a mask of cells.

    The threshold can exceed every probability, and then the most confident tag stands alone.
    """
    given = tags == 1
    of_given = np.where(given, probabilities, 0)
    counts = np.maximum(given.sum(axis=0), 1)
    means = np.maximum(of_given.sum(axis=0) / counts, _MIN_PROBABILITY)
    thresholds = (np.maximum(of_given / means, 1) * of_given).sum(axis=0) / counts
    return given & ((of_given > thresholds) | (of_given == of_given.max(axis=0)))


def centroid_distance(
    features: Matrix, probabilities: Array, tags: Array, *, mirror: bool = True
) -> Array:
    """Minus the cosine of a row's features with the label's centroid (Eq. 8).

    With `mirror`, an absent tag's is the cosine itself: there, it is nearness that is suspicious.
    `features` are a dense or sparse matrix with a row for each row of `tags`.
    """
    check_arrays(tags, probabilities=probabilities)
    if features.shape[0] != len(tags):
        raise InputError(f"features has {features.shape[0]:,} rows. Give it those of tags.")
    centroids = dense(features.T @ confident_rows(probabilities, tags).astype(np.float32))
    lengths = np.sqrt(np.outer(squared_lengths(features), squared_lengths(centroids.T)))
    cosines = (features @ centroids) / np.where(lengths > 0, lengths, 1)
    return np.where(tags == 1, -cosines, cosines) if mirror else -cosines


def holistic_metric(losses: Array, distances: Array, tags: Array, alpha: float = 0.7) -> Array:
    """alpha x loss + (1 - alpha) x distance, each scaled to run from 0 to 1.

    The scaling is for each label, and for its given and its absent tags apart.
    """
    check_arrays(tags, losses=losses, distances=distances)
    return alpha * scaled(losses, tags) + (1 - alpha) * scaled(distances, tags)


def scaled(values: Array, tags: Array) -> Array:
    """From 0 to 1 among each label's given tags, and again among its absent ones."""
    result = np.zeros(values.shape, np.result_type(values, np.float32))
    for members in (tags == 1, tags == 0):
        lowest = np.where(members, values, values.max()).min(axis=0)
        span = np.where(members, values, values.min()).max(axis=0) - lowest
        np.divide(values - lowest, span, out=result, where=members & (span > 0))
    return result
