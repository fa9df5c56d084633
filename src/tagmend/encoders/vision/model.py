"""Finds a vision model, in a folder or on the Hugging Face hub, and runs it with transformers."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from tagmend import devices, parallel, progress
from tagmend.arrays import Array
from tagmend.encoders.model_files import _download, digest_of
from tagmend.encoders.quiet import quiet_transformers
from tagmend.encoders.vision.preprocessing import Preprocessing
from tagmend.errors import InputError, MissingExtraError

DEFAULT = "dinov2"
ALIASES = {DEFAULT: "facebook/dinov2-small"}
_PREPROCESSOR = "preprocessor_config.json"
_PROCESSOR = "processor_config.json"  # Of a model for texts and pictures, such as CLIP.
_NEEDED = ("config.json", "model*.safetensors")
_WEIGHT_INDEX = "model*.index.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CLASS_TOKENS = ("cls_token", "class_embedding")


@dataclass(frozen=True)
class VisionModel:
    """PyTorch is only imported once there is a picture to embed."""

    name: str  # The hub name, or the folder's absolute path.
    revision: str | None
    folder: Path

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> Self:
        if not all(map(find_spec, ("PIL", "torch", "transformers"))):
            raise MissingExtraError("Pictures", "images")
        folder = Path(name).expanduser()
        if name not in ALIASES and folder.is_dir():
            model = cls(str(folder.resolve()), None, folder.resolve())
        else:
            name = ALIASES.get(name, name)
            # "models/mine" beside a folder "models" is a mistyped path, and nothing to download.
            if not _HUB_NAME.fullmatch(name) or (folder.parent.is_dir() and len(folder.parts) > 1):
                raise InputError(
                    f"The image encoder {name!r} is no folder and no known name. Use {DEFAULT!r}, "
                    "a hub name such as 'owner/model', or a folder that holds a vision model."
                )
            wanted = [*_NEEDED, _WEIGHT_INDEX, _PREPROCESSOR, _PROCESSOR]
            folder = _download(name, revision, wanted).folder
            model = cls(name, folder.name, folder)
        needed = [*_NEEDED, model._settings_file]
        if lacking := [pattern for pattern in needed if not any(folder.glob(pattern))]:
            raise InputError(
                f"{name} lacks {lacking[0].replace('*', '')}. Choose a vision model that was "
                "saved by transformers."
            )
        return model

    @property
    def _settings_file(self) -> str:
        has_own = (self.folder / _PREPROCESSOR).exists()
        return _PROCESSOR if not has_own and (self.folder / _PROCESSOR).exists() else _PREPROCESSOR

    @cached_property
    def fingerprint(self) -> str:
        patterns = [*_NEEDED, _WEIGHT_INDEX, self._settings_file]
        return digest_of(sorted(path for name in patterns for path in self.folder.glob(name)))

    @cached_property
    def preprocessing(self) -> Preprocessing:
        with self._explained():
            settings = json.loads((self.folder / self._settings_file).read_bytes())
            if self._settings_file == _PROCESSOR:
                settings = settings["image_processor"]
            return Preprocessing.of(settings)

    def encode(self, pixels: Array) -> Array:
        """The class token, if the model has one, and then the mean over the picture's patches.

        The first stands for the main subject, and the second also for the smaller things.
        """
        import torch

        network, device = self._network, devices.torch_device()
        has_class_token = any(n.endswith(_CLASS_TOKENS) for n, _ in network.named_parameters())
        with self._explained(), torch.inference_mode(), parallel.openmp_threads():
            inputs = torch.from_numpy(pixels).to(device)
            states = network.to(device)(pixel_values=inputs).last_hidden_state
            if states.ndim == 4:  # A convolutional network's (pictures, channels, height, width).
                states = states.flatten(2).transpose(1, 2)
            parts = [states[:, 0], states[:, 1:].mean(1)] if has_class_token else [states.mean(1)]
            vectors: Array = torch.cat(parts, 1).cpu().numpy()
            if not np.isfinite(vectors).all():
                raise ValueError("it gives NaN or infinite values")
        return vectors

    @cached_property
    def _network(self) -> Any:
        from transformers import AutoModel

        with self._explained(), quiet_transformers(), progress.step(f"Loading {self.name}"):
            network, report = AutoModel.from_pretrained(
                self.folder, trust_remote_code=False, use_safetensors=True, output_loading_info=True
            )
            # They would be random. A classifier's file has no pooler, which isn't used.
            if lacking := [key for key in report["missing_keys"] if "pooler" not in key]:
                raise ValueError(f"its file lacks weights such as {min(lacking)}")
        return getattr(network, "vision_model", network).float().eval()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The libraries' errors share no base.
            raise InputError(
                f"{self.name} doesn't run as an image encoder ({str(error).strip()[:200]}). "
                "Fetch it again, or choose another model."
            ) from error
