"""MLML: the tags, smoothed along a graph of the rows and a graph of the labels."""

from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import cosine_similarity

from tagmend.arrays import Array, Matrix, column_sums
from tagmend.baselines.graphs import links, nearest, undirected
from tagmend.baselines.shallow import ABOVE_ZERO, ShallowBaseline
from tagmend.baselines.solvers import towards_solution
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.settings import Rules

_NEIGHBOUR_FOR_THE_WIDTH = 7
_LABEL_DECAY = 10
_MOST_STEPS = 300
_TINY = 1e-12


class MLML(ShallowBaseline):
    """A graph method for unassessed cells, which gives near rows and related labels like scores.

    It minimises |Z - Y|^2 + row_weight tr(Z' Lx Z) + label_weight tr(Z Lc Z'), where Y is +1, -1,
    or 0 for not assessed, and Lx and Lc are the normalised Laplacians of the rows and the labels.

    It follows the exact solution in "Multi-label Learning with Missing Labels", by Wu, Liu, Wang,
    Hu and Ji (2014). There, the rows to predict join the graph before it is solved. Here a new
    row solves only its own equation, with the training rows' scores held fixed, so that its tags
    don't depend on the other new rows. `ShallowBaseline` gives the other departures and
    parameters.

    Args:
        row_weight: the weight of smoothness between near rows.
        label_weight: the weight of smoothness between related labels.
        n_neighbours: how many nearest rows each row is linked to.
    """

    _parameter_rules: ClassVar[Rules] = {"row_weight": ABOVE_ZERO}

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        row_weight: float = 1.0,
        label_weight: float = 0.01,
        n_neighbours: int = 20,
        hold_out: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.row_weight = row_weight
        self.label_weight = label_weight
        self.n_neighbours = n_neighbours
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_rows(self, rows: Matrix, tags: Array, seed: int) -> None:
        Y = np.nan_to_num(2.0 * tags - 1).astype(np.float64)
        found, distances = nearest(rows, self.n_neighbours)
        self._rows, self._widths = rows, _widths(distances)
        graph = undirected(found, self._affinities(found, distances))
        self._scales = 1 / np.sqrt(column_sums(graph) + _TINY)
        near = sp.diags(self._scales) @ graph @ sp.diags(self._scales)

        related = np.exp(-_LABEL_DECAY * (1 - cosine_similarity(Y.T)))
        degrees, identity = related.sum(axis=0), np.eye(len(related))
        Lc = identity - related / np.sqrt(np.outer(degrees, degrees))
        # The minimum solves Z @ own - row_weight * near @ Z = Y.
        self._own = (1 + self.row_weight) * identity + self.label_weight * Lc
        self._smoothed = towards_solution(
            lambda Z: Z @ self._own - self.row_weight * (near @ Z), Y, Y, _MOST_STEPS
        )

    def _scores(self, rows: Matrix) -> Array:
        found, distances = nearest(self._rows, self.n_neighbours, rows)
        weights = self._affinities(found, distances)
        weights *= self._scales[found] / np.sqrt(weights.sum(axis=1, keepdims=True) + _TINY)
        pull = self.row_weight * (links(found, weights, len(self._scales)) @ self._smoothed)
        return np.linalg.solve(self._own, pull.T).T

    def _affinities(self, found: Array, distances: Array) -> Array:
        return np.exp(-(distances**2) / (_widths(distances)[:, None] * self._widths[found]))


def _widths(distances: Array) -> Array:
    # The floor is for duplicates, whose distances are rounding errors.
    return np.maximum(distances[:, :_NEIGHBOUR_FOR_THE_WIDTH][:, -1], 0.01)
