"""`tagmend.fix`: apply decisions to the tags, and write the file back."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from tagmend import storage
from tagmend.arrays import Sparse, row_entries
from tagmend.auditing.decisions import match_decisions
from tagmend.data.dataset import Dataset, Source, source_of
from tagmend.data.formats import FORMAT_OF_SUFFIX
from tagmend.data.formats.text_file import format_suffix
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
        _check_target(Path(out), source, inputs)

    matched = match_decisions(data, decisions)
    wanted = matched.changes(auto=auto)
    mended = sp.csr_matrix((data.Y + 2 * wanted) > 0, dtype=np.int8)
    added = sp.csr_matrix(mended > data.Y)
    # Verifying an unassessed cell as untrue removes no tag, and so leaves the cell as it is.
    removed = sp.csr_matrix(mended < data.Y)
    rows = np.flatnonzero(np.diff(added.indptr) + np.diff(removed.indptr)).tolist()

    if out is not None:

        def names(matrix: Sparse, row: int) -> list[str]:
            return [data.label_names[label] for label in sorted(row_entries(matrix, row))]

        cells = {r: source.tags.changed_cells(r, names(added, r), names(removed, r)) for r in rows}
        storage.write_file(Path(out), source.table.rewritten(cells))
    return Mending(mended, added.nnz, removed.nnz, len(rows), matched.unmatched)


def _check_target(out: Path, source: Source, inputs: list[Path]) -> None:
    storage.check_file_target(out, source.path, *inputs)
    suffix, own = format_suffix(out), format_suffix(source.path)
    if suffix not in (own, "", ".txt") and not source.table.format.startswith(
        FORMAT_OF_SUFFIX.get(suffix, "another format")
    ):
        raise InputError(
            f"{out}: the mended file keeps the format of {source.path}, {source.table.format}. "
            f"End its name with {own or '.txt'}."
        )
