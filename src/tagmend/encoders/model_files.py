"""Finds an ONNX sentence model's files, in a local folder or on the Hugging Face hub."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tagmend import progress
from tagmend.errors import InputError, MissingExtraError

ALIASES = {"minilm": "Xenova/all-MiniLM-L6-v2"}
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
SETTINGS = ("1_Pooling/config.json", "sentence_bert_config.json", "tokenizer_config.json")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CHOICES = "Use 'minilm', a hub name such as 'owner/model', or a folder that holds an ONNX model."


@dataclass(frozen=True)
class ModelFiles:
    name: str  # The hub name, or the folder's absolute path.
    revision: str | None
    folder: Path
    graph: Path

    @property
    def tokenizer(self) -> Path:
        return self.folder / _TOKENIZER

    def settings(self) -> dict[str, Any]:
        """The model's pooling and length settings, from whichever of their files exist."""
        merged: dict[str, Any] = {}
        for path in self._settings_paths():
            try:
                merged |= json.loads(path.read_bytes())
            except (ValueError, TypeError):
                raise InputError(f"{path} is no JSON object. Fetch the model again.") from None
        return merged

    def contents(self) -> dict[str, bytes]:
        """Every file that the encoder reads, by its path within the folder."""
        paths = [*self._model_paths(), *self._settings_paths()]
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}

    def _settings_paths(self) -> list[Path]:
        return [self.folder / name for name in SETTINGS if (self.folder / name).is_file()]

    def _model_paths(self) -> list[Path]:
        return [self.tokenizer, *sorted(self.graph.parent.glob("model.onnx*"))]

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for path in self._model_paths():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def find_model(name: str, revision: str | None = None) -> ModelFiles:
    folder = Path(name).expanduser()
    if name not in ALIASES and folder.is_dir():
        return _in_folder(folder.resolve(), str(folder.resolve()), None)
    name = ALIASES.get(name, name)
    # "models/mine" beside a folder "models" is a mistyped path, and nothing to download.
    if not _HUB_NAME.fullmatch(name) or (folder.parent.is_dir() and len(folder.parts) > 1):
        raise InputError(f"The encoder {name!r} is no folder and no known name. {_CHOICES}")
    snapshot = _download(name, revision)
    return _in_folder(snapshot, name, snapshot.name)


def _in_folder(folder: Path, name: str, revision: str | None) -> ModelFiles:
    graph = next((folder / path for path in _GRAPHS if (folder / path).is_file()), None)
    if graph is None or not (folder / _TOKENIZER).is_file():
        raise InputError(
            f"{name}: an encoder needs {_TOKENIZER} and {' or '.join(_GRAPHS)}. "
            "Choose an ONNX export of the model."
        )
    return ModelFiles(name, revision, folder, graph)


def _download(name: str, revision: str | None) -> Path:
    try:
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import tqdm
    except ImportError:
        raise MissingExtraError("Sentence embeddings", "embed") from None

    class NoBar(tqdm):
        """The client's own bars would show on every run, also when nothing is fetched."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **{**options, "disable": True})  # type: ignore[no-untyped-call]

    def snapshot(graph: str) -> Path:
        wanted = [graph, f"{graph}_data", f"{graph}.data", _TOKENIZER, *SETTINGS]
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=wanted, tqdm_class=NoBar)
        )

    try:
        with progress.step(f"Fetching {name}"):
            folder = snapshot(_GRAPHS[0])
            return folder if (folder / _GRAPHS[0]).exists() else snapshot(_GRAPHS[1])
    except Exception as error:  # The hub client's errors share no base across its versions.
        raise InputError(
            f"The encoder {name!r} can't be fetched from huggingface.co "
            f"({type(error).__name__}). Check the name and the connection, or give a local folder."
        ) from error
