"""Finds rows by their words, tags, suggestions and answers. file_store.js has the same rules."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from tagmend.arrays import Array
from tagmend.auditing.output.cards import RowViews
from tagmend.auditing.reviewing.standing import Standing
from tagmend.data.labels import tag_key
from tagmend.errors import InputError

_fold = tag_key.__wrapped__  # Whole texts would only crowd its cache.


class Finder:
    def __init__(self, views: RowViews) -> None:
        self._views = views

    def find(self, standing: Standing, filters: Mapping[str, str]) -> tuple[Array, Array]:
        """The rows that pass the filters, and the positions of their open suggestions that do.

        Rows with such suggestions come first, in the order of the audit's list.
        """
        has_words = self._with_words(filters.get("search", ""))
        if filters.get("show") in ("accept", "reject"):
            rows = np.array(_decided_rows(standing, filters), int)
            return rows[has_words[rows]], np.zeros(0, int)
        candidates, listed = standing.state.candidates, standing.listed
        wanted = passing(standing, filters) & has_words[candidates.rows]
        chosen = listed[wanted[listed]]
        rows, first = np.unique(candidates.rows[chosen], return_index=True)
        rows = rows[np.argsort(first)]
        if filters.get("show") == "open" or any(map(filters.get, ("action", "above", "up_to"))):
            return rows, chosen
        if label := filters.get("label"):
            column = standing.decisions.column_of(label)
            has_words &= column is not None and standing.tags[:, [column]].getnnz(axis=1) > 0
        has_words[rows] = False
        return np.concatenate([rows, np.flatnonzero(has_words)]), chosen

    def _with_words(self, search: str) -> Array:
        found = np.ones(len(self._views.data), bool)
        for word in _fold(search).split():
            found &= [word in text for text in self._searchable]
        return found

    @cached_property
    def _searchable(self) -> list[str]:
        views = self._views
        paths = [picture.name for picture in views.pictures]
        columns = [column for column in (views.data.ids, paths, views.texts) if column]
        rows = enumerate(zip(*columns, strict=True))
        return [_fold("\n".join([*cells, *views.tags(row)])) for row, cells in rows]


def passing(standing: Standing, filters: Mapping[str, str]) -> Array:
    """Which candidates have the label, the action and the probability that the filters ask for."""
    candidates, probabilities = standing.state.candidates, standing.gated.uncapped
    passes = np.ones(len(probabilities), bool)
    if label := filters.get("label"):
        passes &= candidates.labels == standing.audited_label(label)
    if action := filters.get("action"):
        passes &= candidates.given == (action == "remove")
    try:
        above, up_to = float(filters.get("above") or -1), float(filters.get("up_to") or 1)
    except ValueError:
        raise InputError("A probability must be a number. Clear the filters.") from None
    return passes & (probabilities > above) & (probabilities <= up_to)


def _decided_rows(standing: Standing, filters: Mapping[str, str]) -> list[int]:
    """The row of the latest answer comes first."""
    label, action = tag_key(filters.get("label", "")), filters.get("action")
    rows = (
        row
        for (row, name), fact in reversed(standing.answers.agreed.items())
        if fact.decision == filters["show"]
        and label in ("", name)
        and action in (None, "", fact.action)
    )
    return list(dict.fromkeys(rows))
