"""LSFA: rare labels get generated features, which vary as those of frequent labels do."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tagmend.arrays import Array
from tagmend.baselines.recurrent import COUNT, RecurrentBaseline, WordVectors
from tagmend.methods.led.settings import Rules, between

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner
    from tagmend.neural.recurrent import Contrasting, Recurrent

# The authors' weight of 0.1, which their program also divides by its batch size.
_CONTRAST = 0.1 / 40


class LSFA(RecurrentBaseline):
    """`AttentionXML`'s network, with generated examples for the rare labels.

    After plain training, a contrastive loss draws each tag's features towards its label's mean,
    the prototype. A variational autoencoder learns how the frequent labels' features vary around
    their prototypes, and generates features for the rare labels. The last layer is then trained on
    both kinds.

    It follows "Label-Specific Feature Augmentation for Long-Tailed Multi-Label Text
    Classification", by Xu, Xiao, Liu, Lu, Jing and Yu (2023). Here each stage has a fixed length,
    the weights aren't averaged, and the contrastive loss applies in every epoch of its stage, with
    fixed prototypes. The last layer goes on from its weights, with the generated features in each
    step. The autoencoder models the offset from the prototype, with a higher learning rate, no
    batch normalisation, and sizes that follow `hidden_size`. If no label is frequent, nothing is
    generated. `RecurrentBaseline` gives the other departures and parameters.

    Args:
        further_epochs: the number of epochs with the contrastive loss, and of the last layer's.
        head_above: the number of tags above which a label counts as frequent.
        n_generated: how many examples are generated for each rare label.
    """

    _network: "Contrasting"
    _parameter_rules: ClassVar[Rules] = {
        "further_epochs": COUNT,
        "head_above": (between(0, np.inf), "a number, 0 or more"),
        "n_generated": COUNT,
    }

    def __init__(
        self,
        *,
        word_vectors: WordVectors = 300,
        hidden_size: int = 256,
        epochs: int = 25,
        further_epochs: int = 5,
        head_above: int = 50,
        n_generated: int = 10,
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
        self.further_epochs = further_epochs
        self.head_above = head_above
        self.n_generated = n_generated
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _network_class(self) -> "type[Recurrent]":
        from tagmend.neural.recurrent import Contrasting

        return Contrasting

    def _train(self, learner: "Learner", texts: list[str], tags: Array, seed: int) -> None:
        from tagmend.neural.augmentation import generated, prototypes_of
        from tagmend.neural.devices import seeded, threads_for
        from tagmend.neural.losses import with_contrast

        network, given = self._network, tags == 1
        learner.train("Training", tags, self.epochs)
        with threads_for(network, self.n_jobs):
            network.prototypes = prototypes_of(*network.of_tags(texts, given), tags.shape[1])
        # The loop sums over a row's cells, where the authors average over cells and over tags.
        loss = with_contrast(_CONTRAST * given.size / given.sum())
        learner.train("Contrasting", np.hstack([tags, tags]), self.further_epochs, loss=loss)
        network.prototypes = None

        counts = given.sum(axis=0)
        head, tail = counts > self.head_above, (counts > 0) & (counts <= self.head_above)
        if head.any() and tail.any():
            with threads_for(network, self.n_jobs), seeded(seed):
                made = generated(*network.of_tags(texts, given), head, tail, self.n_generated)
            network.train_only_the_output(*made, n_rows=len(tags))
            learner.train("Adding generated examples", tags, self.further_epochs)
