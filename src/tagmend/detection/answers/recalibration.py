"""What a person's answers say about the cells that nobody has looked at.

The given tags can't show a mistake that is made consistently, so a method's error probabilities
may be off as a whole, for one label, or for one kind of row. Bayesian logistic regression on the
answers corrects their log odds. Every weight has a normal prior around zero, and given and absent
cells have weights of their own.

- The global features are a few covariates, the label and the annotator. They apply to all cells.
- The local features are the row's words and tags, crossed with the label. They carry an answer to
  similar rows, and apply only to the likeliest errors, which keeps a re-ranking quick.
- A second reader's opinions give further global features, so the answers also correct its weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from tagmend.arrays import Array, Matrix, Sparse, normalize
from tagmend.data.training import TrainingLabels
from tagmend.detection.answers.design import Factor, GlobalDesign
from tagmend.detection.candidates import CandidateCells
from tagmend.detection.ordering import highest
from tagmend.detection.scores import ErrorScores
from tagmend.odds import clipped_logit, sigmoid
from tagmend.settings import ANSWERS

_MAX_LOCAL_PER_KIND = 10_000
_MAX_TERMS_PER_ROW = 40
_UNLIKELY = 0.01


@dataclass(frozen=True)
class Answers:
    """The answered candidates from which the others can learn, by position, and the answers."""

    cells: Array
    errors: Array


class Recalibrator:
    """It holds all that doesn't depend on the answers, so that applying them is quick."""

    def __init__(
        self,
        scores: ErrorScores,
        cells: TrainingLabels,
        features: Sequence[Array] = (),
    ):
        self._features = features
        self._scores = scores
        self._cells = cells
        self.candidates = candidates = scores.candidates
        self.prior = clipped_logit(candidates.p_error)  # Each one's log odds of being an error.
        if cells.annotators is not None:
            self.prior += _annotator_shifts(candidates, cells.annotators)

    def answers_in(self, verified: Sparse) -> Answers:
        """Unassessed cells weren't labelling errors, and a person who goes beyond the candidates
        does so for an error that they have seen. Neither says how common errors are.
        """
        entries = verified.tocoo()
        places, found = self.candidates.find(entries.row, entries.col)
        found &= (entries.data != 0) & self._scores.supports_recalibration
        found[found] = self.candidates.assessed[places[found]]
        cells = places[found]
        return Answers(cells, (entries.data[found] > 0) != self.candidates.given[cells])

    def apply(self, verified: Sparse) -> CandidateCells:
        """The candidates with these answers, and with corrected error probabilities."""
        answers = self.answers_in(verified)
        log_odds = self.prior
        if len(answers.cells):
            local, members = self._local_design
            places = np.searchsorted(members, answers.cells)
            places[members[np.minimum(places, len(members) - 1)] != answers.cells] = len(members)
            of_all = self.global_design[answers.cells]
            design = sp.hstack([of_all, local[places]], format="csr")
            weights = posterior_mode(design, log_odds[answers.cells], answers.errors)
            log_odds = log_odds + self.global_design @ weights[: of_all.shape[1]]
            log_odds[members] += (local @ weights[of_all.shape[1] :])[:-1]
        corrected = replace(self.candidates, p_error=sigmoid(log_odds))
        return corrected.with_answers(verified) if verified.nnz else corrected

    @cached_property
    def global_design(self) -> GlobalDesign:
        """(candidates, features), scaled so that every weight's prior is a standard normal."""
        candidates = self.candidates
        cells = self._cells
        covariates = [*_covariates(candidates, self.prior, cells), *self._features]
        factors = [Factor(candidates.labels, cells.given.shape[1], ANSWERS.label_deviation)]
        if cells.annotators is not None:
            who = cells.annotators.astype(np.int32)[candidates.rows]
            factors.append(Factor(who, cells.annotators.max() + 1, ANSWERS.annotator_deviation))
        return GlobalDesign(covariates, factors, candidates.given, candidates.assessed)

    @cached_property
    def _local_design(self) -> tuple[Sparse, Array]:
        """The local features and the candidates that have them. A last row of zeros follows."""
        candidates = self.candidates
        chosen = []
        for kind in (candidates.given, ~candidates.given):
            cells = np.flatnonzero(kind & candidates.assessed)
            chosen.append(highest(cells, self.prior, _MAX_LOCAL_PER_KIND))
        members = np.sort(np.concatenate(chosen))
        rows, of_member = np.unique(candidates.rows[members], return_inverse=True)
        kinds = candidates.given[members].astype(np.int64)
        labels = 2 * candidates.labels[members] + kinds
        terms = _strongest_terms(self._scores.explainer.surrogate.values[rows])[of_member]
        tags = normalize(self._cells.given[rows].astype(np.float32))[of_member]
        parts = (
            ANSWERS.label_term_deviation * _crossed(terms, labels),
            ANSWERS.label_tag_deviation * _crossed(tags, labels),
            ANSWERS.term_deviation * _crossed(terms, kinds),
            ANSWERS.row_deviation * sp.eye(len(rows), format="csr")[of_member],
        )
        design = sp.hstack(parts, format="csr", dtype=np.float32)
        design.resize(len(members) + 1, design.shape[1])
        return design, members


