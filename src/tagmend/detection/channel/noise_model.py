"""Fits the channel by penalised maximum likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tagmend import parallel, progress
from tagmend.arrays import Array, column_sums
from tagmend.data.training import TrainingLabels
from tagmend.detection.channel.likelihood import Block, Parameters
from tagmend.detection.channel.oof_scores import OutOfFoldScores
from tagmend.detection.channel.sample import draw_cells
from tagmend.detection.cutoff import best_cutoff
from tagmend.evidence.base import Scores
from tagmend.odds import sigmoid
from tagmend.settings import PRIORS

# The likelihood has long, nearly flat valleys; the ranking settles well within these steps.
_STEPS = 60


@dataclass(frozen=True)
class NoiseModel:
    """The channel on out-of-sample scores, fitted to a weighted sample of their cells."""

    scores: OutOfFoldScores
    sample: list[Block]
    parameters: Parameters

    @classmethod
    def fit(
        cls, scores: Sequence[Scores], cells: TrainingLabels, rng: np.random.RandomState
    ) -> Self:
        stacked = OutOfFoldScores(scores, cells)
        sample = draw_cells(stacked, rng)
        return cls(stacked, sample, _fit_parameters(sample, cells))

    @cached_property
    def cutoff(self) -> float:
        """The probability above which a tag is best predicted: half of `expected_f1`."""
        p_true = [sigmoid(block.log_odds(self.parameters)).ravel() for block in self.sample]
        weights = [block.weights.ravel() for block in self.sample]
        return best_cutoff(np.concatenate(p_true), np.concatenate(weights))

    @property
    def expected_f1(self) -> float:
        """The micro-F1 against the true tags that the classifier expects of itself."""
        return 2 * self.cutoff


def _fit_parameters(blocks: Sequence[Block], cells: TrainingLabels) -> Parameters:
    from scipy.optimize import Bounds, minimize  # Slow to import, and only a fit needs it.

    n_features = len(blocks[0].features)
    n_labels = cells.given.shape[1]

    def filled(values: Mapping[str, float | Array]) -> Parameters:
        sizes = {name: n_labels if name.startswith("label_") else 1 for name in PRIORS}
        sizes["weights"] = n_features
        return Parameters(**{name: np.full(sizes[name], values[name], float) for name in PRIORS})

    means = {name: prior.mean for name, prior in PRIORS.items()}
    start = filled(means | {"weights": 9 / n_features})
    centre = filled(means).flat()
    strength = filled({name: prior.penalty for name, prior in PRIORS.items()}).flat()
    reach = filled({name: prior.reach for name, prior in PRIORS.items()}).flat()
    # L-BFGS needs far fewer steps when each parameter is in units of its rough standard error.
    tags = column_sums(cells.targets)
    of_labels = {"gain": 0.1, "bias": 0.1, "drop": 0.05, "add": 0.05}
    curvatures = dict.fromkeys(PRIORS, 0.01 * tags.sum() + 1)
    curvatures |= {f"label_{name}": share * tags for name, share in of_labels.items()}
    curvature = filled(curvatures).flat()
    unit = 1 / np.sqrt(curvature + 2 * strength)

    def parameters_at(vector: Array) -> Parameters:
        return start.like(vector.astype(np.float32))

    def objective(scaled: Array) -> tuple[float, Array]:
        parameters = parameters_at(scaled * unit)
        offset = scaled * unit - centre
        loss = float(strength @ offset**2)
        gradient = 2 * strength * offset
        for part, slope in parallel.each(lambda block: block.loss_and_gradient(parameters), blocks):
            loss = loss + part
            gradient = gradient + slope
        return loss, gradient * unit

    with progress.step("Fitting the noise model", _STEPS) as advance:
        result = minimize(
            objective,
            start.flat() / unit,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds((centre - reach) / unit, (centre + reach) / unit),
            callback=lambda _: advance(),
            options={"maxiter": _STEPS, "maxcor": 30, "ftol": 1e-7},
        )
    return parameters_at(result.x * unit)
