"""`tagmend.fix`: apply decisions to the tags, and write the file back."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend.arrays import Sparse
from tagmend.auditing.decisions import match_decisions
from tagmend.data.dataset import Dataset, source_of
from tagmend.data.writing import check_retagged_target, write_retagged
from tagmend.errors import InputError


@dataclass(frozen=True)
class Mending:
    """What `fix` did.

    Attributes:
        Y: the mended tags; CSR, 0/1, with the data's rows and labels.
        added, removed: how many tags.
        rows_changed: how many rows.
        unmatched: how many lines of the decisions matched no row or no label.
    """

    Y: Sparse
    added: int
    removed: int
    rows_changed: int
    unmatched: int


def fix(
    data: Dataset,
    decisions: Any,
    *,
    out: str | os.PathLike[str] | None = None,
    auto: bool = False,
) -> Mending:
    """Apply the accepted suggestions.

    Args:
        data: what `tagmend.read` returned.
        decisions: the table of `Audit.suggestions()` with `decision` filled in, or its path.
        out: where to write the mended file, in the format that was read. Only tag cells differ.
        auto: also apply the undecided suggestions whose probability is above 0.5.
    """
    source = source_of(data) if isinstance(data, Dataset) else None
    if source is None or source.tags is None:
        raise InputError("fix needs a tagged file from tagmend.read. For arrays, use corrected().")
    if out is not None:
        inputs = [Path(decisions)] if isinstance(decisions, str | os.PathLike) else []
        check_retagged_target(data, Path(out), *inputs)

    matched = match_decisions(data, decisions)
    wanted = matched.changes(auto=auto)
    mended = sp.csr_matrix((data.Y + 2 * wanted) > 0, dtype=np.int8)
    added = sp.csr_matrix(mended > data.Y)
    # Verifying an unassessed cell as untrue removes no tag, and so leaves the cell as it is.
    removed = sp.csr_matrix(mended < data.Y)
    rows_changed = np.count_nonzero(np.diff(added.indptr) + np.diff(removed.indptr))
    if out is not None:
        write_retagged(data, mended, out)
    return Mending(mended, added.nnz, removed.nnz, int(rows_changed), matched.unmatched)
