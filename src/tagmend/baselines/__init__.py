"""Other authors' methods, to compare with. They fit and predict, but don't audit or save."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tagmend.baselines.fpml import FPML
    from tagmend.baselines.gce import GCE
    from tagmend.baselines.glocal import GLOCAL
    from tagmend.baselines.leml import LEML
    from tagmend.baselines.maxide import MAXIDE
    from tagmend.baselines.mllsc import MLLSC
    from tagmend.baselines.multi_t import MultiT
    from tagmend.baselines.nem import NEM
    from tagmend.baselines.pmlni import PMLNI
    from tagmend.baselines.rtm import RTM

__all__ = [
    "FPML",
    "GCE",
    "GLOCAL",
    "LEML",
    "MAXIDE",
    "MLLSC",
    "NEM",
    "PMLNI",
    "RTM",
    "MultiT",
]

# Imported on first use, so that the linear methods need no torch.
_MODULE_OF = {
    "FPML": "fpml",
    "GCE": "gce",
    "GLOCAL": "glocal",
    "LEML": "leml",
    "MAXIDE": "maxide",
    "MLLSC": "mllsc",
    "MultiT": "multi_t",
    "NEM": "nem",
    "PMLNI": "pmlni",
    "RTM": "rtm",
}


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
