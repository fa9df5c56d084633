"""`tagmend.fix`: apply decisions to the tags, and write the file back."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from tagmend.arrays import Sparse, column_sums
from tagmend.curating.advice import row_names
from tagmend.curating.discovery import find_rules
from tagmend.curating.rule_file import IMPLIES
from tagmend.curating.rules import RulesSource
from tagmend.curating.scope import Scope, TagChoice
from tagmend.curating.steps import with_review_rules
from tagmend.data.dataset import Dataset, labels_of, unread_rows
from tagmend.decisions.facts import Fact
from tagmend.decisions.lines import is_empty, paths_among
from tagmend.decisions.matching import Decisions, match_decisions
from tagmend.decisions.review_folder import check_up_to_date, reading_options
from tagmend.errors import InputError, warn
from tagmend.mending.by_hand import what_is_made
from tagmend.mending.changes import AutoFixOptions, Only, apply_changes
from tagmend.mending.patching import write_in_place
from tagmend.mending.renaming import FileChange, file_change
from tagmend.report.notebook import result_html
from tagmend.sources.mended_frames import is_in_memory, mended_frame
from tagmend.sources.reading import is_readable, read_with
from tagmend.sources.side_files.definitions import Definitions, with_definitions
from tagmend.sources.source import excerpt_of, source_of
from tagmend.sources.writing import (
    check_retagged_target,
    write_retagged,
)
from tagmend.wording import counted, listed

_MAX_RULES_NAMED = 3


@dataclass(frozen=True)
class Mending:
    """What `fix` did.

    Attributes:
        Y: the mended tags; CSR, 0/1, with the data's rows.
        label_names: the names of Y's columns; the data's, unless rules or decisions change them.
        by_label: a row for each `label` that changed, with the tags `added` and `removed`.
        added, removed: how many tags.
        renamed: how many tags were merged or renamed, before the other changes.
        rows_changed: how many rows.
        held_by_rules, held_to_keep_one: how many suggestions weren't applied, for each reason.
        unmatched: how many lines of the decisions matched no row or no label.
    """

    Y: Sparse
    label_names: list[str]
    by_label: pl.DataFrame
    added: int
    removed: int
    renamed: int
    rows_changed: int
    held_by_rules: int
    held_to_keep_one: int
    unmatched: int
    _change: FileChange = field(repr=False)

    def _repr_html_(self) -> str:
        counts = f"Added {self.added:,}, removed {self.removed:,} and renamed {self.renamed:,} tags"
        sentence = f"{counts}, in {counted(self.rows_changed, 'row')}."
        return result_html("tagmend fix", sentence, self.by_label)

    @cached_property
    def table(self) -> Any:
        """For data that was read from memory, a mended copy of that table, of the same kind."""
        if not is_in_memory(self._change.data):
            raise InputError("This data was read from a file. To get it mended, give fix an out=.")
        return mended_frame(self._change.data, self._change.Y)


def fix(
    data: Any,
    decisions: Any = None,
    *,
    out: str | os.PathLike[str] | None = None,
    auto: bool = False,
    definitions: Definitions = None,
    rules: RulesSource = None,
    tags: TagChoice = None,
    min_count: int = 0,
    only: Only = None,
    min_probability: float | None = None,
    keep_one: bool | None = None,
    in_place: bool = False,
) -> Mending:
    """Apply the accepted suggestions. No option overrules a decided line.

    Args:
        data: what `tagmend.read` returned, or a path or a table for it to read.
        decisions: the table of `Audit.suggestions()` with `decision` filled in, or its path, or
            a list of those.
        out: where to write the mended file, in the format that was read. Only tag cells differ.
            A table in memory is saved in the format that the name ends with.
        auto: also apply the undecided suggestions that the column `auto` allows.
        definitions: as for `audit`. They make known the tags that no row has yet.
        rules: a rules file. Tags are merged, implied ones added, and `auto` breaks no rule.
        tags, min_count: limit the unchecked changes to some labels, as for `audit`.
        only: "add" or "remove", for unchecked changes of that kind alone.
        min_probability: `auto` applies the suggestions above this instead, allowed or not.
        keep_one: `auto` never takes a row's last tag; the default where every row has one.
        in_place: change the files that were read, instead of writing to `out`. If any of them has
            changed since it was read, nothing is written.
    """
    if is_readable(data):
        data = read_with(data, reading_options({}, decisions))
    source = source_of(data) if isinstance(data, Dataset) else None
    if source is None or source.tags is None:
        raise InputError("fix needs a tagged file from tagmend.read. For arrays, use corrected().")
    options = AutoFixOptions(only, min_probability, keep_one)
    if not auto and options != AutoFixOptions():
        raise InputError("--only, --min-probability and --keep-one steer --auto. Add --auto.")
    rules = with_review_rules(rules, paths_among(decisions))
    if is_empty(decisions) and (auto or (rules is None and definitions is None)):
        raise InputError("Give an audit's suggestions.csv as --decisions, or give --rules.")
    if out is not None and in_place:
        raise InputError("--out writes a copy, and --in-place changes the source. Choose one.")
    if out is not None:
        inputs = [Path(p) for p in (rules, definitions) if isinstance(p, str | os.PathLike)]
        check_retagged_target(data, Path(out), *paths_among(decisions), *inputs)

    matched = match_decisions(with_definitions(data, definitions, warns=False), decisions, rules)
    for path in paths_among(decisions):
        check_up_to_date(path, matched)
    scope = matched.scope.limited(tags, min_count)
    given = scope.whole.Y
    names = scope.whole.label_names
    accepted = matched.binding()
    proposals = sp.csr_matrix(given.shape)
    if auto:
        proposals = matched.proposals(min_probability)
        _warn_of_permission(matched, proposals, min_probability)
    applied = apply_changes(scope, accepted, matched.verified(), proposals, options)
    mended = applied.Y
    _check_understood(data, matched.accepted(), mended != given)
    _warn_of_overridden(matched.overridden())
    _warn_of_breaches(scope, mended)

    change = file_change(data, mended, scope.rules)
    made = what_is_made(change, names)
    if in_place:
        write_in_place(change.data, change.Y)
    elif out is not None:
        write_retagged(change.data, change.Y, out)

    # Verifying an unassessed cell as untrue removes no tag, and so leaves the cell as it is.
    given = scope.rules.renamed(matched.data.Y)  # So that retired tags count as removed.
    added = column_sums(mended > given).astype(int)
    removed = column_sums(mended < given).astype(int) - made.not_removed
    by_label = pl.DataFrame({"label": names, "added": added, "removed": removed})
    changes = pl.col("added") + pl.col("removed")
    return Mending(
        Y=mended,
        label_names=list(names),
        by_label=by_label.filter(changes > 0).sort(changes, descending=True, maintain_order=True),
        added=int(added.sum()),
        removed=int(removed.sum()),
        renamed=made.renamed,
        rows_changed=made.rows_changed,
        held_by_rules=applied.held_by_rules,
        held_to_keep_one=applied.held_to_keep_one,
        unmatched=matched.unmatched,
        _change=change,
    )


def _check_understood(data: Dataset, *changes: Sparse) -> None:
    """A row whose tags aren't understood seems to have none, so even a removal counts."""
    unread = unread_rows(data)
    rows = sorted(
        {row for cells in changes for row in cells.nonzero()[0].tolist() if row in unread}
    )
    if rows:
        heading = (
            f"Nothing was written: the tags of {counted(len(rows), 'row')} aren't understood, "
            "and are never written over. Edit them by hand, or take back the decisions on them."
        )
        raise InputError("\n  ".join([heading, *(unread[row] for row in rows)]))


