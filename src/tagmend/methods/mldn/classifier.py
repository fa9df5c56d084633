"""The estimator over MLDN's pieces."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import expit
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from tagmend import devices, parallel
from tagmend.arrays import Array, dense
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.detection.channel.error_model import ErrorModel
from tagmend.detection.channel.noise_model import NoiseModel
from tagmend.detection.channel.oof_scores import informative
from tagmend.detection.cutoff import best_cutoff
from tagmend.detection.reasons.explain import ExplainerInputs
from tagmend.detection.scores import ErrorScores
from tagmend.encoders.views import AUTO, EncoderChoice, fit_view, words_of
from tagmend.errors import InputError, warn
from tagmend.evidence.base import Scores, assign_folds
from tagmend.methods.base import TagClassifier
from tagmend.methods.mldn.calibration import Calibration, shares_of
from tagmend.methods.mldn.drivers import noise_features, strongest
from tagmend.methods.mldn.fitting import fit_parts, make_parts
from tagmend.methods.mldn.solver import Stopping
from tagmend.methods.mldn.tuning import Wanted, choose_penalties
from tagmend.storage import State

_PENALTIES = ("alpha", "beta", "gamma", "lam")


class MLDNClassifier(TagClassifier):
    """A sparse linear model XW, fitted beside noise XP + XWQ that follows features and labels.

    Args:
        encoder: "auto" is TF-IDF for texts and scaling for numbers. For texts, sentence
            embeddings take TF-IDF's place with "minilm", "multilingual", a model's hub name or
            folder, or an object with `encode(texts)`.
        alpha, beta, gamma: the paper's penalties on W, P and Q. Each is chosen from the given
            labels unless it or its ratio is set.
        alpha_ratio, beta_ratio, gamma_ratio: the same, as shares of the smallest value that
            leaves the block zero. 1 holds it at zero.
        lam: the paper's lambda, which makes the noise of similar rows similar.
        n_neighbours: two rows are linked if each is among so many nearest of the other.
        tol: stop when a step gains under this share of all that the objective has gained.
        atol: if it is set, the fit on all rows stops by the paper's rule instead, when a step
            gains less than this. The paper has 0.001.
        max_iter: the most steps of one fit.
        device: where pretrained models and networks run: "cpu", "cuda", "cuda:N" or "mps". By
            default it is a GPU if there is one.
        n_jobs: threads to use; all cores by default. The result doesn't depend on it.
        random_state: the seed of the folds.

    Attributes:
        W_, P_: shape (encoded features, labels).
        Q_: shape (labels, labels).
        intercept_: what is added to XW; one value a label.
        penalties_: the alpha, beta, gamma and lam that were used.
        objective_history_: the objective with P = Q = 0, and after each step from there.
        n_iter_: the number of those steps.
        label_names_: the names of the columns that `predict` returns.
        cutoff_: the probability above which a tag is predicted.
    """

    method_name = "mldn"
    _is_cacheable = True

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        alpha: float | None = None,
        beta: float | None = None,
        gamma: float | None = None,
        alpha_ratio: float | None = None,
        beta_ratio: float | None = None,
        gamma_ratio: float | None = None,
        lam: float = 0.1,
        n_neighbours: int = 10,
        tol: float = 1e-6,
        atol: float | None = None,
        max_iter: int = 1000,
        device: str | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.alpha = alpha
        self.beta = beta
        self.gamma = gamma
        self.alpha_ratio = alpha_ratio
        self.beta_ratio = beta_ratio
        self.gamma_ratio = gamma_ratio
        self.lam = lam
        self.n_neighbours = n_neighbours
        self.tol = tol
        self.atol = atol
        self.max_iter = max_iter
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def denoised_scores(self, X: Any) -> Array:
        """The paper's prediction, XW plus the intercept: near +1 for a tag and -1 for none."""
        check_is_fitted(self, "label_names_")
        if isinstance(X, list) and not X:
            return np.empty((0, len(self.label_names_)))
        with parallel.threads(self.n_jobs), devices.using(self.device):
            return self._scores(self._features_like_training(X))

    @property
    def n_iter_(self) -> int:
        return len(self.objective_history_) - 1

    def _fit(self, features: Features, cells: TrainingLabels) -> ErrorScores:
        wanted = {name: self._wanted(name) for name in _PENALTIES[:3]}
        atol = None if self.atol is None else self._amount("atol")
        stopping = Stopping(self._amount("tol"), self._count("max_iter"), atol)
        lam, n_neighbours = self._amount("lam"), self._count("n_neighbours")
        rng, words = check_random_state(self.random_state), words_of(features)
        row_folds = assign_folds(cells.held_out_together(features), rng)
        view, rows = fit_view(features, self.encoder, words)

        whole, *folds = make_parts(rows, cells, row_folds, n_neighbours, stopping)
        penalties, starts = choose_penalties(whole, folds, wanted, lam)
        solution, held_out = fit_parts([whole, *folds], penalties, starts)
        if not solution.converged:
            warn(f"MLDN didn't converge in {self.max_iter} steps. Raise max_iter or tol.")
        self.views_, (self.W_, self.P_, self.Q_) = [view], solution.blocks
        self.intercept_ = whole.intercepts(self.W_)
        self.penalties_ = dict(zip(_PENALTIES, penalties, strict=True))
        self.objective_history_ = np.array(solution.history)
        del whole, folds, starts

        channel = NoiseModel.fit([shares_of(held_out)], cells, rng)
        self._calibration = Calibration.fit(held_out, channel)
        p_true = expit(self._calibration.log_odds(held_out)).astype(np.float32)
        self.cutoff_ = best_cutoff(p_true)
        if cells.probabilities is not None:
            # New rows come without them, so they serve the audit and not the predictions.
            both = [shares_of(held_out), Scores(cells.probabilities.astype(np.float32))]
            if (kept := informative(both, cells)) != [0]:
                channel = NoiseModel.fit([both[position] for position in kept], cells, rng)
        error_model = ErrorModel.fit(channel, row_folds)
        scores = ErrorScores.collect(
            lambda some: error_model.error_proba(some)._replace(p_true=p_true[some]),
            cells,
            ExplainerInputs(features, rows, words=words),
            noise=error_model.noise,
        )
        drivers = noise_features(self.P_, view, features, rows, cells, held_out)
        scores.details["noise_features"] = drivers
        # Q also holds how the true labels go together, so by itself it is no sign of noise.
        scores.details["noise_labels"] = strongest(self.Q_, cells.names) if drivers else []
        return scores

    def _scores(self, features: Features) -> Array:
        rows = self.views_[0].transform(features.values)
        # In float32, BLAS would round a row differently alone than in a batch.
        rows = rows.astype(np.float64) if isinstance(rows, np.ndarray) else rows
        return (rows @ self.W_).astype(np.float64) + self.intercept_

    def _log_odds(self, features: Features) -> Array:
        return self._calibration.log_odds(self._scores(features))

    def _fitted_state(self) -> State:
        return {
            # The penalties have pruned the blocks, and only what they left is stored.
            "blocks": [sp.csr_matrix(block) for block in (self.W_, self.P_, self.Q_)],
            "intercept": self.intercept_,
            "penalties": np.array(list(self.penalties_.values())),
            "objective_history": self.objective_history_,
            "calibration": self._calibration.to_state(),
        }

    def _restore_fitted_state(self, state: State) -> None:
        self.W_, self.P_, self.Q_ = map(dense, state["blocks"])
        self.intercept_, self.objective_history_ = state["intercept"], state["objective_history"]
        self.penalties_ = dict(zip(_PENALTIES, state["penalties"].tolist(), strict=True))
        self._calibration = Calibration.from_state(state["calibration"])

    def _wanted(self, name: str) -> Wanted:
        names = name, f"{name}_ratio"
        value, ratio = (None if getattr(self, n) is None else self._amount(n) for n in names)
        if value is not None and ratio is not None:
            raise InputError(f"Both {name} and {name}_ratio are set. Set one of them, or neither.")
        if ratio is not None and ratio > 1:
            raise InputError(f"{name}_ratio is {ratio:g}. Give a share from 0 to 1, or set {name}.")
        return Wanted(value, ratio)

    def _amount(self, name: str) -> float:
        value = getattr(self, name)
        if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
            raise InputError(f"{name} is {value!r}. Give a finite number, 0 or more.")
        return float(value)

    def _count(self, name: str) -> int:
        value = getattr(self, name)
        if not isinstance(value, Integral) or value < 1:
            raise InputError(f"{name} is {value!r}. Give a whole number, 1 or more.")
        return int(value)
