"""The cut-off that a user asks for when predicting, in place of the model's own."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from scipy.special import logit

from tagmend.arrays import Array
from tagmend.errors import InputError


@dataclass(frozen=True)
class Choice:
    """Which tags a row gets.

    Attributes:
        threshold: one cut-off for all labels.
        top_k: the row's k likeliest tags. With a threshold, only those of them that are above it.
    """

    min_tags: int = 0
    max_tags: int | None = None
    threshold: float | None = None
    top_k: int | None = None

    def __post_init__(self) -> None:
        least = self.min_tags
        if not _is_whole(least, 0):
            raise InputError(f"--min-tags can't be {least!r}. Give a whole number from 0.")
        if self.max_tags is not None and not _is_whole(self.max_tags, least):
            raise InputError(
                f"--max-tags can't be {self.max_tags!r}. Give a whole number from {least}."
            )
        if self.top_k is not None and not _is_whole(self.top_k, 1):
            raise InputError(f"The top k can't be {self.top_k!r}. Give a whole number from 1.")
        if self.top_k is not None and (least or self.max_tags is not None):
            raise InputError(
                "--top-k sets the number of tags. Leave --min-tags and --max-tags out."
            )
        threshold = self.threshold
        is_number = isinstance(threshold, Real) and not isinstance(threshold, bool)
        if threshold is not None and not (is_number and 0 < threshold < 1):
            raise InputError(
                f"The threshold can't be {threshold!r}. Give a number between 0 and 1."
            )

    @property
    def limits(self) -> tuple[int, int | None]:
        """The fewest and the most tags of a row."""
        if self.top_k is None:
            return self.min_tags, self.max_tags
        return (self.top_k if self.threshold is None else 0), self.top_k

    def scores(self, margins: Array, cutoff: float | Array) -> Array:
        """Positive for the tags above the cut-off, and on each side in the order of probability.

        `margins` are a model's `decision_function`, and `cutoff` is its `cutoff_`.
        """
        if self.threshold is None and np.ndim(cutoff) == 0:
            return margins
        log_odds = margins + logit(cutoff)
        if self.threshold is not None:
            return log_odds - logit(self.threshold)
        is_chosen = True if self.top_k is not None else margins > 0
        return np.where(is_chosen, np.logaddexp(0, log_odds), -np.logaddexp(0, -log_odds))


def _is_whole(value: object, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
