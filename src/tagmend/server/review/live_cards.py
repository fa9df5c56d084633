"""The cards and lists of a live review, as the answers stand at one moment."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tagmend.arrays import Array
from tagmend.auditing.duplicates import ExactCopies
from tagmend.auditing.output.cards import ChangeViews, RowViews, pair_replacements
from tagmend.auditing.reviewing.standing import Standing
from tagmend.data.labels import tag_key
from tagmend.report.content import Card, Decided, Excerpt

_SIMILAR_ROWS = 3
# Once a row has been read, its other likely suggestions cost little, and so come along.
_LEAST_SHARE_TO_COME_ALONG = 0.5
_LEAST_PROBABILITY_TO_COME_ALONG = 0.2
_MAX_ON_A_CARD = 4


@dataclass(frozen=True)
class LiveCards:
    """Cells are given by their positions among the candidates."""

    standing: Standing
    views: RowViews
    copies: ExactCopies

    def of_row(self, row: int) -> Card:
        return self.asking(row, self._likely_in(row, self.standing.is_open, 0))

    def around(self, cell: int, is_free: Array, passes: Array) -> Card:
        """The cell, and those of its row that are free and about as likely.

        Of those that don't pass the filters, only the other half of a replacement comes along.
        """
        standing, candidates = self.standing, self.standing.state.candidates
        row = int(candidates.rows[cell])
        least = _LEAST_SHARE_TO_COME_ALONG * standing.gated.uncapped[cell]
        cells = list(dict.fromkeys([cell, *self._likely_in(row, is_free, least).tolist()]))
        card = self.asking(row, cells)
        passing = {c["label"] for c, n in zip(card["changes"], cells, strict=False) if passes[n]}
        card["changes"] = [c for c in card["changes"] if passing & {c["label"], c["other_half"]}]
        return card

    def of_sample(self, cell: int) -> Card:
        """A sample is only fair if nothing comes along, and if no earlier answer shows."""
        card = self.asking(int(self.standing.state.candidates.rows[cell]), [cell])
        (change,) = card["changes"]
        change["copies"] = 0
        card["decided"] = [one for one in card["decided"] if one["label"] != change["label"]]
        return card

    def asking(self, row: int, cells: Iterable[int]) -> Card:
        standing, chosen = self.standing, np.array(list(cells)[:_MAX_ON_A_CARD], int)
        changes = list(map(ChangeViews(standing.suggestions(chosen)).of, range(len(chosen))))
        for change in changes:
            change["copies"] = len(self.open_copies(row, change["label"]))
        pair_replacements(changes)
        closest = standing.state.scores.explainer.closest[row]
        similar = self.excerpts(closest[closest >= 0][:_SIMILAR_ROWS].tolist())
        whole = self.views.whole(row, self.decided({row}), changes)
        return {**whole, "changes": changes, "similar": similar}

    def excerpts(self, rows: list[int]) -> list[Excerpt]:
        decided = self.decided(set(rows))
        return [self.views.excerpt(row, decided) for row in rows]

    def in_brief(self, cells: Array) -> list[dict[str, Any]]:
        standing, candidates = self.standing, self.standing.state.candidates
        names = standing.start.scope.audited().label_names
        return [
            {
                "row": int(candidates.rows[cell]),
                "label": names[candidates.labels[cell]],
                "action": "remove" if candidates.given[cell] else "add",
                "probability": float(standing.gated.uncapped[cell]),
            }
            for cell in cells.tolist()
        ]

    def decided(self, rows: Collection[int]) -> dict[int, list[Decided]]:
        """By row, and with each label spelt as in the data."""
        answers, by_row = self.standing.answers, defaultdict[int, list[Decided]](list)
        names = {tag_key(name): name for name in self.views.data.label_names}
        cells = {cell: [fact] for cell, fact in answers.agreed.items() if cell[0] in rows}
        cells |= {cell: facts for cell, facts in answers.disputed.items() if cell[0] in rows}
        for (row, key), facts in cells.items():
            by_row[row].append(
                {
                    "label": names.get(key, facts[0].label),
                    "has_tag": facts[0].has_tag if len(facts) == 1 else None,
                    "by": [name for fact in facts for name in fact.reviewer.split("; ")],
                }
            )
        return by_row

    def open_copies(self, row: int, label: str) -> list[int]:
        """The exact duplicates of a row on which nobody has decided the label."""
        cells = {copy: (copy, tag_key(label)) for copy in self.copies.of(row)}
        agreed, disputed = self.standing.answers.agreed, self.standing.answers.disputed
        return [copy for copy, cell in cells.items() if cell not in agreed and cell not in disputed]

    def _likely_in(self, row: int, among: Array, least: float) -> Array:
        """A row's likely errors, the likeliest first."""
        state, probabilities = self.standing.state, self.standing.gated.uncapped
        own = np.arange(*np.searchsorted(state.candidates.rows, [row, row + 1]))
        own = own[among[own] & (probabilities[own] >= max(least, _LEAST_PROBABILITY_TO_COME_ALONG))]
        # As in the audit's list, a label that can't be predicted is never called wrong.
        is_guess = state.scores.unpredictable[state.candidates.labels[own]]
        own = own[~(is_guess & state.candidates.given[own])]
        return own[np.argsort(-probabilities[own], kind="stable")]
