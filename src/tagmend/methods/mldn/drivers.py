"""Names what drives the noise: the features of P's non-zero rows, and the labels of Q's.

P takes any feature that moves several labels, so it isn't zero on clean data either. A subject
raises its own labels and lowers or leaves the others. So a feature is named only if it moves most
labels the same way, as a careless or an overeager tagger does.
"""

from collections.abc import Sequence

import numpy as np

from tagmend.arrays import Array, Matrix, dense
from tagmend.data.features import Features
from tagmend.data.training import TrainingLabels
from tagmend.detection.reasons.surrogate import named_values
from tagmend.encoders.protocol import View
from tagmend.encoders.scaling import Scaling
from tagmend.encoders.tfidf import Tfidf
from tagmend.encoders.tokens import grams
from tagmend.evidence.least_squares import solve_ridge
from tagmend.methods.mldn.forms import known_means, spread
from tagmend.methods.mldn.proximal import row_norms

_MAX_NAMES = 20
_MIN_TAGS = 10  # With fewer, a label's correlations are far from normal.
# In standard errors of a correlation: with a row's number of tags, with the median label, and
# the most that any label may go the other way.
_MIN_OVERALL = 8
_MIN_MEDIAN = 1
_MAX_AGAINST = 3
_MIN_UNEXPLAINED = 0.85  # The share of the first that remains beside the rest of the row.


def strongest(block: Array, names: Sequence[str]) -> list[str]:
    """The names of the longest non-zero rows, each once."""
    lengths = row_norms(block)
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    return list(dict.fromkeys(names[row] for row in order))[:_MAX_NAMES]


def noise_features(
    P: Array, view: View, features: Features, rows: Matrix, cells: TrainingLabels, held_out: Array
) -> list[str]:
    """In the order of their parts in XP: a rare feature's weights are large, and move few rows."""
    if isinstance(view, Tfidf):
        names = _words_of_columns(view) + (view.fields.column_names() if view.fields else [])
    elif isinstance(features.values, list):
        # An embedding's dimensions mean nothing to a reader, so words are fitted to imitate XP.
        words, names = named_values(features)
        P = solve_ridge(words, rows @ P, None)[0]
        rows = words
    else:
        assert isinstance(view, Scaling)
        numbered = [f"feature {n}" for n in range(features.values.shape[1])]
        names = view.column_names(features.names or numbered)
    used = np.flatnonzero(row_norms(P))
    drivers = used[_moves_most_labels(rows[:, used], cells, held_out)]
    parts = P[drivers] * np.sqrt(spread(rows))[drivers, None]
    return strongest(parts, [names[feature] for feature in drivers])


def _moves_most_labels(rows: Matrix, cells: TrainingLabels, held_out: Array) -> Array:
    """For each column of `rows`, whether it goes with more of most labels, or with fewer."""
    known = 1 - dense(cells.unknown)
    tags = dense(cells.targets) * known
    uses = tags.sum(axis=0)
    common = np.minimum(uses, known.sum(axis=0) - uses) >= _MIN_TAGS
    if common.sum() < 2:
        return np.zeros(rows.shape[1], bool)
    surplus = ((tags - known_means(tags, known)) * known)[:, common]
    surplus /= surplus.std(axis=0)
    overall = _standard_scores(rows, surplus.sum(axis=1, keepdims=True))
    by_label = _standard_scores(rows, surplus) * np.sign(overall)
    # "Also" goes with more tags too, but there the rest of the text says which ones. W learns some
    # of the noise, as a shift of all of a row's scores, so that shift explains nothing.
    shares = (held_out[:, common] + 1) / 2
    expected = shares - np.quantile(shares, 0.25, axis=1, keepdims=True)
    unexplained = ((tags[:, common] - expected) * known[:, common]).sum(axis=1, keepdims=True)
    beyond = _standard_scores(rows, unexplained - unexplained.mean()) * np.sign(overall)
    return (
        (np.abs(overall[:, 0]) > _MIN_OVERALL)
        & (beyond[:, 0] > _MIN_UNEXPLAINED * np.abs(overall[:, 0]))
        & (np.median(by_label, axis=1) > _MIN_MEDIAN)
        & (by_label.min(axis=1) > -_MAX_AGAINST)
    )


def _standard_scores(rows: Matrix, centred: Array) -> Array:
    """Correlations times the root of the number of rows, in the shape (features, columns)."""
    scales = np.outer(np.sqrt(spread(rows)), centred.std(axis=0))
    return np.divide(rows.T @ centred, scales, out=np.zeros_like(scales), where=scales > 0)


def _words_of_columns(view: Tfidf) -> list[str]:
    """A 4-gram goes by the commonest word that holds it."""
    if view.grams is None:
        return view.words.terms
    holder = {gram: word for word in reversed(view.words.terms) for gram in grams(word)}
    return view.words.terms + [holder.get(gram, gram.strip()) for gram in view.grams.terms]
