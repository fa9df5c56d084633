"""`audit` for large data: fit to a sample, score every other row, and keep the most suspect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from tagmend import devices, parallel
from tagmend.arrays import Array, Matrix, normalize
from tagmend.auditing.fitting import Fit, Fitted
from tagmend.checking.scoring import able_to_check, detector_of
from tagmend.curating.scope import Scope
from tagmend.data.dataset import Dataset, features_of, labels_of
from tagmend.data.features import Features
from tagmend.data.labels import Labels
from tagmend.data.training import TrainingLabels
from tagmend.decisions.lines import Line, read_decisions
from tagmend.decisions.matching import match_decisions
from tagmend.detection.candidates import CandidateCells
from tagmend.detection.reasons.explain import ROWS_IN_A_REASON, Explainer, ExplainerInputs
from tagmend.detection.reasons.surrogate import LinearSurrogate
from tagmend.detection.scores import ErrorScores
from tagmend.encoders.embedding import Embedding
from tagmend.large.fix import describe_as_part, with_count_as_tags
from tagmend.large.gathering import at_positions, key_suffixes, rows_of_lines
from tagmend.large.sampling import draw_sample
from tagmend.methods.channel.classifier import ChannelClassifier
from tagmend.methods.channel.method import ChannelMethod
from tagmend.methods.chunks import chunks_of
from tagmend.neighbours import Index
from tagmend.sources.excerpt import RowCells
from tagmend.sources.pieces.large_data import LargeData
from tagmend.sources.side_files.definitions import with_definitions
from tagmend.sources.source import excerpt_of, source_of
from tagmend.wording import counted

_SPARE = 1.5  # The threshold is only an estimate, so it lets more rows pass than are kept.


@dataclass(frozen=True)
class Scorer:
    """All that a worker needs in order to score rows. The model's labels are `names`."""

    model: ChannelMethod
    merged: Sequence[int]  # For each label of the data, its place among `names`, or -1.
    names: list[str]
    untagged_are_waiting: bool

    def __getstate__(self) -> tuple[dict[str, Any], list[Any]]:
        # A copy of a model has only its encoder's name, and a worker lacks the files.
        return vars(self), [view.encoder for view in self._embeddings()]

    def __setstate__(self, state: tuple[dict[str, Any], list[Any]]) -> None:
        vars(self).update(state[0])
        for view, encoder in zip(self._embeddings(), state[1], strict=True):
            view.encoder = encoder

    def _embeddings(self) -> list[Embedding]:
        return [view for view in self.model.views_ if isinstance(view, Embedding)]

    def of_piece(self, piece: Dataset) -> CandidateCells:
        known = np.flatnonzero(np.array(self.merged) >= 0)
        places = known, np.array(self.merged)[known]
        move = sp.csr_matrix((np.ones(len(known)), places), (len(self.merged), len(self.names)))
        given = piece.Y @ move > 0
        unassessed = (piece.unassessed @ move > 0) > given
        return self.of(features_of(piece), Labels(given.astype("i1"), unassessed.astype("i1"), []))

    def of(self, features: Features, labels: Labels) -> CandidateCells:
        parts = []
        for rows in chunks_of(*labels.given.shape):
            cells = TrainingLabels.from_labels(labels.in_rows(rows))  # type: ignore[arg-type]
            cells = replace(cells, suggest_for_untagged=self.untagged_are_waiting)
            chunk = features.take(rows)
            part = self.model._score_rows(chunk, cells, np.zeros(len(chunk), int)).candidates
            parts.append(replace(part, rows=part.rows + np.int32(rows.start)))
        return CandidateCells.joined(parts)


