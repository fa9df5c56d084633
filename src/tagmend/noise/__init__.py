"""Models of how tags go wrong: generators of noise, and a diagnosis of the noise in real data."""

from tagmend.noise.diagnosis import Diagnosis, diagnose
from tagmend.noise.generators import (
    NoisyTags,
    class_conditional,
    instance_dependent,
    label_dependent,
)

__all__ = [
    "Diagnosis",
    "NoisyTags",
    "class_conditional",
    "diagnose",
    "instance_dependent",
    "label_dependent",
]
