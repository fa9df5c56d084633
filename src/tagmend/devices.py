"""Which processor runs the pretrained models and the networks: the user's choice, or the best."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tagmend.errors import InputError

_NAME = re.compile(r"auto|cpu|mps|cuda(:\d+)?")
_CUDA = "CUDAExecutionProvider"
_CPU = "CPUExecutionProvider"
_chosen: ContextVar[str] = ContextVar("device", default="auto")


@contextmanager
def using(device: str | None) -> Iterator[None]:
    """Put a choice into force in this thread. None keeps the one that is in force."""
    name = chosen() if device is None else str(device)
    if not _NAME.fullmatch(name):
        raise InputError(f"The device can't be {name!r}. Use auto, cpu, cuda, cuda:N or mps.")
    token = _chosen.set(name)
    try:
        yield
    finally:
        _chosen.reset(token)


def chosen() -> str:
    return _chosen.get()


def torch_device() -> str:
    """The name of the device for PyTorch, which the caller has made sure is installed."""
    import torch

    n_gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    present = {"cuda": n_gpus > 0, "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [name for name, is_there in present.items() if is_there]
    usable += [f"cuda:{number}" for number in range(n_gpus)]
    if chosen() not in ("auto", *usable):
        raise InputError(
            f"PyTorch finds no device {chosen()!r} on this machine, only {', '.join(usable)}. "
            "Choose one of those, or install a build of PyTorch for your GPU."
        )
    return usable[0] if chosen() == "auto" else chosen()


def onnx_providers() -> list[Any]:
    """The execution providers for ONNX Runtime, the preferred one first."""
    import onnxruntime

    kind, _, number = chosen().partition(":")
    if kind in ("auto", "cuda") and _CUDA in onnxruntime.get_available_providers():
        return [(_CUDA, {"device_id": int(number or 0)}), _CPU]
    if kind == "cuda":
        raise InputError(
            f"This build of ONNX Runtime can't use the device {chosen()!r}. Choose cpu, or run: "
            "pip uninstall onnxruntime && pip install onnxruntime-gpu"
        )
    return [_CPU]  # ONNX Runtime has no provider for Apple's Metal, so "mps" runs here too.


def check_onnx_session(session: Any) -> None:
    """A build for GPUs offers CUDA on any machine, and falls back to the CPU where it fails."""
    if chosen().startswith("cuda") and _CUDA not in session.get_providers():
        raise InputError(
            f"ONNX Runtime can't start the device {chosen()!r}: this machine lacks that GPU, or "
            "the CUDA and cuDNN libraries. Install them, or choose another device, such as cpu."
        )
