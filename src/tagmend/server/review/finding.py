"""Finds rows by their words, tags, suggestions and answers. finding.js has the same rules."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from tagmend.arrays import Array
from tagmend.auditing.output.cards import RowViews
from tagmend.auditing.reviewing.standing import Standing
from tagmend.data.labels import tag_key
from tagmend.decisions.facts import Fact
from tagmend.decisions.tally import Cell
from tagmend.errors import InputError

_fold = tag_key.__wrapped__  # Whole texts would only crowd its cache.


class Finder:
    def __init__(self, views: RowViews) -> None:
        self._views = views

    def find(self, standing: Standing, filters: Mapping[str, str]) -> tuple[Array, Array]:
        """The rows that pass the filters, and the positions of their open suggestions that do.

        Rows with such suggestions come first, in the order of the audit's list.
        """
        show = filters.get("show")
        among = self._with_words(standing, filters.get("search", ""))
        if show in ("accept", "reject"):
            rows = np.array(_decided_rows(standing, filters), int)
            return rows[among[rows]], np.zeros(0, int)
        if show == "untagged":
            among &= standing.tags.getnnz(axis=1) == 0
            among[[row for row, _ in _new_tags(standing)]] = False

        candidates = standing.state.candidates
        wanted = passing(standing, filters) & among[candidates.rows]
        chosen = standing.listed[wanted[standing.listed]]
        rows, first = np.unique(candidates.rows[chosen], return_index=True)
        rows = rows[np.argsort(first)]
        if show == "open" or any(map(filters.get, ("action", "above", "up_to"))):
            return rows, chosen
        if label := filters.get("label"):
            among &= _with_tag(standing, label)
        among[rows] = False
        return np.concatenate([rows, np.flatnonzero(among)]), chosen

    def _with_words(self, standing: Standing, search: str) -> Array:
        found = np.ones(len(self._views.data), bool)
        added = [cell for cell, fact in standing.answers.agreed.items() if fact.has_tag]
        for word in _fold(search).split():
            has_word = np.array([word in text for text in self._searchable])
            has_word[[row for row, label in added if word in label]] = True
            found &= has_word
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
    candidates = standing.state.candidates
    try:
        above = float(filters.get("above") or -1)
        up_to = float(filters.get("up_to") or 1)
    except ValueError:
        raise InputError("A probability must be a number. Clear the filters.") from None
    probabilities = standing.state.probabilities
    passes: Array = (probabilities > above) & (probabilities <= up_to)
    if label := filters.get("label"):
        passes &= candidates.labels == standing.audited_label(label)
    if action := filters.get("action"):
        passes &= candidates.given == (action == "remove")
    return passes


def _new_tags(standing: Standing) -> list[Cell]:
    """The tags that reviewers have given, of labels for which the data has no column."""
    column_of = standing.decisions.column_of
    facts = standing.answers.agreed.items()
    return [cell for cell, fact in facts if fact.has_tag and column_of(fact.label) is None]


def _with_tag(standing: Standing, label: str) -> Array:
    column = standing.decisions.column_of(label)
    if column is not None:
        return standing.tags[:, [column]].getnnz(axis=1) > 0
    rows = [row for row, key in _new_tags(standing) if key == tag_key(label)]
    return np.isin(np.arange(standing.tags.shape[0]), rows)


def unplaced_answers(standing: Standing, filters: Mapping[str, str]) -> list[Fact]:
    """Those that pass the filters, of the answers on rows that the data no longer has."""
    words = _fold(filters.get("search", "")).split()
    return [
        fact
        for fact in standing.answers.unplaced
        if _was_decided_so(fact, filters)
        and all(word in _fold(f"{fact.id} {fact.text} {fact.tags}") for word in words)
    ]


def _decided_rows(standing: Standing, filters: Mapping[str, str]) -> list[int]:
    """The row of the latest answer comes first."""
    answers = reversed(standing.answers.agreed.items())
    return list(dict.fromkeys(row for (row, _), fact in answers if _was_decided_so(fact, filters)))


def _was_decided_so(fact: Fact, filters: Mapping[str, str]) -> bool:
    return (
        fact.decision == filters.get("show")
        and tag_key(filters.get("label", "")) in ("", tag_key(fact.label))
        and filters.get("action", "") in ("", fact.action)
    )
