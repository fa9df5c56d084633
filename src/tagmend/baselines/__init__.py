"""Other authors' methods, to compare with. They fit and predict, but don't audit or save."""

from importlib import import_module
from typing import Any

__all__: list[str] = []

# Imported on first use, so that the linear methods need no torch.
_MODULE_OF: dict[str, str] = {}


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
