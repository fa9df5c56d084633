"""HTTN: the frequent labels teach how to make a classifier from a few examples."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tagmend.arrays import Array, normalize
from tagmend.baselines.recurrent import COUNT, RecurrentBaseline, WordVectors
from tagmend.methods.led.settings import Rules, between

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner
    from tagmend.neural.recurrent import Recurrent

_DRAWS = 30
_RIDGE = 0.1


def transferred(
    weights: Array, features: Array, given: Array, head: Array, shots: int, rng: np.random.Generator
) -> Array:
    """`weights`, (labels, size), with those outside the mask `head` made from their prototypes."""
    n_labels, size = weights.shape
    prototypes = np.zeros((n_labels, _DRAWS, size))
    for label in np.flatnonzero(given.any(axis=0)):
        rows = rng.choice(np.flatnonzero(given[:, label]), (_DRAWS, shots))
        prototypes[label] = normalize(features[rows].mean(axis=1))
    known, wanted = prototypes[head].reshape(-1, size), weights[head].repeat(_DRAWS, axis=0)
    transfer = np.linalg.solve(known.T @ known + _RIDGE * np.eye(size), known.T @ wanted)
    return np.where(head[:, None], weights, prototypes.mean(axis=1) @ transfer)


class HTTN(RecurrentBaseline):
    """A recurrent network that trains on the frequent labels, and derives the others' weights.

    A label's prototype is the mean vector of a few of its texts. One linear map, fitted on the
    frequent labels, turns a prototype into the label's weights.

    It follows "Does Head Label Help for Long-Tailed Multi-Label Text Classification", by Xiao,
    Zhang, Jing, Huang and Song (2021), without the paper's attention between prototypes or its
    ensemble. Here the map is a ridge regression, in place of a few epochs of Adam, and a rare
    label's prototype is the mean of 30 draws. `RecurrentBaseline` gives the other departures and
    parameters.

    Args:
        head_share: the share of the labels that count as frequent.
        shots: how many texts are drawn for a prototype.
    """

    _parameter_rules: ClassVar[Rules] = {
        "head_share": (between(1e-6, 1), "a number above 0 and at most 1"),
        "shots": COUNT,
    }

    def __init__(
        self,
        *,
        word_vectors: WordVectors = 300,
        hidden_size: int = 150,
        head_share: float = 0.67,
        shots: int = 5,
        epochs: int = 15,
        batch_size: int = 90,
        learning_rate: float = 1e-3,
        max_tokens: int = 500,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.word_vectors = word_vectors
        self.hidden_size = hidden_size
        self.head_share = head_share
        self.shots = shots
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _network_class(self) -> "type[Recurrent]":
        from tagmend.neural.recurrent import SharedAttention

        return SharedAttention

    def _train(self, learner: "Learner", texts: list[str], tags: Array, seed: int) -> None:
        given = tags == 1
        ranks = np.argsort(-given.sum(axis=0), kind="stable").argsort()
        head = ranks < max(round(self.head_share * len(ranks)), 1)
        learner.train("Training", np.where(head, tags, np.nan), self.epochs)
        arrays, rng = self._network.arrays(), np.random.default_rng(seed)
        features = learner.probabilities_and_features()[1]
        weights = transferred(arrays["output.weight"], features, given, head, self.shots, rng)
        self._network.load_arrays(arrays | {"output.weight": weights})
