"""Small data whose true tags are known."""

import warnings
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import tagmend
from tagmend.auditing.audit import run_audit
from tagmend.auditing.duplicates import ExactCopies
from tagmend.auditing.fitting import Fit
from tagmend.auditing.state import AuditState, UnansweredAudit
from tagmend.curating.scope import Scope
from tagmend.data.dataset import as_dataset
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.detection.candidates import BlockScores
from tagmend.detection.channel.fitted_noise import FittedNoise
from tagmend.detection.reasons.explain import ExplainerInputs
from tagmend.detection.scores import ErrorScores
from tagmend.evidence.base import TrainingData

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"
# Noise that lets `--auto` act without a spot check.
EVIDENT = FittedNoise(0.2, 0.2, expected_f1=0.9, tail=0, drops_are_even=True, emptied=0)


def blobs(n_rows=400, n_labels=4, *, missing=0.15, wrong=0.03, seed=0):
    """Features, given tags and true tags. Each true tag moves a row in its own direction."""
    rng = np.random.default_rng(seed)
    true = rng.random((n_rows, n_labels)) < 0.3
    X = true @ rng.normal(size=(n_labels, 20)) + 0.6 * rng.normal(size=(n_rows, 20))
    draw = rng.random(true.shape)
    return X, np.where(true, draw > missing, draw < wrong).astype(int), true.astype(int)


def cells_of(given, unassessed=None, verified=None):
    parts = (np.zeros_like(given) if p is None else p for p in (given, unassessed, verified))
    return TrainingLabels(*(sp.csr_matrix(np.asarray(part, dtype=np.int8)) for part in parts))


def training_data(view, cells, groups, words=None):
    return TrainingData(Features(view), view, cells, groups, groups % 5, words)


def state_for(given, p_error, scores=None, verified=None, rules=None, noise=EVIDENT, **options):
    """An audit with made-up error probabilities, from a model that believes the given tags."""
    cells, p_true = cells_of(given), np.where(given, 0.7, 0.005)
    scores = given.astype(np.float32) if scores is None else scores

    def score_block(rows):
        return BlockScores(p_error[rows], p_true[rows], scores[rows])

    scope = Scope.of(as_dataset(np.zeros((len(given), 1)), np.array(given, int)), rules)
    features = np.eye(len(given), min(len(given), 50))
    inputs = ExplainerInputs(Features(features), features)
    collected = ErrorScores.collect(score_block, cells, inputs, noise=noise, **options)
    state = AuditState(UnansweredAudit(collected, cells), cells, scope, ExactCopies(scope.whole))
    return state if verified is None else state.with_answers(sp.csr_matrix(verified, dtype="i1"))


def audited(model, X, y=None, verified=None, **options):
    """An audit by a configured estimator, which is fitted with the `verified` cells as facts."""
    if verified is None:
        with warnings.catch_warnings(action="ignore", category=tagmend.TagmendWarning):
            return tagmend.audit(X, y, method=model, cache=False, **options)
    scope, verified = Scope.of(as_dataset(X, y)), sp.csr_matrix(verified, dtype=np.int8)
    return run_audit(Fit.prepare(model, scope, 0 * verified), scope, verified, refit=True)


def answered(table, given, true):
    """A table of suggestions for a matrix of tags, decided by the true tags."""
    cells = table["row"].to_numpy(), table["label"].cast(int).to_numpy()
    return table.with_columns(decision=np.where(given[cells] != true[cells], "accept", "reject"))


def tags_of(data):
    return [[data.label_names[j] for j in np.flatnonzero(row)] for row in data.Y.toarray()]