class SampleFit(NamedTuple):
    """A model of the `rows` of a sample, and those rows' out-of-fold `scores`."""

    rows: RowCells
    cells: TrainingLabels
    scores: ErrorScores
    scorer: Scorer

    @classmethod
    def of(
        cls, data: LargeData, estimator: ChannelClassifier, size: int, names: list[str], **opts: Any
    ) -> Self:
        """`names` are the data's labels and any new ones. `opts` are `rules`, `tags` and so on."""
        rows = draw_sample(data, size, int(estimator.random_state or 0))  # type: ignore[arg-type]
        scope = Scope.of(_labelled(data.dataset(rows), names, opts), opts.get("rules"))
        scope = scope.limited(opts.get("tags"), 0)
        # Similar rows would take two thirds of the time of scoring, and add little to a large fit.
        plain = type(estimator)(**estimator.get_params() | {"keep_rows": False})
        fit = Fit.prepare(plain, scope, sp.csr_matrix(scope.whole.Y.shape, dtype=np.int8))
        places = np.full(len(scope.chosen), -1)
        places[scope.columns] = np.arange(len(scope.columns))
        merged = places[scope.rules.targets[: len(data.label_names)]].tolist()
        waiting = fit.cells.suggest_for_untagged
        scorer = Scorer(able_to_check(fit.model), merged, fit.cells.names, waiting)
        return cls(rows, fit.cells, fit.scores(), scorer)

    def scores_of(
        self, positions: Array, estimator: ChannelClassifier, data: Dataset, cells: TrainingLabels
    ) -> ErrorScores:
        """The scores of an excerpt, which holds the sample and has the rows at `positions`."""
        features = features_of(data)
        # The model has learnt the sample's tags, so those rows keep their out-of-fold scores.
        places = np.searchsorted(positions, self.rows.positions)
        is_same = (cells.given[places] != self.cells.given).getnnz(axis=1) == 0
        own = self.scores.candidates
        own = _some(replace(own, rows=places[own.rows].astype(np.int32)), is_same[own.rows])
        parts = [own]
        others = np.setdiff1d(np.arange(len(data)), places[is_same])
        if len(others):
            labels = Labels(cells.given, cells.unassessed, []).in_rows(others)
            with parallel.threads(estimator.n_jobs), devices.using(estimator.device):
                new = self.scorer.of(features.take(others), labels)
            parts.append(replace(new, rows=others[new.rows].astype(np.int32)))
        candidates = CandidateCells.joined(parts)

        def explainer() -> Explainer:
            detector = detector_of(self.scorer.model)
            terms = detector.terms.transform(features.values)
            surrogate = LinearSurrogate(terms, detector.term_names, detector.term_weights)
            inputs = ExplainerInputs(features, terms, _similar_rows(terms, places))
            return Explainer.around(surrogate, inputs)

        in_order = _some(candidates, np.argsort(candidates.rows, kind="stable"))
        return replace(self.scores, candidates=in_order, fit_explainer=explainer)


def excerpt_to_audit(
    data: LargeData,
    estimator: ChannelClassifier,
    size: int,
    options: dict[str, Any],
    answers: Sequence[Sequence[Line]] = (),
) -> tuple[Dataset, dict[str, Any]]:
    """The rows, and the options with which `audit` scores them as part of all the data.

    Args:
        size: so many rows are fitted to, and at most so many suspect ones are kept beside them.
        options: those of `audit` on the decisions and on the vocabulary.
        answers: further lines whose rows must be kept, such as those of a review that goes on.
    """
    options = with_count_as_tags(data, options)
    decisions = options.get("decisions")
    rules = options.get("rules")
    files = [file.lines for file in read_decisions(decisions, undecided_too=False)]
    decided = rows_of_lines(data, [*files, *answers], rules)
    # Decisions that don't fit are refused before the long pass.
    defined = with_definitions(data.dataset(decided), options.get("definitions"))
    names = match_decisions(defined, decisions, rules, undecided_too=False).data.label_names

    sample = SampleFit.of(data, estimator, size, names, **options)
    with parallel.threads(estimator.n_jobs), devices.using(estimator.device):
        suspects = _suspects(data, sample, size)
    rows = RowCells.joined([sample.rows, suspects, decided])
    excerpt = _labelled(data.dataset(rows, is_checked=True), names, {})
    table = excerpt_of(excerpt)
    source = source_of(excerpt)
    assert table is not None
    assert source is not None
    table.key_suffixes = key_suffixes(data, rows)
    n_rows = data.files.n_rows
    n_fitted = len(sample.rows.lines)
    n_kept = len(rows.lines)
    describe_as_part(excerpt, data, rows_fitted=n_fitted, rows_kept=n_kept)
    if n_kept < n_rows:
        source.notes.append(
            f"All {n_rows:,} rows were scored, by a model of a sample of {n_fitted:,}. The audit "
            f"holds that sample and the {counted(n_kept - n_fitted, 'most suspect other row')}. "
            f"Its suggestions, counts and estimates cover only these {n_kept:,} rows."
        )
    fitted = Fitted(estimator, partial(sample.scores_of, rows.positions, estimator))
    return excerpt, options | {"method": fitted}


