"""The table of the sources of evidence, and the fitted sources of one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from tagmend.arrays import Array, Matrix
from tagmend.data.features import Features
from tagmend.evidence.base import EvidenceSource, Rows, Scores, TrainingData
from tagmend.evidence.dual_ridge import DualRidge
from tagmend.evidence.external import ExternalProbabilities
from tagmend.evidence.kernel import KernelRidge
from tagmend.evidence.label_names import LabelNameMatch
from tagmend.evidence.meaning import LabelMeaning
from tagmend.evidence.neighbours import KNeighbors
from tagmend.evidence.ridge import Ridge
from tagmend.evidence.shortlist_ridge import ShortlistRidge
from tagmend.storage import State

SOURCES: list[type[EvidenceSource]] = [
    Ridge,
    DualRidge,
    ShortlistRidge,
    KNeighbors,
    KernelRidge,
    LabelNameMatch,
    LabelMeaning,
    ExternalProbabilities,
]


class FittedSource(NamedTuple):
    source: EvidenceSource
    view: int  # The position of the view that it reads.


def fit_sources(views: Sequence[TrainingData]) -> list[tuple[FittedSource, Scores]]:
    """Every source that applies to the data, with its out-of-fold scores."""
    fits = [
        (kind.fit(data), view)
        for view, data in enumerate(views)
        for kind in SOURCES
        if kind.per_view or data is views[-1]
    ]
    return [(FittedSource(fit[0], view), fit[1]) for fit, view in fits if fit is not None]


@dataclass(frozen=True)
class Evidence:
    """The sources with which a model scores new rows."""

    sources: list[FittedSource]
    _of_empty_text: dict[Any, list[Scores]] = field(default_factory=dict, init=False, repr=False)

    def predict(
        self,
        features: Features,
        views: Sequence[Matrix],
        neighbours: Mapping[int, tuple[Array, Array]] | None = None,
    ) -> list[Scores]:
        """`neighbours` are by view, where the caller has searched for them already."""
        known = neighbours or {}
        return [
            source.predict(Rows(features, views[view], known.get(view)))
            for source, view in self.sources
        ]

    def without_evidence(self, views: Sequence[Matrix]) -> list[Scores]:
        """The scores of a text that has nothing in common with any training row."""
        types = tuple(view.dtype for view in views)
        if types not in self._of_empty_text:
            empty = [0 * view[:1] for view in views]
            self._of_empty_text[types] = self.predict(Features([""]), empty)
        return self._of_empty_text[types]

    def to_state(self) -> State:
        sources = [
            {"kind": source.kind, "view": view, "state": source.to_state()}
            for source, view in self.sources
        ]
        return {"sources": sources}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if "sources" not in state:
            return cls(_of_version_1(state))
        listed = state["sources"]
        return cls([FittedSource(_restored(s["kind"], s["state"]), s["view"]) for s in listed])


def _of_version_1(state: State) -> list[FittedSource]:
    sources = [
        FittedSource(_restored(source.pop("kind"), source), view)
        for view, of_view in enumerate(state["evidence"])
        for source in map(dict, of_view)
    ]
    if state.get("naming"):
        sources.append(FittedSource(LabelNameMatch(**state["naming"]), len(state["evidence"]) - 1))
    return sources


def _restored(kind: str, state: State) -> EvidenceSource:
    return {source.kind: source for source in SOURCES}[kind](**state)
