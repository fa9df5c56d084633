"""How plainly a given tag is out of place in its row.

Wrong tags are planted in the training rows, beside a row's own or in the place of one, each as
often as its label is used. A logistic regression learns to tell them from the given tags, and its
odds are the likelihood ratio of "this tag was picked at random". An error probability answers
another question, and is ruled by the tags that may be missing.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np
import scipy.sparse as sp

from tagmend import parallel
from tagmend.arrays import Array, Sparse, values_at
from tagmend.detection.channel.oof_scores import OutOfFoldScores, some_blocks
from tagmend.detection.thresholds import Thresholds, highest_in_rows
from tagmend.evidence.given_tags import Company, OwnWords, UsualSupport
from tagmend.logistic import fit_logistic
from tagmend.settings import CHECKS
from tagmend.storage import State

_PLANTED_PER_TAG = 2
_LARGEST_LOG_RATIO = 30


class TaggedRows(NamedTuple):
    """Some rows, as matrices of shape (rows, labels).

    Attributes:
        tags: the tags that a cell is judged beside.
        own: those that the row had in the training, if it was there.
        named: 1 where the row's text holds the label's name.
        n_unknown: for each row, how many further tags it has that the model doesn't know.
    """

    tags: Sparse
    own: Sparse
    named: Sparse
    n_unknown: Array

    def take(self, rows: slice) -> "TaggedRows":
        return TaggedRows(*(part[rows] for part in self))


class _Cells(NamedTuple):
    rows: Array
    labels: Array
    scores: Array  # The features that the sources of evidence give; shape (features, cells).
    unsupported: Array  # Near 1 where the sources find the label no likelier than usual.


class _ScoredBlock:
    def __init__(self, scores: OutOfFoldScores, rows: slice) -> None:
        self.block, stacked = scores.block(rows)
        self._window = scores.cells.window(rows)
        self._unsupported = 1 / (1 + stacked / self.block.frequencies)
        self.has_tag = self._window.cut(scores.cells.targets) > 0

    def cells(self, chosen: Array) -> _Cells:
        rows, columns = np.nonzero(chosen)
        labels = np.broadcast_to(self._window.labels, chosen.shape)[rows, columns]
        return _Cells(
            rows, labels, self.block.features[:, rows, columns], self._unsupported[chosen]
        )


@dataclass(frozen=True)
class MisfitModel:
    """`weights` are those of `_features`, and `thresholds` are likelihood ratios."""

    company: Company
    own_words: OwnWords
    support: UsualSupport
    frequencies: Array
    weights: Array
    thresholds: Thresholds

    @classmethod
    def fit(cls, scores: OutOfFoldScores, named: Sparse, judged: Array) -> Self | None:
        """Only the `judged` labels are learnt from. None if there is nothing to tell apart."""
        cells = scores.cells
        tags = cells.targets

        def given_in(rows: slice) -> _Cells:
            scored = _ScoredBlock(scores, rows)
            return scored.cells(scored.has_tag)

        blocks = some_blocks(cells)
        given = _joined(parallel.each(given_in, blocks))
        unfitted = cls(
            company=Company.fit(tags),
            own_words=OwnWords.fit(tags, named),
            support=UsualSupport.fit(given.labels, given.unsupported, tags.shape[1]),
            frequencies=cells.frequencies,
            weights=np.zeros(0),
            thresholds=Thresholds(np.inf, np.inf),
        )
        training = TaggedRows(tags, tags, named, np.zeros(tags.shape[0]))

        def examples(rows: slice) -> _Examples:
            return unfitted._examples(scores, rows, training.take(rows), judged)

        found = _joined(parallel.each(examples, blocks))
        n_given = len(found.given_rows)
        if not n_given or not len(found.planted_weights):
            return None

        share = CHECKS.planted_share
        planted_weights = found.planted_weights * share * n_given / found.planted_weights.sum()
        counts = np.concatenate([np.ones(n_given), planted_weights])
        is_planted = np.arange(len(counts)) >= n_given
        features = np.hstack([found.given, found.planted])
        weights = fit_logistic(
            features, is_planted, counts, start=np.zeros(1), offsets=float(np.log(share))
        )

        ratios = _ratios(weights, found.given)
        worst = highest_in_rows(found.given_rows, ratios, tags.shape[0])[found.tagged_rows]
        thresholds = Thresholds.at(worst, CHECKS.misfit_quantiles, CHECKS.misfit_bounds)
        return replace(unfitted, weights=weights, thresholds=thresholds)

    def ratios(self, scores: OutOfFoldScores, rows: slice, tagged: TaggedRows) -> Sparse:
        """The likelihood ratio of each tag of `tagged`, which are the `rows` of `scores`.

        A wrong tag makes its neighbours look odd too. So a row's worst tag is found first, and
        the others are judged without it.
        """
        scored = _ScoredBlock(scores, rows)
        cells = scored.cells(scored.has_tag)
        first = _ratios(self.weights, self._features(cells, tagged))
        worst = highest_in_rows(cells.rows, first, tagged.tags.shape[0])[cells.rows]
        others = _matrix(cells, first < worst, tagged.tags.shape)
        second = _ratios(self.weights, self._features(cells, tagged._replace(tags=others)))
        ratios = np.where(first < worst, np.minimum(second, worst), first)
        return _matrix(cells, ratios, tagged.tags.shape)

    def grounds(self, label: int, beside: Array, names: list[str], *, is_named: bool) -> list[str]:
        """What the row's other tags and the label's own word say against it, as clauses."""
        clauses = []
        if not is_named and self.own_words.is_usually_named(label):
            named = int(self.own_words.named_uses[label])
            uses = int(self.own_words.uses[label])
            clauses.append(f"its name is in {named:,} of its {uses:,} rows, but not in this one")
        if (stranger := self.company.stranger(label, beside, self.frequencies)) is not None:
            clauses.append(f"no training row has it beside {names[stranger]!r}")
        return clauses

    def to_state(self) -> State:
        return {
            "together": self.company.together,
            "own_words": dict(vars(self.own_words)),
            "support": dict(vars(self.support)),
            "frequencies": self.frequencies,
            "weights": self.weights,
            "thresholds": list(self.thresholds),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            company=Company(state["together"]),
            own_words=OwnWords(**state["own_words"]),
            support=UsualSupport(**state["support"]),
            frequencies=state["frequencies"],
            weights=state["weights"],
            thresholds=Thresholds(*map(float, state["thresholds"])),
        )

    def _features(self, cells: _Cells, tagged: TaggedRows) -> Array:
        """Shape (features, cells)."""
        place = cells.rows, cells.labels
        n_tags = tagged.tags.getnnz(axis=1) + tagged.n_unknown
        n_others = n_tags[cells.rows] - values_at(tagged.tags, *place)
        was_own = values_at(tagged.own, *place)
        other_uses = self.own_words.uses[cells.labels] - was_own
        usual = self.support.log_share(cells.labels, cells.unsupported, was_own)
        return np.vstack(
            [
                cells.scores,
                self.company.log_lift(tagged.tags, tagged.own, self.frequencies, *place),
                self.own_words.log_ratio(tagged.named, tagged.own, *place),
                cells.unsupported,
                cells.unsupported * usual,
                np.log1p(n_others),
                n_others == 0,
                np.log(other_uses + 0.5),
                np.ones(len(cells.rows)),
            ]
        )

    def _examples(
        self, scores: OutOfFoldScores, rows: slice, tagged: TaggedRows, judged: Array
    ) -> "_Examples":
        scored = _ScoredBlock(scores, rows)
        block = scored.block
        rng = np.random.default_rng(rows.start)
        is_judged = judged[block.labels]
        given = scored.cells(scored.has_tag & is_judged)

        # Each absent cell stands for a tag that is planted as often as its label is used.
        is_absent = (block.sign < 0) & ~scored.has_tag & is_judged
        rates = block.frequencies * block.weights * is_absent
        chances = np.minimum(_PLANTED_PER_TAG * rates, 1)
        planted = []
        planted_weights = []
        for others, weight in (
            (tagged.tags, 1),
            (_less_one(tagged.tags, rng), CHECKS.planted_swaps),
        ):
            drawn = rng.random(chances.shape) < chances
            cells = scored.cells(drawn)
            planted.append(self._features(cells, tagged._replace(tags=others)))
            planted_weights.append(weight * rates[drawn] / chances[drawn])
        return _Examples(
            given=self._features(given, tagged),
            given_rows=given.rows + rows.start,
            planted=np.hstack(planted),
            planted_weights=np.concatenate(planted_weights),
            tagged_rows=np.flatnonzero(scored.has_tag.any(axis=1)) + rows.start,
        )


class _Examples(NamedTuple):
    """`given` and `planted` are features, of shape (features, cells)."""

    given: Array
    given_rows: Array
    planted: Array
    planted_weights: Array
    tagged_rows: Array


_Arrays = TypeVar("_Arrays", _Cells, _Examples)


def _joined(parts: Iterable[_Arrays]) -> _Arrays:
    listed = list(parts)
    return type(listed[0])(*(np.concatenate(one, axis=-1) for one in zip(*listed, strict=True)))


def _ratios(weights: Array, features: Array) -> Array:
    return np.exp((weights @ features).clip(-_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO))


def _matrix(cells: _Cells, values: Array, shape: tuple[int, int]) -> Sparse:
    matrix = sp.csr_matrix((values, (cells.rows, cells.labels)), shape, np.float32)
    matrix.eliminate_zeros()
    return matrix


def _less_one(tags: Sparse, rng: np.random.Generator) -> Sparse:
    """Each row without one of its tags, chosen at random."""
    sizes = np.diff(tags.indptr)
    lost = tags.indptr[:-1] + (rng.random(len(sizes)) * sizes).astype(int)
    fewer = tags.copy()
    fewer.data[lost[sizes > 0]] = 0
    fewer.eliminate_zeros()
    return fewer
