"""What every method hands to an audit: its error probabilities, before any answer or policy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from tagmend import parallel
from tagmend.arrays import Array, Sparse
from tagmend.data.training import TrainingLabels
from tagmend.detection.candidates import BlockScores, CandidateCells
from tagmend.detection.channel.fitted_noise import FittedNoise
from tagmend.detection.reasons.explain import Explainer, ExplainerInputs
from tagmend.detection.skill import Skill, moments
from tagmend.settings import SETTINGS
from tagmend.storage import State

_MIN_P_TRUE = 0.005
_PLAIN = ("skill", "informative", "unpredictable", "supports_recalibration", "details")


@dataclass(frozen=True)
class ErrorScores:
    """A method's scores for the cells of its own training set.

    Attributes:
        skill: the correlation, within labels, of the tags with scores that didn't see them.
        informative: whether that is more than chance would give.
        unpredictable: for each label, whether the features fail to predict it.
        noise: what the noise model has found; None for a method without one.
        supports_recalibration: True if the scores of verified cells don't depend on their
            answers, so that the answers can calibrate them.
        details: what only this method can say, as JSON values for summary.json.
    """

    candidates: CandidateCells
    skill: float
    informative: bool
    unpredictable: Array
    noise: FittedNoise | None
    supports_recalibration: bool
    fit_explainer: Callable[[], Explainer]
    details: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def collect(
        cls,
        score_block: Callable[[slice], BlockScores],
        cells: TrainingLabels,
        inputs: ExplainerInputs,
        *,
        noise: FittedNoise | None = None,
        supports_recalibration: bool = True,
    ) -> Self:
        """`score_block` is called for a few rows at a time, and from several threads."""

        def condense(rows: slice) -> tuple[CandidateCells, Array]:
            scores = score_block(rows)
            sums = moments(scores.oof_scores, cells, rows)
            return CandidateCells.select(rows, scores, cells), sums

        sums = np.zeros(())

        def parts() -> Iterator[CandidateCells]:
            nonlocal sums
            for part, own in parallel.each(condense, cells.blocks(), "Scoring the tags"):
                sums = sums + own
                yield part

        candidates = CandidateCells.joined(parts())
        skill = Skill(sums)
        discount_unpredictable(candidates, skill.unpredictable, noise)
        explainer = partial(_explainer_of, inputs, candidates)
        return cls(
            candidates,
            skill.overall,
            skill.informative,
            skill.unpredictable,
            noise,
            supports_recalibration,
            explainer,
        )

    @cached_property
    def explainer(self) -> Explainer:
        """Fitted on first use, since not every caller needs reasons."""
        return self.fit_explainer()

    def to_state(self) -> State:
        plain = {name: getattr(self, name) for name in _PLAIN}
        parts = {"candidates": self.candidates.fields(), "explainer": self.explainer.to_state()}
        return plain | parts | {"noise": self.noise and list(self.noise)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            CandidateCells(**state["candidates"]),
            noise=state["noise"] and FittedNoise(*state["noise"]),
            fit_explainer=partial(Explainer.from_state, state["explainer"]),
            **{name: state[name] for name in _PLAIN},
        )


def discount_unpredictable(
    candidates: CandidateCells, unpredictable: Array, noise: FittedNoise | None
) -> None:
    """The features give no ground for calling these tags wrong, whatever the method says.

    Under heavy noise that doesn't hold, since the noise is often why a label is unpredictable.
    """
    if noise is not None and noise.heavy_weight():
        return
    unfounded = candidates.given & unpredictable[candidates.labels]
    candidates.p_error[unfounded] *= SETTINGS.unpredictable_discount


def _explainer_of(inputs: ExplainerInputs, candidates: CandidateCells) -> Explainer:
    return Explainer.fit(inputs, likely_tags(candidates, len(inputs.features)))


def likely_tags(candidates: CandidateCells, n_rows: int) -> Sparse:
    """`p_true` as a matrix, for the reasons to imitate."""
    return candidates.as_matrix(candidates.p_true, candidates.p_true > _MIN_P_TRUE, n_rows)
