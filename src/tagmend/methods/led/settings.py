"""Checks `LeDClassifier`'s parameters before any work is done."""

import math
import os
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from tagmend import storage
from tagmend.data.features import Features
from tagmend.encoders.views import AUTO
from tagmend.errors import InputError

MLP = "mlp"


def _between(low: float, high: float) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, Real) and low <= float(value) <= high


_COUNT = (lambda v: v is None or (isinstance(v, Integral) and int(v) > 0), "a whole number above 0")
_SWITCH = (lambda value: value in (True, False), "True or False")
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "backbone": (lambda v: isinstance(v, str | os.PathLike) and v != "", "a name or a folder"),
    "correct": _SWITCH,
    "guard": _SWITCH,
    "alpha": (_between(0, 1), "a number from 0 to 1"),
    "epsilon": (_between(0, 0.5), "a number from 0 to 0.5"),
    "theta": (_between(1, math.inf), "a number of at least 1"),
    "warmup_epochs": _COUNT,
    "epochs": _COUNT,
    "batch_size": _COUNT,
    "learning_rate": (lambda v: v is None or _between(1e-30, 1e30)(v), "a number above 0"),
    "max_tokens": _COUNT,
    "checkpoint": (lambda v: v is None or isinstance(v, str | os.PathLike), "a folder"),
}


def check_settings(settings: Mapping[str, Any], features: Features) -> None:
    for name, (is_valid, wanted) in _RULES.items():
        if not is_valid(settings[name]):
            raise InputError(f"{name} can't be {settings[name]!r}. Use {wanted}.")

    backbone, encoder = settings["backbone"], settings["encoder"]
    if backbone == MLP:
        if settings["max_tokens"] is not None:
            raise InputError("The mlp backbone reads whole texts. Leave max_tokens out.")
    elif not isinstance(features.values, list):
        raise InputError(f"The backbone {backbone} needs texts, not numbers. Leave it out.")
    elif not (isinstance(encoder, str) and encoder == AUTO):
        raise InputError(f"The backbone {backbone} reads texts itself. Leave the encoder out.")

    if settings["checkpoint"] is not None:
        try:
            storage.check_folder_target(Path(settings["checkpoint"]))
        except InputError as error:
            raise InputError(str(error).replace("--out", "checkpoint folder")) from None
    shared = settings["checkpoint"] is not None or os.environ.get("WORLD_SIZE", "1") != "1"
    if shared and not isinstance(settings["random_state"], Integral):
        raise InputError(
            "A run with a checkpoint or several processes must be repeatable. "
            "Set random_state to a whole number."
        )
