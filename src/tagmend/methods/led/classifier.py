"""The estimator: warm up, correct the tags, train on."""

import os
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils import check_random_state

from tagmend.arrays import Array, Matrix, column_sums, dense
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.detection.candidates import BlockScores
from tagmend.detection.cutoff import best_cutoff
from tagmend.detection.reasons.explain import ExplainerInputs
from tagmend.detection.scores import ErrorScores
from tagmend.encoders.views import AUTO, EncoderChoice, fit_view
from tagmend.evidence.base import assign_folds
from tagmend.evidence.ridge import Ridge
from tagmend.methods.base import TagClassifier
from tagmend.methods.led.correction import clean_probabilities, corrected_tags
from tagmend.methods.led.guard import guarded
from tagmend.methods.led.selection import centroid_distance, holistic_metric, ranking_enhanced_loss
from tagmend.methods.led.settings import MLP, check_settings
from tagmend.settings import SETTINGS
from tagmend.storage import State

if TYPE_CHECKING:
    from tagmend.neural.network import Network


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
        guard: whether to change no more cells than there seem to be errors. False gives the
            paper's rule, which changes many.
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
        from tagmend.neural.backbones import new_network
        from tagmend.neural.learner import Learner

        check_settings(self.get_params(deep=False), features)
        rng = check_random_state(self.random_state)
        seed = int(rng.randint(2**31 - 1))
        folds, own = assign_folds(cells.held_out_together(features), rng), cells.probabilities
        # The guard and the reasons use these rows, also where the network reads the texts.
        view, rows = fit_view(features, self.encoder)
        frozen = self.backbone == MLP
        values = rows if frozen else features.values
        tags = cells.dense_tags()

        network = new_network(
            os.fspath(self.backbone), values, cells.frequencies, self.max_tokens, seed
        )
        learner = Learner(
            network,
            values,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            seed=seed,
            checkpoints=self.checkpoint,
            n_jobs=self.n_jobs,
        )
        learner.train("Warming up", tags, self.warmup_epochs or network.warmup_epochs)
        p_true, learnt = learner.probabilities_and_features()

        held_out = Ridge.fit_folds(rows, cells, folds)[1] if own is None else own.astype(np.float32)
        space = rows if frozen and not self.learnt_centroids else learnt
        clean = self._clean_probabilities(p_true, space, tags, held_out)
        scores = ErrorScores.collect(
            lambda some: BlockScores(1 - clean[some], p_true[some], held_out[some]),
            cells,
            ExplainerInputs(features, rows),
            # The network has been trained on the verified cells.
            supports_recalibration=not cells.verified.nnz,
        )
        # A few tags give no centroid or mixture on which a tag could be corrected.
        is_rare = column_sums(cells.targets) < SETTINGS.min_tags_to_judge
        stays = (not (self.correct and scores.informative)) | is_rare | (dense(cells.verified) != 0)
        targets = np.where(stays, tags, corrected_tags(clean, tags, self.epsilon))

        recipe = [tags, stays, folds, own, self.guard, self.alpha, self.epsilon, self.theta]
        if frozen and self.learnt_centroids:  # Other checkpoints keep their names.
            recipe.append("learnt centroids")
        learner.train("Retraining", targets, self.epochs or network.epochs, recipe)
        self.cutoff_ = best_cutoff(learner.probabilities_and_features()[0])
        self.views_, self._network = [view] if frozen else [], network
        self.is_main_process_ = learner.is_main_process
        return scores

    def _clean_probabilities(
        self, probabilities: Array, features: Matrix, tags: Array, held_out_scores: Array
    ) -> Array:
        metric = self._metric(probabilities, features, tags)
        clean = clean_probabilities(metric, tags)
        return guarded(clean, metric, probabilities, tags, held_out_scores) if self.guard else clean

    def _metric(self, probabilities: Array, features: Matrix, tags: Array) -> Array:
        losses = ranking_enhanced_loss(probabilities, tags, self.theta)
        distances = centroid_distance(features, probabilities, tags)
        return holistic_metric(losses, distances, tags, self.alpha)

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
