"""A network with its training rows, as a method uses them: in stages, each with its targets."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from tagmend.arrays import Array, Matrix
from tagmend.neural import devices, training
from tagmend.neural.losses import Loss, cross_entropy
from tagmend.neural.network import Network


class Learner:
    """Each stage has a checkpoint of its own under `checkpoints`, named for all that led to it.

    So a run never goes on from another run's weights, and runs that begin alike share a stage.
    """

    def __init__(
        self,
        network: Network,
        values: list[str] | Matrix,
        *,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        seed: int = 0,
        checkpoints: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._network, self._inputs = network, network.prepare(values)
        n_rows = len(values) if isinstance(values, list) else values.shape[0]
        self._batch_size = int(batch_size or network.batch_size(n_rows))
        self._learning_rate = float(learning_rate or network.learning_rate)
        self._seed, self._n_jobs = seed, n_jobs
        self._devices = devices.for_training(network)
        self._checkpoints = None if checkpoints is None else Path(checkpoints)
        self._history = hashlib.blake2b(digest_size=8)
        if self._checkpoints:
            self._note([self._inputs, [*network.arrays().values()]])

    @property
    def is_main_process(self) -> bool:
        return self._devices.rank == 0

    def train(
        self,
        description: str,
        targets: Array,
        epochs: int,
        recipe: list[Any] | None = None,
        loss: Loss = cross_entropy,
        after_epoch: Callable[[], None] | None = None,
    ) -> None:
        """Go on from the present weights.

        `recipe` stands for the targets in the checkpoint's name. It is for targets that come
        from the network's output, whose last bits differ from one machine to the next.
        """
        # A checkpoint's name says nothing of another loss's settings, or of changed targets.
        assert not self._checkpoints or (loss is cross_entropy and after_epoch is None)
        schedule = training.Schedule(int(epochs), self._batch_size, self._learning_rate)
        self._seed += 1
        checkpoint = None
        if self._checkpoints:
            self._note([recipe or targets, schedule, self._seed, loss.__name__])
            checkpoint = self._checkpoints / self._history.hexdigest()
        with devices.threads_for(self._network, self._n_jobs):
            training.train(
                self._network,
                self._inputs,
                targets,
                schedule,
                self._devices,
                seed=self._seed,
                loss=loss,
                checkpoint=checkpoint,
                description=description,
                after_epoch=after_epoch,
            )

    def probabilities_and_features(self) -> tuple[Array, Array]:
        """Of the training rows."""
        with devices.threads_for(self._network, self._n_jobs):
            scores, features = training.predict(self._network, self._inputs, self._devices)
        return expit(scores).astype(np.float32), features

    def _note(self, value: Any) -> None:
        if sp.issparse(value):
            value = [value.data, value.indices, value.indptr]
        if isinstance(value, list):
            self._note(len(value))
            for item in value:
                self._note(item)
        elif isinstance(value, np.ndarray):
            self._history.update(repr(value.shape).encode() + value.tobytes())
        else:
            self._history.update(f"{value};".encode())


def log_odds(network: Network, values: list[str] | Matrix, n_jobs: int | None) -> Array:
    inputs = network.prepare(values)
    with devices.threads_for(network, n_jobs):
        return training.predict(network, inputs, devices.for_predicting(network))[0]
