"""What the training loop needs of a backbone."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor, nn

from tagmend.arrays import Array
from tagmend.storage import State

_STEPS_AN_EPOCH = 50
_SMALLEST_BATCH = 8


class Network(nn.Module, ABC):
    """Maps rows to log odds (rows, labels) and to features (rows, size).

    A subclass keeps in `settings` the keywords from which its constructor builds it again.
    """

    kind: ClassVar[str]
    # A light network trains faster on one thread than on many, or than on a GPU.
    is_light: ClassVar[bool] = False
    has_unused_weights: ClassVar[bool] = False
    rows_a_prediction: ClassVar[int]
    # The defaults of a training run.
    warmup_epochs: int
    epochs: int
    largest_batch: ClassVar[int]
    learning_rate: ClassVar[float]
    head_rate_factor = 1.0  # How much faster new layers learn than pretrained ones.

    settings: State
    output: nn.Linear

    @abstractmethod
    def prepare(self, values: Any) -> Any:
        """The rows in the form that `batch` takes; done once for all epochs."""

    @abstractmethod
    def batch(self, inputs: Any, rows: Array) -> tuple[Tensor, ...]:
        """The arguments of `forward` for some rows."""

    @abstractmethod
    def optimizer(self, learning_rate: float) -> torch.optim.Optimizer: ...

    def batch_size(self, n_rows: int) -> int:
        """Small data gets small batches, so that an epoch is enough steps to learn something."""
        return int(np.clip(n_rows // _STEPS_AN_EPOCH, _SMALLEST_BATCH, self.largest_batch))

    def penalty(self) -> Tensor | float:
        return 0.0

    def lengths(self, inputs: Any) -> Array:
        """Each row's cost. Rows of like length are predicted together, to save padding."""
        return np.array([len(row) for row in inputs])

    def start_at(self, frequencies: Array) -> None:
        """Begin by predicting each label's frequency, so no step is spent on learning it."""
        self.output.bias.data.copy_(torch.from_numpy(logit(frequencies)))

    def arrays(self) -> dict[str, Array]:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def load_arrays(self, arrays: dict[str, Array]) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})


def padded(sequences: list[Array], filler: int) -> tuple[Tensor, Tensor]:
    """The sequences filled up to the longest of them, and the mask of their own positions."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    values = np.full((*mask.shape, *sequences[0].shape[1:]), filler, np.int64)
    values[mask] = np.concatenate(sequences)
    return torch.from_numpy(values), torch.from_numpy(mask)
