"""What a folder of documents and the shards of a table have in common."""

from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from tagmend.sources.formats.table import CellTable


@dataclass
class ManyFiles(CellTable):
    """A table whose rows come from several files. Its `file` is the folder or the pattern."""

    root: Path = Path()
    listed: list[str] = field(default_factory=list, repr=False)  # All files, also those of no row.

    @abstractmethod
    def as_read(self) -> dict[Path, bytes]: ...

    def copies(self, out: Path) -> dict[Path, Path]:
        return {path: out / path.relative_to(self.root) for path in self.paths()}

    def paths(self) -> list[Path]:
        return list(self.as_read())
