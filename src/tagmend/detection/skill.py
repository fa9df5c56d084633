"""Whether scores that didn't see the tags predict them better than chance."""

import numpy as np

from tagmend.arrays import Array
from tagmend.data.training import TrainingLabels
from tagmend.settings import SETTINGS

# Two rows are each other's evidence, which doubles the variance: this is about 3 true sigmas.
_SIGMAS = 4


def moments(
    scores: Array, cells: TrainingLabels, rows: slice, covered: Array | None = None
) -> Array:
    """Sums over each label's known cells, which add up over blocks of rows."""
    window = cells.window(rows)
    known = (window.cut(cells.unknown) == 0) & (True if covered is None else covered)
    tags = window.cut(cells.targets) * known
    scores = scores.astype(np.float64) * known
    parts = known, tags, scores, scores * scores, scores * tags
    return np.array([window.by_label(part) for part in parts])


class Skill:
    """The correlation of scores with the tags, within labels, from their summed `moments`."""

    def __init__(self, sums: Array) -> None:
        counts, self._tags, scores, squares, products = sums
        self._counts = counts = np.maximum(counts, 1)
        self._products = products - scores * self._tags / counts
        # The floor is above the rounding error that is left of scores that never vary.
        self._score_squares = np.maximum(squares - scores**2 / counts, 1e-12 * squares)
        self._tag_squares = self._tags - self._tags**2 / counts

    @property
    def overall(self) -> float:
        spread = np.sqrt(self._score_squares.sum() * self._tag_squares.sum())
        return float(self._products.sum() / max(spread, 1e-12))

    @property
    def by_label(self) -> Array:
        return self._products / np.maximum(np.sqrt(self._score_squares * self._tag_squares), 1e-12)

    @property
    def beats_chance(self) -> bool:
        by_chance = np.sqrt(self._score_squares @ (self._tag_squares / self._counts))
        return bool(self._products.sum() > _SIGMAS * by_chance)

    @property
    def informative(self) -> bool:
        return self.beats_chance and self.overall > SETTINGS.min_skill

    @property
    def unpredictable(self) -> Array:
        """The labels with enough tags to learn from, and next to no skill all the same."""
        enough = np.minimum(self._tags, self._counts - self._tags) >= SETTINGS.min_tags_to_learn
        return enough & (self.by_label < SETTINGS.min_label_skill)
