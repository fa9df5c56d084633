"""What every fitted method offers to an audit."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Array, Sparse, column_sums, dense
from tagmend.methods.cells import Cells
from tagmend.methods.reasons import Reasons

FEWEST_TAGS_TO_JUDGE = 5
_FLOOR = 0.001
_MOST_ABSENT_A_ROW = 100
_LEAST_SKILL = 0.05
# Two rows are each other's evidence, which doubles the variance: this is about 3 true sigmas.
_SIGMAS = 4


@dataclass(frozen=True)
class Findings:
    """A method's view of its own training set.

    Attributes:
        scores: for every given tag, and for the likelier absent ones, the probability that the
            cell is an error; CSR of shape (rows, labels).
        wrong, missing: the expected number of errors of each label.
        too_rare: for each label, whether it has too few tags to be judged.
        skill: the correlation, within labels, of the tags with scores that didn't see them.
        informative: whether that is more than chance would give.
        reasons: the reasons for chosen cells.
        details: what only this method can say, as JSON values for summary.json.
    """

    scores: Sparse
    wrong: Array
    missing: Array
    too_rare: Array
    skill: float
    informative: bool
    reasons: Reasons
    details: dict[str, Any] = field(default_factory=dict)


def collect_findings(
    errors: Iterable[tuple[slice, Array]],
    cells: Cells,
    *,
    held_out_scores: Array,
    reasons: Reasons,
) -> Findings:
    """Findings from a method's error probabilities, which come in consecutive blocks of rows.

    The rules that hold for every method are applied here. Verified cells are facts. An unassessed
    cell is no error. Where the evidence can't be trusted, probabilities are halved: the cells
    keep their order, and none is changed without a review.
    """
    skill, informative = _skill(held_out_scores, cells)
    too_rare = column_sums(cells.targets) < FEWEST_TAGS_TO_JUDGE
    trust = np.where(too_rare | (not informative), 0.5, 1.0).astype(np.float32)
    blocks, wrong, missing = [], np.zeros(len(trust)), np.zeros(len(trust))
    for rows, probabilities in errors:
        given, verified = dense(cells.given[rows]) > 0, dense(cells.verified[rows])
        probabilities = np.where(dense(cells.unassessed[rows]), 0, probabilities * trust)
        probabilities = np.where(verified, (verified > 0) != given, probabilities)
        wrong += column_sums(probabilities * given)
        missing += column_sums(probabilities * ~given)
        blocks.append(_stored(probabilities, always=given | (verified != 0)))
    scores = sp.vstack(blocks, format="csr")
    return Findings(scores, wrong, missing, too_rare, skill, informative, reasons)


def _skill(scores: Array, cells: Cells) -> tuple[float, bool]:
    known = 1 - dense(cells.unknown)
    counts = np.maximum(column_sums(known), 1)

    def centred(values: Array) -> Array:
        return (values - (column_sums(values * known) / counts).astype(np.float32)) * known

    scores, tags = centred(scores), centred(dense(cells.targets))
    product = column_sums(scores * tags).sum()
    score_squares, tag_squares = column_sums(scores * scores), column_sums(tags * tags)
    correlation = product / max(np.sqrt(score_squares.sum() * tag_squares.sum()), 1e-12)
    by_chance = np.sqrt(score_squares @ (tag_squares / counts))
    return float(correlation), bool(correlation > _LEAST_SKILL and product > _SIGMAS * by_chance)


def _stored(probabilities: Array, always: Array) -> Sparse:
    floor: Array | float = _FLOOR
    if probabilities.shape[1] > _MOST_ABSENT_A_ROW:
        last = -_MOST_ABSENT_A_ROW - 1
        best_left_out = np.partition(probabilities * ~always, last, axis=1)[:, last, None]
        floor = np.maximum(best_left_out, _FLOOR)
    kept = np.nonzero(always | (probabilities > floor))
    return sp.csr_matrix((probabilities[kept].astype(np.float64), kept), shape=always.shape)
