"""The result of a comparison."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from tagmend.arrays import Array
from tagmend.comparing.bootstrap import MEASURES
from tagmend.report.notebook import result_html

GIVEN, MENDED, NOISE_AWARE = "plain_given", "plain_mended", "noise_aware"
NO_DIFFERENCE = "no measurable difference"
_LEAST_GAIN = 0.005  # In F1. A large test file makes any trifle significant.
_SUBJECTS = {MENDED: "Mending the tags", NOISE_AWARE: "The noise-aware model"}
_CLAIMS = {
    MENDED: "The plain model does {} with the mended tags than with the given ones.",
    NOISE_AWARE: "The noise-aware model does {} than the plain model on the given tags.",
}


@dataclass(frozen=True)
class Comparison:
    """The result of `tagmend.compare`.

    Each measure in its tables has a 95% interval, in the columns that end in `_low` and `_high`.

    Attributes:
        scores: a table with the `micro_f1` and the `ranking` of each `model`.
        gains: a table of the differences from the plain model on the given tags. Its `outcome` is
            "better", "worse" or "no measurable difference".
        training_rows, scored_rows: the numbers of rows that the models were trained and scored on.
        left_out: how many rows weren't trained on, as they are of `other_splits`, or are `copies`
            (the scored rows themselves too), `near_copies` or `group_mates` of scored rows.
        added, removed: the numbers of tags that the mending added and removed.
        test_may_be_noisy: whether the test tags look no cleaner than the training tags.
    """

    scores: pl.DataFrame
    gains: pl.DataFrame
    training_rows: int
    scored_rows: int
    added: int
    removed: int
    test_may_be_noisy: bool
    left_out: dict[str, int] = field(default_factory=dict)

    @classmethod
    def _of(cls, draws: dict[str, Array], **facts: Any) -> Self:
        scores = [{"model": model, **_intervals(values)} for model, values in draws.items()]
        gains = [{"model": model, **_intervals(draws[model] - draws[GIVEN])} for model in _SUBJECTS]
        gains = [gain | {"outcome": _outcome(gain)} for gain in gains]
        return cls(pl.DataFrame(scores), pl.DataFrame(gains), **facts)

    @property
    def verdict(self) -> str:
        """The outcomes in plain words, with one line for each."""
        return "\n".join(map(self._in_words, self.gains.to_dicts()))

    def _repr_html_(self) -> str:
        return result_html("tagmend compare", self.verdict, self.scores)

    def summary(self) -> dict[str, Any]:
        """Return everything as plain data, as `compare --json` prints it."""
        tables = {"scores": self.scores.to_dicts(), "gains": self.gains.to_dicts()}
        return {**vars(self), **tables, "verdict": self.verdict}

    def _in_words(self, gain: dict[str, Any]) -> str:
        subject, f1, ranking = _SUBJECTS[gain["model"]], *(_side(gain, m) for m in MEASURES)
        if gain["outcome"] != NO_DIFFERENCE:
            return _CLAIMS[gain["model"]].format(gain["outcome"])
        if gain["model"] == MENDED and not self.added + self.removed:
            why = " The mending changed no tag."
        elif f1:
            why = f" F1 is {'higher' if f1 > 0 else 'lower'}, but that may be the cut-off alone."
        elif ranking:
            why = f" It ranks {'better' if ranking > 0 else 'worse'}, but F1 doesn't show it."
        else:
            why = ""
        return f"{subject} makes {NO_DIFFERENCE}.{why}"


def _intervals(draws: Array) -> dict[str, float]:
    columns = np.vstack([draws[0], np.quantile(draws[1:], [0.025, 0.975], axis=0)]).T
    return {
        measure + end: float(value)
        for measure, values in zip(MEASURES, columns, strict=True)
        for end, value in zip(("", "_low", "_high"), values, strict=True)
    }


def _side(gain: dict[str, Any], measure: str) -> int:
    if measure == "micro_f1" and abs(gain[measure]) < _LEAST_GAIN:
        return 0
    return int(gain[f"{measure}_low"] > 0) - int(gain[f"{measure}_high"] < 0)


def _outcome(gain: dict[str, Any]) -> str:
    """Both measures must agree, since a luckier cut-off alone can raise F1."""
    sides = sum(_side(gain, measure) for measure in MEASURES)
    return {2: "better", -2: "worse"}.get(sides, NO_DIFFERENCE)
