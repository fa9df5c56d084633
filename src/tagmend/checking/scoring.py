"""Has a model score the tags of some rows, and give its reasons."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from tagmend import devices, parallel, progress
from tagmend.arrays import Array, Sparse, row_entries, values_at
from tagmend.auditing.replacements import other_halves
from tagmend.checking.findings import Finding
from tagmend.checking.opinions import SecondLook
from tagmend.data.dataset import Dataset, name_of
from tagmend.data.features import Features, has_pictures
from tagmend.data.training import TrainingLabels
from tagmend.detection.candidates import FLOOR, CandidateCells
from tagmend.detection.detector import CheckedRows, Detector
from tagmend.encoders.counting import count_words
from tagmend.encoders.vision.readable import blank_rows
from tagmend.errors import InputError
from tagmend.evidence.label_names import mentions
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


class _Offers(NamedTuple):
    candidates: CandidateCells
    offered: Array
    probabilities: Array


@dataclass(frozen=True)
class ScoredRows:
    """The error probabilities of the checked rows, in the model's columns.

    Attributes:
        candidates: their rows are positions in the whole data.
        was_trained_on, neighbours, misfits: as in `CheckedRows`, for each of `rows`.
    """

    model: ChannelMethod
    features: Features
    rows: Array
    candidates: CandidateCells
    was_trained_on: Array
    neighbours: Array
    misfits: Sparse
    second_look: SecondLook | None = None

    @classmethod
    def of(
        cls,
        model: ChannelMethod,
        data: Dataset,
        cells: TrainingLabels,
        n_unknown: Array,
        rows: Array,
    ) -> Self:
        features = model._features_like_training(data)
        if has_pictures(features.values):
            with parallel.threads(model.n_jobs):
                rows = np.delete(rows, blank_rows(features.take(rows), name_of(data)))
        chunks = [rows[some] for some in chunks_of(len(rows), len(cells.names))]
        parts = []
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
                some = features.take(chunk)
                named = _names_in(some, model)
                try:
                    part = model._score_rows(some, own, n_unknown[chunk], named)
                except InputError as error:
                    raise _with_place(error, data, chunk) from None
                placed = replace(part.candidates, rows=chunk[part.candidates.rows])
                parts.append(part._replace(candidates=placed))
                advance()
        parts = parts or [_no_rows(len(cells.names))]
        return cls(
            model=model,
            features=features,
            rows=rows,
            candidates=CandidateCells.joined([part.candidates for part in parts]),
            was_trained_on=np.hstack([part.was_trained_on for part in parts]),
            neighbours=np.vstack([part.neighbours for part in parts]),
            misfits=sp.vstack([part.misfits for part in parts], "csr"),
        )

    @property
    def matrix(self) -> Sparse:
        cells = self.candidates
        kept = cells.given | (cells.p_error > FLOOR)
        return cells.as_matrix(cells.p_error, kept, len(self.features))

    @property
    def misfit_ratios(self) -> Array:
        """For each candidate, the likelihood ratio that its tag is out of place; 0 if absent."""
        places = np.searchsorted(self.rows, self.candidates.rows)
        return values_at(self.misfits, places, self.candidates.labels) * self.candidates.given

    def suspects(self, chosen: Array, is_misfit: Array) -> list[Finding]:
        """With reasons. A row's likeliest removal stands just before its likeliest addition.

        `is_misfit` marks the candidates that were chosen for being out of place.
        """
        if not len(chosen):
            return []
        cells = self.candidates
        given = cells.given[chosen]
        towards_the_middle = np.where(given, cells.p_error[chosen], -cells.p_error[chosen])
        chosen = chosen[np.lexsort((towards_the_middle, ~given, cells.rows[chosen]))]
        reasons = self._reasons(chosen)
        if self.second_look is not None:
            reasons = self.second_look.explained(cells, chosen, reasons)
        findings = [
            Finding(
                row=int(cells.rows[cell]),
                label=self.model.label_names_[cells.labels[cell]],
                action="remove" if cells.given[cell] else "add",
                reason=reason,
                kind="misfit" if is_misfit[cell] else "suspect",
                probability=float(cells.p_error[cell]),
            )
            for cell, reason in zip(chosen.tolist(), reasons, strict=True)
        ]
        offered = np.zeros(len(cells.rows), bool)
        offered[chosen] = True
        detector = detector_of(self.model)
        partners = other_halves(_Offers(cells, offered, cells.p_error), chosen, detector.meetings)
        for place in np.flatnonzero(partners[:-1] == chosen[1:]).tolist():
            old, new = findings[place : place + 2]
            start = f"replace '{old.label}' with '{new.label}'; "
            findings[place] = old._replace(reason=start + old.reason)
            findings[place + 1] = new._replace(reason=start + new.reason)
        return findings

    def _reasons(self, chosen: Array) -> list[str]:
        cells = self.candidates
        names = self.model.label_names_
        detector = detector_of(self.model)
        rows, row_of_cell = np.unique(cells.rows[chosen], return_inverse=True)
        features = self.features.take(rows)
        places = np.searchsorted(self.rows, rows)
        labels = cells.labels[chosen]
        reasons = detector.explain(
            self.model._evidence,
            features,
            self.neighbours[places],
            (row_of_cell, labels, cells.p_true[chosen]),
        ).short()
        if detector.own_copies is None:  # It has no rows to compare with.
            reasons = reasons.str.strip_suffix("; no similar rows")
        lines = reasons.to_list()
        if detector.misfit is None:
            return lines

        is_named = values_at(_names_in(features, self.model), row_of_cell, labels) > 0
        for line in np.flatnonzero(cells.given[chosen]).tolist():
            tags = row_entries(self.misfits, places[row_of_cell[line]])
            beside = tags[tags != labels[line]]
            grounds = detector.misfit.grounds(labels[line], beside, names, is_named=is_named[line])
            lines[line] = "; ".join([*grounds, lines[line]])
        return lines


def _names_in(features: Features, model: ChannelMethod) -> Sparse:
    names = model.label_names_
    if not isinstance(features.values, list):
        return sp.csr_matrix((len(features), len(names)), dtype=np.float32)
    prose = getattr(detector_of(model).terms, "prose", None)
    return mentions(count_words(features.values, prose), names)


def _with_place(error: InputError, data: Dataset, chunk: Array) -> InputError:
    """A model sees no file, so it names a row by its position in the chunk."""
    if error.row is None:
        return error
    row = int(chunk[error.row])
    if source := source_of(data):
        return InputError(f"{source.table.place(row)}: {error.problem}")
    return InputError(error.problem, row=row)


def _no_rows(n_labels: int) -> CheckedRows:
    places = np.zeros(0, np.int32)
    flags = np.zeros(0, bool)
    values = np.zeros(0, np.float32)
    candidates = CandidateCells(
        places, places, flags, flags, values, values, values, values, np.zeros(n_labels)
    )
    return CheckedRows(candidates, flags, places[:, None], sp.csr_matrix((0, n_labels)))
