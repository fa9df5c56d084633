"""Why a model predicts a tag, in the words of an audit's reasons."""

import numpy as np
import scipy.sparse as sp

from tagmend import devices, parallel
from tagmend.arrays import Array
from tagmend.checking.scoring import detector_of
from tagmend.curating.rules import Rules
from tagmend.data.dataset import Dataset
from tagmend.data.training import TrainingLabels
from tagmend.errors import InputError
from tagmend.methods.channel.method import ChannelMethod
from tagmend.methods.method import Method

_BY_THE_RULES = "the rules imply it"


def able_to_give_reasons(model: Method) -> ChannelMethod:
    if not isinstance(model, ChannelMethod) or model._detector is None:
        raise InputError(
            "Only a model of the default method gives reasons, and not one that the first release "
            "saved. Train it again, or leave the reasons out."
        )
    return model


def reasons_for(
    model: Method, data: Dataset, tags: list[list[str]], p_true: Array, rules: Rules
) -> list[dict[str, str]]:
    """For each row, a reason for each of its predicted `tags`.

    `p_true` has the model's columns, and `tags` are named as the `rules` name them.
    """
    model = able_to_give_reasons(model)
    labels_of: dict[str, list[int]] = {}  # Several, where the rules merge them.
    for label, target in enumerate(rules.targets.tolist()):
        labels_of.setdefault(rules.names[target], []).append(label)
    reasons = [dict.fromkeys(own, _BY_THE_RULES) for own in tags]
    cells = [(row, tag) for row, own in enumerate(tags) for tag in own if tag in labels_of]
    if not cells:
        return reasons

    rows = np.array([row for row, _ in cells])
    labels = np.array([max(labels_of[tag], key=p_true[row].__getitem__) for row, tag in cells])
    features = model._features_like_training(data)
    nothing = sp.csr_matrix(p_true.shape, dtype=np.int8)
    untagged = TrainingLabels(nothing, nothing, nothing)
    with parallel.threads(model.n_jobs), devices.using(model.device):
        neighbours = model._score_rows(features, untagged, np.zeros(len(tags), int)).neighbours
    detector = detector_of(model)
    chosen = rows, labels, p_true[rows, labels]
    lines = detector.explain(model._evidence, features, neighbours, chosen).short()
    if detector.own_copies is None:  # It has no rows to compare with.
        lines = lines.str.strip_suffix("; no similar rows")
    for (row, tag), line in zip(cells, lines.to_list(), strict=True):
        reasons[row][tag] = line
    return reasons
