"""Finds a tag that was split in two: its halves go to the same kind of rows, and never together."""

from collections.abc import Iterator

import numpy as np

from tagmend.arrays import Array, Matrix, Sparse, column_sums, dense, normalize, squared_lengths
from tagmend.curating.discovery import commonest_labels
from tagmend.curating.merges.links import SIMILAR_ROWS, Link
from tagmend.curating.names import name_of_tag

_MIN_ROWS = 5
_MIN_LIKENESS = 0.75
# Tags with unrelated names must be all but interchangeable, on enough rows to be sure of that.
_MIN_LIKENESS_BY_USE_ALONE = 0.93
_MIN_ROWS_BY_USE_ALONE = 30
_SIGMAS = 5
_DENSE_SHARE = 0.05


def similar_row_links(Y: Sparse, names: list[str], rows: Matrix) -> Iterator[Link]:
    """A row of the one tag is about as like a row of the other as it is like one of its own."""
    columns = commonest_labels(Y, _MIN_ROWS)
    if len(columns) < 2 or not rows.shape[1]:
        return
    members = Y[:, columns].T.tocsr().astype(np.float64)
    rows = normalize(rows)
    counts = column_sums(members.T)
    centre = column_sums(rows) / rows.shape[0]
    to_centre = rows @ centre
    sums = members @ rows
    sums_to_centre = members @ to_centre

    # Sums of the products of centred rows, over all pairs; a row isn't paired with itself.
    pairs = np.outer(counts, counts)
    shifts = np.outer(sums_to_centre, counts)
    products = _row_products(sums) - shifts - shifts.T + pairs * (centre @ centre)
    with_itself = members @ (squared_lengths(rows) - 2 * to_centre + centre @ centre)
    within = (products.diagonal() - with_itself) / (counts * (counts - 1))
    between = products / pairs

    some = np.linspace(0, rows.shape[0] - 1, min(rows.shape[0], 300)).astype(int)
    centred = dense(rows[some] @ rows[some].T) - to_centre[some] - to_centre[some, None]
    spread = centred[np.triu_indices(len(some), 1)].std()
    alike = between >= _MIN_LIKENESS * np.maximum.outer(within, within)
    alike &= (between > _SIGMAS * spread / np.sqrt(pairs)) & (dense(members @ members.T) == 0)
    by_use = between >= _MIN_LIKENESS_BY_USE_ALONE * np.maximum.outer(within, within)
    by_use &= np.minimum.outer(counts, counts) >= _MIN_ROWS_BY_USE_ALONE
    for one, other in np.argwhere(np.triu(alike, 1)):
        forms = (name_of_tag(names[columns[n]]).singular for n in (one, other))
        shorter, longer = sorted(forms, key=len)
        if by_use[one, other] or longer.startswith(shorter):
            yield Link(int(columns[other]), int(columns[one]), SIMILAR_ROWS, is_sure=False)


def _row_products(rows: Matrix) -> Array:
    """Labels share their common words, which makes a sparse product of those slow."""
    if isinstance(rows, np.ndarray):
        return rows @ rows.T
    common = rows.getnnz(axis=0) > _DENSE_SHARE * rows.shape[0]
    head, tail = dense(rows[:, common]), rows[:, ~common]
    return head @ head.T + dense(tail @ tail.T)
