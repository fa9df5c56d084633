"""A data set with one kind of noise, as every method gets it."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import BenchmarkSet
from tagmend import InputError, noise
from tagmend.arrays import Array, Matrix, dense
from tagmend.data.dataset import features_of
from tagmend.encoders.scaling import Scaling
from tagmend.encoders.views import AUTO, fit_view

GIVEN, NONE = "given", "none"
_GENERATORS = {
    "ldn": lambda X, y, rate, seed: noise.label_dependent(y, rate, random_state=seed),
    "ccn": lambda X, y, rate, seed: noise.class_conditional(y, rate, random_state=seed),
    "extra": lambda X, y, rate, seed: noise.instance_dependent(X, y, rate, random_state=seed),
    "missing": lambda X, y, rate, seed: noise.instance_dependent(
        X, y, rate, kind="missing", random_state=seed
    ),
}


class Case(NamedTuple):
    set: str
    kind: str
    rate: float = 0.0

    def __str__(self) -> str:
        return f"{self.set}, {self.kind}" + (f" {self.rate:g}" if self.rate else "")


def cases_in(grid: str) -> list[Case]:
    """`aapd,scene@none,ldn:0.4` is each of two sets with each of two noises."""
    sets, _, noises = grid.partition("@")
    return [
        Case(name, *_noise(n)) for name in sets.split(",") for n in (noises or GIVEN).split(",")
    ]


def _noise(text: str) -> tuple[str, float]:
    kind, _, rate = text.partition(":")
    if text in (GIVEN, NONE):
        return kind, 0.0
    if kind in _GENERATORS and rate.replace(".", "", 1).isdecimal() and 0 < float(rate) <= 1:
        return kind, float(rate)
    raise InputError(
        f"There is no noise {text!r}. Use {GIVEN}, {NONE}, or one of {', '.join(_GENERATORS)} "
        "with a rate above 0 and up to 1, as in ldn:0.4."
    )


@dataclass(frozen=True)
class Encoded:
    """A set whose features are encoded once, when first needed, for all methods."""

    raw: BenchmarkSet
    encoder: str

    @cached_property
    def data(self) -> BenchmarkSet:
        encoder = self.encoder if isinstance(self.raw.X, list) else AUTO
        view, X = fit_view(features_of(self.raw.X), encoder)
        test_X = view.transform(features_of(self.raw.test_X).values)
        if encoder != AUTO:  # tagmend's estimators would scale embeddings, so all get them scaled.
            scaling, X = Scaling.fit_transform(X)
            test_X = scaling.transform(test_X)
        return replace(self.raw, X=X, test_X=test_X)

    @cached_property
    def digest(self) -> str:
        raw, digest = self.raw, hashlib.sha256()
        for X in (raw.X, raw.test_X):
            digest.update(b"".join(features_of(X).digests()))
        for tags in (raw.given, raw.true, raw.test_true):
            digest.update(np.ascontiguousarray(tags, np.float32))
        digest.update(self.encoder.encode() if isinstance(raw.X, list) else b"")
        return digest.hexdigest()


def noisy_tags(X: Matrix, given: Array, true: Array, case: Case, seed: int) -> Array:
    if case.kind in (GIVEN, NONE):
        return given if case.kind == GIVEN else true
    tags = dense(_GENERATORS[case.kind](X, true, case.rate, seed).Y).astype(int)
    return np.where(np.isnan(true), np.nan, tags) if np.isnan(true).any() else tags
