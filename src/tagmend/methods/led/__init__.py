"""LeD (Xu, Jing and Yu 2024). These functions need no torch, and suit any model's output."""

from tagmend.methods.led.correction import clean_probabilities, corrected_tags
from tagmend.methods.led.guard import guarded
from tagmend.methods.led.selection import centroid_distance, holistic_metric, ranking_enhanced_loss

__all__ = [
    "centroid_distance",
    "clean_probabilities",
    "corrected_tags",
    "guarded",
    "holistic_metric",
    "ranking_enhanced_loss",
]
