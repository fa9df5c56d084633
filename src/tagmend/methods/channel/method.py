"""The channel method from top to bottom: views, evidence, the noise model and the errors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from tagmend import devices, parallel
from tagmend.arrays import BLOCK_CELLS, Array, Matrix, Sparse, dense, row_blocks
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.data.window import Window
from tagmend.detection.answers.recalibration import Recalibrator
from tagmend.detection.channel.error_model import ErrorModel, ErrorWeights
from tagmend.detection.channel.likelihood import Parameters, log_odds, score_features
from tagmend.detection.channel.noise_model import NoiseModel
from tagmend.detection.channel.oof_scores import DenseScores, OutOfFoldScores, informative
from tagmend.detection.channel.shortlist import shortlisted
from tagmend.detection.detector import CheckedRows, Detector
from tagmend.detection.reasons.explain import ROWS_IN_A_REASON, Explainer, ExplainerInputs
from tagmend.detection.reasons.surrogate import LinearSurrogate, fit_terms
from tagmend.detection.scores import ErrorScores, likely_tags
from tagmend.encoders.protocol import View
from tagmend.encoders.views import AUTO, EncoderChoice, embeds, fit_views, words_of
from tagmend.evidence.base import Scores, TrainingData, assign_folds
from tagmend.evidence.registry import Evidence, FittedSource, fit_sources
from tagmend.methods.channel.prior_shift import shift_label_priors
from tagmend.methods.method import Method
from tagmend.settings import SETTINGS
from tagmend.storage import State

_PARAMETERS = ("encoder", "keep_rows", "device", "n_jobs", "random_state")
_BYTES_PER_SHORTLISTED_ROW = 3_000


class _Unfinished(NamedTuple):
    """What `_fit` leaves for `_finish_fit`."""

    fit_detector: Callable[[], Detector]
    held_out: OutOfFoldScores
    views_of_texts: list[Matrix] | None


class ChannelMethod(Method):
    """`ChannelClassifier` describes the parameters."""

    method_name = "channel"
    _is_cacheable = True
    _bytes_per_cell = 5
    _detector: Detector | None  # Models of format version 1 have none.
    _min_evidence: float | None
    _unfinished: _Unfinished | None = None

    def __init__(
        self,
        *,
        encoder: EncoderChoice = AUTO,
        keep_rows: bool = True,
        device: str | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.encoder = encoder
        self.keep_rows = keep_rows
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _parameters_by_name(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PARAMETERS}

    def _unfitted(self, **changes: Any) -> Self:
        return type(self)(**self._parameters_by_name() | changes)

    def _fit(self, features: Features, cells: TrainingLabels) -> ErrorScores:
        rng = _generator(self.random_state)
        groups = cells.held_out_together(features)
        folds = assign_folds(groups, rng)
        words = words_of(features, weighted=True)
        views = fit_views(features, self.encoder, words)
        data = [
            TrainingData(features, rows, cells, groups, folds, words, self.keep_rows, _prose(view))
            for view, rows in views
        ]
        fits = fit_sources(data)
        last = data[-1]
        has_neighbours = self.keep_rows and last.view.shape[1]
        neighbours = last.keep_nearest(ROWS_IN_A_REASON) if has_neighbours else None
        inputs = ExplainerInputs(features, last.view, neighbours, words)
        if cells.has_many_labels:
            narrowed, cells = shortlisted([scores for _, scores in fits], cells, rng)
            fits = [(fit[0], scores) for fit, scores in zip(fits, narrowed, strict=True)]
        own = _informative([fit for fit in fits if fit[0].source.predicts], cells)
        for_audit = _informative(own + [fit for fit in fits if not fit[0].source.predicts], cells)

        noise_model = audit_model = NoiseModel.fit([scores for _, scores in own], cells, rng)
        if not all(fitted.source.predicts for fitted, _ in for_audit):
            audit_model = NoiseModel.fit([scores for _, scores in for_audit], cells, rng)

        def scored_by(channel: NoiseModel) -> tuple[ErrorWeights, ErrorScores]:
            model = ErrorModel.fit(channel, folds)
            errors = ErrorScores.collect(model.error_proba, cells, inputs, noise=model.noise)
            return model.weights, errors

        weights, own_errors = scored_by(noise_model)
        terms, values, names = fit_terms(features, words)
        p_true = likely_tags(own_errors.candidates, len(features))
        surrogate = LinearSurrogate.fit(values, names, p_true)
        errors = replace(own_errors, fit_explainer=partial(Explainer.around, surrogate, inputs))
        if audit_model is not noise_model:  # New rows come without the audit's further evidence.
            errors = scored_by(audit_model)[1]
        held_out = noise_model.scores
        if cells.verified.nnz:
            noise_model = shift_label_priors(noise_model, Recalibrator(errors, cells))

        self.views_ = [view for view, _ in views]
        self._frequencies = cells.frequencies
        self._evidence = Evidence([fitted for fitted, _ in own])
        self._parameters = noise_model.parameters
        self.cutoff_ = noise_model.cutoff
        self._unfinished = _Unfinished(
            partial(Detector.fit, weights, held_out, own_errors, terms, surrogate, last),
            held_out,
            None if words is None else [d.view for d in data],
        )
        return errors

    def _finish_fit(self) -> None:
        if self._unfinished is None:
            return
        fit_detector, held_out, views_of_texts = self._unfinished
        with parallel.threads(self.n_jobs), devices.using(self._device):
            self._detector = fit_detector()
            self._min_evidence = None
            if views_of_texts is not None:
                self._min_evidence = self._least_evidence(held_out, views_of_texts)
        del self._unfinished

    def _least_bytes_per_cell(self, features: Features, cells: TrainingLabels) -> float:
        if cells.has_many_labels and not (
            embeds(self.encoder) or isinstance(features.values, np.ndarray)
        ):
            return _BYTES_PER_SHORTLISTED_ROW / cells.given.shape[1]
        return self._bytes_per_cell

    def _log_odds(self, features: Features) -> Array:
        views = self._views_of(features)
        scores = self._evidence.predict(features, views)

        def combine(rows: slice) -> Array:
            blocks = (DenseScores.cut(source, rows) for source in scores)
            block = [(values.astype(np.float64), covered) for values, covered in blocks]
            stacked = score_features(block, self._frequencies)
            return log_odds(self._parameters, stacked, self._frequencies)

        slices = row_blocks((len(features), len(self._frequencies)), BLOCK_CELLS)
        all_log_odds = np.concatenate(list(parallel.each(combine, slices)))
        if self._min_evidence is not None:
            # The model has seen no such text, and what it makes of one is an accident of the fit.
            unrelated = self._evidence_strength(scores, views) <= self._min_evidence
            all_log_odds[unrelated] = self._quiet(all_log_odds[unrelated])
        return all_log_odds

    def _score_rows(
        self,
        features: Features,
        cells: TrainingLabels,
        n_unknown: Array,
        named: Sparse | None = None,
    ) -> CheckedRows:
        """The given tags of rows outside the fit, as `Detector.score` judges them."""
        assert self._detector is not None
        views = self._views_of(features)
        return self._detector.score(self._evidence, features, views, cells, n_unknown, named)

    def _least_evidence(self, held_out: OutOfFoldScores, views: list[Matrix]) -> float:
        """The strength under which a text is unlike even the weakest training rows."""
        strength = self._evidence_strength(held_out.sources, views, held_out.cells.shortlist)
        return SETTINGS.min_evidence_share * float(np.quantile(strength, SETTINGS.weakest_rows))

    def _evidence_strength(
        self, scores: Sequence[Scores], views: list[Matrix], shortlist: Sparse | None = None
    ) -> Array:
        """For each row, the most by which any score is above that of an empty text."""
        empties = [dense(empty.values[:1])[0] for empty in self._evidence.without_evidence(views)]
        shape = views[0].shape[0], len(self._frequencies)

        def of_block(rows: slice) -> Array:
            labels = Window.of(rows, shape, shortlist).labels
            pairs = zip(scores, empties, strict=True)
            gains = (dense(own.values[rows]) - empty[labels] for own, empty in pairs)
            return np.max([gain.max(axis=1) for gain in gains], axis=0).clip(0)

        width = shape[1] if shortlist is None else shortlist.nnz // shape[0]
        slices = row_blocks((shape[0], width), BLOCK_CELLS)
        return np.concatenate(list(parallel.each(of_block, slices)))

    def _fitted_state(self) -> State:
        return {
            **self._evidence.to_state(),
            "channel": self._parameters.to_state(),
            "frequencies": self._frequencies,
            "min_evidence": self._min_evidence,
            "detector": self._detector and self._detector.to_state(),
        }

    def _restore_fitted_state(self, state: State) -> None:
        self._evidence = Evidence.from_state(state)
        self._parameters = Parameters.from_state(state["channel"])
        self._frequencies = state["frequencies"]
        self._min_evidence = state.get("min_evidence")
        self._detector = Detector.from_state(state["detector"]) if state.get("detector") else None


def _generator(seed: Any) -> np.random.RandomState:
    if isinstance(seed, int):
        return np.random.RandomState(seed)
    from sklearn.utils import check_random_state

    return check_random_state(seed)


def _prose(view: View) -> Callable[[Sequence[str]], Matrix] | None:
    return getattr(view, "of_prose", None)


def _informative(
    fits: list[tuple[FittedSource, Scores]], cells: TrainingLabels
) -> list[tuple[FittedSource, Scores]]:
    return [fits[position] for position in informative([scores for _, scores in fits], cells)]
