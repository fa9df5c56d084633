"""Names what drives the noise: the features of P's non-zero rows, and the labels of Q's."""

from collections.abc import Sequence

import numpy as np

from tagmend.arrays import Array, Matrix
from tagmend.data.features import Features
from tagmend.detection.reasons.surrogate import named_values
from tagmend.encoders.protocol import View
from tagmend.encoders.scaling import Scaling
from tagmend.encoders.tfidf import Tfidf
from tagmend.encoders.tokens import grams
from tagmend.evidence.least_squares import solve_ridge
from tagmend.methods.mldn.forms import spread
from tagmend.methods.mldn.proximal import row_norms

_MAX_NAMES = 20


def strongest(block: Array, names: Sequence[str]) -> list[str]:
    """The names of the longest non-zero rows, each once."""
    lengths = row_norms(block)
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    return list(dict.fromkeys(names[row] for row in order))[:_MAX_NAMES]


def noise_features(P: Array, view: View, features: Features, rows: Matrix) -> list[str]:
    """In the order of their parts in XP: a rare feature's weights are large, and move few rows."""
    if isinstance(view, Tfidf):
        names = _words_of_columns(view) + (view.fields.column_names() if view.fields else [])
    elif isinstance(features.values, list):
        # An embedding's dimensions mean nothing to a reader, so words are fitted to imitate XP.
        words, names = named_values(features)
        P, rows = solve_ridge(words, rows @ P, None)[0], words
    else:
        assert isinstance(view, Scaling)
        numbered = [f"feature {n}" for n in range(features.values.shape[1])]
        names = view.column_names(features.names or numbered)
    return strongest(P * np.sqrt(spread(rows))[:, None], names)


def _words_of_columns(view: Tfidf) -> list[str]:
    """A 4-gram goes by the commonest word that holds it."""
    if view.grams is None:
        return view.words.terms
    holder = {gram: word for word in reversed(view.words.terms) for gram in grams(word)}
    return view.words.terms + [holder.get(gram, gram.strip()) for gram in view.grams.terms]
