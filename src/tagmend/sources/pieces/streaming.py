"""An untagged file as pieces of features, of which only one is in memory at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from tagmend.data.dataset import Dataset, features_of
from tagmend.data.labels import no_labels
from tagmend.sources.columns.roles import Choices, assign_roles
from tagmend.sources.columns.survey import Survey
from tagmend.sources.formats import AnyTable
from tagmend.sources.reading import from_table
from tagmend.sources.source import Source, no_text, read_source, source_of, warn_of_encoding
from tagmend.sources.stored_reading import recalled


@dataclass(frozen=True)
class Piece:
    data: Dataset
    rows: range  # Its positions in the file.
    ids: list[str]
    source: Source
    start: int  # Its first row's position in the table of `source`.

    def place(self, row: int) -> str:
        return self.source.table.place(self.start + row)


class Stream:
    """Going through it gives pieces of `most_rows` at most. After that, `summary` is complete.

    `options` are those of `from_table`; another file can be joined only to a single table.
    """

    def __init__(self, tables: Iterable[AnyTable], most_rows: int, **options: Any) -> None:
        survey = Survey(tables)
        self._datasets: Iterable[Dataset]
        if len(survey.sizes) == 1:
            self._datasets = [from_table(survey.table, **options)]
        else:
            choices = Choices(**recalled(options, survey.table))
            roles = assign_roles(survey, choices)
            warn_of_encoding(survey.table, [])
            sources = (read_source(table, roles, choices) for table in tables if len(table))
            self._datasets = (Dataset(s.features, no_labels(len(s.table)), s) for s in sources)
        self._most_rows, self._n_rows = most_rows, sum(survey.sizes)
        self.n_pieces = sum(-(-size // most_rows) for size in survey.sizes)
        self.paths = survey.table.paths()
        self.summary: dict[str, Any] = {}

    def __iter__(self) -> Iterator[Piece]:
        done = without_text = 0
        for data in self._datasets:
            source, features = source_of(data), features_of(data)
            assert source is not None
            ids = source.values_of("id")
            for start in range(0, len(data), self._most_rows):
                part = slice(start, start + self._most_rows)
                rows = range(done, done + len(data))[part]
                own = features.take(part)
                names = ids[part] if ids else list(map(str, rows))
                yield Piece(Dataset(own, no_labels(len(rows)), source), rows, names, source, start)
            self.summary = data.summary()
            self.summary["file"]["splits"] = None  # They would be those of the last piece.
            done += len(data)
            without_text += self.summary["rows_without_text"] or 0
            self.summary |= {
                "rows": done,
                "rows_without_tags": done,
                "rows_without_text": without_text,
            }
            if without_text == self._n_rows and not source.image_column:
                raise no_text(source.path, source.feature_columns)
