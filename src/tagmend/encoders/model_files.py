"""Finds a sentence model's files, in a local folder or on the Hugging Face hub."""

import hashlib
import json
import mmap
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from tagmend import progress
from tagmend.errors import InputError, MissingExtraError, warn

ALIASES = {
    "minilm": "Xenova/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
FAST = "minilm-fast"
TOKENIZER = "tokenizer.json"
# All that the first release read.
FIRST_SETTINGS = ("1_Pooling/config.json", "sentence_bert_config.json", "tokenizer_config.json")
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_INT8_GRAPH = "onnx/model_quantized.onnx"
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_SETTINGS = ("config*.json", "modules.json", "sentence_*config.json", "tokenizer*.json")
_VOCABULARIES = ("*tokens*.json", "vocab.*", "merges.txt", "*.model", "*.index.json")
_MODULE_FILES = "[0-9]_*/*"
# How protobuf spells the entry of a tensor that names its file, with the name's length last.
_LOCATION = re.compile(rb"\n\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CHOICES = (
    "Use 'minilm', 'minilm-fast', 'multilingual', a hub name such as 'owner/model', or a folder "
    "that holds an ONNX, sentence-transformers or model2vec model."
)


@dataclass(frozen=True)
class ModelFiles:
    name: str  # The hub name, or the folder's absolute path.
    revision: str | None
    folder: Path
    is_int8: bool = False

    @cached_property
    def graph(self) -> Path | None:
        names = [_INT8_GRAPH] if self.is_int8 else _GRAPHS
        return next((p for name in names if (p := self.folder / name).is_file()), None)

    @cached_property
    def external_weights(self) -> list[Path]:
        """The files beside the ONNX graph in which it keeps its tensors."""
        if self.graph is None or not self.graph.stat().st_size:
            return []
        names = set()
        with (
            self.graph.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph,
        ):
            for found in _LOCATION.finditer(graph):
                length = sum((byte & 127) << 7 * place for place, byte in enumerate(found[1]))
                names.add(graph[found.end() : found.end() + length].decode(errors="replace"))
        return [self.graph.parent / name for name in sorted(names) if _stays_inside(name)]

    def settings(self, name: str) -> dict[str, Any]:
        """What one JSON file of the model holds, or nothing if the model lacks the file."""
        return self._json(name, dict)

    @cached_property
    def modules(self) -> list[tuple[str, str]]:
        """The class and the subfolder of each step of a sentence-transformers model."""
        steps = self._json("modules.json", list)
        modules = [(str(s.get("type")), str(s.get("path", ""))) for s in steps if type(s) is dict]
        for kind, place in modules:
            is_known = kind.startswith(("sentence_transformers.", "model2vec."))
            if not (is_known and _stays_inside(place)):
                raise InputError(
                    f"{self.name} brings a module of its own, {kind!r} in {place!r}, and tagmend "
                    "runs no code that comes with a model. If you trust it, load it in Python "
                    "and pass the object as encoder=."
                )
        return [(kind.rpartition(".")[2], place) for kind, place in modules]

    @property
    def is_static(self) -> bool:
        """Whether the model is only a table with a vector for each token."""
        kinds = {kind for kind, _ in self.modules} - {"Normalize"}
        is_model2vec = self.settings("config.json").get("model_type") == "model2vec"
        return is_model2vec or kinds == {"StaticEmbedding"}

    @property
    def has_weights(self) -> bool:
        """Whether the model has weights in another format than ONNX."""
        return bool(self._matching(_WEIGHTS, [self.modules[0][1]] if self.modules else [""]))

    def library_files(self) -> list[Path]:
        """All that sentence-transformers or model2vec may read."""
        places = ["", *(place for _, place in self.modules)]
        return self._matching((*_WEIGHTS, *_SETTINGS, *_VOCABULARIES), places)

    def _matching(self, patterns: Iterable[str], places: list[str]) -> list[Path]:
        found = ((self.folder / place).glob(pattern) for pattern in patterns for place in places)
        return sorted({path for paths in found for path in paths if path.is_file()})

    def _json(self, name: str, kind: type) -> Any:
        path = self.folder / name
        try:
            content = json.loads(path.read_bytes()) if path.is_file() else kind()
        except ValueError:
            content = None
        if not isinstance(content, kind):
            raise InputError(f"{path} is damaged. Fetch the model again.")
        return content


def digest_of(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def find_model(name: str, revision: str | None = None, *, int8: bool = False) -> ModelFiles:
    """From the hub, it fetches the settings and any ONNX export, in int8 if asked."""
    folder = Path(name).expanduser()
    # Earlier programs may have a folder that is called like one of the later names.
    if name != "minilm" and folder.is_dir():
        return ModelFiles(str(folder.resolve()), None, folder.resolve())
    name = ALIASES.get(name, name)
    # "models/mine" beside a folder "models" is a mistyped path, and nothing to download.
    if not _HUB_NAME.fullmatch(name) or (folder.parent.is_dir() and len(folder.parts) > 1):
        raise InputError(f"The encoder {name!r} is no folder and no known name. {_CHOICES}")
    if int8:
        return replace(_download(name, revision, [*_SETTINGS, _INT8_GRAPH]), is_int8=True)
    try:
        files = _download(name, revision, [*_SETTINGS, _MODULE_FILES, _GRAPHS[0]])
    except InputError:
        # A machine that is offline may have no more than the first release fetched.
        files = _download(name, revision, [_GRAPHS[0], TOKENIZER, *FIRST_SETTINGS])
        if files.graph is None:
            raise
        warn(f"Not all settings of {name} can be fetched, so only those on this machine apply.")
    if files.graph is None:  # The client complains where no file matches, so the settings go too.
        files = _download(name, files.revision, [*_SETTINGS, _GRAPHS[1]])
    if lacking := [path for path in files.external_weights if not path.exists()]:
        _download(name, files.revision, [p.relative_to(files.folder).as_posix() for p in lacking])
    return files


def fetch_weights(files: ModelFiles) -> None:
    """Complete a model that won't run through ONNX. Of its weights, one format is enough."""
    for weights in _WEIGHTS:
        if files.revision is not None:
            _download(files.name, files.revision, [weights, *_SETTINGS, *_VOCABULARIES])
        if files.has_weights:
            return
    raise InputError(f"{files.name} holds no model that tagmend can run. {_CHOICES}")


def _stays_inside(place: str) -> bool:
    path = PurePosixPath(place.replace("\\", "/"))
    return not (path.is_absolute() or ".." in path.parts or ":" in place)


def _download(name: str, revision: str | None, wanted: list[str]) -> ModelFiles:
    try:
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils.tqdm import tqdm
    except ImportError:
        raise MissingExtraError("Sentence embeddings", "embed") from None

    class NoBar(tqdm):
        """The client's own bars would show on every run, also when nothing is fetched."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **{**options, "disable": True})  # type: ignore[no-untyped-call]

    try:
        with progress.step(f"Fetching {name}"):
            folder = Path(
                snapshot_download(name, revision=revision, allow_patterns=wanted, tqdm_class=NoBar)
            )
    except Exception as error:  # The hub client's errors share no base across its versions.
        raise InputError(f"The encoder {name!r} can't be fetched {_why_not(error)}") from error
    return ModelFiles(name, folder.name, folder)


def _why_not(error: Exception) -> str:
    from huggingface_hub import constants
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    if constants.HF_HUB_OFFLINE:
        return "while HF_HUB_OFFLINE is set. Unset it for one run, or give a local folder."
    host = urlsplit(constants.ENDPOINT).hostname
    causes = (error, error.__cause__)  # A file's error comes wrapped in "not in the cache".
    if any(isinstance(cause, GatedRepoError) for cause in causes):
        return (
            f"from {host}, where it is gated. Accept its terms on its page, and log in with "
            "`hf auth login` or HF_TOKEN."
        )
    if any(isinstance(cause, RepositoryNotFoundError) for cause in causes):
        return f"from {host}, which shows no such model. Check the name, or log in."
    return f"from {host} ({type(error).__name__}). Check the connection, or give a local folder."
