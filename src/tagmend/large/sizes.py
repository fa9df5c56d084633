"""Whether data is read whole or in pieces, and how large a sample of it can be."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from tagmend.data import limits
from tagmend.errors import InputError, NeedsWholeError
from tagmend.sources.pieces.large_data import LargeData, layout_in
from tagmend.sources.pieces.partitions import extent_of

# What an audit in memory takes for a row, for a byte of its file, and for a cell.
_BYTES_A_ROW = 2500
_BYTES_A_BYTE = 8
_BYTES_A_CELL = 7
_SHARE_OF_MEMORY = 0.5
_MOST_BYTES_A_STORED_BYTE = 1000  # For the shortest rows, well compressed.
_MOST_BYTES = 2_500_000_000  # So that the whole job stays under 4 GB.
_MOST_ROWS = 200_000
_ROUND_ROWS = 5000


def opened_if_large(path: Path, options: dict[str, Any], sample: int | None) -> LargeData | None:
    """None if the data should be read whole, or must be. `options` are those of `read`."""
    if sample is not None:
        try:
            return LargeData.open(path, **options)
        except NeedsWholeError as cause:
            raise InputError(f"--sample-rows can't be used, since {cause}. Leave it out.") from None
    room = int(_SHARE_OF_MEMORY * limits.machine_memory())
    rows, size = extent_of(path, layout_in(options), room // _MOST_BYTES_A_STORED_BYTE)
    if _BYTES_A_ROW * rows + _BYTES_A_BYTE * size > room:
        with suppress(NeedsWholeError):  # It may still fit, and is refused early if it doesn't.
            return LargeData.open(path, **options)
    return None


def sample_size(data: LargeData) -> int:
    """The rows to fit to. As many suspect rows again are held beside them."""
    cells = (str(cell) for cells in data.pilot.columns.values() for cell in cells)
    a_row = _BYTES_A_ROW + _BYTES_A_BYTE * sum(map(len, cells)) / len(data.pilot.lines)
    room = min(_SHARE_OF_MEMORY * limits.machine_memory(), _MOST_BYTES)
    rows = min(room / (2 * a_row + _BYTES_A_CELL * len(data.label_names)), _MOST_ROWS)
    # In round steps, so that like machines draw the same sample.
    return max(int(rows // _ROUND_ROWS), 1) * _ROUND_ROWS
