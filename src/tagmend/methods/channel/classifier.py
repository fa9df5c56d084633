"""The estimator over the channel method's pieces."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from tagmend import parallel
from tagmend.arrays import Array, row_blocks
from tagmend.data.features import Features
from tagmend.encoders.views import AUTO, EncoderChoice, fit_views
from tagmend.methods.base import TagClassifier
from tagmend.methods.cells import Cells
from tagmend.methods.channel import fitting
from tagmend.methods.channel.evidence import Evidence
from tagmend.methods.channel.judging import judge
from tagmend.methods.channel.model import Block, Parameters, log_odds, score_features
from tagmend.methods.channel.naming import Naming
from tagmend.methods.channel.teaching import shifts_after_review
from tagmend.methods.cutoff import best_cutoff
from tagmend.methods.findings import collect_findings
from tagmend.methods.reasons import Reasons
from tagmend.methods.ridge import assign_folds
from tagmend.storage import State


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
        groups = cells.held_out_together(features)
        folds = assign_folds(groups, check_random_state(self.random_state))
        views, rows = zip(*fit_views(features, self.encoder), strict=True)
        self.views_, self._frequencies = list(views), cells.frequencies
        self._evidence, scores, similar = Evidence.fit(
            rows, cells, groups, folds, keep_rows=self.keep_rows
        )
        texts = features.values
        naming = Naming.fit(texts, cells, groups) if isinstance(texts, list) else None
        self._naming = naming[0] if naming else None
        scores += [naming[1]] if naming else []

        blocks, self._parameters = fitting.channel_on(scores, cells)
        beliefs = own_beliefs = _beliefs(blocks, self._parameters, cells)
        evidence, fitted = scores, self._parameters
        if cells.probabilities is not None:
            # New rows come without them, so they serve the audit and not the predictions.
            evidence = [*scores, cells.probabilities.astype(np.float32)]
            blocks, fitted = fitting.channel_on(evidence, cells)
            beliefs = _beliefs(blocks, fitted, cells)

        judgement = judge(blocks, fitted, cells, folds, weakness=1 - 2 * best_cutoff(beliefs))
        self.findings_ = collect_findings(
            judgement.errors,
            cells,
            held_out_scores=sum(evidence[1:], evidence[0]),
            reasons=Reasons(features, cells, beliefs, rows[-1], similar),
            learn_from_answers=True,
            confident=judgement.confident,
            support=judgement.support,
        )
        self.expected_given_ = judgement.expected
        if cells.verified.nnz:
            shifts = shifts_after_review(own_beliefs, self.findings_, cells)
            self._parameters = replace(
                self._parameters, label_bias=self._parameters.label_bias + shifts
            )
            own_beliefs = expit(self._combined(scores))
        self.cutoff_ = best_cutoff(own_beliefs)

    def _log_odds(self, features: Features) -> Array:
        rows = [view.transform(features.values) for view in self.views_]
        # In float32, BLAS would round a row differently alone than in a batch.
        rows = [r.astype(np.float64) if isinstance(r, np.ndarray) else r for r in rows]
        scores = self._evidence.scores(rows)
        if self._naming is not None and isinstance(features.values, list):
            scores.append(self._naming.scores(features.values))
        return self._combined(scores)

    def _combined(self, scores: Sequence[Array]) -> Array:
        def combine(rows: slice) -> Array:
            block = [score[rows].astype(np.float64) for score in scores]
            features = score_features(block, self._frequencies)
            return log_odds(self._parameters, features, self._frequencies)

        slices = row_blocks(scores[0].shape, fitting.BLOCK_CELLS)
        return np.concatenate(list(parallel.each(combine, slices)))

    def _fitted_state(self) -> State:
        return {
            "evidence": self._evidence.to_state(),
            "naming": self._naming and vars(self._naming),
            "channel": vars(self._parameters),
            "frequencies": self._frequencies,
        }

    def _restore_fitted_state(self, state: State) -> None:
        self._evidence = Evidence.from_state(state["evidence"])
        self._naming = Naming(**state["naming"]) if state.get("naming") else None
        self._parameters = Parameters(**state["channel"])
        self._frequencies = state["frequencies"]


def _beliefs(blocks: Sequence[Block], parameters: Parameters, cells: Cells) -> Array:
    parts = parallel.each(
        lambda b: expit(log_odds(parameters, b.features, cells.frequencies)), blocks
    )
    return np.concatenate(list(parts))
