"""What `tagmend serve` answers: from a request's JSON to the reply's. It knows nothing of HTTP."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from scipy.special import expit, logit

from tagmend.checking.check import check_threshold, run_check
from tagmend.checking.findings import Finding
from tagmend.checking.predicted_reasons import reasons_for
from tagmend.checking.scoring import able_to_check
from tagmend.curating.enforcing import tag_probabilities
from tagmend.data.dataset import Dataset
from tagmend.data.features import Features, as_features, joined_texts, with_pictures
from tagmend.data.labels import from_tag_names, no_labels
from tagmend.data.pictures import Picture, PictureColumn
from tagmend.encoders.vision.view import picture_column_of
from tagmend.errors import InputError
from tagmend.methods.base import TagClassifier
from tagmend.methods.choice import Choice
from tagmend.predicting import choose_tags, rules_for
from tagmend.server.model.sent_pictures import blank_image, sent_picture
from tagmend.wording import listed

MAX_BYTES = 4_000_000
MAX_ROWS = 1000
MAX_TAGS = 1000  # Distinct ones, in a request.
MAX_TAG_LENGTH = 200
PREDICT_OPTIONS = ("threshold", "top_k", "reasons")
_ROW_KEYS = ("text", "features", "image", "tags")  # One row can be sent to both routes.

Json = dict[str, Any]


class TooLargeError(InputError):
    pass


@dataclass(frozen=True)
class ModelApi:
    model: TagClassifier
    min_tags: int = 0
    max_tags: int | None = None
    threshold: float | None = None
    new_tags: bool | None = None
    rules: Path | None = None
    image_encoder: str | None = None

    def warm_up(self) -> None:
        """Refuses bad options, and does the work that would slow the first request."""
        Choice(self.min_tags, self.max_tags)
        check_threshold(self.threshold)
        if self.n_features:
            row: Json = {"features": [0] * self.n_features}
        elif len(self.columns) > 1:
            row = {"text": dict.fromkeys(self.columns, "")}
        else:
            row = {"text": "<h>a</h> <t>b</t>"}  # A model of relations takes nothing less.
        if self.picture_column:
            row["image"] = blank_image()
        self.predict(row)
        if not self.why_not_check:
            self.check(row | {"tags": self.model.label_names_[:1]})

    @property
    def n_features(self) -> int | None:
        return getattr(self.model, "n_features_in_", None)

    @cached_property
    def columns(self) -> list[str]:
        return list(getattr(self.model, "feature_names_in_", []))

    @cached_property
    def picture_column(self) -> PictureColumn | None:
        name = picture_column_of(self.model.views_)
        return None if name is None else PictureColumn(name, self.image_encoder)

    @cached_property
    def why_not_check(self) -> str | None:
        try:
            able_to_check(self.model)
        except InputError as error:
            return str(error)
        return None

    def health(self) -> Json:
        return {
            "status": "ok",
            "method": self.model.method_name,
            "labels": len(self.model.label_names_),
            "can_check": not self.why_not_check,
            "limits": {"bytes": MAX_BYTES, "rows": MAX_ROWS},
        }

    def predict(self, request: Any) -> Json:
        rows = _rows_of(request, PREDICT_OPTIONS)
        choice = self._choice(request)
        with_reasons = request.get("reasons", False)
        if not isinstance(with_reasons, bool):
            raise InputError("'reasons' must be true or false.")
        if not rows:
            return {"rows": []}
        model = self.model
        rules = rules_for(model, self.rules)
        data = Dataset(self._features(rows), no_labels(len(rows)))
        margins = model.decision_function(data)
        chosen = choose_tags(choice.scores(margins, model.cutoff_), rules, *choice.limits)
        beliefs = expit(margins + logit(model.cutoff_))
        p_true = tag_probabilities(rules, beliefs)
        column = {name: position for position, name in enumerate(rules.names)}
        replies = [
            {"tags": tags, "probabilities": {tag: round(float(p[column[tag]]), 4) for tag in tags}}
            for tags, p in zip(chosen, p_true, strict=True)
        ]
        if with_reasons:
            reasons = reasons_for(model, data, chosen, beliefs, rules)
            replies = [
                reply | {"reasons": why} for reply, why in zip(replies, reasons, strict=True)
            ]
        return {"rows": replies} if "rows" in request else replies[0]

    def _choice(self, request: Json) -> Choice:
        """A request's top k takes the place of the server's limits."""
        threshold = request.get("threshold")
        if request.get("top_k") is not None:
            return Choice(threshold=threshold, top_k=request["top_k"])
        return Choice(self.min_tags, self.max_tags, threshold)

    def check(self, request: Any) -> Json:
        if not (rows := _rows_of(request, ())):
            return {"passed": True, "rows": []}
        tags = [_tags_of(row, place) for place, row in enumerate(rows)]
        if len(set().union(*tags)) > MAX_TAGS:
            raise TooLargeError(f"A request may have {MAX_TAGS:,} distinct tags. Send fewer rows.")
        result = run_check(
            able_to_check(self.model),
            Dataset(self._features(rows), from_tag_names(tags, self.model.label_names_)[0]),
            threshold=self.threshold,
            new_tags=self.new_tags,
            rules=self.rules,
        )
        replies: list[Json] = [
            {"passed": True, "suggestions": [], "warnings": [], "unknown_tags": []} for _ in rows
        ]
        for one in result._findings:
            replies[one.row]["suggestions"].append(_line_of(one))
            replies[one.row]["passed"] = False
        for one in result._warnings:
            replies[one.row]["warnings"].append(_line_of(one))
        for tag in result._unknown:
            for row in tag.rows:
                replies[row]["unknown_tags"].append({"label": tag.label, "nearest": tag.nearest})
        return {"passed": result.passed, "rows": replies} if "rows" in request else replies[0]

    def _features(self, rows: list[Json]) -> Features:
        if self.n_features:
            return as_features([self._numbers(row, place) for place, row in enumerate(rows)])
        if self.picture_column is None:
            return Features([self._text(row, place) for place, row in enumerate(rows)])
        texts = []
        pictures: list[Picture] = []
        for place, row in enumerate(rows):
            texts.append(self._text({"text": {}, **row}, place) if self.columns else "")
            pictures.append(sent_picture(row.get("image"), self.picture_column, place))
        return with_pictures(Features(texts, self.columns), pictures)

    def _text(self, row: Json, place: int) -> str:
        text = row.get("text")
        if isinstance(text, str):
            return _whole(text)
        if not (isinstance(text, dict) and self.columns):
            either = f", or an object with {listed(self.columns)}" if self.columns[1:] else ""
            raise InputError(f"Row {place} needs 'text', which is a string{either}.")
        if strange := text.keys() - set(self.columns):
            raise InputError(
                f"Row {place}: the model has no column {listed(sorted(strange))}. "
                f"Use {listed(self.columns)}."
            )
        if any(isinstance(cell, list | dict) for cell in text.values()):
            raise InputError(f"Row {place}: each column of 'text' needs a string or a number.")
        cells = ("" if text.get(name) is None else _whole(str(text[name])) for name in self.columns)
        return joined_texts({n: [cell] for n, cell in zip(self.columns, cells, strict=True)})[0]

    def _numbers(self, row: Json, place: int) -> list[float]:
        values = row.get("features")
        if isinstance(values, dict):
            if self.columns:
                _check_keys(f"The model, in row {place},", values, self.columns)
            values = [values.get(name) for name in self.columns]
        if not (
            isinstance(values, list)
            and len(values) == self.n_features
            and all(isinstance(value, int | float) and abs(value) < 3e38 for value in values)
        ):
            either = f", or an object with {listed(self.columns)}" if self.columns else ""
            raise InputError(
                f"Row {place} needs 'features', which is a list of {self.n_features:,} finite "
                f"numbers{either}."
            )
        return values


def _line_of(finding: Finding) -> Json:
    return {
        "label": finding.label,
        "action": finding.action,
        "reason": finding.reason,
        "probability": round(finding.probability, 4),
    }


def _rows_of(request: Any, options: tuple[str, ...]) -> list[Json]:
    rows = request.get("rows", [request]) if isinstance(request, dict) else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InputError('Send one row as a JSON object, or several as {"rows": [{...}, {...}]}.')
    if len(rows) > MAX_ROWS:
        raise TooLargeError(f"A request may have at most {MAX_ROWS:,} rows. Send fewer at a time.")
    is_batch = "rows" in request
    _check_keys("The request", request, ("rows", *options) if is_batch else (*_ROW_KEYS, *options))
    for place, row in enumerate(rows if is_batch else []):
        _check_keys(f"Row {place}", row, _ROW_KEYS)
    return rows


def _check_keys(owner: str, given: Json, known: Sequence[str]) -> None:
    if unknown := sorted(given.keys() - set(known)):
        raise InputError(f"{owner} has no use for {listed(unknown)}. It takes {listed(known)}.")


def _tags_of(row: Json, place: int) -> list[str]:
    tags = row.get("tags")
    if not isinstance(tags, list) or not all(type(tag) in (str, int) for tag in tags):
        raise InputError(f"Row {place} needs 'tags', which is a list of names, and may be empty.")
    if any(len(str(tag)) > MAX_TAG_LENGTH for tag in tags):
        raise TooLargeError(f"Row {place} has a tag of over {MAX_TAG_LENGTH} characters.")
    return [_whole(str(tag)) for tag in tags]


def _whole(text: str) -> str:
    """JSON can spell half of a character, which UTF-8 can't hold."""
    return text.encode(errors="replace").decode()
