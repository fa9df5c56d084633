"""Evidence from a tag's own name standing in the text. It works from a tag's first use on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, cells_to_matrix, column_sums, values_at
from tagmend.data.features import Features
from tagmend.encoders.counting import Counts, count_words
from tagmend.encoders.prose import Prose, title_of
from tagmend.encoders.tokens import words
from tagmend.evidence.base import Rows, Scores, TrainingData
from tagmend.neighbours import group_members
from tagmend.storage import State

_MIN_NAMED_TAGS = 10
_ENDINGS = ("ing", "ed", "es", "s", "e")
_SHORTEST_STEM = 3


@dataclass(frozen=True)
class LabelNameMatch:
    """A cell scores 0 unless its text names the tag; then, the share of such texts that have it.

    A name in a title says more than a passing mention, so those texts have shares of their own.
    """

    kind: ClassVar[str] = "label_names"
    per_view: ClassVar[bool] = False
    predicts: ClassVar[bool] = True

    names: list[str]
    shares: Array
    title_shares: Array | None = None  # None if too few titles name a tag.
    prose: State | None = None

    @classmethod
    def fit(cls, data: TrainingData) -> tuple[Self, Scores] | None:
        """None if the names say next to nothing."""
        if data.words is None:
            return None
        cells = data.labels
        named = mentions(data.words, cells.names)
        if named.multiply(cells.targets).sum() < _MIN_NAMED_TAGS:
            return None
        prose = None if data.words.prose is None else data.words.prose.to_state()
        in_title = _in_titles(data.features, named, cells.names) if prose else 0 * named
        in_body = named - in_title
        n_tags = (part.multiply(cells.targets).sum() for part in (in_title, in_body))
        if min(n_tags) < _MIN_NAMED_TAGS:
            shares, scores = _shares(named, data)
            return cls(cells.names, shares, prose=prose), Scores(scores)
        shares, scores = _shares(in_body, data)
        title_shares, title_scores = _shares(in_title, data)
        return cls(cells.names, shares, title_shares, prose), Scores(scores + title_scores)

    def predict(self, rows: Rows) -> Scores:
        counts = count_words(rows.features.values, self._prose)
        named = mentions(counts, self.names)
        scores = named @ sp.diags(self.shares)
        if self.title_shares is not None:
            in_title = _in_titles(rows.features, named, self.names)
            scores += in_title @ sp.diags(self.title_shares - self.shares)
        return Scores(scores)

    def to_state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _prose(self) -> Prose | None:
        return Prose.from_state(self.prose)


def _in_titles(features: Features, named: Sparse, names: list[str]) -> Sparse:
    titles = count_words(map(title_of, features.values))
    return sp.csr_matrix(named.multiply(mentions(titles, names)))


def _shares(named: Sparse, data: TrainingData) -> tuple[Array, Sparse]:
    """Of the `named` cells, each label's share that has the tag: in all, and without each group."""
    counted = named - named.multiply(data.labels.unknown)
    hits = counted.multiply(data.labels.targets)
    all_hits = column_sums(hits)
    all_counted = column_sums(counted)
    # Each label starts from one imagined text, tagged as often as the typical label's are.
    typical = np.mean(all_hits[all_counted > 0] / all_counted[all_counted > 0])

    members = group_members(data.groups)
    rows, labels = named.nonzero()
    own_hits = values_at(members @ hits, data.groups[rows], labels)
    own = values_at(members @ counted, data.groups[rows], labels)
    others = (all_hits[labels] - own_hits + typical) / (all_counted[labels] - own + 1)
    shares = (all_hits + typical) / (all_counted + 1)
    return shares.astype(np.float32), sp.csr_matrix((others, (rows, labels)), named.shape, "f4")


def mentions(counts: Counts, names: Sequence[str]) -> Sparse:
    """0/1, (texts, names): whether the text holds every word of the name, in any inflection."""
    stem_of, needed = _stems_in(tuple(names))
    terms = [column for column, term in enumerate(counts.terms) if term in stem_of]
    stems = [stem_of[counts.terms[column]] for column in terms]
    to_stems = cells_to_matrix(terms, stems, (len(counts.terms), needed.shape[0]))
    shared = sp.csr_matrix((counts.matrix @ to_stems).sign() @ needed)
    shared.data = (shared.data == needed.getnnz(axis=0)[shared.indices]).astype(np.float32)
    shared.eliminate_zeros()
    return shared


@lru_cache(4)  # A server asks about the same names in every request.
def _stems_in(names: tuple[str, ...]) -> tuple[dict[str, int], Sparse]:
    """The number of each inflected word's stem, and the 0/1 matrix of shape (stems, names)."""
    needed = [{_stem(word) for word in words(name.replace("_", " "))} for name in names]
    needed = [set() if all(map(str.isdecimal, stems)) else stems for stems in needed]
    numbers = {stem: number for number, stem in enumerate(sorted(set().union(*needed)))}
    forms = ((stem, stem + ending) for stem in numbers for ending in ("", *_ENDINGS))
    stem_of = {form: numbers[stem] for stem, form in forms if _stem(form) == stem}
    rows = [numbers[stem] for stems in needed for stem in stems]
    columns = np.repeat(np.arange(len(names)), [len(stems) for stems in needed])
    return stem_of, cells_to_matrix(rows, columns, (len(numbers), len(names))).astype(np.float32)


def _stem(word: str) -> str:
    """Takes the commonest English endings off; other languages' words mostly stay whole."""
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= _SHORTEST_STEM:
            return word.removesuffix(ending)
    return word
