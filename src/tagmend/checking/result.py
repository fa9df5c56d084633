"""The result of a check."""

import json
import os
from collections import defaultdict
from functools import cached_property
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from tagmend.arrays import Array, Sparse, cells_to_matrix, values_at
from tagmend.checking.findings import Finding, UnknownTag
from tagmend.checking.scoring import ScoredRows, detector_of
from tagmend.data.access import access_of
from tagmend.data.dataset import unread_rows
from tagmend.data.labels import tag_key
from tagmend.decisions.matching import Decisions
from tagmend.decisions.table import list_table, row_details, to_csv
from tagmend.mending.changes import AutoFixOptions, Only
from tagmend.report.notebook import result_html

_OF_A_WARNING = ("row", "label", "action", "probability", "reason")


class Check:
    """What `tagmend.check` returns."""

    def __init__(
        self,
        scored: ScoredRows,
        answers: Decisions,
        threshold: float | None,
        certain: list[Finding],
        unknown: list[UnknownTag],
    ) -> None:
        self._scored = scored
        self._answers = answers
        self._certain = certain
        self._all_unknown = unknown
        self._detector = detector_of(scored.model)
        self._data = answers.data
        own = self._detector.thresholds
        self._threshold = own.failure if threshold is None else float(threshold)
        self._is_typed = threshold is not None
        # Whoever raises the threshold wants to hear only of what is above it.
        self._is_lenient = self._threshold > own.failure or self._threshold == 1

    @property
    def passed(self) -> bool:
        """Whether no row fails."""
        return not self._findings and not self._unread

    @property
    def label_names(self) -> list[str]:
        """The names of the columns of `scores`, which are the model's labels."""
        return list(self._scored.model.label_names_)

    @property
    def scores(self) -> Sparse:
        """The probability that each cell is an error, under the rules; CSR, rows x labels.

        It holds every given tag, and the absent ones above 0.001.
        """
        return self._scored.matrix

    def suggestions(
        self, *, min_probability: float | None = None, only: Only = None
    ) -> pl.DataFrame:
        """The changes on which rows fail, with the columns of an audit's suggestions.

        A row's lines stand together, and the row with the likeliest error comes first. A broken
        rule and an unknown tag have the probability 1.

        Args:
            min_probability: list every undecided cell from this probability on, whether or not
                its row fails.
            only: "add" or "remove", for the suggestions of that kind alone.
        """
        AutoFixOptions(only)  # Refuses an unknown kind.
        findings = self._findings
        if min_probability is not None:
            is_likely = self._scored.candidates.p_error >= min_probability
            findings = self._with_certain(self._suspects(is_likely, np.zeros_like(is_likely)))
        lines = pl.DataFrame(findings, Finding._fields, orient="row")
        details = row_details(self._data, [finding.row for finding in findings])
        table = list_table(self._data, lines.hstack(details)).head(len(findings))
        return table if only is None else table.filter(action=only)

    def summary(self) -> dict[str, Any]:
        """The contents of a check's summary.json."""
        findings = self._findings
        detector = self._detector
        failed = {finding.row for finding in findings} | self._unread.keys()
        warned = {warning.row for warning in self._warnings}
        warned.update(row for tag in self._unknown for row in tag.rows)
        look = self._scored.second_look
        was_trained_on = int(self._scored.was_trained_on.sum())
        return {
            "passed": self.passed,
            "threshold": self._threshold,
            "rows": len(self._data),
            "rows_checked": len(self._scored.rows),
            "rows_failed": len(failed),
            "rows_warned": len(warned - failed),
            "rows_not_understood": list(self._unread.values()),
            "rows_breaking_rules": len({one.row for one in findings if one.kind == "rule"}),
            "rows_trained_on": None if detector.own_copies is None else was_trained_on,
            "unknown_tags": [tag._asdict() for tag in self._unknown],
            "warnings": [
                {name: getattr(one, name) for name in _OF_A_WARNING} for one in self._warnings
            ],
            "features_predict_tags": detector.informative,
            "unjudged_labels": list(compress(self.label_names, ~detector.judged)),
            **({} if look is None else {"reader": look.opinions.summary()}),
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write suggestions.csv and summary.json. An edited list is kept as a copy.

        The list also holds the decisions that the check was given. `fix --auto` makes none of
        its changes unreviewed.
        """
        # That module brings in the whole report, which most checks never need.
        from tagmend.auditing.output.saving import (
            SUGGESTIONS_FILE,
            SUMMARY_FILE,
            check_target,
            write_lists,
        )

        table = pl.concat([self.suggestions(), self._answers.table()])
        as_json = json.dumps(self.summary(), indent=2, ensure_ascii=False)
        contents = {
            Path(folder, SUGGESTIONS_FILE): to_csv(table),
            Path(folder, SUMMARY_FILE): f"{as_json}\n".encode(),
        }
        for path in contents:
            check_target(path, self._data)
        write_lists(Path(folder), [SUGGESTIONS_FILE], contents, access_of(self._data))

    @cached_property
    def _findings(self) -> list[Finding]:
        return self._with_certain(self._suspects(*self._failing))

    @cached_property
    def _warnings(self) -> list[Finding]:
        """The tags that are suspect, but too little so to fail their rows."""
        if self._is_lenient:
            return []
        misfit = self._detector.misfit
        misfit_threshold = misfit.thresholds.warning if misfit else np.inf
        wanted, is_misfit = self._above(self._detector.thresholds.warning, misfit_threshold)
        return self._suspects(wanted & ~self._failing[0], is_misfit)

    @cached_property
    def _failing(self) -> tuple[Array, Array]:
        misfit = None if self._is_lenient else self._detector.misfit
        misfit_threshold = misfit.thresholds.failure if misfit else np.inf
        wanted, is_misfit = self._above(self._threshold, misfit_threshold)
        if (look := self._scored.second_look) is not None:
            cells = self._scored.candidates
            wanted = look.failing(cells, wanted, self._threshold, self._is_typed) | is_misfit
        return wanted, is_misfit

    def _above(self, probability: float, misfit_ratio: float) -> tuple[Array, Array]:
        """The candidates that exceed either threshold, and those that exceed only the second."""
        cells = self._scored.candidates
        is_judged = self._detector.judged[cells.labels]
        is_likely = is_judged & (cells.p_error > probability)
        is_misfit = self._scored.misfit_ratios > misfit_ratio
        if not self._is_lenient:
            is_misfit |= cells.given & (cells.p_true < self._detector.floors[cells.labels])
        is_misfit &= is_judged & ~is_likely
        is_misfit &= ~self._is_implied(is_likely | is_misfit)
        return is_likely | is_misfit, is_misfit

    def _is_implied(self, suspect: Array) -> Array:
        """For each candidate, whether a rule needs its tag for another that isn't `suspect`."""
        cells = self._scored.candidates
        scope = self._answers.scope
        labels = scope.rules.targets[cells.labels]
        going = suspect & cells.given
        staying = scope.whole.Y > cells_to_matrix(
            cells.rows[going], labels[going], scope.whole.Y.shape
        )
        parents = staying.astype(np.int32) @ scope.rules.as_matrix(scope.rules.parents)
        return values_at(parents, cells.rows, labels) > 0

    @cached_property
    def _unread(self) -> dict[int, str]:
        """The checked rows whose tags aren't understood. They fail, with this message."""
        unread = unread_rows(self._data)
        checked = np.intersect1d(list(unread), self._scored.rows).astype(int)
        return {row: unread[row] for row in checked.tolist()}

    @cached_property
    def _unknown(self) -> list[UnknownTag]:
        tags = (
            tag._replace(rows=[row for row in tag.rows if not self._is_answered(row, tag.label)])
            for tag in self._all_unknown
        )
        return [tag for tag in tags if tag.rows]

    @cached_property
    def _open_certain(self) -> list[Finding]:
        return [one for one in self._certain if one.kind == "accepted" or self._is_open(one)]

    def _suspects(self, wanted: Array, is_misfit: Array) -> list[Finding]:
        """The `wanted` candidates that nobody has answered, and that may be suggested."""
        cells = self._scored.candidates
        names = self._scored.model.label_names_
        scope = self._answers.scope
        taken = {(one.row, tag_key(one.label)) for one in self._open_certain}
        wanted = wanted & cells.assessed
        additions = np.flatnonzero(wanted & ~cells.given)
        if len(additions):
            labels = scope.rules.targets[cells.labels[additions]]
            wanted[additions] = ~scope.unwanted_additions(cells.rows[additions], labels)
        chosen = np.flatnonzero(wanted)
        places = zip(cells.rows[chosen].tolist(), cells.labels[chosen].tolist(), strict=True)
        is_new = [
            (row, tag_key(names[j])) not in taken and not self._is_answered(row, names[j])
            for row, j in places
        ]
        return self._scored.suspects(chosen[np.array(is_new, bool)], is_misfit)

    def _with_certain(self, suspects: list[Finding]) -> list[Finding]:
        """Row by row, and the row with the likeliest error first."""
        by_row: defaultdict[int, dict[str, Finding]] = defaultdict(dict)
        for one in chain(self._open_certain, suspects):
            by_row[one.row].setdefault(tag_key(one.label), one)
        rows = [list(by_row[row].values()) for row in sorted(by_row)]
        rows.sort(key=lambda lines: -max(line.probability for line in lines))
        return list(chain.from_iterable(rows))

    def _is_open(self, finding: Finding) -> bool:
        """To keep the old tag of a replacement answers the other half too."""
        labels = finding.label, finding.replaces
        return not any(self._is_answered(finding.row, label) for label in labels)

    def _is_answered(self, row: int, label: str) -> bool:
        return (row, tag_key(label)) in self._answers.placed

    def _repr_html_(self) -> str:
        summary = self.summary()
        sentence = f"{summary['rows_failed']:,} of {summary['rows_checked']:,} rows failed."
        lines = self.suggestions().select("id", "action", "label", "probability", "reason")
        return result_html("tagmend check", sentence, lines)

    def __repr__(self) -> str:
        summary = self.summary()
        return f"Check(rows={summary['rows_checked']}, failed={summary['rows_failed']})"
