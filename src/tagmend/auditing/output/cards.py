"""A row and its suggestions as plain data, for the offline report and the live review alike."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, cast

import numpy as np

from tagmend.arrays import Matrix, dense, row_entries
from tagmend.auditing.output.suggestions import Suggestions
from tagmend.data.dataset import Dataset, features_of
from tagmend.data.features import JoinedText
from tagmend.encoders.fields import Fields
from tagmend.errors import InputError
from tagmend.report.content import (
    BriefRow,
    Change,
    ComingAlong,
    Decided,
    Evidence,
    Field,
    Row,
    WholeRow,
)
from tagmend.sources.formats.table import cell_text
from tagmend.sources.source import pictures_of, source_of, texts_of
from tagmend.wording import did_you_mean, listed, shortened

EXCERPT_LENGTH = 240
_CELL_LENGTH = 300
_MAX_COLUMNS = 24
_SAMPLED_ROWS = 500
# Once a row has been read, its other likely suggestions cost little, and so come along.
COMING_ALONG = ComingAlong(least_share=0.5, least_probability=0.2, most=4)


def further_columns(data: Dataset, show: str | Sequence[str] | None) -> list[str]:
    """The columns that a card shows beside the id, the features and the tags.

    A page may be sent to others, so it has no unused column unless `show` names it.
    """
    wanted = [show] if isinstance(show, str) else list(show or ())
    source = source_of(data)
    if source is None:
        if wanted:
            raise InputError("Only data from tagmend.read has columns to show. Leave out `show`.")
        return []
    known = source.column_names()
    names = []
    for name in wanted:
        names += [name] if name in known else [part.strip() for part in name.split(",")]
    for name in names:
        if name not in known:
            raise InputError(
                f"{source.path} has no column {name!r} to show.{did_you_mean(name, known)} "
                f"Its unused columns are {listed(source.unused) or 'none'}."
            )
    used = [name for name in (source.group_column, source.annotator_column) if name is not None]
    shown = [*used, *(name for name in names if name in source.unused)]
    return [name for name in dict.fromkeys(shown) if name in source.table.columns]


class RowViews:
    """Shows the rows of one data set. `decided` is passed by row.

    `show` is as in `further_columns`.
    """

    def __init__(self, data: Dataset, show: str | Sequence[str] | None = None) -> None:
        self.data = data
        self.texts = texts_of(data)
        self.pictures = pictures_of(data)
        self._features = features_of(data)
        self._not_prose: set[str] = set()
        if self.texts:
            fields = Fields.fit(self.texts[:: len(data) // _SAMPLED_ROWS + 1])
            self._not_prose = {*fields.numbers, *fields.categories} if fields else set()
        self.further_columns = further_columns(data, show)
        source = source_of(data)
        cells = source.table.columns if source else {}
        self._others = {name: cells[name] for name in self.further_columns}

    def excerpt(self, row: int, decided: Mapping[int, list[Decided]]) -> BriefRow:
        text = shortened(self.texts[row], EXCERPT_LENGTH) if self.texts else ""
        return {**self._identity(row, decided), "text": text}

    def whole(
        self, row: int, decided: Mapping[int, list[Decided]], changes: Iterable[Change]
    ) -> WholeRow:
        text = self.texts[row] if self.texts else ""
        parts = {}
        if isinstance(text, JoinedText) and (len(text.columns) > 1 or self._not_prose):
            parts = dict(zip(text.columns, text.parts, strict=True))
        prose = {name: part for name, part in parts.items() if name not in self._not_prose}
        values = {name: part for name, part in parts.items() if name in self._not_prose}
        values |= {name: _in_words(cells[row]) for name, cells in self._others.items()}
        columns = _fields({name: shortened(value, _CELL_LENGTH) for name, value in values.items()})
        return {
            **self._identity(row, decided),
            "texts": _fields(prose if parts else {"": text}),
            "columns": [*self._numbers(row, changes), *columns],
        }

    def distinct(self, rows: Sequence[int]) -> list[int]:
        """The first of the rows with each text, so that a card doesn't quote one three times."""
        firsts: dict[bytes, int] = {}
        for row, digest in zip(rows, self._features.digests(rows), strict=True):
            firsts.setdefault(digest, row)
        return list(firsts.values())

    def tags(self, row: int) -> list[str]:
        return [self.data.label_names[n] for n in sorted(row_entries(self.data.Y, row).tolist())]

    def _identity(self, row: int, decided: Mapping[int, list[Decided]]) -> Row:
        tags = self.tags(row)
        answers = decided.get(row, [])
        shown: Row = {"row": row, "id": self.data.ids[row], "tags": tags, "decided": answers}
        if self.pictures and self.pictures[row].name:
            shown["picture"] = shortened(self.pictures[row].name, _CELL_LENGTH)
        return shown

    def _numbers(self, row: int, changes: Iterable[Change]) -> list[Field]:
        """All of a few features. Of many, those that the reasons name, and then the first."""
        matrix = self._features.values
        if isinstance(matrix, list) or self.pictures:
            return []
        values = dense(matrix[row]).ravel()
        names = self._features.names or [f"feature {n}" for n in range(len(values))]
        chosen: Iterable[int] = range(len(values))
        if len(values) > _MAX_COLUMNS:
            words = [e for change in changes for e in change["evidence"] if e["kind"] == "words"]
            terms = {term for one in words for term in (*one["towards"], *one["away"])}
            terms |= {term.partition(" ")[2] for term in terms}  # As in "high pressure".
            reasons = [n for n, name in enumerate(names) if name in terms]
            first = [] if self.texts else np.flatnonzero(values)[:_MAX_COLUMNS].tolist()
            chosen = list(dict.fromkeys([*reasons, *first]))[:_MAX_COLUMNS]
        return [
            {"name": names[n], "value": f"{values[n]:.7g}", "average": self._averages[n]}
            for n in chosen
        ]

    @cached_property
    def _averages(self) -> list[str]:
        """A reason calls a number high or low by comparison with these."""
        matrix = cast(Matrix, self._features.values)
        means = np.asarray(matrix.mean(axis=0)).ravel()
        return [np.format_float_positional(mean, 3, fractional=False, trim="-") for mean in means]


