"""AttentionXML: each label attends to its own words of a text."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tagmend.arrays import Array
from tagmend.baselines.recurrent import COUNT, RecurrentBaseline, WordVectors
from tagmend.methods.led.settings import Rules

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner
    from tagmend.neural.recurrent import Recurrent


class AttentionXML(RecurrentBaseline):
    """A recurrent network in which each label pools the words with an attention of its own.

    One hidden layer, shared by all labels, scores what they have pooled. The weights are averaged
    over the last epochs.

    It follows "AttentionXML: Label Tree-based Attention-Aware Deep Model for High-Performance
    Extreme Multi-Label Text Classification", by You, Zhang, Wang, Dai, Mamitsuka and Zhu (2019).
    The label tree, which is for many thousands of labels, is left out, and there is one network
    instead of an ensemble. `RecurrentBaseline` gives the other departures and parameters.

    Args:
        averaged_epochs: over how many of the last epochs the weights are averaged.
    """

    _parameter_rules: ClassVar[Rules] = {"averaged_epochs": COUNT}

    def __init__(
        self,
        *,
        word_vectors: WordVectors = 300,
        hidden_size: int = 256,
        epochs: int = 30,
        averaged_epochs: int = 20,
        batch_size: int = 40,
        learning_rate: float = 1e-3,
        max_tokens: int = 500,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.word_vectors = word_vectors
        self.hidden_size = hidden_size
        self.epochs = epochs
        self.averaged_epochs = averaged_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _network_class(self) -> "type[Recurrent]":
        from tagmend.neural.recurrent import LabelAttention

        return LabelAttention

    def _train(self, learner: "Learner", texts: list[str], tags: Array, seed: int) -> None:
        n_averaged, epochs_left = min(self.averaged_epochs, self.epochs), self.epochs
        means = {name: np.zeros_like(values) for name, values in self._network.arrays().items()}

        def add_to_means() -> None:
            nonlocal epochs_left
            epochs_left -= 1
            if epochs_left < n_averaged:
                for name, values in self._network.arrays().items():
                    means[name] += values / n_averaged

        learner.train("Training", tags, self.epochs, after_epoch=add_to_means)
        self._network.load_arrays(means)
