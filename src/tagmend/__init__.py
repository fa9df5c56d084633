"""Find wrong and missing tags in multi-label data, mend them, and train on noisy tags."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tagmend import metrics, noise
    from tagmend.auditing.mending import Mending, fix
    from tagmend.auditing.result import Audit
    from tagmend.auditing.running import audit
    from tagmend.data.dataset import Dataset
    from tagmend.data.reading import read
    from tagmend.errors import InputError, MissingExtraError, TagmendError, TagmendWarning
    from tagmend.methods.channel.classifier import ChannelClassifier
    from tagmend.methods.registry import load

__all__ = [
    "Audit",
    "ChannelClassifier",
    "Dataset",
    "InputError",
    "LeDClassifier",
    "MLDNClassifier",
    "Mending",
    "MissingExtraError",
    "TagmendError",
    "TagmendWarning",
    "audit",
    "fix",
    "load",
    "metrics",
    "noise",
    "read",
]

# Imported on first use, so that `tagmend --help` doesn't wait for scikit-learn.
_MODULE_OF = {
    "Audit": "auditing.result",
    "ChannelClassifier": "methods.channel.classifier",
    "Dataset": "data.dataset",
    "InputError": "errors",
    "LeDClassifier": "methods.led.classifier",
    "MLDNClassifier": "methods.mldn.classifier",
    "Mending": "auditing.mending",
    "MissingExtraError": "errors",
    "TagmendError": "errors",
    "TagmendWarning": "errors",
    "audit": "auditing.running",
    "fix": "auditing.mending",
    "load": "methods.registry",
    "read": "data.reading",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
