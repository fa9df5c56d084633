"""A reader's opinions on the rows of a check."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tagmend.arrays import Array, Sparse, row_entries
from tagmend.auditing.opinions.choosing import (
    collection_of,
    likeliest_rows,
    likely_labels,
    readable_rows,
)
from tagmend.auditing.opinions.given import given_opinions
from tagmend.auditing.opinions.readings import Readings
from tagmend.curating.scope import Scope
from tagmend.data.labels import tag_key
from tagmend.detection.answers.opinions import Opinions
from tagmend.detection.candidates import CandidateCells
from tagmend.errors import warn
from tagmend.llm.collection import MOST_EXAMPLES, Changes, RowReader
from tagmend.wording import counted

# A saved threshold suits the model's own scores, so a reader's suggestions have these instead.
_SUGGESTION_THRESHOLD = 0.5
_SURE_SUGGESTION_THRESHOLD = 0.3
_LONGEST_TEXT = 8_000  # A check has few rows, so the reader gets more of each.


def opinions_on(
    candidates: CandidateCells,
    rows: Array,
    scope: Scope,
    to_whole: Sparse,
    uses: dict[str, int],
    *,
    given: Any,
    reader: RowReader | None,
    limit: int,
) -> Opinions:
    """On the checked `rows`. `to_whole` leads from the model's labels to those of `scope`."""
    columns = np.full(to_whole.shape[0], -1)
    labels, targets = to_whole.nonzero()
    columns[labels] = targets
    checked = set(rows.tolist())
    changes: Changes = {}
    if given is not None:
        changes = {r: c for r, c in given_opinions(given, scope).changes.items() if r in checked}
    if reader is not None and len(rows):
        is_wanted = readable_rows(scope) & np.isin(np.arange(len(scope.whole)), rows)
        is_wanted[list(changes)] = False
        wanted = likeliest_rows(candidates.rows, candidates.p_error, is_wanted)
        if len(wanted) > limit:
            warn(f"The model reads {limit:,} of {counted(len(wanted), 'row')}. See --llm-limit.")
        counts = {tag_key(name): count for name, count in uses.items()}
        collection = replace(
            collection_of(scope),
            uses=[counts.get(tag_key(name), 0) for name in scope.whole.label_names],
            examples=_examples(scope, checked),
            likely=likely_labels(candidates, columns),
            longest_text=_LONGEST_TEXT,
        )
        read = reader.read_rows(collection, wanted[:limit].tolist())
        Readings(read, scope).warn_of_unknown_tags("The language model")
        changes |= read
    return Readings(changes, scope).weighed(candidates, columns.tolist(), len(rows))


@dataclass(frozen=True)
class SecondLook:
    """A reader's opinions, and the candidates from before them."""

    opinions: Opinions
    unread: CandidateCells

    def failing(
        self, cells: CandidateCells, is_failing: Array, threshold: float, is_users: bool
    ) -> Array:
        """Which `cells` fail. `is_failing` goes by `threshold`, on the labels that are judged."""
        confidence = self.opinions.confidence_in(cells)
        if is_users:
            return is_failing | ((confidence > 0) & (cells.p_error > threshold))
        own = np.where(confidence == 1, _SURE_SUGGESTION_THRESHOLD, _SUGGESTION_THRESHOLD)
        # A reader who agrees with a failure never lifts it.
        places, found = self.unread.find(cells.rows, cells.labels)
        found[found] = self.unread.p_error[places[found]] > threshold
        return np.where(confidence > 0, (cells.p_error > own) | found, is_failing)

    def explained(self, cells: CandidateCells, chosen: Array, reasons: list[str]) -> list[str]:
        columns = (column[chosen].tolist() for column in (cells.rows, cells.labels, cells.given))
        pairs = zip(reasons, map(self.opinions.about, *columns), strict=True)
        return [f"{reason}; {said.in_words}" if said else reason for reason, said in pairs]


def _examples(scope: Scope, checked: set[int]) -> dict[int, Sequence[int]]:
    """Rows that were there before, and so have passed. Those with the fewest tags say the most."""
    tags = scope.whole.Y
    is_readable = readable_rows(scope)
    examples: dict[int, list[int]] = defaultdict(list)
    for row in np.argsort(tags.getnnz(axis=1), kind="stable").tolist():
        if row not in checked and is_readable[row]:
            for label in row_entries(tags, row).tolist():
                if len(examples[label]) < MOST_EXAMPLES:
                    examples[label].append(row)
    return dict(examples)
