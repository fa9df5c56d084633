"""Zero-shot evidence: how alike a text is to a tag's name and definition.

The cosines are centred for each label, and scaled to a standard score z. If a label's own rows
have the mean d, and z is normal, then d z - d^2 / 2 is the log likelihood ratio of the tag. So a
label whose name says nothing is ignored. A label with few rows borrows d from the others.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from tagmend.arrays import BLOCK_CELLS, Array, Matrix, column_sums, dense, row_blocks
from tagmend.evidence.base import N_FOLDS, Rows, Scores, TrainingData
from tagmend.logistic import fit_logistic
from tagmend.settings import EVIDENCE
from tagmend.storage import State

# A handful of shared weights are fitted to so many cells, and to so many absent ones a tag.
_SAMPLED_CELLS = 2_000_000
_ABSENT_PER_TAG = 10


@dataclass(frozen=True)
class LabelMeaning:
    """z is a row times `directions`, less `centres`. `weights` calibrate `_features`."""

    kind: ClassVar[str] = "meaning"
    per_view: ClassVar[bool] = True
    predicts: ClassVar[bool] = True

    directions: Matrix
    centres: Array
    separations: Array  # d
    log_frequencies: Array
    weights: Array

    @classmethod
    def fit(cls, data: TrainingData) -> tuple[Self, Scores] | None:
        view = data.view
        cells = data.labels
        if not (descriptions := _descriptions(data)):
            return None
        some = np.arange(0, view.shape[0], -(-np.prod(cells.given.shape) // _SAMPLED_CELLS))
        tags = dense(cells.targets[some]) > 0
        known = dense(cells.unknown[some]) == 0
        directions = _discriminant(descriptions, view[some], tags)
        if directions is None:
            return None
        centres = dense(view[some] @ directions).mean(axis=0)
        of_folds = _separations(data, directions, centres)
        log_frequencies = np.log(cells.frequencies)
        model = cls(directions, centres, of_folds[-1], log_frequencies, np.zeros(0))

        share = min(_ABSENT_PER_TAG * tags.mean(), 1)
        drawn = known & (tags | (np.random.RandomState(0).random(tags.shape) < share))
        features = model._features(view[some], of_folds[data.folds[some]])[:, drawn]
        offsets = log_frequencies[drawn.nonzero()[1]]
        counts = np.where(tags[drawn], 1, 1 / share)
        model = replace(model, weights=fit_logistic(features, tags[drawn], counts, offsets=offsets))
        held_out = _OnDemand(lambda rows: model._scores(view[rows], of_folds[data.folds[rows]]))
        return model, Scores(held_out, is_zero_shot=True)

    def predict(self, rows: Rows) -> Scores:
        return Scores(self._scores(rows.view, self.separations), is_zero_shot=True)

    def to_state(self) -> State:
        return dict(vars(self))

    def _features(self, rows: Matrix, d: Array) -> Array:
        z = dense(rows @ self.directions) - self.centres
        gap = z - z.max(axis=1, keepdims=True)
        return np.array([d * z - d * d / 2, z, gap, np.ones_like(z)])

    def _scores(self, rows: Matrix, d: Array) -> Array:
        features = self._features(rows, d)
        log_lifts = np.tensordot(self.weights.astype(features.dtype), features, 1)
        return expit(self.log_frequencies + log_lifts)


@dataclass(frozen=True)
class _OnDemand:
    of_rows: Callable[[slice], Array]

    def __getitem__(self, rows: slice) -> Array:
        return self.of_rows(rows)


def _descriptions(data: TrainingData) -> list[Matrix]:
    """The labels in the data's view, as columns: by name, and by name and definition."""
    names = data.labels.names
    definitions = data.labels.definitions
    is_defined = any(definitions)
    is_sparse = sp.issparse(data.view)
    # Under TF-IDF, a name alone adds nothing to `LabelNameMatch`.
    if data.encode is None or (not is_defined and (is_sparse or all(map(str.isdecimal, names)))):
        return []
    texts = [[name.replace("_", " ") for name in names]]
    if is_defined:
        texts.append([f"{n}: {d}" if d else n for n, d in zip(texts[0], definitions, strict=True)])
    try:
        vectors = [sp.csr_matrix(data.encode(some).T) for some in texts]
    except LookupError:  # A user's encoder may only look up the rows' precomputed vectors.
        return []
    for matrix in vectors:
        matrix.resize(data.view.shape[1], len(names))  # A row's other fields follow its text.
    return vectors if is_sparse else [matrix.toarray() for matrix in vectors]


def _discriminant(descriptions: list[Matrix], rows: Matrix, tags: Array) -> Matrix | None:
    """Fisher's blend of the descriptions, with no negative weight; None if none fits the tags."""
    from scipy.optimize import nnls  # Slow to import, and only a fit needs it.

    if not tags.any():
        return None
    cosines = np.array([dense(rows @ matrix) for matrix in descriptions], np.float64)
    centred = (cosines - cosines.mean(axis=1, keepdims=True)).reshape(len(cosines), -1)
    covariance = centred @ centred.T / tags.size
    root = np.linalg.cholesky(covariance + np.diag(0.01 * np.diag(covariance) + 1e-12))
    shares = nnls(root.T, np.linalg.solve(root, centred[:, tags.ravel()].mean(axis=1)))[0]
    if not (deviation := np.sqrt(shares @ covariance @ shares)):
        return None
    pairs = zip((shares / deviation).tolist(), descriptions, strict=True)
    return sum(share * matrix for share, matrix in pairs)


def _separations(data: TrainingData, directions: Matrix, centres: Array) -> Array:
    """d without each fold, and then d with all rows; shape (folds + 1, labels)."""
    targets = data.labels.targets
    sums = np.zeros((N_FOLDS + 1, len(centres)))
    in_fold = sp.csr_matrix(np.eye(N_FOLDS + 1)[data.folds])
    for rows in row_blocks(targets.shape, BLOCK_CELLS):
        z = dense(data.view[rows] @ directions) - centres
        sums += dense(in_fold[rows].T @ targets[rows].multiply(z))
    counts = dense(in_fold.T @ targets)
    prior = EVIDENCE.meaning_prior_rows
    others = column_sums(sums) - sums
    typical = sums.sum() / counts.sum()
    separations = (others + prior * typical) / (column_sums(counts) - counts + prior)
    return separations.clip(0).astype(np.float32)
