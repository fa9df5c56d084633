"""The estimator over the channel method's pieces."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from tagmend import parallel
from tagmend.arrays import Array, row_blocks
from tagmend.data.features import Features
from tagmend.encoders.views import AUTO, EncoderChoice, fit_views
from tagmend.methods.base import TagClassifier
from tagmend.methods.cells import Cells
from tagmend.methods.channel.evidence import Evidence
from tagmend.methods.channel.fitting import fit_channel
from tagmend.methods.channel.model import Block, Parameters, log_odds, score_features
from tagmend.methods.cutoff import best_cutoff
from tagmend.methods.findings import collect_findings
from tagmend.methods.reasons import Reasons
from tagmend.noise.cooccurrence import cooccurrence
from tagmend.storage import State

_BLOCK_CELLS = 65_536  # A block's working arrays stay in the processor's cache.


class ChannelClassifier(TagClassifier):
    """Learns the true tags, and how they go wrong, from noisy ones.

    Args:
        encoder: "auto" is TF-IDF for texts and scaling for numbers. For texts, sentence
            embeddings are added by "minilm", the hub name or folder of an ONNX model, or an
            object with `encode(texts)`.
        keep_rows: whether similar training rows serve as evidence. Without them the model is
            smaller, holds no row of the training data, and is a little less accurate.
        n_jobs: threads to use; all cores by default. The result doesn't depend on it.
        random_state: the seed of the folds.

    Attributes:
        label_names_: the names of the columns that `predict` returns.
        cutoff_: the probability above which a tag is predicted.
    """

    method_name = "channel"

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        keep_rows: bool = True,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.keep_rows = keep_rows
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, features: Features, cells: Cells) -> None:
        rng = check_random_state(self.random_state)
        views, rows = zip(*fit_views(features, self.encoder), strict=True)
        evidence, scores, similar = Evidence.fit(
            rows, cells, features.duplicate_groups(), rng, keep_rows=self.keep_rows
        )
        related = cooccurrence(cells.targets)
        slices = row_blocks(cells.given.shape, _BLOCK_CELLS)
        blocks = list(parallel.each(lambda block: Block(block, scores, cells, related), slices))
        parameters = fit_channel(blocks, cells)

        self.views_, self._evidence = list(views), evidence
        self._parameters, self._frequencies = parameters, cells.frequencies
        beliefs = expit(self._combined(scores)).astype(np.float32)
        self.cutoff_ = best_cutoff(beliefs)
        self.findings_ = collect_findings(
            ((block.rows, block.error_probabilities(parameters)) for block in blocks),
            cells,
            held_out_scores=sum(scores[1:], scores[0]),
            reasons=Reasons(features, cells, beliefs, rows[-1], similar),
        )

    def _log_odds(self, features: Features) -> Array:
        rows = [view.transform(features.values) for view in self.views_]
        # In float32, BLAS would round a row differently alone than in a batch.
        rows = [r.astype(np.float64) if isinstance(r, np.ndarray) else r for r in rows]
        return self._combined(self._evidence.scores(rows))

    def _combined(self, scores: Sequence[Array]) -> Array:
        def combine(rows: slice) -> Array:
            block = [score[rows].astype(np.float64) for score in scores]
            features = score_features(block, self._frequencies)
            return log_odds(self._parameters, features, self._frequencies)

        slices = row_blocks(scores[0].shape, _BLOCK_CELLS)
        return np.concatenate(list(parallel.each(combine, slices)))

    def _fitted_state(self) -> State:
        return {
            "evidence": self._evidence.to_state(),
            "channel": vars(self._parameters),
            "frequencies": self._frequencies,
        }

    def _restore_fitted_state(self, state: State) -> None:
        self._evidence = Evidence.from_state(state["evidence"])
        self._parameters = Parameters(**state["channel"])
        self._frequencies = state["frequencies"]