class ChangeViews:
    """Shows the lines of one list of suggestions."""

    def __init__(self, suggestions: Suggestions) -> None:
        self._suggestions = suggestions
        self._typical = cache(suggestions.reasons.surrogate.usual)

    def of(self, line: int) -> Change:
        table = self._suggestions.table
        reason = self._suggestions.reasons[line]
        typical = () if reason.towards else self._typical(int(self._suggestions.labels[line]))
        evidence: list[Evidence] = [
            {"kind": "words", "towards": reason.towards, "away": reason.away, "typical": typical}
        ]
        if reason.compared:
            evidence.append(
                {"kind": "votes", "with_tag": reason.with_tag, "compared": reason.compared}
            )
        if votes := self._suggestions.votes.get(line):
            with_tag, annotators = votes
            evidence.append({"kind": "annotators", "with_tag": with_tag, "compared": annotators})
        if opinion := self._suggestions.opinions.get(line):
            evidence.append(
                {"kind": "reader", "verdict": opinion.verdict, "reason": opinion.reason}
            )
        cells = table.row(line, named=True)
        half = int(self._suggestions.partners[line])
        return {
            "label": cells["label"],
            "action": cells["action"],
            "probability": round(cells["probability"], 4),
            "other_half": table["label"][half] if half >= 0 else None,
            "evidence": evidence,
        }


def _fields(values: Mapping[str, str]) -> list[Field]:
    return [{"name": name, "value": str(value)} for name, value in values.items() if value.strip()]


def _in_words(cell: Any) -> str:
    return ", ".join(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell)
