"""The methods by name, for `method=` and for saved models."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from tagmend import storage
from tagmend.encoders.views import EncoderChoice
from tagmend.errors import InputError
from tagmend.methods.channel.method import ChannelMethod
from tagmend.methods.method import Method
from tagmend.wording import listed

if TYPE_CHECKING:
    from tagmend.methods.base import TagClassifier

# Each class is in the module `classifier` of the method's own package.
_METHODS = {"channel": "ChannelClassifier", "led": "LeDClassifier", "mldn": "MLDNClassifier"}


def method_named(name: str) -> type["TagClassifier"]:
    if name not in _METHODS:
        raise InputError(f"There is no method {name!r}. Choose from: {listed(_METHODS)}.")
    return getattr(import_module(f"tagmend.methods.{name}.classifier"), _METHODS[name])


def as_estimator(method: Method) -> "TagClassifier":
    """The estimator around a method, with all that it has fitted."""
    from tagmend.methods.base import TagClassifier

    if isinstance(method, TagClassifier):
        return method
    estimator = method_named(method.method_name)()
    estimator.__dict__.update(vars(method))
    return estimator


def load(path: str | os.PathLike[str], *, encoder: EncoderChoice | None = None) -> "TagClassifier":
    """Open a model folder. Nothing in it is run as code.

    Args:
        path: the folder that `save` or `tagmend train` wrote.
        encoder: the object with `encode` that the model was fitted with, or the new place of
            its folder.
    """
    return as_estimator(load_method(Path(path), encoder))


def load_method(folder: Path, encoder: EncoderChoice | None = None) -> Method:
    """The default method comes without its estimator, since scikit-learn is slow to import."""
    state = storage.load_state(folder)
    with storage.damage_explained(folder, "its contents"):
        name = state["method"]
        if name not in _METHODS:
            raise InputError(f"{folder} uses the method {name!r}. Upgrade tagmend.")
        kind = ChannelMethod if name == ChannelMethod.method_name else method_named(name)
        model = kind._from_state(state)

    model._access = storage.Access.of([folder, *folder.iterdir()])
    model._use_encoder(encoder, folder)
    if encoder is not None:
        model.encoder = encoder
    return model
