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

from tagmend.arrays import Array, Sparse
from tagmend.checking.findings import Finding, UnknownTag
from tagmend.checking.scoring import ScoredRows, detector_of
from tagmend.data.access import access_of
from tagmend.data.dataset import unread_rows
from tagmend.data.labels import tag_key
from tagmend.decisions.matching import Decisions
from tagmend.decisions.table import list_table, row_details, to_csv
from tagmend.mending.changes import AutoFixOptions, Only


class Check:
    """What `tagmend.check` returns."""

    def __init__(
        self,
        scored: ScoredRows,
        answers: Decisions,
        threshold: float,
        certain: list[Finding],
        unknown: list[UnknownTag],
    ) -> None:
        self._scored = scored
        self._answers = answers
        self._threshold = threshold
        self._certain = certain
        self._all_unknown = unknown
        self._detector = detector_of(scored.model)
        self._data = answers.data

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
            findings = self._with_suspects(self._scored.candidates.p_error >= min_probability)
        lines = pl.DataFrame(findings, Finding._fields, orient="row")
        details = row_details(self._data, [finding.row for finding in findings])
        table = list_table(self._data, lines.hstack(details)).head(len(findings))
        return table if only is None else table.filter(action=only)

    def summary(self) -> dict[str, Any]:
        """The contents of a check's summary.json."""
        findings, detector = self._findings, self._detector
        was_trained_on = int(self._scored.was_trained_on.sum())
        return {
            "passed": self.passed,
            "threshold": self._threshold,
            "rows": len(self._data),
            "rows_checked": len(self._scored.rows),
            "rows_failed": len({finding.row for finding in findings} | self._unread.keys()),
            "rows_not_understood": list(self._unread.values()),
            "rows_breaking_rules": len({one.row for one in findings if one.kind == "rule"}),
            "rows_trained_on": None if detector.own_copies is None else was_trained_on,
            "unknown_tags": [tag._asdict() for tag in self._unknown],
            "features_predict_tags": detector.informative,
            "unjudged_labels": list(compress(self.label_names, ~detector.judged)),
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
        cells = self._scored.candidates
        is_above = cells.p_error > self._threshold
        return self._with_suspects(is_above & self._detector.judged[cells.labels])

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

    def _with_suspects(self, wanted: Array) -> list[Finding]:
        cells, names = self._scored.candidates, self._scored.model.label_names_
        certain = [one for one in self._certain if self._is_open(one)]
        taken = {(one.row, tag_key(one.label)) for one in certain}
        chosen = np.flatnonzero(wanted & cells.assessed)
        places = zip(cells.rows[chosen].tolist(), cells.labels[chosen].tolist(), strict=True)
        is_new = [
            (row, tag_key(names[j])) not in taken and not self._is_answered(row, names[j])
            for row, j in places
        ]
        suspects = self._scored.suspects(chosen[np.array(is_new, bool)])
        by_row: defaultdict[int, dict[str, Finding]] = defaultdict(dict)
        for one in chain(certain, suspects):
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

    def __repr__(self) -> str:
        summary = self.summary()
        return f"Check(rows={summary['rows_checked']}, failed={summary['rows_failed']})"
