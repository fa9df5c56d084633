"""Multi-T: noise rates from how labels go together, and a loss reweighted by them."""

import os
from collections import deque
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tagmend.arrays import Array
from tagmend.baselines.correlations import from_correlations
from tagmend.baselines.network import NetworkBaseline
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.correction import clean_probabilities
from tagmend.methods.led.selection import cell_losses, scaled
from tagmend.methods.led.settings import MLP, Rules, between

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner

_LAST_EPOCHS = 5


class MultiT(NetworkBaseline):
    """A network that estimates each label's noise rates from its correlations with other labels.

    It estimates the rates on the rows that look cleanest, and then reweights the loss by them.

    It follows "Estimating Noise Transition Matrix with Label Correlations for Noisy Multi-Label
    Learning", by Li, Xia, Zhang, Zhan, Ge and Liu (2022). The authors' program looks up in the
    true matrix which rates are zero, but here both rates are always estimated. If a label has
    fewer than 50 clean rows with it or without it, its rates are estimated from anchor points.
    Clean rows are chosen by LeD's mixtures, from the losses of the warm-up's last five epochs.
    Training continues from the end of the warm-up, and not from an epoch chosen by validation.
    `NetworkBaseline` gives the other parameters.

    Args:
        clean_above: a cell counts as clean if its posterior is above this. Tune this first.

    Attributes:
        transitions_: the estimated noise rates, of shape (labels, 2, 2). The entry [j, a, b] is
            P(given b | true a) for label j.
    """

    _parameter_rules: ClassVar[Rules] = {"clean_above": (between(0, 1), "a number from 0 to 1")}

    def __init__(
        self,
        *,
        backbone: str | os.PathLike[str] = MLP,
        encoder: EncoderChoice = AUTO,
        clean_above: float = 0.5,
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
        self.clean_above = clean_above
        self.warmup_epochs = warmup_epochs
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _train(self, learner: "Learner", tags: Array, epochs: int) -> None:
        from tagmend.neural.losses import reweighted

        beliefs: deque[Array] = deque(maxlen=_LAST_EPOCHS)
        self._warm_up(
            learner, tags, lambda: beliefs.append(learner.probabilities_and_features()[0])
        )
        losses = np.mean([scaled(cell_losses(epoch, tags), tags) for epoch in beliefs], axis=0)
        is_clean = clean_probabilities(losses, tags) > self.clean_above
        self.transitions_ = from_correlations(tags, is_clean, beliefs[-1])
        learner.train("Training", tags, epochs, loss=reweighted(self.transitions_))
