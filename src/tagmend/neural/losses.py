"""Losses for the training loop."""

from collections.abc import Callable
from typing import TypeAlias

from torch import Tensor
from torch.nn import functional

# From log odds and targets in [0, 1] to each cell's loss; all are (rows, labels).
Loss: TypeAlias = Callable[[Tensor, Tensor], Tensor]


def cross_entropy(log_odds: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(log_odds, targets, reduction="none")
