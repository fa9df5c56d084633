"""MLLSC: at each step, the network's own belief corrects the tags."""

import os
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tagmend.arrays import Array
from tagmend.baselines.network import NetworkBaseline
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.settings import MLP, Rules, between

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner


class MLLSC(NetworkBaseline):
    """A network that overrules the given tags where its own predictions strongly disagree.

    It follows "Multi Label Loss Correction against Missing and Corrupted Labels", by Ghiassi,
    Birke and Chen (2022), in its cross-entropy form and not the focal one. The rule hasn't been
    checked against a program of the authors. Other programs use the thresholds 0.55 and 0.6, and
    the defaults here correct less. After a short warm-up few tags are above 0.55, so all would
    soon be lost, and at 0.6 wrong tags lead to more wrong tags. `NetworkBaseline` gives the other
    parameters.

    Args:
        keep_above: a given tag counts only if its probability is above this. Tune this first.
        add_above: an absent tag counts as given if its probability is at least this.
    """

    _parameter_rules: ClassVar[Rules] = dict.fromkeys(
        ("keep_above", "add_above"), (between(0, 1), "a number from 0 to 1")
    )

    def __init__(
        self,
        *,
        backbone: str | os.PathLike[str] = MLP,
        encoder: EncoderChoice = AUTO,
        keep_above: float = 0.05,
        add_above: float = 0.9,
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
        self.keep_above = keep_above
        self.add_above = add_above
        self.warmup_epochs = warmup_epochs
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _train(self, learner: "Learner", tags: Array, epochs: int) -> None:
        from tagmend.neural.losses import self_corrected

        self._warm_up(learner, tags)
        loss = self_corrected(float(self.keep_above), float(self.add_above))
        learner.train("Training", tags, epochs, loss=loss)
