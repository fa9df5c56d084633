"""WSIC: a second head takes up the difference between the true tags and the given ones."""

import os
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.special import rel_entr

from tagmend.arrays import Array, Matrix, dense
from tagmend.baselines.network import NetworkBaseline
from tagmend.data.training import TrainingLabels
from tagmend.encoders.views import AUTO, EncoderChoice
from tagmend.methods.led.settings import MLP, Rules, between

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner

_CLEAN_SHARE = 0.05


def smallest_loss_rows(probabilities: Array, tags: Array) -> Array:
    """The tags of the twentieth of the tagged rows that fit best, and NaN elsewhere."""
    losses = rel_entr(tags, probabilities) + rel_entr(1 - tags, 1 - probabilities)
    tagged = np.flatnonzero((tags == 1).any(axis=1))
    order = tagged[np.argsort(np.nanmean(losses[tagged], axis=1), kind="stable")]
    best = order[: int(np.ceil(_CLEAN_SHARE * len(order)))]
    clean = np.full_like(tags, np.nan)
    clean[best] = tags[best]
    return clean


class WSIC(NetworkBaseline):
    """A network with a clean head g and a residual head h, which learns from some verified cells.

    It minimises the cross-entropy of g + h with the given tags, plus `alpha` times that of g with
    the verified cells, and predicts with g. Pass these cells as `verified` to `fit`.

    It follows "Weakly Supervised Image Classification through Noise Regularization", by Hu, Han,
    Shan and Chen (2019), but could be checked only against its abstract. Both heads are one linear
    layer, a warm-up trains g on the given tags, and the verified cells are weighted up instead of
    being drawn more often. The paper always has verified rows. If there are none, the 5% of the
    tagged rows with the smallest loss after the warm-up stand in for them. `NetworkBaseline`
    gives the other parameters.

    Args:
        alpha: the weight of the verified cells' mean loss, against that of the given ones.
    """

    _parameter_rules: ClassVar[Rules] = {"alpha": (between(0, 1e30), "a number, 0 or more")}

    def __init__(
        self,
        *,
        backbone: str | os.PathLike[str] = MLP,
        encoder: EncoderChoice = AUTO,
        alpha: float = 0.1,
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
        self.alpha = alpha
        self.warmup_epochs = warmup_epochs
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.hold_out = hold_out
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _targets(self, cells: TrainingLabels, tags: Array) -> Array:
        given = np.where(dense(cells.unassessed), np.nan, dense(cells.given))
        return np.hstack([given, np.where(dense(cells.verified), tags, np.nan)], dtype=np.float32)

    def _train(self, learner: "Learner", tags: Array, epochs: int) -> None:
        from tagmend.neural.losses import with_residual

        given, clean = np.hsplit(tags, 2)
        n_labels = given.shape[1]
        self._warm_up(learner, np.hstack([given, np.full_like(given, np.nan)]))
        for values in self._network.output.parameters():
            values.data[n_labels:] = 0
        if np.isnan(clean).all():
            clean = smallest_loss_rows(learner.probabilities_and_features()[0][:, :n_labels], given)
        weight = self.alpha * max((given >= 0).sum(), 1) / max((clean >= 0).sum(), 1)
        learner.train("Training", np.hstack([given, clean]), epochs, loss=with_residual(weight))

    def _scores(self, values: list[str] | Matrix) -> Array:
        return np.hsplit(super()._scores(values), 2)[0]
