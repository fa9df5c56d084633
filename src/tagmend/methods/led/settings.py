"""Checks a neural method's parameters before any work is done."""

import math
import os
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

from tagmend import storage
from tagmend.data.features import Features, has_pictures
from tagmend.encoders.views import AUTO
from tagmend.errors import InputError

MLP = "mlp"


# For each parameter: its test, and the words for what passes.
Rules: TypeAlias = Mapping[str, tuple[Callable[[Any], bool], str]]


def between(low: float, high: float) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, Real) and low <= float(value) <= high


_COUNT = (lambda v: v is None or (isinstance(v, Integral) and int(v) > 0), "a whole number above 0")
SWITCH = (lambda value: value in (True, False), "True or False")
_OF_A_NETWORK: Rules = {
    "backbone": (lambda v: isinstance(v, str | os.PathLike) and v != "", "a name or a folder"),
    "warmup_epochs": _COUNT,
    "epochs": _COUNT,
    "batch_size": _COUNT,
    "learning_rate": (lambda v: v is None or between(1e-30, 1e30)(v), "a number above 0"),
    "max_tokens": _COUNT,
}
_OF_LED: Rules = {
    "correct": SWITCH,
    "guard": SWITCH,
    "learnt_centroids": SWITCH,
    "as_published": SWITCH,
    "alpha": (between(0, 1), "a number from 0 to 1"),
    "epsilon": (between(0, 0.5), "a number from 0 to 0.5"),
    "theta": (between(1, math.inf), "a number of at least 1"),
    "checkpoint": (lambda v: v is None or isinstance(v, str | os.PathLike), "a folder"),
}


def check_network_settings(settings: Mapping[str, Any], features: Features, own: Rules) -> None:
    """Those of any method that trains a network, and the method's `own`."""
    for name, (is_valid, wanted) in {**_OF_A_NETWORK, **own}.items():
        if not is_valid(settings[name]):
            raise InputError(f"{name} can't be {settings[name]!r}. Use {wanted}.")

    backbone, encoder = settings["backbone"], settings["encoder"]
    if backbone == MLP:
        if settings["max_tokens"] is not None:
            raise InputError("The mlp backbone reads whole texts. Leave max_tokens out.")
    elif has_pictures(features.values):
        raise InputError(f"The backbone {backbone} reads texts, not pictures. Leave it out.")
    elif not isinstance(features.values, list):
        raise InputError(f"The backbone {backbone} needs texts, not numbers. Leave it out.")
    elif not (isinstance(encoder, str) and encoder == AUTO):
        raise InputError(f"The backbone {backbone} reads texts itself. Leave the encoder out.")

    shared = settings.get("checkpoint") is not None or os.environ.get("WORLD_SIZE", "1") != "1"
    if shared and not isinstance(settings["random_state"], Integral):
        raise InputError(
            "A run with a checkpoint or several processes must be repeatable. "
            "Set random_state to a whole number."
        )


def check_settings(settings: Mapping[str, Any], features: Features) -> None:
    """Those of `LeDClassifier`."""
    check_network_settings(settings, features, _OF_LED)
    if settings["checkpoint"] is not None:
        try:
            storage.check_folder_target(Path(settings["checkpoint"]))
        except InputError as error:
            raise InputError(str(error).replace("--out", "checkpoint folder")) from None
