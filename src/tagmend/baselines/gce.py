"""GCE: a loss that gives little weight to tags that the network finds unlikely."""

import os
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tagmend.arrays import Array
from tagmend.baselines.network import NetworkBaseline
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.settings import MLP, Rules, between

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner


class GCE(NetworkBaseline):
    """A network trained with generalised cross-entropy, which gives unlikely cells less weight.

    It minimises (1 - p^q) / q, where p is the probability of a cell's given value, 0 or 1.

    It follows "Generalized Cross Entropy Loss for Training Deep Neural Networks with Noisy
    Labels", by Zhang and Sabuncu (2018). The paper has one class for each row. Here each label is
    a problem of two classes, and the loss isn't truncated. A warm-up is added, because a rare tag
    starts out unlikely and would get no weight. `NetworkBaseline` gives the other parameters.

    Args:
        q: near 0 the loss is cross-entropy, and at 1 it is the absolute error. Tune this first.
    """

    _parameter_rules: ClassVar[Rules] = {"q": (between(1e-6, 1), "a number above 0 and at most 1")}

    def __init__(
        self,
        *,
        backbone: str | os.PathLike[str] = MLP,
        encoder: EncoderChoice = AUTO,
        q: float = 0.7,
        warmup_epochs: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        max_tokens: int | None = None,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.backbone = backbone
        self.encoder = encoder
        self.q = q
        self.warmup_epochs = warmup_epochs
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _train(self, learner: "Learner", tags: Array, epochs: int) -> None:
        from tagmend.neural.losses import generalised

        self._warm_up(learner, tags)
        learner.train("Training", tags, epochs, loss=generalised(float(self.q)))
