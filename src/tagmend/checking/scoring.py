"""Has a model score the tags of some rows, and give its reasons."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from tagmend import devices, parallel, progress
from tagmend.arrays import Array, Sparse
from tagmend.checking.findings import Finding
from tagmend.data.dataset import Dataset, name_of
from tagmend.data.features import Features, has_pictures
from tagmend.data.training import TrainingLabels
from tagmend.detection.candidates import FLOOR, CandidateCells
from tagmend.detection.detector import Detector
from tagmend.encoders.vision.readable import blank_rows
from tagmend.errors import InputError
from tagmend.methods.channel.method import ChannelMethod
from tagmend.methods.chunks import chunks_of
from tagmend.methods.method import Method
from tagmend.sources.source import source_of

_TRAIN = "run 'tagmend train DATA --out MODEL', or in Python ChannelClassifier().fit(X, y)"


def able_to_check(model: object, name: str = "The model") -> ChannelMethod:
    """The model itself, or an error that says why it can't check tags."""
    if not isinstance(model, Method) or not hasattr(model, "label_names_"):
        raise InputError("A check needs a fitted tagmend model, or the folder of a saved one.")
    if not isinstance(model, ChannelMethod):
        raise InputError(
            f"{name} uses the method {model.method_name!r}, which can predict tags, but can't "
            f"check them. Train one with the default method: {_TRAIN}."
        )
    detector_of(model, name)
    return model


def detector_of(model: ChannelMethod, name: str = "The model") -> Detector:
    if model._detector is None:
        raise InputError(
            f"{name} was saved by an earlier tagmend. It still predicts, but lacks what a check "
            f"needs. Train it again on the same data: {_TRAIN}."
        )
    return model._detector


@dataclass(frozen=True)
class ScoredRows:
    """The error probabilities of the checked rows, in the model's columns.

    Attributes:
        candidates: their rows are positions in the whole data.
        was_trained_on, neighbours: as in `CheckedRows`, for each of `rows`.
    """

    model: ChannelMethod
    features: Features
    rows: Array
    candidates: CandidateCells
    was_trained_on: Array
    neighbours: Array

    @classmethod
    def of(
        cls,
        model: ChannelMethod,
        data: Dataset,
        cells: TrainingLabels,
        n_unknown: Array,
        rows: Array,
    ) -> Self:
        features, parts = model._features_like_training(data), []
        if has_pictures(features.values):
            with parallel.threads(model.n_jobs):
                rows = np.delete(rows, blank_rows(features.take(rows), name_of(data)))
        chunks = [rows[some] for some in chunks_of(len(rows), len(cells.names))]
        with (
            parallel.threads(model.n_jobs),
            devices.using(model.device),
            progress.step("Checking the tags" if len(chunks) > 1 else None, len(chunks)) as advance,
            progress.hidden() if len(chunks) > 1 else nullcontext(),
        ):
            for chunk in chunks:
                own = TrainingLabels(
                    cells.given[chunk], cells.unassessed[chunk], cells.verified[chunk]
                )
                try:
                    part = model._score_rows(features.take(chunk), own, n_unknown[chunk])
                except InputError as error:
                    raise _with_place(error, data, chunk) from None
                placed = replace(part.candidates, rows=chunk[part.candidates.rows])
                parts.append(part._replace(candidates=placed))
                advance()
        if not parts:
            return cls(model, features, rows, _no_candidates(len(cells.names)), rows > 0, rows)
        candidates, was_trained_on, neighbours = zip(*parts, strict=True)
        joined = CandidateCells.joined(candidates)
        return cls(model, features, rows, joined, np.hstack(was_trained_on), np.vstack(neighbours))

    @property
    def matrix(self) -> Sparse:
        cells = self.candidates
        return cells.as_matrix(
            cells.p_error, cells.given | (cells.p_error > FLOOR), len(self.features)
        )

    def suspects(self, chosen: Array) -> list[Finding]:
        """With reasons. A row's likeliest removal stands just before its likeliest addition."""
        cells = self.candidates
        model = self.model
        detector = detector_of(model)
        if not len(chosen):
            return []
        given, p_error = cells.given[chosen], cells.p_error[chosen]
        chosen = chosen[
            np.lexsort((np.where(given, p_error, -p_error), ~given, cells.rows[chosen]))
        ]
        rows, of_cell = np.unique(cells.rows[chosen], return_inverse=True)
        reasons = detector.explain(
            model._evidence,
            self.features.take(rows),
            self.neighbours[np.searchsorted(self.rows, rows)],
            (of_cell, cells.labels[chosen], cells.p_true[chosen]),
        )
        findings = []
        for cell, reason in zip(chosen.tolist(), reasons.short(), strict=True):
            if detector.own_copies is None:  # It has no rows to compare with.
                reason = reason.removesuffix("; no similar rows")
            findings.append(
                Finding(
                    row=int(cells.rows[cell]),
                    label=model.label_names_[cells.labels[cell]],
                    action="remove" if cells.given[cell] else "add",
                    reason=reason,
                    kind="suspect",
                    probability=float(cells.p_error[cell]),
                )
            )
        for place, (old, new) in enumerate(pairwise(list(findings))):
            if (old.row, old.action, new.action) == (new.row, "remove", "add"):
                start = f"replace '{old.label}' with '{new.label}'; "
                findings[place] = old._replace(reason=start + old.reason)
                findings[place + 1] = new._replace(reason=start + new.reason)
        return findings


def _with_place(error: InputError, data: Dataset, chunk: Array) -> InputError:
    """A model sees no file, so it names a row by its position in the chunk."""
    if error.row is None:
        return error
    row = int(chunk[error.row])
    if source := source_of(data):
        return InputError(f"{source.table.place(row)}: {error.problem}")
    return InputError(error.problem, row=row)


def _no_candidates(n_labels: int) -> CandidateCells:
    places, flags, values = (np.zeros(0, kind) for kind in (np.int32, bool, np.float32))
    return CandidateCells(
        places, places, flags, flags, values, values, values, values, np.zeros(n_labels)
    )
