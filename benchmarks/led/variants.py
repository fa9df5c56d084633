"""LeD with one thing changed. The changes that are no parameter of it are subclasses."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tagmend import LeDClassifier, led
from tagmend.arrays import Array, Matrix


class _PrintedRanks(LeDClassifier):
    def _metric(self, probabilities: Array, features: Matrix, tags: Array) -> Array:
        losses = led.ranking_enhanced_loss(probabilities, tags, mirror=False)
        distances = led.centroid_distance(features, probabilities, tags)
        return led.holistic_metric(losses, distances, tags)


class _PrintedDistances(LeDClassifier):
    def _metric(self, probabilities: Array, features: Matrix, tags: Array) -> Array:
        losses = led.ranking_enhanced_loss(probabilities, tags)
        distances = led.centroid_distance(features, probabilities, tags, mirror=False)
        return led.holistic_metric(losses, distances, tags)


class _MeanGuard(LeDClassifier):
    """Adds a tag only where it is likelier than the label's given tags are on average."""

    def _clean_probabilities(
        self, probabilities: Array, features: Matrix, tags: Array, held_out_scores: Array
    ) -> Array:
        clean = led.clean_probabilities(self._metric(probabilities, features, tags), tags)
        means = (probabilities * tags).sum(axis=0) / np.maximum(tags.sum(axis=0), 1)
        return np.where((tags == 0) & (probabilities <= means), 1, clean)


VARIANTS: dict[str, Callable[..., LeDClassifier]] = {
    "BCE": partial(LeDClassifier, correct=False),
    "LeD": LeDClassifier,
    "as published": partial(LeDClassifier, as_published=True),
    "loss alone": partial(LeDClassifier, alpha=1, theta=1),
    "REL alone": partial(LeDClassifier, alpha=1),
    "CD alone": partial(LeDClassifier, alpha=0),
    "no guard": partial(LeDClassifier, guard=False),
    "mean guard": _MeanGuard,
    "ranks not mirrored": _PrintedRanks,
    "distance not mirrored": _PrintedDistances,
    "learnt centroids": partial(LeDClassifier, learnt_centroids=True),
    "3 warm-up epochs": partial(LeDClassifier, warmup_epochs=3, epochs=17),
    "BCE, 10 epochs": partial(LeDClassifier, correct=False, warmup_epochs=4, epochs=6),
}
