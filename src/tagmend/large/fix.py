"""`fix` for large data. Only the rows that may change are held."""

from typing import Any

import numpy as np

from tagmend.arrays import Array
from tagmend.curating.rules import Rules, RulesPath
from tagmend.curating.scope import Scope, TagChoice
from tagmend.curating.steps import with_review_rules
from tagmend.data.dataset import Dataset, labels_by_number
from tagmend.decisions.lines import paths_among, read_decisions
from tagmend.errors import InputError
from tagmend.large.gathering import rows_of_lines
from tagmend.sources.excerpt import RowCells
from tagmend.sources.pieces.large_data import LargeData
from tagmend.sources.source import excerpt_of


def excerpt_to_fix(
    data: LargeData, decisions: Any, options: dict[str, Any]
) -> tuple[Dataset, dict[str, Any]]:
    """The rows and the options with which `fix` does what `options` would do to all the data."""
    path = with_review_rules(options.get("rules"), paths_among(decisions))
    options = options | {"rules": path}
    files = read_decisions(decisions)
    parts = [data.pilot, rows_of_lines(data, [file.lines for file in files], path)]
    if path is not None:
        aliases = labels_by_number(data.dataset(data.census.examples))
        rules = Rules.read(path, data.label_names, aliases)
        parts.append(data.select(_ruled, rules, "Applying the rules"))
    excerpt = data.dataset(RowCells.joined(parts), is_checked=True)
    describe_as_part(excerpt, data)
    return excerpt, with_count_as_tags(data, options)


def describe_as_part(excerpt: Dataset, data: LargeData, **counts: int) -> None:
    """So that its summary gives the size of the whole."""
    table = excerpt_of(excerpt)
    assert table is not None
    whole = {"rows": data.files.n_rows, "tags": int(data.uses.sum())}
    table.sample = whole | {"rows_without_tags": data.census.uses[""]} | counts


def with_count_as_tags(data: LargeData, options: dict[str, Any]) -> dict[str, Any]:
    """`min_count` speaks of the whole data, so it becomes a list of the labels that reach it."""
    least = options.get("min_count", 0)
    if least <= 0:
        return options
    tags: TagChoice = options.get("tags")
    rules: RulesPath = options.get("rules")
    scope = Scope.of(data.dataset(data.census.examples), rules).limited(tags, 0)
    uses = np.bincount(scope.rules.targets, data.uses, len(scope.chosen))
    names = [scope.whole.label_names[j] for j in np.flatnonzero(scope.chosen & (uses >= least))]
    if not names:
        raise InputError(f"{data.path}: no label is left. Lower --min-count, or name more --tags.")
    return options | {"tags": names, "min_count": 0}


def _ruled(data: LargeData, rules: Rules, rows: RowCells) -> Array:
    """The rows that have a tag which the rules rename, or that break a rule."""
    labels = data.labels(rows)
    found = labels.given @ rules.changes(data.label_names).astype(np.int32) > 0
    found[rules.rows_in_breach(rules.merge(labels).given)] = True
    return found
