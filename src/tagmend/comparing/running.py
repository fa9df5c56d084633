"""`tagmend.compare`."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from tagmend import parallel
from tagmend.arrays import Array, Sparse, dense
from tagmend.auditing.audit import configured, run_audit
from tagmend.auditing.fitting import Fit
from tagmend.comparing.bootstrap import resampled
from tagmend.comparing.checked_sample import read_checked
from tagmend.comparing.plain import plain_margins
from tagmend.comparing.result import GIVEN, MENDED, NOISE_AWARE, Comparison
from tagmend.curating.rules import RulesPath
from tagmend.curating.scope import Scope, TagChoice
from tagmend.curating.steps import with_review_rules
from tagmend.data.dataset import Dataset, as_dataset, features_of, labels_of, name_of, reading_of
from tagmend.data.features import Features
from tagmend.data.fingerprints import Fingerprints
from tagmend.data.labels import Labels
from tagmend.data.splits import scored_rows, take, training_rows
from tagmend.data.training import TrainingLabels
from tagmend.decisions.lines import paths_among
from tagmend.decisions.matching import match_decisions
from tagmend.decisions.review_folder import reading_options
from tagmend.encoders.views import AUTO, EncoderChoice, fit_views
from tagmend.errors import InputError, warn
from tagmend.evidence.base import assign_folds
from tagmend.mending.changes import AutoFixOptions, Only
from tagmend.methods.base import TagClassifier
from tagmend.methods.registry import as_estimator
from tagmend.sources.reading import is_readable, read_with
from tagmend.sources.side_files.definitions import Definitions, with_definitions
from tagmend.sources.stored_reading import StoredReading
from tagmend.wording import counted, listed

_FEWEST_SCORED_ROWS = 20
# Clean test tags agree with the plain model better than its own tags do, by this much in ranking.
_CLEANER_BY = 0.03


def compare(
    X: Any,
    y: Any = None,
    *,
    test: Any = None,
    checked: Any = None,
    method: str | TagClassifier = "channel",
    encoder: EncoderChoice = AUTO,
    decisions: Any = None,
    definitions: Definitions = None,
    rules: RulesPath = None,
    tags: TagChoice = None,
    min_count: int = 0,
    only: Only = None,
    min_probability: float | None = None,
    keep_one: bool | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Comparison:
    """Measure whether mending the tags gives a better model.

    The training rows are audited, and mended as by `fix(auto=True)`. Three models are then
    scored: a plain one trained on the given tags, a plain one trained on the mended tags, and the
    noise-aware one. Pass either `test` or `checked`, unless the data has a split of test rows. The
    other arguments are those of `audit` and `fix`.

    Args:
        test: rows with true tags to score on, as a `Dataset`, a file's path or a pair `(X, y)`.
        checked: the table from `sample_to_check` with `true_tags` filled in, or its path.
    """
    data = _dataset(X, y, decisions)
    if test is None and checked is None and len(scored_rows(data)) < len(data):
        test = data
    if (test is None) == (checked is None):
        raise InputError(
            "Give either --test or --checked to score on. With no clean tags at hand, draw rows "
            "to check: --sample 200 --out check.csv."
        )
    options = AutoFixOptions(only, min_probability, keep_one)
    fitting = {"encoder": encoder, "n_jobs": n_jobs, "random_state": random_state}
    model = as_estimator(configured(method, **fitting))
    scored = _to_score_on(data, test, checked)
    own_names = data.label_names
    data = with_definitions(data, definitions)
    rules_in_force = with_review_rules(rules, paths_among(decisions))
    answers = match_decisions(data, decisions, rules_in_force, undecided_too=False)
    kept, left_out = _rows_to_train_on(data, features_of(scored))
    scope = replace(answers.scope, whole=take(answers.scope.whole, kept)).limited(tags, min_count)
    truth = _truth(scored, own_names, answers.data.label_names, scope)

    fit = Fit.prepare(model, scope, answers.accepted()[kept])
    audit = run_audit(fit, scope, answers.verified()[kept], refit=True)
    model = audit.model
    margins = {NOISE_AWARE: model.decision_function(scored)}

    training = scope.audited()
    mended = audit._auto_fixed(options)
    seed = int(np.random.default_rng(random_state).integers(2**32))
    with parallel.threads(model.n_jobs):
        plain, own = _plain_models(model, training, mended, scored, seed)
    draws = {name: resampled(truth, values, seed) for name, values in (plain | margins).items()}

    on_own_tags = resampled(_cells(labels_of(training)), own, seed, resamples=0)[0, 1]
    noisy = test is not None and np.quantile(draws[GIVEN][:, 1], 0.025) < on_own_tags + _CLEANER_BY
    if noisy:
        warn(
            "The test tags may be as noisy as the training tags: the plain model agrees with them "
            f"little or no better ({draws[GIVEN][0, 1]:.2f} against {on_own_tags:.2f}). Noisy test "
            "tags reward copying the mistakes. If nobody has checked them, use --sample."
        )
    return Comparison._of(
        draws,
        training_rows=len(kept),
        scored_rows=len(scored),
        left_out=left_out,
        added=(mended > training.Y).nnz,
        removed=(mended < training.Y).nnz,
        test_may_be_noisy=bool(noisy),
    )


def _dataset(X: Any, y: Any = None, decisions: Any = None) -> Dataset:
    if y is None and is_readable(X):
        return read_with(X, reading_options({}, decisions))
    return as_dataset(X, y)


def _pair(test: Any, n_labels: int) -> Dataset:
    if not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test must be a Dataset, a file's path, or a pair (X, y).")
    X, y = test
    is_bare_matrix = getattr(y, "ndim", 0) == 2 and not hasattr(y, "columns")
    if is_bare_matrix and y.shape[1] != n_labels:
        raise InputError(
            f"The test's y has {counted(y.shape[1], 'column')}, and the training data "
            f"{counted(n_labels, 'label')}. Give it the same columns, or the tags' names."
        )
    return as_dataset(X, y)


def _to_score_on(data: Dataset, test: Any, checked: Any) -> Dataset:
    if checked is not None:
        rows, truth = read_checked(data, checked)
        scored = Dataset(features_of(data).take(rows), truth)
    elif isinstance(test, Dataset):
        scored = test
    elif isinstance(test, str | os.PathLike):
        training = StoredReading(reading_of(data), name_of(data), is_binding=False)
        scored = read_with(test, training.merged({}))
    else:
        scored = _pair(test, len(data.label_names))
    scored = take(scored, scored_rows(scored))
    if len(scored) < _FEWEST_SCORED_ROWS:
        raise InputError(
            f"Only {counted(len(scored), 'row')} to score on. Give {_FEWEST_SCORED_ROWS} at the "
            "least; it takes hundreds to measure a small gain."
        )
    return scored


def _rows_to_train_on(data: Dataset, scored: Features) -> tuple[Array, dict[str, int]]:
    """The rows that give away nothing about the scored ones, and how many do for each reason."""
    features = features_of(data)
    copies = Fingerprints.of(scored).copies_among(features)
    is_copy = copies.of >= 0
    cells = TrainingLabels.from_labels(labels_of(data), groups=data.groups)
    families = cells.held_out_together(features)
    reasons = {
        "other_splits": ~np.isin(np.arange(len(data)), training_rows(data)),
        "copies": copies.is_exact,
        "near_copies": is_copy,
        "group_mates": np.isin(families, families[is_copy]),
    }
    is_kept = np.ones(len(data), bool)
    left_out = {}
    for reason, applies in reasons.items():
        left_out[reason] = int((is_kept & applies).sum())
        is_kept &= ~applies
    if is_kept.sum() < len(training_rows(data)) / 4:
        raise InputError(
            f"Most rows of {name_of(data)} are among the scored rows, or their copies, which "
            "leaves too few to train on. Score on other rows, and never on a mended copy."
        )
    return np.flatnonzero(is_kept), left_out


def _truth(scored: Dataset, own: list[str], names: list[str], scope: Scope) -> Array:
    """The true cells of the audited labels. A merged tag may go by its old name or its new one.

    `names` are the data's `own` labels, followed by those that definitions or decisions bring in.
    """
    labels = labels_of(scored)
    rules = scope.rules
    if labels.names == list(map(str, range(len(own)))) and not any(map(str.isdecimal, own)):
        labels = replace(labels, names=own)  # A bare matrix has the labels' order.
    old = rules.merge(labels.in_columns(names))
    new = labels.in_columns(rules.names)
    truth = np.where(dense(old.given + new.given) > 0, 1, _cells(old) + _cells(new))
    if not (truth[:, scope.columns] == 1).any():
        raise InputError(
            f"The scored rows have none of the tags {listed(scope.audited().label_names)}. "
            "Score on rows with the training data's labels."
        )
    if unseen := labels.outside([*names, *rules.names]):
        warn(f"Tags that the training data lacks are left out of the scores: {listed(unseen)}.")
    return truth[:, scope.columns]


def _cells(labels: Labels) -> Array:
    return np.where(dense(labels.unassessed), np.nan, dense(labels.given))


def _plain_models(
    model: TagClassifier, data: Dataset, mended: Sparse, scored: Dataset, seed: int
) -> tuple[dict[str, Array], Array]:
    """Both models' margins for the scored rows, and the first one's for its training rows."""
    features = features_of(data)
    labels = labels_of(data)
    values = model._features_like_training(scored).values
    views = [(rows, view.transform(values)) for view, rows in fit_views(features, model.encoder)]
    cells = TrainingLabels.from_labels(labels, groups=data.groups)
    folds = assign_folds(cells.held_out_together(features), np.random.RandomState(seed))
    margins, own = plain_margins(views, cells, folds)
    if not (mended != data.Y).nnz:
        return {GIVEN: margins, MENDED: margins}, own
    cells = replace(cells, given=mended, unassessed=(labels.unassessed > mended).astype(np.int8))
    return {GIVEN: margins, MENDED: plain_margins(views, cells, folds)[0]}, own