def _similar_rows(terms: Matrix, sampled: Array) -> tuple[Array, Array] | None:
    """Among the sample alone, since the tags of the suspect rows would be poor witnesses."""
    if not terms.shape[1]:
        return None
    unit = normalize(terms)
    k = ROWS_IN_A_REASON + 1
    found, cosines = Index(unit[sampled]).nearest(unit, k, description="Finding similar rows")
    is_itself = sampled[found] == np.arange(len(found))[:, None]
    order = np.argsort(is_itself, axis=1, kind="stable")
    found = sampled[found]
    cosines = np.where(is_itself, 0, cosines)
    return np.take_along_axis(found, order, 1), np.take_along_axis(cosines, order, 1)


def _labelled(excerpt: Dataset, names: list[str], options: dict[str, Any]) -> Dataset:
    excerpt = replace(excerpt, _labels=labels_of(excerpt).in_columns(names))
    return with_definitions(excerpt, options.get("definitions"), warns=False)


def _suspects(data: LargeData, sample: SampleFit, n_kept: int) -> RowCells:
    """The rows outside the sample whose likeliest error is likeliest."""
    n_sampled = len(sample.rows.lines)
    share = _SPARE * n_kept / max(data.files.n_rows - n_sampled, 1)
    suspicion = _suspicion(sample.scores.candidates, n_sampled)
    threshold = float(np.quantile(suspicion, 1 - share)) if share < 1 else 0
    job = data, sample.scorer, sample.rows.positions, threshold

    def best(parts: list[tuple[RowCells, Array]]) -> tuple[RowCells, Array]:
        scores = np.concatenate([scores for _, scores in parts])
        chosen = np.sort(np.argsort(-scores, kind="stable")[:n_kept])
        return RowCells.joined([rows for rows, _ in parts]).take(chosen), scores[chosen]

    held = []
    n_held = 0
    for part in data.files.scan(_above_threshold, job, "Scoring all rows"):
        held.append(part)
        if (n_held := n_held + len(part[1])) > 2 * n_kept:
            held = [best(held)]
            n_held = n_kept
    return best(held)[0]


def _above_threshold(
    job: tuple[LargeData, Scorer, Array, float], rows: RowCells
) -> tuple[RowCells, Array]:
    data, scorer, sampled, threshold = job
    suspicion = _suspicion(scorer.of_piece(data.dataset(rows)), len(rows.lines))
    chosen = np.flatnonzero((suspicion >= threshold) & ~at_positions(data, sampled, rows))
    return rows.take(chosen), suspicion[chosen]


def _suspicion(cells: CandidateCells, n_rows: int) -> Array:
    highest = np.zeros(n_rows, np.float32)
    np.maximum.at(highest, cells.rows, cells.p_error)
    return highest


def _some(cells: CandidateCells, which: Array) -> CandidateCells:
    fields = {name: values[which] for name, values in cells.fields().items() if name != "left_out"}
    return replace(cells, **fields)
