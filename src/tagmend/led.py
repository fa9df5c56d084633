"""LeD's selection and correction, for the output of any model. They need no torch.

`corrected_targets` takes all the steps. For the single steps, all arguments but `features` are
NumPy arrays of shape (rows, labels), and so is each result.
`tags` is 1 for a given tag, 0 for an absent one, and NaN for a cell that wasn't assessed.
`probabilities` are a model's, for the rows that it was trained on.
"""

from tagmend.methods.led.correction import clean_probabilities, corrected_tags
from tagmend.methods.led.guard import guarded
from tagmend.methods.led.selection import centroid_distance, holistic_metric, ranking_enhanced_loss
from tagmend.methods.led.targets import corrected_targets

__all__ = [
    "centroid_distance",
    "clean_probabilities",
    "corrected_tags",
    "corrected_targets",
    "guarded",
    "holistic_metric",
    "ranking_enhanced_loss",
]
