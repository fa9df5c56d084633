"""What the neural comparison methods share: LeD's backbones, training loop and epochs."""

import os
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from tagmend.arrays import Array, Matrix
from tagmend.baselines.base import Baseline, fit_and_score, rows_to_hold_out
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.encoders.views import fit_view
from tagmend.methods.led.guard import frequencies
from tagmend.methods.led.settings import MLP, SWITCH, Rules, check_network_settings

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner
    from tagmend.neural.network import Network


class NetworkBaseline(Baseline):
    """A neural comparison method warms up with plain cross-entropy, and then trains its own way.

    By default, both stages have as many epochs as LeD's. It needs the `neural` extra. A parameter
    that is None gets the backbone's default.

    Args:
        backbone: "mlp", "pcnn", or the hub name or folder of a Hugging Face encoder.
        encoder: how the MLP's features are encoded, as for `LeDClassifier`.
        warmup_epochs: the number of epochs with plain cross-entropy.
        epochs: the number of epochs with the method itself.
        batch_size: the number of rows in each training step.
        learning_rate: the highest learning rate of the schedule.
        max_tokens: the number of tokens after which a text, or a sentence of a bag, is cut off.
        hold_out: whether to tune the cut-off on a fifth of the rows, which a first fit leaves
            out. False halves the time, but gives a worse cut-off, because a network fits its
            training rows too closely.
        n_jobs: the number of threads to use. The default is all cores.
        random_state: the seed for the weights, the batches and the choice of held-out rows.
    """

    _parameter_rules: ClassVar[Rules]  # For the subclass's own parameters.
    _network: "Network"
    backbone: str | os.PathLike[str]
    warmup_epochs: int | None
    epochs: int | None
    batch_size: int | None
    learning_rate: float | None
    max_tokens: int | None
    hold_out: bool
    random_state: int | np.random.RandomState | None

    @abstractmethod
    def _train(self, learner: "Learner", tags: Array, epochs: int) -> None:
        """Call `_warm_up`, and then train for `epochs`."""

    def _warm_up(
        self, learner: "Learner", tags: Array, after_epoch: Callable[[], None] | None = None
    ) -> None:
        epochs = self.warmup_epochs or self._network.warmup_epochs
        learner.train("Warming up", tags, epochs, after_epoch=after_epoch)

    def _learn(self, features: Features, cells: TrainingLabels, tags: Array) -> Array:
        rules = {"hold_out": SWITCH, **self._parameter_rules}
        check_network_settings(self.get_params(deep=False), features, rules)
        rng = check_random_state(self.random_state)
        seed = int(rng.randint(2**31 - 1))
        self.views_, values = [], features.values
        if self.backbone == MLP:
            view, values = fit_view(features, self.encoder)
            self.views_ = [view]

        held = rows_to_hold_out(features, cells, tags, rng) if self.hold_out else None
        fit = partial(self._fit_network, seed=seed)
        return fit_and_score(fit, self._scores, values, self._targets(cells, tags), held)

    def _targets(self, cells: TrainingLabels, tags: Array) -> Array:
        """What `_train` gets. The network has an output for each column."""
        return tags

    def _fit_network(self, values: list[str] | Matrix, tags: Array, seed: int) -> None:
        from tagmend.neural.backbones import new_network
        from tagmend.neural.learner import Learner

        self._network = network = new_network(
            os.fspath(self.backbone), values, frequencies(tags), self.max_tokens, seed
        )
        learner = Learner(
            network,
            values,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            seed=seed,
            n_jobs=self.n_jobs,
        )
        self._train(learner, tags, self.epochs or network.epochs)

    def _scores(self, values: list[str] | Matrix) -> Array:
        from tagmend.neural.learner import log_odds

        return log_odds(self._network, values, self.n_jobs)

    def _log_odds(self, features: Features) -> Array:
        values = features.values
        return self._scores(self.views_[0].transform(values) if self.views_ else values)
