"""The estimator: warm up, correct the tags, train on."""

import os
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from tagmend.arrays import Array, Matrix, dense
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.detection.candidates import BlockScores
from tagmend.detection.cutoff import best_cutoff, best_threshold
from tagmend.detection.reasons.explain import ExplainerInputs
from tagmend.detection.scores import ErrorScores
from tagmend.encoders.views import AUTO, EncoderChoice, fit_view
from tagmend.evidence.base import assign_folds
from tagmend.evidence.ridge import Ridge
from tagmend.methods.base import TagClassifier
from tagmend.methods.led.correction import clean_probabilities, corrected_tags
from tagmend.methods.led.guard import guarded
from tagmend.methods.led.settings import MLP, check_settings
from tagmend.methods.led.targets import is_too_rare, selection_metric
from tagmend.storage import State

if TYPE_CHECKING:
    from tagmend.neural.learner import Learner
    from tagmend.neural.network import Network

_PAPERS_WARMUP_EPOCHS = 3
_PAPERS_CUTOFF = 0.5
_LOWEST_CUTOFF = 0.01
_TWINS_STEP = "Choosing the cut-off"


class LeDClassifier(TagClassifier):
    """A neural network that corrects its own training tags, label by label.

    It needs the `neural` extra. Where a parameter is None, the backbone chooses.

    Args:
        backbone: "mlp" over frozen features, "pcnn" for bags of sentences with marked
            entities, or the hub name or folder of a Hugging Face encoder to fine-tune.
        encoder: the MLP's features. "auto" is TF-IDF for texts and scaling for numbers.
            Sentence embeddings replace TF-IDF: "minilm", "multilingual", a model's hub name or
            folder, or an object with `encode(texts)`.
        correct: False trains on the tags as given, with plain cross-entropy.
        as_published: turn off every departure from the paper, whatever `guard` and
            `learnt_centroids` say. It changes many tags that are right, and is meant for research.
        guard: whether to change no more cells than there seem to be errors.
        learnt_centroids: whether the MLP's centroid distance is taken in its hidden layer, as in
            the paper, and not in its inputs. The other backbones always use their learnt features.
        alpha: the weight of the loss, against the centroid distance, in the selection metric.
        epsilon: cells whose clean probability is this near to 0.5 get a soft target.
        theta: the largest weight that a label's rank gives to its loss.
        warmup_epochs, epochs: the epochs before and after the correction.
        batch_size: rows a step, over all processes.
        learning_rate: its peak.
        max_tokens: where a text, or a sentence of a bag, is cut off.
        checkpoint: a folder that keeps the last epoch. A run with the same data and settings
            goes on from there.
        device: where pretrained models and networks run: "cpu", "cuda", "cuda:N" or "mps". By
            default it is a GPU if there is one.
        n_jobs: threads to use; all cores by default. The MLP's result doesn't depend on it.
        random_state: the seed of the weights, the batches and the folds.

    Attributes:
        label_names_: the names of the columns that `predict` returns.
        cutoff_: the probability above which a tag is predicted.
    """

    method_name = "led"
    _network: "Network"

    def __init__(
        self,
        *,
        backbone: str | os.PathLike[str] = MLP,
        encoder: EncoderChoice = AUTO,
        correct: bool = True,
        as_published: bool = False,
        guard: bool = True,
        learnt_centroids: bool = False,
        alpha: float = 0.7,
        epsilon: float = 0.05,
        theta: float = 3.0,
        warmup_epochs: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        max_tokens: int | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.backbone = backbone
        self.encoder = encoder
        self.correct = correct
        self.as_published = as_published
        self.guard = guard
        self.learnt_centroids = learnt_centroids
        self.alpha = alpha
        self.epsilon = epsilon
        self.theta = theta
        self.warmup_epochs = warmup_epochs
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.max_tokens = max_tokens
        self.checkpoint = checkpoint
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, features: Features, cells: TrainingLabels) -> ErrorScores:
        check_settings(self.get_params(deep=False), features)
        rng = check_random_state(self.random_state)
        seed = int(rng.randint(2**31 - 1))
        folds = assign_folds(cells.held_out_together(features), rng)
        # The guard and the reasons use these rows, also where the network reads the texts.
        view, rows = fit_view(features, self.encoder)
        frozen = self.backbone == MLP
        values = rows if frozen else features.values
        tags = cells.dense_tags()

        network, learner = self._warmed_up(values, tags, cells, seed)
        p_true, learnt = learner.probabilities_and_features()

        own = cells.probabilities
        held_out = Ridge.fit_folds(rows, cells, folds)[1] if own is None else own.astype(np.float32)
        uses_inputs = frozen and not (self.learnt_centroids or self.as_published)
        clean = self._clean_probabilities(p_true, rows if uses_inputs else learnt, tags, held_out)
        scores = ErrorScores.collect(
            lambda some: BlockScores(1 - clean[some], p_true[some], held_out[some]),
            cells,
            ExplainerInputs(features, rows),
            # The network has been trained on the verified cells.
            supports_recalibration=not cells.verified.nnz,
        )
        stays = (not self.correct) | (dense(cells.verified) != 0)
        if not self.as_published:
            stays |= (not scores.informative) | is_too_rare(tags)
        corrected = corrected_tags(clean, tags, self.epsilon, as_published=self.as_published)
        targets = np.where(stays, tags, corrected)

        recipe = [tags, stays, folds, own, self.guard, self.alpha, self.epsilon, self.theta]
        if frozen and self.learnt_centroids:  # Other checkpoints keep their names.
            recipe.append("learnt centroids")
        learner.train("Retraining", targets, self.epochs or network.epochs, recipe)
        if self.as_published:
            self.cutoff_ = _PAPERS_CUTOFF
        elif frozen and folds.any():
            self.cutoff_ = self._held_out_cutoff(rows, cells, targets, folds == 0, seed)
        else:
            self.cutoff_ = best_cutoff(learner.probabilities_and_features()[0])
        self.views_ = [view] if frozen else []
        self._network = network
        self.is_main_process_ = learner.is_main_process
        return scores

    def _warmed_up(
        self,
        values: list[str] | Matrix,
        tags: Array,
        cells: TrainingLabels,
        seed: int,
        *,
        is_twin: bool = False,
    ) -> tuple["Network", "Learner"]:
        from tagmend.neural.backbones import new_network
        from tagmend.neural.learner import Learner

        backbone = os.fspath(self.backbone)
        network = new_network(backbone, values, cells.frequencies, self.max_tokens, seed)
        recipe = None
        if self.as_published:
            recipe = [tags, "as published"]
            network.head_rate_factor = 1
            if backbone == MLP:
                network.warmup_epochs = _PAPERS_WARMUP_EPOCHS
        learner = Learner(
            network,
            values,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            seed=seed,
            checkpoints=None if is_twin else self.checkpoint,
            n_jobs=self.n_jobs,
        )
        step = _TWINS_STEP if is_twin else "Warming up"
        learner.train(step, tags, self.warmup_epochs or network.warmup_epochs, recipe)
        return network, learner

    def _held_out_cutoff(
        self, rows: Matrix, cells: TrainingLabels, targets: Array, held_out: Array, seed: int
    ) -> float:
        """The cut-off with the best micro-F1 on new rows, as far as their tags can show it.

        An MLP is far surer of its training rows than of new ones. So a twin is trained in the
        same way without some rows, and those stand for the new ones.
        """
        from tagmend.neural.learner import log_odds

        tags = cells.dense_tags()
        twin, learner = self._warmed_up(rows[~held_out], tags[~held_out], cells, seed, is_twin=True)
        learner.train(_TWINS_STEP, targets[~held_out], self.epochs or twin.epochs)
        scores = log_odds(twin, rows[held_out], self.n_jobs).astype(np.float64)
        # The given tags have the noise, and the corrected ones the network's own mistakes.
        likely = (tags[held_out] + targets[held_out]) / 2
        if not np.nansum(likely):
            return _PAPERS_CUTOFF
        cutoff = expit(best_threshold(scores, likely))
        # No cut-off above one half gives the best F1.
        return float(np.clip(cutoff, _LOWEST_CUTOFF, _PAPERS_CUTOFF))

    def _clean_probabilities(
        self, probabilities: Array, features: Matrix, tags: Array, held_out_scores: Array
    ) -> Array:
        metric = self._metric(probabilities, features, tags)
        clean = clean_probabilities(metric, tags, as_published=self.as_published)
        if self.as_published or not self.guard:
            return clean
        return guarded(clean, metric, probabilities, tags, held_out_scores)

    def _metric(self, probabilities: Array, features: Matrix, tags: Array) -> Array:
        return selection_metric(
            probabilities, features, tags, self.alpha, self.theta, as_published=self.as_published
        )

    def _log_odds(self, features: Features) -> Array:
        from tagmend.neural.learner import log_odds

        values = self.views_[0].transform(features.values) if self.views_ else features.values
        return log_odds(self._network, values, self.n_jobs)

    def _fitted_state(self) -> State:
        from tagmend.neural.backbones import network_to_state

        return {"network": network_to_state(self._network)}

    def _restore_fitted_state(self, state: State) -> None:
        from tagmend.neural.backbones import network_from_state

        self._network = network_from_state(state["network"])
