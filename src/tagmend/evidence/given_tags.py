"""Evidence on a tag that a row has been given: its company, its own word and its usual support.

None of these can predict tags. `own` holds the tags that each row had in the training, which are
taken out of the counts so that no row vouches for itself. It is empty for a new row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, column_sums, values_at

_PRIOR_ROWS = 2  # Every count starts from so many typical rows.
_TELLING_ROWS = 2  # A reason names two tags that would have met in so many rows,
_USUAL = 0.75  # and a name that stands in this share of its rows.


@dataclass(frozen=True)
class Company:
    """How often each two labels were given together. The diagonal holds each label's uses."""

    together: Sparse

    @classmethod
    def fit(cls, tags: Sparse) -> Self:
        return cls(sp.csr_matrix(tags.T @ tags, dtype=np.float32))

    def log_lift(
        self, tags: Sparse, own: Sparse, frequencies: Array, rows: Array, labels: Array
    ) -> Array:
        """For each cell, how much likelier than usual its label is beside the row's other `tags`.

        It is the logarithm of the mean, over those tags k, of P(label | k) / P(label).
        """
        uses = self.together.diagonal()
        entries = tags.tocoo()
        others_with = uses[entries.col] - values_at(own, entries.row, entries.col)
        shares = sp.csr_matrix((1 / (others_with + _PRIOR_ROWS), entries.coords), tags.shape)

        # Each sum runs over all of the row's tags, and the cell's own term is then taken out.
        itself = values_at(shares, rows, labels)
        was_own = values_at(own, rows, labels)
        met = values_at(shares @ self.together, rows, labels) - itself * uses[labels]
        met_here = was_own * (column_sums(shares.multiply(own).T)[rows] - itself * was_own)
        prior = _PRIOR_ROWS * frequencies[labels] * (column_sums(shares.T)[rows] - itself)
        n_others = tags.getnnz(axis=1)[rows] - (itself > 0)

        observed = np.maximum(met - met_here, 0) + prior
        lift = observed / (np.maximum(n_others, 1) * frequencies[labels])
        return np.log(np.where(n_others > 0, lift, 1))

    def stranger(self, label: int, beside: Array, frequencies: Array) -> int | None:
        """A label `beside` this one that it has never met, though by chance it would have."""
        met = values_at(self.together, beside, np.full(len(beside), label))
        expected = values_at(self.together, beside, beside) * frequencies[label] * (met == 0)
        return int(beside[expected.argmax()]) if (expected >= _TELLING_ROWS).any() else None


@dataclass(frozen=True)
class OwnWords:
    """How often each label's name stands in the texts that have the tag, and in the others."""

    uses: Array
    named_uses: Array
    share_elsewhere: Array

    @classmethod
    def fit(cls, tags: Sparse, named: Sparse) -> Self:
        """`named` is 1 where a text holds a label's name."""
        uses = column_sums(tags)
        named_uses = column_sums(named.multiply(tags))
        elsewhere = (column_sums(named) - named_uses + 0.5) / (tags.shape[0] - uses + 1)
        return cls(uses, named_uses, elsewhere)

    def is_usually_named(self, label: int) -> bool:
        return bool(self.named_uses[label] >= _USUAL * self.uses[label] > 0)

    def log_ratio(self, named: Sparse, own: Sparse, rows: Array, labels: Array) -> Array:
        """For each cell whose text lacks the name, the log likelihood ratio of the tag; else 0."""
        typical = (self.named_uses.sum() + 1) / (self.uses.sum() + 2)
        uses = self.uses[labels] - values_at(own, rows, labels)
        named_uses = np.minimum(self.named_uses[labels], uses)
        share = (named_uses + _PRIOR_ROWS * typical) / (uses + _PRIOR_ROWS)
        ratio = np.log((1 - share) / (1 - self.share_elsewhere[labels]))
        return ratio * (1 - values_at(named, rows, labels))


@dataclass(frozen=True)
class UsualSupport:
    """How often each label is given where the other evidence has nothing to say for it.

    That is common for a tag such as `quick`, and rare for `beef`. `unsupported` runs from 0 to 1,
    and `unsupported_uses` is its sum over a label's `uses`.
    """

    uses: Array
    unsupported_uses: Array

    @classmethod
    def fit(cls, labels: Array, unsupported: Array, n_labels: int) -> Self:
        """The arrays have a value for each given tag."""
        uses = np.bincount(labels, minlength=n_labels).astype(np.float64)
        return cls(uses, np.bincount(labels, unsupported, n_labels))

    def log_share(self, labels: Array, unsupported: Array, was_own: Array) -> Array:
        """For each cell, the logarithm of the share of its label's other uses that lack support."""
        typical = (self.unsupported_uses.sum() + 1) / (self.uses.sum() + 2)
        others = np.maximum(self.uses[labels] - was_own, 0)
        lacking = (self.unsupported_uses[labels] - was_own * unsupported).clip(0, others)
        return np.log((lacking + _PRIOR_ROWS * typical) / (others + _PRIOR_ROWS))