def posterior_mode(design: Sparse, offsets: Array, errors: Array) -> Array:
    """The weights of logistic regression under a standard normal prior."""
    from scipy.optimize import minimize  # Slow to import, and only a fit needs it.

    used, columns = np.unique(design.indices, return_inverse=True)  # The others stay at zero.
    parts = design.data.astype(np.float64), columns, design.indptr
    X = sp.csr_matrix(parts, (design.shape[0], len(used)))
    transposed = X.T
    variances = np.empty(len(errors))

    def objective(weights: Array) -> tuple[float, Array]:
        log_odds = offsets + X @ weights
        p = expit(log_odds)
        variances[:] = p * (1 - p)
        loss = np.sum(np.logaddexp(0, log_odds) - errors * log_odds) + weights @ weights / 2
        return float(loss), transposed @ (p - errors) + weights

    def curvature(_: Array, direction: Array) -> Array:
        return transposed @ (variances * (X @ direction)) + direction

    weights = np.zeros(design.shape[1], np.float32)
    if len(used):
        start = np.zeros(len(used))
        options = {"xtol": 1e-3 / len(used)}
        found = minimize(
            objective, start, jac=True, hessp=curvature, method="Newton-CG", options=options
        )
        weights[used] = found.x
    return weights


def _annotator_shifts(candidates: CandidateCells, annotators: Array) -> Array:
    """Log odds: an annotator whose other cells look wrong more often is suspected more."""
    shifts = np.zeros(len(candidates.rows), np.float32)
    who = annotators[candidates.rows]
    size = annotators.max() + 1
    given = candidates.given
    prior = ANSWERS.annotator_prior_errors
    absent = ~given & candidates.assessed
    for side, exposure in ((given, given), (absent, candidates.p_true * candidates.assessed)):
        chances = np.bincount(who, exposure, size)
        errors = np.bincount(who[side], candidates.p_error[side], size)
        usual = chances * errors.sum() / max(chances.sum(), 1e-12)
        shifts[side] = np.log((errors + prior) / (usual + prior))[who[side]]
    return shifts


def _covariates(candidates: CandidateCells, prior: Array, cells: TrainingLabels) -> list[Array]:
    """Each is centred within the given and within the absent cells, and scaled to its prior."""
    given = candidates.given
    n_tags = np.diff(cells.given.indptr)[candidates.rows]
    likeliest = np.zeros((2, cells.given.shape[0]), np.float32)
    np.maximum.at(likeliest, (given.view(np.int8), candidates.rows), candidates.p_error)
    opposite = likeliest[1 - given.view(np.int8), candidates.rows].clip(_UNLIKELY, 1 - _UNLIKELY)
    # Of the absent cells, the likely ones are those that get answers.
    weights = np.where(given, 1, candidates.p_true)
    totals = np.maximum(np.bincount(given, weights, 2), 1e-12)

    def centred(values: Array, deviation: float) -> Array:
        means = (np.bincount(given, values * weights, 2) / totals).astype(np.float32)
        return deviation * (values - means[given.view(np.int8)])

    return [
        np.broadcast_to(np.float32(ANSWERS.level_deviation), len(prior)),
        # Most answers go to the top suggestions. This slope keeps them from speaking for all.
        ANSWERS.top_deviation * np.maximum(prior, 0),
        centred(prior, ANSWERS.log_odds_deviation),
        centred(clipped_logit(candidates.p_true), ANSWERS.p_true_deviation),
        centred(np.log1p(n_tags - given, dtype=np.float32), ANSWERS.other_tags_deviation),
        centred((n_tags == given).astype(np.float32), ANSWERS.only_tag_deviation),
        centred(clipped_logit(opposite), ANSWERS.opposite_deviation),
        centred(np.log(cells.frequencies)[candidates.labels], ANSWERS.frequency_deviation),
        centred(candidates.context_logit, ANSWERS.context_deviation),
    ]


def _strongest_terms(rows: Matrix) -> Sparse:
    """The rows at unit length, with only their largest entries."""
    entries = sp.coo_matrix(rows)
    order = np.lexsort((-np.abs(entries.data), entries.row))
    ranks = np.arange(entries.nnz) - np.searchsorted(entries.row[order], entries.row[order])
    kept = order[ranks < _MAX_TERMS_PER_ROW]
    strongest = sp.csr_matrix(
        (entries.data[kept], (entries.row[kept], entries.col[kept])), rows.shape
    )
    return normalize(strongest) if strongest.nnz else strongest


def _crossed(features: Sparse, levels: Array) -> Sparse:
    """A column for each pair of a feature and a level that occurs."""
    pairs = np.repeat(levels, np.diff(features.indptr)) * features.shape[1] + features.indices
    distinct, columns = np.unique(pairs, return_inverse=True)
    return sp.csr_matrix((features.data, columns, features.indptr), (len(levels), len(distinct)))
