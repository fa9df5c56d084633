"""The cards and lists of a live review, as the answers stand at one moment."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tagmend.arrays import Array
from tagmend.auditing.output.cards import COMING_ALONG, EXCERPT_LENGTH, ChangeViews, RowViews
from tagmend.auditing.replacements import other_halves
from tagmend.auditing.reviewing.standing import Standing
from tagmend.auditing.reviewing.untagged import SURE_ABOVE
from tagmend.data.labels import tag_key
from tagmend.decisions.facts import Fact
from tagmend.report.content import BriefRow, Card, Decided
from tagmend.wording import shortened

_SIMILAR_ROWS = 3


@dataclass(frozen=True)
class LiveCards:
    """Cells are given by their positions among the candidates."""

    standing: Standing
    views: RowViews

    def of_row(self, row: int) -> Card:
        likely = self._likely_in(row, self.standing.is_open, 0)[: COMING_ALONG["most"]]
        return self.asking(row, self._with_halves(likely, self.standing.is_open))

    def around(self, cell: int, unskipped: Array, passes: Array) -> Card:
        """The cell, and those of its row that pass the filters and are about as likely.

        The other half of a replacement comes along even if it doesn't pass.
        """
        state = self.standing.state
        is_free = self.standing.is_open & unskipped
        row = int(state.candidates.rows[cell])
        least = COMING_ALONG["least_share"] * state.probabilities[cell]
        others = self._likely_in(row, is_free & passes, least)
        cells = np.append(cell, others[others != cell])[: COMING_ALONG["most"]]
        return self.asking(row, self._with_halves(cells, is_free))

    def of_sample(self, cell: int) -> Card:
        """A sample is only fair if nothing comes along, and if no earlier answer shows."""
        card = self.asking(int(self.standing.state.candidates.rows[cell]), [cell])
        (change,) = card["changes"]
        if not self.standing.state.copies.are_items:
            card["copies"] = 0
        card["decided"] = [one for one in card["decided"] if one["label"] != change["label"]]
        return card

    def to_tick(self, row: int) -> Card:
        """An untagged row, with its likely tags as one question."""
        cells = self.standing.to_tag
        card = self.asking(row, cells[self.standing.state.candidates.rows[cells] == row])
        card["ticked"] = [c["label"] for c in card["changes"] if c["probability"] > SURE_ABOVE]
        return card

    def asking(self, row: int, cells: Iterable[int]) -> Card:
        standing = self.standing
        chosen = np.array(list(cells), int)
        changes = list(map(ChangeViews(standing.suggestions(chosen)).of, range(len(chosen))))
        closest = standing.state.scores.explainer.closest[row]
        similar = self.views.distinct(closest[closest >= 0].tolist())
        return {
            **self.views.whole(row, self.decided({row}), changes),  # type: ignore[typeddict-item]
            "changes": changes,
            "similar": self.excerpts(similar[:_SIMILAR_ROWS]),
            "copies": len(standing.state.copies.of(row)),
            "is_item": standing.state.copies.are_items,
        }

    def excerpts(self, rows: list[int]) -> list[BriefRow]:
        decided = self.decided(set(rows))
        return [self.views.excerpt(row, decided) for row in rows]

    def remembered(self, facts: Iterable[Fact]) -> list[BriefRow]:
        """The rows that the data no longer has, as these answers remember them."""
        rows: dict[tuple[str, str], BriefRow] = {}
        for fact in facts:
            tags = fact.tags.split("; ") if fact.tags else []
            text = shortened(fact.text, EXCERPT_LENGTH)
            new: BriefRow = {"row": -1, "id": fact.id, "text": text, "tags": tags, "decided": []}
            rows.setdefault((fact.key, fact.id), new)["decided"].append(
                {"label": fact.label, "has_tag": fact.has_tag, "had_tag": fact.had_tag, "by": []}
            )
        return list(rows.values())

    def in_brief(self, cells: Array) -> list[dict[str, Any]]:
        state = self.standing.state
        candidates = state.candidates
        names = state.scope.audited().label_names
        return [
            {
                "row": int(candidates.rows[cell]),
                "label": names[candidates.labels[cell]],
                "action": "remove" if candidates.given[cell] else "add",
                "probability": round(float(state.probabilities[cell]), 4),
            }
            for cell in cells.tolist()
        ]

    def acceptances(self, cells: Array) -> list[dict[str, Any]]:
        """The answers that would accept these cells, as `Acceptable` in types.d.ts."""
        standing = self.standing
        names = standing.state.scope.audited().label_names
        labels = standing.state.candidates.labels
        n_tags = standing.tags.getnnz(axis=1)
        lines = self.in_brief(cells)
        halves = other_halves(standing.state, cells)
        for line, cell, half in zip(lines, cells, halves, strict=True):
            line["has_tag"] = line["action"] == "add"
            line["auto"] = bool(standing.permission.allowed[cell])
            is_paired = half >= 0 and standing.is_open[half]
            line["other_half"] = names[labels[half]] if is_paired else None
            line["row_tags"] = int(n_tags[line["row"]])
        return lines

    def decided(self, rows: Collection[int]) -> dict[int, list[Decided]]:
        """By row, and with each label spelt as in the data."""
        answers = self.standing.answers
        by_row = defaultdict[int, list[Decided]](list)
        names = {tag_key(name): name for name in self.views.data.label_names}
        cells = {cell: [fact] for cell, fact in answers.agreed.items() if cell[0] in rows}
        cells |= {cell: facts for cell, facts in answers.disputed.items() if cell[0] in rows}
        for (row, key), facts in cells.items():
            by_row[row].append(
                {
                    "label": names.get(key, facts[0].label),
                    "has_tag": facts[0].has_tag if len(facts) == 1 else None,
                    "had_tag": facts[0].had_tag,
                    "by": [name for fact in facts for name in fact.reviewer.split("; ")],
                }
            )
        return by_row

    def followers(self, row: int, label: str) -> list[int]:
        """The exact duplicates of a row that have no answer of their own on the label.

        One that has followed the row's earlier answer follows its new one too.
        """
        answers = self.standing.answers
        key = tag_key(label)

        def follows(copy: int) -> bool:
            cell = copy, key
            if cell not in answers.agreed:
                return cell not in answers.disputed
            own = answers.agreed.get((row, key))
            fact = answers.agreed[cell]
            return own is not None and (own.has_tag, own.reviewer) == (fact.has_tag, fact.reviewer)

        return list(filter(follows, self.standing.state.copies.of(row)))

    def _likely_in(self, row: int, among: Array, least: float) -> Array:
        """A row's likely errors, the likeliest first."""
        state = self.standing.state
        own = np.arange(*np.searchsorted(state.candidates.rows, [row, row + 1]))
        own = own[among[own] & state.offered[own]]
        own = own[state.probabilities[own] >= max(least, COMING_ALONG["least_probability"])]
        return own[np.argsort(-state.probabilities[own], kind="stable")]

    def _with_halves(self, cells: Array, among: Array) -> Array:
        halves = other_halves(self.standing.state, cells)
        halves = halves[(halves >= 0) & among[halves]]
        return np.append(cells, np.setdiff1d(halves, cells))
