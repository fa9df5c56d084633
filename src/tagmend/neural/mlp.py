"""One hidden layer over frozen features, dense or sparse."""

from typing import Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn import functional

from tagmend.arrays import Array, Matrix, column_sums
from tagmend.neural.network import Network

_HIDDEN_DENSE = 256
_HIDDEN_SPARSE = 128
# Every step updates the whole first layer, so its size sets the time as well as the model's.
_MOST_SPARSE_COLUMNS = 15_000
_DROPOUT = 0.5
_INPUT_DROPOUT = 0.2
_WEIGHT_DECAY = 0.01
_GAIN = 4.0  # Rows come with unit length, at which the first layer would learn slowly.


class Mlp(Network):
    """`columns` are the ones used of sparse rows, and None for dense rows, which are centred."""

    kind = "mlp"
    is_light = True
    rows_a_prediction = 1024
    largest_batch, learning_rate = 256, 5e-3

    def __init__(self, n_labels: int, centre: Array | None, columns: Array | None) -> None:
        super().__init__()
        self.settings = {"n_labels": n_labels, "centre": centre, "columns": columns}
        self._centre, self._columns = centre, columns
        used, hidden = (columns, _HIDDEN_SPARSE) if centre is None else (centre, _HIDDEN_DENSE)
        assert used is not None
        # Rare columns single out rows, so the noise of sparse ones is learnt by heart sooner.
        self.warmup_epochs, self.epochs = (4, 8) if centre is None else (8, 12)
        self.weight = nn.Parameter(0.05 * torch.randn(len(used), hidden))
        self.bias = nn.Parameter(torch.zeros(hidden))
        self.output = nn.Linear(hidden, n_labels)

    @classmethod
    def for_rows(cls, rows: Matrix, n_labels: int) -> Self:
        if isinstance(rows, np.ndarray):
            return cls(n_labels, rows.mean(axis=0), None)
        rows_with = column_sums(rows != 0)
        commonest = np.argsort(-rows_with, kind="stable")[:_MOST_SPARSE_COLUMNS]
        return cls(n_labels, None, np.sort(commonest[rows_with[commonest] > 0]))

    def prepare(self, values: Matrix) -> Matrix:
        if self._centre is not None:
            return (values - self._centre) * np.float32(_GAIN)
        return sp.csr_matrix(values[:, self._columns] * np.float32(_GAIN))

    def lengths(self, inputs: Matrix) -> Array:
        return np.ones(inputs.shape[0])

    def batch(self, inputs: Matrix, rows: Array) -> tuple[Tensor, ...]:
        chosen = inputs[rows]
        if isinstance(chosen, np.ndarray):
            return (torch.from_numpy(chosen),)
        return tuple(map(torch.from_numpy, (chosen.data, chosen.indices, chosen.indptr[:-1])))

    def forward(
        self, values: Tensor, columns: Tensor | None = None, starts: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        # In float32, BLAS would round a row differently alone than in a batch.
        precision = torch.float32 if self.training else torch.float64
        values = self._dropped(values, _INPUT_DROPOUT)
        if columns is None:
            sums = values.to(precision) @ self.weight.to(precision)
        else:
            sums = functional.embedding_bag(
                columns, self.weight, starts, mode="sum", per_sample_weights=values
            ).to(precision)
        hidden = torch.relu(sums + self.bias)
        weight, bias = self.output.weight.to(precision), self.output.bias.to(precision)
        return functional.linear(self._dropped(hidden, _DROPOUT), weight, bias), hidden

    def optimizer(self, learning_rate: float) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self.parameters(), learning_rate, weight_decay=_WEIGHT_DECAY, fused=True
        )

    def _dropped(self, values: Tensor, share: float) -> Tensor:
        # On a CPU, torch's own dropout takes longer than the products that it sits between.
        return (
            values * (torch.rand_like(values) >= share) / (1 - share) if self.training else values
        )
