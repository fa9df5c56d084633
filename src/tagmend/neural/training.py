"""The training loop and the prediction loop, for every backbone."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tagmend import progress
from tagmend.arrays import Array
from tagmend.errors import InputError
from tagmend.neural.checkpoints import load_checkpoint, save_checkpoint
from tagmend.neural.devices import Devices, seeded
from tagmend.neural.losses import Loss, cross_entropy
from tagmend.neural.network import Network

_RISING_SHARE = 0.1


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float


def train(
    network: Network,
    inputs: Any,
    targets: Array,
    schedule: Schedule,
    devices: Devices,
    *,
    seed: int,
    loss: Loss = cross_entropy,
    checkpoint: Path | None = None,
    description: str = "Training",
    after_epoch: Callable[[], None] | None = None,
) -> None:
    """Train in place.

    An epoch's random numbers follow from `seed` and its number alone, so a run that goes on
    from a checkpoint ends as an unbroken one does.

    Args:
        inputs: what `network.prepare` gave.
        targets: (rows, labels), from 0 to 1; NaN cells are left out of the loss.
        schedule: its batches are split among the processes, so their number doesn't matter.
        checkpoint: a folder that holds this run's last epoch, and nothing of any other run.
        after_epoch: it may predict with the network, and change `targets` in place.
    """
    optimizer = network.to(devices.device).optimizer(schedule.learning_rate)
    peaks = [group["lr"] for group in optimizer.param_groups]
    done = load_checkpoint(checkpoint, network, optimizer) if checkpoint else 0
    n_batches = -(-len(targets) // schedule.batch_size)
    rates = rate_factors(schedule.epochs * n_batches).reshape(schedule.epochs, n_batches)

    with (
        devices.prepared(network, optimizer) as (wrapped, optimizer),
        progress.step(description, rates[done:].size) as advance,
    ):

        def step(rows: Array, rate: float) -> None:
            own = rows[devices.rank :: devices.n_processes]
            # A process without rows must still take part in the sum of the gradients.
            share = devices.n_processes / len(rows) if len(own) else 0.0
            own = own if len(own) else rows[:1]
            log_odds, _ = wrapped(*_batch(network, inputs, own, devices))
            wanted = torch.as_tensor(targets[own], dtype=torch.float32, device=devices.device)
            losses = loss(log_odds, wanted.nan_to_num()) * ~wanted.isnan()
            devices.backward(losses.sum() * share + network.penalty())
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                group["lr"] = peak * rate
            optimizer.step()
            optimizer.zero_grad()
            advance()

        for epoch in range(done, schedule.epochs):
            rng = np.random.default_rng([seed, epoch])
            batches = np.array_split(rng.permutation(len(targets)), n_batches)
            network.train()
            with seeded(int(rng.integers(2**62)) + devices.rank):
                for rows, rate in zip(batches, rates[epoch].tolist(), strict=True):
                    step(rows, rate)
            if not network.output.weight.isfinite().all():
                raise InputError("The training diverged. Try a lower learning rate.")
            if checkpoint and devices.rank == 0:
                is_last = epoch + 1 == schedule.epochs
                save_checkpoint(checkpoint, epoch + 1, network, None if is_last else optimizer)
            if after_epoch:
                after_epoch()


def rate_factors(n_steps: int) -> Array:
    """For each step, the share of the learning rate: a short rise, then a line down to zero."""
    middles = (np.arange(n_steps) + 0.5) / n_steps
    return np.minimum(middles / _RISING_SHARE, (1 - middles) / (1 - _RISING_SHARE))


def predict(network: Network, inputs: Any, devices: Devices) -> tuple[Array, Array]:
    """Log odds (rows, labels) and features (rows, size), without dropout."""
    order = np.argsort(-network.lengths(inputs), kind="stable")
    batches = np.array_split(order, -(-len(order) // network.rows_a_prediction))
    own, parts = batches[devices.rank :: devices.n_processes], []
    network.to(devices.device).eval()
    with torch.no_grad(), progress.step("Scoring rows", len(own)) as advance:
        for rows in own:
            log_odds, features = network(*_batch(network, inputs, rows, devices))
            parts.append((rows, log_odds.cpu().numpy(), features.float().cpu().numpy()))
            advance()
    rows, log_odds, features = map(np.concatenate, zip(*devices.gathered(parts), strict=True))
    back = np.argsort(rows)
    return log_odds[back], features[back]


def _batch(network: Network, inputs: Any, rows: Array, devices: Devices) -> list[torch.Tensor]:
    return [tensor.to(devices.device) for tensor in network.batch(inputs, rows)]
