"""RTM: forward correction, with noise rates read off the surest rows."""

import os
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tagmend.arrays import Array
from tagmend.baselines.network import NetworkBaseline
from tagmend.baselines.transitions import from_anchors
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.settings import MLP, Rules, between

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner


class RTM(NetworkBaseline):
    """A network whose loss is corrected by an estimate of each label's noise rates.

    In training, its output is passed through those rates before it is compared with the tags.

    It follows "Making Deep Neural Networks Robust to Label Noise: A Loss Correction Approach", by
    Patrini, Rozza, Menon, Nock and Qu (2017). Each label is a problem of two classes, and its
    upper percentile is taken over its given tags only. The rates come from the warm-up's last
    epoch, and not from one chosen by validation. Training continues from that epoch's weights.
    `NetworkBaseline` gives the other parameters.

    Args:
        percentile: the percentile of the network's probabilities at which a row counts as
            certain. Lower values find more noise. Tune this first.

    Attributes:
        transitions_: the estimated noise rates, of shape (labels, 2, 2). The entry [j, a, b] is
            P(given b | true a) for label j.
    """

    _parameter_rules: ClassVar[Rules] = {
        "percentile": (between(50, 100), "a number from 50 to 100")
    }

    def __init__(
        self,
        *,
        backbone: str | os.PathLike[str] = MLP,
        encoder: EncoderChoice = AUTO,
        percentile: float = 97.0,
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
        self.percentile = percentile
        self.warmup_epochs = warmup_epochs
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _train(self, learner: "Learner", tags: Array, epochs: int) -> None:
        from tagmend.neural.losses import forward_corrected

        self._warm_up(learner, tags)
        beliefs = learner.probabilities_and_features()[0]
        self.transitions_ = from_anchors(beliefs, tags, self.percentile)
        learner.train("Training", tags, epochs, loss=forward_corrected(self.transitions_))
