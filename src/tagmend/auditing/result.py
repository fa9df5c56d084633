"""The result of an audit."""

import json
import os
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from tagmend import parallel, storage
from tagmend.arrays import Sparse, column_sums
from tagmend.auditing.confusions import likeliest_confusions
from tagmend.auditing.decision_lines import read_lines
from tagmend.auditing.page_content import page_content
from tagmend.auditing.suggestions import AUTO_ABOVE, Suggestions, list_suggestions, to_csv
from tagmend.data.dataset import Dataset, source_of
from tagmend.errors import InputError, warn
from tagmend.methods.base import TagClassifier
from tagmend.report.rendering import notebook_html, page_html

SUGGESTIONS_FILE = "suggestions.csv"
SUMMARY_FILE = "summary.json"
REPORT_FILE = "report.html"
# With fewer answers than this, the estimates rest on the model alone.
_FEWEST_VERIFIED_TO_TRUST = 100


class Audit:
    """What `tagmend.audit` returns.

    Attributes:
        model: the classifier that was fitted; it is ready to predict and to save.
    """

    def __init__(self, data: Dataset, model: TagClassifier, verified: Sparse) -> None:
        self.model = model
        self._data, self._verified, self._findings = data, verified, model.findings_

    @property
    def label_names(self) -> list[str]:
        """The names of the columns of `scores` and `corrected()`."""
        return list(self._data.label_names)

    @property
    def scores(self) -> Sparse:
        """The probability that each cell is an error; CSR, rows x labels.

        It holds every given tag, and up to 100 absent ones a row that are above 0.001.
        """
        return self._findings.scores

    @property
    def noise(self) -> pl.DataFrame:
        """A row a label: its `given` tags, and the estimated numbers of `wrong` and `missing`."""
        return pl.DataFrame(
            {
                "label": self.label_names,
                "given": column_sums(self._data.Y).astype(np.int64),
                "wrong": self._findings.wrong,
                "missing": self._findings.missing,
                "too_rare": self._findings.too_rare,
            }
        )

    def suggestions(self, *, min_probability: float | None = None) -> pl.DataFrame:
        """The changes to review, most probable first, with the columns of suggestions.csv.

        By default the list goes down to 0.2, and further until 100 lines are at 0.5 or below.
        """
        listed = self._default_list if min_probability is None else self._list(min_probability)
        return listed.table.clone()

    def corrected(self) -> Sparse:
        """The tags after every change above 0.5, as `fix --auto` writes them; CSR, 0/1."""
        return sp.csr_matrix((self.scores > AUTO_ABOVE) != (self._data.Y > 0), dtype=np.int8)

    def summary(self) -> dict[str, Any]:
        """The contents of summary.json."""
        findings, corrected, given = self._findings, self.corrected(), self._data.Y
        noise = self.noise.with_columns(pl.col("wrong", "missing").round(1))
        confusions = likeliest_confusions(self.scores, given, self.label_names)
        return {
            **self._data.summary(),
            "method": self.model.method_name,
            "estimated_wrong": round(float(findings.wrong.sum())),
            "estimated_missing": round(float(findings.missing.sum())),
            "estimates_are_rough": self._verified.nnz < _FEWEST_VERIFIED_TO_TRUST,
            "verified_cells": self._verified.nnz,
            "auto_add": (corrected > given).nnz,
            "auto_remove": (corrected < given).nnz,
            "skill": round(findings.skill, 4),
            "features_predict_tags": findings.informative,
            "method_details": findings.details,
            "confusions": confusions if findings.informative else [],
            "noise": noise.to_dicts(),
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write suggestions.csv, summary.json and report.html. An edited list is kept as a copy."""
        folder = Path(folder)
        check_audit_folder(folder, self._data)
        earlier = folder / SUGGESTIONS_FILE
        contents = {}
        if _may_hold_decisions(earlier):
            names = (folder / f"decisions-{number}.csv" for number in count(1))
            contents[next(name for name in names if not name.exists())] = earlier.read_bytes()
        copies = list(contents)
        contents[earlier] = to_csv(self.suggestions())
        summary = self.summary()
        as_json = json.dumps(summary, indent=2, ensure_ascii=False)
        contents[folder / SUMMARY_FILE] = f"{as_json}\n".encode()
        contents[folder / REPORT_FILE] = self._page(summary)
        storage.write_files(contents)
        for copy in copies:
            warn(f"The earlier {earlier} had been edited, and is kept as {copy}.")

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write report.html alone: one page, for reviewing the suggestions offline."""
        _check_target(Path(path), self._data)
        storage.write_file(Path(path), self._page(self.summary()))

    @cached_property
    def _default_list(self) -> Suggestions:
        return self._list(None)

    def _list(self, min_probability: float | None) -> Suggestions:
        with parallel.threads(self.model.n_jobs):
            return list_suggestions(self._data, self._findings, self._verified, min_probability)

    def _page(self, summary: dict[str, Any]) -> bytes:
        return page_html(summary, page_content(self._data, self._default_list))

    def _repr_html_(self) -> str:
        return notebook_html(self.summary(), self._default_list.table)

    def __repr__(self) -> str:
        wrong, missing = self._findings.wrong.sum(), self._findings.missing.sum()
        return f"Audit(rows={len(self._data)}, wrong~{wrong:.0f}, missing~{missing:.0f})"


def check_audit_folder(folder: Path, data: Dataset) -> None:
    for name in (SUGGESTIONS_FILE, SUMMARY_FILE, REPORT_FILE):
        _check_target(folder / name, data)


def _check_target(path: Path, data: Dataset) -> None:
    source = source_of(data)
    storage.check_file_target(path, *([source.path] if source else []))


def _may_hold_decisions(path: Path) -> bool:
    try:
        return path.exists() and any(line.accepted is not None for line in read_lines(path))
    except InputError:
        return True