def _warn_of_permission(matched: Decisions, taken: Sparse, min_probability: float | None) -> None:
    if min_probability is not None:
        lines = (matched.undecided[cell] for cell in zip(*taken.nonzero(), strict=True))
        if n_lines := sum(not line.is_allowed() for line in lines):
            warn(
                f"--min-probability takes {counted(n_lines, 'suggestion')} that the audit doesn't "
                "allow unchecked. Look at the changes before you keep them."
            )
    elif matched.undecided and all(line.auto == "" for line in matched.undecided.values()):
        warn(
            "The decisions have no column 'auto' that allows a suggestion, so --auto applies none. "
            "Give the whole list, or choose the lines with --min-probability."
        )


def _warn_of_overridden(rejected: list[Fact]) -> None:
    outcomes = {
        "the tags are set back": [fact for fact in rejected if fact.version > 1],
        "a rejection in a file of version 1 changes nothing": [
            fact for fact in rejected if fact.version == 1
        ],
    }
    for outcome, facts in outcomes.items():
        if facts:
            warn(
                f"The data has {counted(len(facts), 'change')} that the decisions reject (see "
                f"{facts[0].place}), and {outcome}."
            )


def _warn_of_breaches(scope: Scope, mended: Sparse) -> None:
    data = scope.whole
    rules = scope.rules
    if rules.path is not None:
        if len(rows := rules.rows_in_breach(mended)):
            places = row_names(data, rows)
            warn(
                f"{rules.path} is still broken in {counted(len(rows), 'row')} ({listed(places)}): "
                "rival tags were both given, or a decision or an option stands in the way."
            )
        return
    if excerpt_of(data) is not None:  # A rule may have exceptions in the other rows.
        return
    changed = np.unique((mended != data.Y).nonzero()[0])
    cells = mended[changed].tocsc(), (data.unassessed > mended)[changed].tocsc()
    broken = [
        f"'{rule.named(data.label_names)}' in {counted(len(rows), 'row')}"
        for rule in find_rules(labels_of(data))
        if rule.verb == IMPLIES or rule.is_convincing
        if not rule.exceptions and len(rows := rule.broken_in(*cells))
    ]
    if broken:
        warn(
            f"The changes break {counted(len(broken), 'rule')} that had no exception: "
            f"{', '.join(broken[:_MAX_RULES_NAMED])}. To keep to a rule, put it in --rules."
        )
