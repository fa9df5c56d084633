"""Tells whether the user's probabilities come from a model that has seen the tags.

Such a model has learnt the errors too, and would hide them. Two signs give it away, and neither
is shown by a model that is merely much better than ours.
"""

import numpy as np
from scipy.special import logit

from tagmend.arrays import Array, column_sums, dense
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.encoders.views import AUTO, fit_views
from tagmend.errors import InputError
from tagmend.evidence.base import assign_folds
from tagmend.evidence.ridge import Ridge
from tagmend.logistic import fit_logistic

_MAX_CELLS = 1_000_000
_MIN_TAGS = 5
_NEARLY_FLAWLESS = 0.001  # Of the pairs of a tagged and an untagged row, those in the wrong order.
_USELESS = 0.45  # Out-of-fold scores without any skill lean against the tags by themselves.
# What our scores must add to the log-likelihood: four sigmas, and a share that matters.
_LEAST_GAIN = 8
_LEAST_SHARE = 0.02


def refuse_in_sample(probabilities: Array, features: Features, cells: TrainingLabels) -> None:
    """They are compared with a linear model's out-of-fold scores, on the commonest labels."""
    n_rows = cells.given.shape[0]
    uses = column_sums(cells.given)
    labels = np.argsort(-uses, kind="stable")[: max(_MAX_CELLS // n_rows, 1)]
    given = dense(cells.given[:, labels]) > 0
    is_known = dense(cells.unassessed[:, labels]) == 0
    is_known &= np.minimum(given.sum(axis=0), (is_known & ~given).sum(axis=0)) >= _MIN_TAGS
    folds = assign_folds(cells.held_out_together(features), np.random.RandomState(0))
    if not is_known.any() or not folds.any():
        return
    _, rows = fit_views(features, AUTO)[-1]
    no_answers = 0 * cells.given[:, labels]
    some = TrainingLabels(cells.given[:, labels], cells.unassessed[:, labels], no_answers)
    _, ours = Ridge.fit_folds(rows, some, folds)
    theirs = probabilities[:, labels]

    our_faults = _misordered(ours, given, is_known)
    their_faults = _misordered(theirs, given, is_known)
    is_flawless = their_faults < min(_NEARLY_FLAWLESS, our_faults / 10)
    is_better = their_faults < our_faults < _USELESS
    if is_flawless or (is_better and _has_learnt_the_tags(theirs, ours, given, is_known)):
        raise InputError(
            "The probabilities fit the given tags too well to be out of sample. A model that was "
            "trained on a row has learnt its errors, and would hide them. Give predictions from "
            "cross-validation, such as those of scikit-learn's cross_val_predict with "
            "method='predict_proba', or leave the probabilities out."
        )


def _misordered(scores: Array, given: Array, is_known: Array) -> float:
    """One less the area under the ROC curve, as a mean over the tags."""
    shares = []
    for label in np.flatnonzero(is_known.any(axis=0)):
        untagged = np.sort(scores[is_known[:, label] & ~given[:, label], label])
        tagged = scores[given[:, label], label]
        below = np.searchsorted(untagged, tagged) + np.searchsorted(untagged, tagged, "right")
        shares.append(1 - below / (2 * len(untagged)))
    return float(np.concatenate(shares).mean())


def _has_learnt_the_tags(theirs: Array, ours: Array, given: Array, is_known: Array) -> bool:
    """Whether our scores count against a tag, in a regression of the tags on both models' scores.

    A score in sample is about one out of sample plus a pull towards the row's own tag, which the
    difference of the two reveals. Beside an honest model, ours would count for a tag.
    """
    frequencies = (given.sum(axis=0) + 0.5) / (is_known.sum(axis=0) + 1)
    features = np.array(
        [
            logit(theirs[is_known].clip(1e-4, 1 - 1e-4)),
            ours[is_known],
            np.broadcast_to(logit(frequencies), given.shape)[is_known],
            np.ones(is_known.sum()),
        ]
    )
    weights, loss = _regression(features, given[is_known])
    _, loss_without_ours = _regression(np.delete(features, 1, axis=0), given[is_known])
    gain = loss_without_ours - loss
    return bool(weights[1] < 0 and gain > max(_LEAST_GAIN, _LEAST_SHARE * loss_without_ours))


def _regression(features: Array, tags: Array) -> tuple[Array, float]:
    """The weights, and the negative log-likelihood."""
    weights = fit_logistic(features, tags, np.ones(len(tags)), drop=1e-6)
    log_odds = weights @ features
    return weights, float(np.logaddexp(0, log_odds).sum() - log_odds @ tags)
