"""What a saved model keeps in order to score the given tags of new rows, as an audit would."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import BLOCK_CELLS, Array, Matrix, Sparse, column_sums, row_blocks
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.detection.candidates import CandidateCells
from tagmend.detection.channel.error_model import ErrorModel, ErrorWeights
from tagmend.detection.channel.fitted_noise import FittedNoise
from tagmend.detection.channel.oof_scores import OutOfFoldScores
from tagmend.detection.misfit import MisfitModel, TaggedRows
from tagmend.detection.own_copies import OwnCopies
from tagmend.detection.reasons.explain import (
    ROWS_IN_A_REASON,
    Explanations,
    votes_of,
)
from tagmend.detection.reasons.surrogate import LinearSurrogate
from tagmend.detection.scores import ErrorScores, discount_unpredictable
from tagmend.detection.thresholds import Thresholds, floors_of_labels, highest_in_rows
from tagmend.encoders.protocol import View
from tagmend.encoders.views import view_from_state, view_to_state
from tagmend.evidence.base import TrainingData
from tagmend.evidence.label_names import mentions
from tagmend.evidence.neighbours import KNeighbors
from tagmend.evidence.registry import Evidence
from tagmend.settings import CHECKS, SETTINGS
from tagmend.storage import State
from tagmend.storage.packing import rounded

_MANY_CONTEXT_WEIGHTS = 200_000
_CONTEXT_BITS = 7


class CheckedRows(NamedTuple):
    candidates: CandidateCells
    was_trained_on: Array  # Whether the model has a copy of the row, as it is or before an edit.
    neighbours: Array  # The training rows that a reason counts, with -1 for none.
    misfits: Sparse  # The likelihood ratio that each given tag is out of place, if asked for.


@dataclass(frozen=True)
class Detector:
    """
    Attributes:
        informative, unpredictable: as in `ErrorScores`.
        judged: the labels that are common and predictable enough for a row to fail on them.
        thresholds: the error probabilities above which a row fails, and gets a warning.
        misfit: None where no label is judged, and in models of format version 2.
        floors: for each label, the probability under which a given tag is out of place.
        uses: how many tags each label had in the training.
        left_out: the same, by name, for the data's labels that the model wasn't fitted to.
        terms, term_names, term_weights: the linear surrogate that gives the reasons.
        own_copies: None for a model that may hold nothing of its rows.
    """

    weights: ErrorWeights
    informative: bool
    unpredictable: Array
    judged: Array
    thresholds: Thresholds
    misfit: MisfitModel | None
    floors: Array
    uses: Array
    left_out: dict[str, int]
    terms: View
    term_names: list[str]
    term_weights: Matrix
    own_copies: OwnCopies | None

    @classmethod
    def fit(
        cls,
        weights: ErrorWeights,
        held_out: OutOfFoldScores,
        errors: ErrorScores,
        terms: View,
        surrogate: LinearSurrogate,
        data: TrainingData,
    ) -> Self:
        of_folds = weights.context.of_folds
        if not data.keep_rows:  # Then every row is a new one.
            of_folds = of_folds[-1:]
        if of_folds.size > _MANY_CONTEXT_WEIGHTS:  # They would be half of a saved model.
            of_folds = rounded(of_folds, _CONTEXT_BITS)
        weights = replace(weights, context=weights.context._replace(of_folds=of_folds))
        uses = column_sums(data.labels.targets).astype(np.int64)
        judged = errors.informative & ~errors.unpredictable & (uses >= SETTINGS.min_tags_to_judge)
        if data.words is None:
            named = sp.csr_matrix(data.labels.given.shape, dtype=np.float32)
        else:
            named = mentions(data.words, data.labels.names)
        return cls(
            weights=weights,
            informative=errors.informative,
            unpredictable=errors.unpredictable,
            judged=judged,
            thresholds=_thresholds(errors.candidates, judged, data.labels, weights.noise),
            misfit=MisfitModel.fit(held_out, named, judged),
            floors=floors_of_labels(errors.candidates, uses),
            uses=uses,
            left_out=dict(data.labels.left_out),
            terms=terms,
            term_names=surrogate.names,
            term_weights=surrogate.weights,
            own_copies=OwnCopies.remember(held_out, data) if data.keep_rows else None,
        )

    @property
    def meetings(self) -> tuple[Sparse, int] | None:
        """How often each two labels were given together, and the number of training rows."""
        return None if self.misfit is None else (self.misfit.company.together, self.weights.n_rows)

    def score(
        self,
        evidence: Evidence,
        features: Features,
        views: list[Matrix],
        cells: TrainingLabels,
        n_unknown: Array,
        named: Sparse | None = None,
    ) -> CheckedRows:
        """The work is dense in rows x labels, so pass a few thousand rows at a time.

        `n_unknown` counts each row's tags that the training data didn't have. Misfits are
        looked for only with `named`, which says where a text holds a label's name.
        """
        nearest = {view: voter.nearest(views[view]) for view, voter in _voters(evidence)}
        sources = evidence.predict(features, views, nearest)
        copies = folds = np.full(len(features), -1)
        neighbours = np.full((len(features), 1), -1)
        no_cells = own_tags = sp.csr_matrix(cells.given.shape, dtype=np.float32)
        if own := self.own_copies:
            same = edited = own.find(features)
            if isinstance(features.values, list) and 0 in nearest:  # The first view is TF-IDF.
                positions, cosines = (part[:, 0] for part in nearest[0])
                edited = np.where((same < 0) & (cosines >= CHECKS.copy_cosine), positions, same)
            sources = own.held_out(sources, cells.given, same, edited)
            copies = edited
            own_tags = own.tags_of(copies)
            folds = np.where(copies >= 0, own.folds[copies], -1)
            if nearest:
                neighbours = _outside_own_group(*nearest[max(nearest)], own.groups, copies)

        model = ErrorModel.of_new_rows(self.weights, sources, cells, folds)
        model.context.tags[:] += n_unknown
        blocks = row_blocks(cells.given.shape, BLOCK_CELLS)
        candidates = CandidateCells.joined(
            [CandidateCells.select(rows, model.error_proba(rows), cells) for rows in blocks]
        )
        discount_unpredictable(candidates, self.unpredictable, self.weights.noise)
        _share_among_untagged(candidates, model.context.tags == 0)
        misfits = no_cells
        if self.misfit is not None and named is not None:
            tagged = TaggedRows(cells.targets, own_tags, named, n_unknown)
            parts = [self.misfit.ratios(model.scores, rows, tagged.take(rows)) for rows in blocks]
            misfits = sp.vstack(parts, "csr")
        return CheckedRows(candidates, copies >= 0, neighbours, misfits)

    def explain(
        self,
        evidence: Evidence,
        features: Features,
        neighbours: Array,
        cells: tuple[Array, Array, Array],
    ) -> Explanations:
        """`cells` are rows of `features` and `neighbours`, labels, and the tags' probabilities."""
        rows, labels, p_true = cells
        values = self.terms.transform(features.values)
        surrogate = LinearSurrogate(values, self.term_names, self.term_weights)
        counted = tagged = np.zeros((len(rows), 0), bool)
        for _, voter in _voters(evidence)[-1:]:
            counted, tagged = votes_of(neighbours[rows], labels, voter.targets, voter.unknown)
        # The position of a training row means nothing to someone who has only the new ones.
        unnamed = np.full((len(rows), 2), -1)
        towards, away = surrogate.strongest(rows, labels, p_true)
        votes = tagged.sum(axis=1), counted.sum(axis=1)
        return Explanations(surrogate, towards, away, unnamed, unnamed, *votes)

    def to_state(self) -> State:
        return {
            "weights": self.weights.to_state(),
            "informative": self.informative,
            "unpredictable": self.unpredictable,
            "judged": self.judged,
            "threshold": self.thresholds.failure,
            "warning_threshold": self.thresholds.warning,
            "misfit": self.misfit and self.misfit.to_state(),
            "floors": self.floors,
            "uses": self.uses,
            # As pairs, since a tag's name can be anything and so is no safe key.
            "left_out": [[name, uses] for name, uses in self.left_out.items()],
            "terms": view_to_state(self.terms),
            "term_names": self.term_names,
            "term_weights": self.term_weights,
            "own_copies": self.own_copies and self.own_copies.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        failure = float(state["threshold"])
        warning = float(state.get("warning_threshold", failure))
        return cls(
            weights=ErrorWeights.from_state(state["weights"]),
            informative=state["informative"],
            unpredictable=state["unpredictable"],
            judged=state["judged"],
            thresholds=Thresholds(failure, warning),
            misfit=MisfitModel.from_state(state["misfit"]) if state.get("misfit") else None,
            floors=state.get("floors", np.zeros(len(state["uses"]))),
            uses=state["uses"],
            left_out=dict(state["left_out"]),
            terms=view_from_state(state["terms"]),
            term_names=state["term_names"],
            term_weights=state["term_weights"],
            own_copies=state["own_copies"] and OwnCopies(**state["own_copies"]),
        )


def _thresholds(
    candidates: CandidateCells, judged: Array, cells: TrainingLabels, noise: FittedNoise
) -> Thresholds:
    counts = candidates.assessed & judged[candidates.labels]
    n_rows = cells.given.shape[0]
    worst = highest_in_rows(candidates.rows[counts], candidates.p_error[counts], n_rows)
    is_assessed = np.diff(cells.unknown.indptr) < len(judged)
    lowest, highest = CHECKS.check_thresholds
    if noise.heavy_weight():
        highest = CHECKS.noisy_threshold
    bounds = lowest, highest
    return Thresholds.at(worst[is_assessed], CHECKS.check_quantiles, (bounds, bounds))


def _share_among_untagged(cells: CandidateCells, is_untagged: Array) -> None:
    """Where every training row had a tag, a row without any seems to lack each one of them.

    It is only sure to lack some tag, so the others count as they compare with the likeliest.
    """
    own = is_untagged[cells.rows]
    rows = cells.rows[own]
    highest = highest_in_rows(rows, cells.p_true[own], len(is_untagged)).clip(min=1e-30)
    cells.p_error[own] *= cells.p_true[own] / highest[rows]


def _voters(evidence: Evidence) -> list[tuple[int, KNeighbors]]:
    return [(view, source) for source, view in evidence.sources if isinstance(source, KNeighbors)]


def _outside_own_group(positions: Array, cosines: Array, groups: Array, copies: Array) -> Array:
    own_groups = np.where(copies >= 0, groups[copies], -1)
    counts = (cosines > 0) & (groups[positions] != own_groups[:, None])
    order = np.argsort(~counts, axis=1, kind="stable")[:, :ROWS_IN_A_REASON]
    return np.take_along_axis(np.where(counts, positions, -1), order, axis=1)
