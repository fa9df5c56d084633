"""nEM: the true tags are hidden, behind noise whose rates are fixed beforehand."""

import os
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tagmend.arrays import Array
from tagmend.baselines.network import NetworkBaseline
from tagmend.baselines.transitions import from_rates
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.errors import InputError
from tagmend.methods.led.settings import MLP, Rules, between

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner


def posteriors(probabilities: Array, tags: Array, transitions: Array) -> Array:
    """The E-step: that each tag is true, knowing its given 0 or 1. NaN cells stay NaN."""
    by_truth = np.where((tags == 1)[..., None], transitions[..., 1], transitions[..., 0])
    true, untrue = by_truth[..., 1] * probabilities, by_truth[..., 0] * (1 - probabilities)
    # Where the network is sure that the tag can't have come about, the tag stands.
    result = tags.astype(np.float32)
    return np.divide(true, true + untrue, out=result, where=(true + untrue > 0) & (tags >= 0))


class NEM(NetworkBaseline):
    """A network that alternates between inferring the true tags and training on them.

    It follows "Uncover the Ground-Truth Relations in Distant Supervision: A Neural
    Expectation-Maximization Framework", by Chen, Zhang, Mao, Guo and Xu (2019). The inferred tags
    are soft targets. The first M-step is the warm-up, and each later one is an epoch. The authors
    set the rates for their own data, while the defaults here are meant for any data.
    `NetworkBaseline` gives the other parameters.

    Args:
        missing_rate: the assumed share of true tags that aren't given. Tune this first.
        wrong_rate: the assumed share of untrue cells that are given. With None, each label is
            assumed to have as many wrong tags as missing ones.
    """

    _parameter_rules: ClassVar[Rules] = {
        "missing_rate": (between(0, 0.99), "a number from 0 to 0.99"),
        "wrong_rate": (lambda v: v is None or between(0, 0.99)(v), "a number from 0 to 0.99"),
    }

    def __init__(
        self,
        *,
        backbone: str | os.PathLike[str] = MLP,
        encoder: EncoderChoice = AUTO,
        missing_rate: float = 0.3,
        wrong_rate: float | None = None,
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
        self.missing_rate = missing_rate
        self.wrong_rate = wrong_rate
        self.warmup_epochs = warmup_epochs
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _train(self, learner: "Learner", tags: Array, epochs: int) -> None:
        transitions, targets = self._transitions(tags), np.empty_like(tags)

        def expect() -> None:
            targets[:] = posteriors(learner.probabilities_and_features()[0], tags, transitions)

        self._warm_up(learner, tags)
        expect()
        learner.train("Training", targets, epochs, after_epoch=expect)

    def _transitions(self, tags: Array) -> Array:
        missing = np.full(tags.shape[1], self.missing_rate, float)
        if self.wrong_rate is None:
            odds = (tags == 1).sum(axis=0) / np.maximum((tags == 0).sum(axis=0), 1)
            return from_rates(missing * odds, missing)
        if self.wrong_rate + self.missing_rate >= 1:
            raise InputError("missing_rate and wrong_rate add up to 1 or more. Lower one of them.")
        return from_rates(np.full_like(missing, self.wrong_rate), missing)
