"""The end of a live review: the changes that its answers make, and the copy that has them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tagmend.arrays import row_entries
from tagmend.auditing.reviewing.standing import Standing
from tagmend.data.dataset import Dataset, labels_of
from tagmend.data.labels import Labels
from tagmend.errors import InputError
from tagmend.large.fix import excerpt_to_fix
from tagmend.mending.fix import Mending, fix
from tagmend.report.content import Decided
from tagmend.sources.pieces.large_data import LargeData
from tagmend.sources.source import source_of


class MendedCopy:
    """`data` is as it was read, and `options` are further keywords for `fix`.

    If `data` is an excerpt, `large` is the whole.
    """

    def __init__(
        self, data: Dataset, path: Path, options: Mapping[str, Any], large: LargeData | None = None
    ) -> None:
        self.data, self.path, self._options, self._large = data, path, options, large
        self._as_read = self._versions()

    def preview(self, standing: Standing, *, auto: bool) -> "Preview":
        return Preview(self.data, self._fix(standing, auto, None))

    def save(self, standing: Standing, *, auto: bool) -> None:
        for path, version in self._versions().items():
            if version != self._as_read[path]:
                raise InputError(
                    f"{path} has changed since the review began, and a copy would lack that "
                    "change. Run tagmend review again: it keeps all your answers."
                )
        self._fix(standing, auto, self.path)

    def _fix(self, standing: Standing, auto: bool, out: Path | None) -> Mending:
        data, options = self.data, dict(self._options)
        if out is not None and self._large is not None:  # The rules reach beyond the excerpt.
            data, options = excerpt_to_fix(self._large, standing.table, options)
        return fix(data, standing.table, out=out, auto=auto, **options)

    def _versions(self) -> dict[Path, tuple[int, int] | None]:
        source = source_of(self.data)
        paths = source.table.paths() if source else []
        found = {path: path.stat() if path.is_file() else None for path in paths}
        return {path: stat and (stat.st_size, stat.st_mtime_ns) for path, stat in found.items()}


@dataclass(frozen=True)
class Preview:
    data: Dataset
    mending: Mending

    @cached_property
    def rows(self) -> list[int]:
        """Those whose tags change."""
        names = list(dict.fromkeys([*self.data.label_names, *self.mending.label_names]))
        mended = Labels(self.mending.Y, self.mending.Y, self.mending.label_names)
        before, after = (tags.in_columns(names).given for tags in (labels_of(self.data), mended))
        return np.unique((before != after).nonzero()[0]).tolist()

    def change_in(self, row: int) -> dict[str, Any]:
        """The `tags` and `decided` of a row, such that the page shows the difference."""
        before, after = (
            [side.label_names[column] for column in row_entries(side.Y, row)]
            for side in (self.data, self.mending)
        )
        changed = sorted({*before} ^ {*after})
        decided: list[Decided] = [{"label": x, "has_tag": x in after, "by": []} for x in changed]
        return {"tags": before, "decided": decided}
